// Delivers a session's queued turns, one at a time and only when nothing else could take the keys.
import { MaestroError, messageOf } from '../base/errors.ts';
import { log } from '../base/log.ts';
import { Alarm } from './alarm.ts';
import { messageToType } from './cut-short.ts';
import { Leftover } from './leftover.ts';
import type { Ending } from './model.ts';
import type { Process } from './process.ts';
import type { ComposerState, Stash, Unstashable } from './providers/provider.ts';
import type { Screen, Write } from './terminal/protocol.ts';
import type { Turn, Turns } from './turns.ts';

/** The screen trails the status by a frame or two. What is still in the way after this long is really there. */
const OBSTACLE_MS = 1000;
/** No program says when it has dealt with a key. After this long, the screen or a signal shows what the key did. */
const TYPING_MS = 400;
/** Agents confirm a message in milliseconds, but take a while to read a very long one. */
const RECEIPT_MS = 20_000;
const RECEIPT_MS_PER_CHAR = 0.2;
/** A command that only opens a menu or prints a line sends no signal at all. */
const SILENT_COMMAND_MS = 2000;
/** Nor does a /compact that finds nothing to compact. */
const SILENT_COMPACT_MS = 8000;

/** Why a draft holds a message back: nobody asked to put it aside, or that cannot be done. */
export type Parking = 'draft' | Unstashable;

/** `covered`: a menu or a screen that we do not know is over the composer. */
type Obstacle = Parking | 'covered';

const isPlain = ({ message, swap }: Turn): boolean =>
  !swap && !message?.command && !message?.compact && !message?.staged;

/** A swap would take a person's draft with it, so unless it is forced it waits like a message until there is none. */
export const swapAwaitsComposer = ({ stash }: Turn, process: Process | undefined): boolean =>
  !stash && !!process?.state.touched && process.stance.listening;

export class Courier {
  readonly #process: Process;
  readonly #turns: Turns;
  readonly #leftover: Leftover;
  readonly #obstacleAlarm = new Alarm();
  readonly #receiptAlarm = new Alarm();
  #obstacle: Obstacle | undefined;
  /** The turns that a draft last held back. */
  #parked = new Set<string>();
  /** The person has put a draft aside, which the next submit brings back. */
  #draftAside = false;
  #typing: NodeJS.Timeout | undefined;
  /** The turn for which a draft has been put aside in a write of its own, until that draft is seen to be back. */
  #asideFor: string | undefined;
  #busy = false;
  #pokedAgain = false;

  constructor(process: Process, turns: Turns) {
    this.#process = process;
    this.#turns = turns;
    this.#leftover = new Leftover(process);
  }

  get covered(): boolean {
    return this.#obstacle === 'covered';
  }

  get parking(): Parking | undefined {
    const [next] = this.#turns.queue;
    if (!next || this.#obstacle === 'covered') return undefined;
    // One that has just been allowed to put the draft aside has not been tried yet.
    return next.stash && this.#obstacle === 'draft' ? undefined : this.#obstacle;
  }

  /** Takes note of a write to the terminal, and returns whether that changed anything stored. */
  noteInput({ turnId, typed }: Pick<Write, 'turnId' | 'typed'>): boolean {
    const { state } = this.#process;
    const { touched } = state;
    if (turnId) {
      if (!this.#turns.get(turnId)?.stash && !this.#draftAside && this.#process.stance.checksComposer !== 'never')
        state.touched = false;
      if (this.#turns.get(turnId)?.message?.staged && this.#process.agent) state.touched = true;
      this.#turns.markSent(turnId);
    } else if (typed) {
      Object.assign(state, { touched: true, leftover: false });
      this.#asideFor = undefined;
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => {
        this.#typing = undefined;
        void this.poke();
      }, TYPING_MS);
    }
    // The key may have closed the menu. If not, that is reported afresh.
    if (!turnId && this.covered) {
      this.#obstacleAlarm.stop();
      this.#report(undefined);
      this.#obstacleAlarm.follow('covered', OBSTACLE_MS, () => this.#report('covered'));
    }
    return turnId !== undefined || touched !== state.touched;
  }

  /** Called whenever the queue, the program's stance or a watched screen has changed. */
  async poke(): Promise<void> {
    this.#pokedAgain = true;
    if (this.#busy) return;
    this.#busy = true;
    while (this.#pokedAgain && this.#process.following) {
      this.#pokedAgain = false;
      await this.#attempt().catch((error) => log('cannot deliver', error));
    }
    this.#busy = false;
  }

  stop(): void {
    this.#obstacleAlarm.stop();
    this.#receiptAlarm.stop();
    clearTimeout(this.#typing);
  }

  async #attempt(): Promise<void> {
    const process = this.#process;
    const { cursor, stance, agent, state } = process;
    if (stance.guest) this.#meetGuest(stance.guest);
    const [sent] = this.#turns.inState('sent');
    const [next] = this.#turns.queue;
    this.#awaitReceipt(agent && stance.listening ? sent : undefined);
    if (next?.guest && next.guest !== stance.guest)
      return this.#end(next, { outcome: 'dropped', text: `The ${next.guest} that it was meant for has exited.` });
    // What was meant for a shell's prompt is no input to the command that the draft has become.
    const awaitsPrompt = next && this.#parked.has(next.id) && stance.activity !== 'idle';
    const open = (stance.listening && !awaitsPrompt) || (stance.steerable && next?.steer && isPlain(next));
    const leftToSwaps = next?.swap && !swapAwaitsComposer(next, process);
    const awaitsRoom = next?.delivered && stance.limit;
    if (sent || !open || leftToSwaps || awaitsRoom || !(next || this.covered)) return this.#meet(undefined);

    const checks =
      stance.checksComposer === 'touched' ? state.touched : stance.checksComposer !== 'never' || !!next?.swap;
    const screen = checks ? await process.screen() : undefined;
    if (cursor !== process.cursor || !process.following || this.#turns.queue[0]?.id !== next?.id) return;
    const way = screen ? await this.#findWay(screen, next) : { before: '' };
    if (screen && typeof way === 'string') process.watchScreen(screen.revision);
    if (typeof way === 'string') this.#parked = new Set(this.#turns.queue.map(({ id }) => id));
    this.#meet(typeof way === 'string' ? way : undefined);
    if (!next || typeof way === 'string' || (checks && this.#typing)) return;
    this.#draftAside = screen !== undefined && state.touched && agent?.stash?.(screen) === 'stash-in-use';
    if (!next.swap) return this.#deliver(next, cursor, way);
    state.touched = false;
    process.save();
  }

  /** What was queued while a guest started is meant for it. What was parked at the shell's prompt is not. */
  #meetGuest(guest: string): void {
    for (const turn of this.#turns.queue.filter((each) => !each.guest)) {
      if (!this.#parked.has(turn.id)) this.#turns.update(turn.id, { guest });
      else
        this.#end(turn, { outcome: 'dropped', text: `It was meant for the shell, where ${guest} has been started.` });
    }
  }

  /** The keys that make room for the message, or what is in its way. */
  async #findWay(screen: Screen, next: Turn | undefined): Promise<Stash | Obstacle> {
    const { provider, state, agent } = this.#process;
    const composer = provider.readComposer(screen, state.tracker);
    if (composer === 'hidden' || this.#trailsStash(composer)) return 'covered';
    if (await this.#leftover.clear(composer, screen.revision, () => this.#obstacleAlarm.stop())) return 'draft';
    if (composer === 'empty') return { before: '' };
    return next?.stash && isPlain(next)
      ? (agent?.stash?.(screen) ?? 'no-kill-ring')
      : next?.stash
        ? 'no-kill-ring'
        : 'draft';
  }

  /** Whether the screen has yet to show that the draft has gone, or, once its message is delivered, that it is back. */
  #trailsStash(composer: ComposerState): boolean {
    const turn = this.#turns.get(this.#asideFor ?? '');
    if (turn?.state === 'queued') return composer === 'draft';
    if (turn?.delivered && composer === 'empty') return true;
    this.#asideFor = undefined;
    return false;
  }

  async #deliver(turn: Turn, cursor: number, { before, after = '', apart }: Stash): Promise<void> {
    const process = this.#process;
    if (apart) {
      if (await process.write({ data: before, cursor })) this.#asideFor = turn.id;
      return;
    }
    const [turnId, message] = [turn.id, messageToType(turn)];
    try {
      const keys = await process.provider.encode(message, process.state.tracker, process.device);
      const written = await process.write({ data: before + keys + after, cursor, turnId });
      if (written && !keys) await process.connection?.deliver(message, turnId);
    } catch (error) {
      if (!(error instanceof MaestroError)) log('cannot deliver a message', error);
      this.#end(turn, { outcome: 'failed', text: `The message could not be delivered: ${messageOf(error)}` });
    }
  }

  #meet(found: Obstacle | undefined): void {
    if (!this.#process.following) return;
    this.#obstacleAlarm.follow(found, OBSTACLE_MS, () => this.#report(found));
    // A draft is no stale frame if a person has typed, and the screen has had time to show what came of it.
    const certain = found !== 'covered' && this.#process.state.touched && !this.#typing;
    if (found !== this.#obstacle) this.#report(certain ? found : undefined);
  }

  #report(obstacle: Obstacle | undefined): void {
    if (obstacle === this.#obstacle) return;
    this.#obstacle = obstacle;
    this.#process.announce();
  }

  #awaitReceipt(turn: Turn | undefined): void {
    const { text = '', command, compact } = turn?.message ?? {};
    const ms = command
      ? SILENT_COMMAND_MS
      : compact
        ? SILENT_COMPACT_MS
        : RECEIPT_MS + text.length * RECEIPT_MS_PER_CHAR;
    this.#receiptAlarm.follow(turn?.id, ms, () => {
      if (turn) this.#settleUnconfirmed(turn).catch((error) => log('cannot look at the screen', error));
    });
  }

  async #settleUnconfirmed(turn: Turn): Promise<void> {
    const screen = await this.#process.screen();
    if (this.#turns.get(turn.id)?.state !== 'sent') return;
    const { provider, state, stance, versionHint } = this.#process;
    const composer = stance.checksComposer === 'never' ? 'empty' : provider.readComposer(screen, state.tracker);
    if (composer === 'draft') state.leftover = !state.touched;
    if (composer === 'hidden') this.#obstacle = 'covered';
    const { command, compact } = turn.message ?? {};
    if (compact && composer === 'empty') return this.#end(turn, { outcome: 'completed', text: '' });
    if (command && composer !== 'draft') {
      const note = 'The command started no work. The screen shows what it did.';
      return this.#end(turn, { outcome: 'completed', text: '', note });
    }
    const problem = command ? 'did not take the command.' : `did not confirm the message.${versionHint}`;
    const shown = screen.rows.filter(Boolean).join('\n');
    this.#end(turn, { outcome: 'failed', text: `${stance.guest ?? provider.kind} ${problem} Its screen:\n${shown}` });
  }

  #end(turn: Turn, ending: Ending): void {
    if (!this.#process.following) return;
    this.#turns.end([turn], ending);
    this.#process.save();
  }
}
