// Types a session's queued turns into its terminal, one at a time and only when nothing else could take the keys.
import { MaestroError } from '../base/errors.ts';
import { log } from '../base/log.ts';
import { Alarm } from './alarm.ts';
import type { Ending } from './model.ts';
import type { Process } from './process.ts';
import { paste } from './providers/composer.ts';
import type { ComposerState } from './providers/provider.ts';
import type { Turn, Turns } from './turns.ts';

/** The screen trails the status by a frame or two. What is still in the way after this long is really there. */
const OBSTACLE_MS = 1000;
/** Agents confirm a message in milliseconds, but take a while to read a very long one. */
const RECEIPT_MS = 20_000;
const RECEIPT_MS_PER_CHAR = 0.2;
/** A command that only opens a menu or prints a line sends no signal at all. */
const SILENT_COMMAND_MS = 2000;

/**
 * Ctrl-K and Ctrl-U, which take a row at a time and are harmless in an empty composer, where Ctrl-C would quit. They are
 * spelled as in the kitty keyboard protocol because Claude Code takes a long run of plain control bytes for a paste.
 */
const CLEAR_ROWS = '\x1b[107;5u\x1b[117;5u'.repeat(100);
const MAX_CLEARS = 1000;

/** `draft`: somebody's text is in the composer. `hidden`: a menu or a screen we do not know covers it. */
export type Obstacle = Exclude<ComposerState, 'empty'>;

export class Courier {
  obstacle: Obstacle | undefined;
  readonly #process: Process;
  readonly #turns: Turns;
  readonly #obstacleAlarm = new Alarm();
  readonly #receiptAlarm = new Alarm();
  #clearing: { clears: number; revision: number } | undefined;
  #busy = false;
  #pokedAgain = false;

  constructor(process: Process, turns: Turns) {
    this.#process = process;
    this.#turns = turns;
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
  }

  async #attempt(): Promise<void> {
    const { cursor, stance, provider } = this.#process;
    const [sent] = this.#turns.inState('sent');
    const [next] = this.#turns.inState('queued');
    this.#awaitReceipt(provider.agent && stance.listening ? sent : undefined);
    if (sent || !stance.listening || !(next || this.obstacle)) return this.#meet('empty');

    if (provider.agent) {
      const screen = await this.#process.screen();
      if (cursor !== this.#process.cursor || !this.#process.following) return;
      const composer = provider.agent.readComposer(screen);
      const clearing = composer !== 'hidden' && (await this.#clearLeftover(composer, screen.revision));
      this.#meet(clearing ? 'draft' : composer);
      if (clearing || composer !== 'empty') return this.#process.watchScreen(screen.revision);
    }
    if (next?.message) await this.#deliver(next, cursor);
  }

  async #deliver(turn: Turn, cursor: number): Promise<void> {
    try {
      await this.#process.submit(turn, cursor);
    } catch (error) {
      if (!(error instanceof MaestroError)) log('cannot type a message', error);
      this.#end(turn, { outcome: 'failed', text: `The message could not be typed: ${error}` });
    }
  }

  /** Takes one step towards emptying a composer that may hold an earlier message of ours. False once it is empty. */
  async #clearLeftover(composer: ComposerState, revision: number): Promise<boolean> {
    const { cursor } = this.#process;
    if (!this.#process.leftover) {
      this.#clearing = undefined;
      return false;
    }
    if (!this.#clearing) {
      // An empty composer may be a stale frame. With a character of our own in it, only a fresh one can be empty.
      if (await this.#process.type(paste('x'), cursor)) this.#clearing = { clears: 0, revision: -1 };
    } else if (composer === 'empty' && this.#clearing.clears > 0) {
      this.#process.leftover = false;
      this.#clearing = undefined;
      return false;
    } else if (composer === 'draft' && revision > this.#clearing.revision && this.#clearing.clears < MAX_CLEARS) {
      this.#obstacleAlarm.stop();
      if (await this.#process.type(CLEAR_ROWS, cursor))
        this.#clearing = { clears: this.#clearing.clears + 1, revision };
    }
    return true;
  }

  #meet(composer: ComposerState): void {
    if (!this.#process.following) return;
    const found = composer === 'empty' ? undefined : composer;
    this.#obstacleAlarm.follow(found, OBSTACLE_MS, () => this.#report(found));
    if (found !== this.obstacle) this.#report(undefined);
  }

  #report(obstacle: Obstacle | undefined): void {
    if (obstacle === this.obstacle) return;
    this.obstacle = obstacle;
    this.#process.announce();
  }

  #awaitReceipt(turn: Turn | undefined): void {
    const { text = '', command } = turn?.message ?? {};
    const ms = command ? SILENT_COMMAND_MS : RECEIPT_MS + text.length * RECEIPT_MS_PER_CHAR;
    this.#receiptAlarm.follow(turn?.id, ms, () => {
      if (turn) this.#settleUnconfirmed(turn).catch((error) => log('cannot look at the screen', error));
    });
  }

  async #settleUnconfirmed(turn: Turn): Promise<void> {
    const screen = await this.#process.screen();
    if (this.#turns.get(turn.id)?.state !== 'sent') return;
    const { kind, agent } = this.#process.provider;
    const composer = agent?.readComposer(screen);
    if (composer === 'draft') this.#process.leftover = true;
    if (composer === 'hidden') this.obstacle = composer;
    if (turn.message?.command && composer !== 'draft') return this.#end(turn, { outcome: 'completed', text: '' });
    const shown = screen.rows.filter(Boolean).join('\n');
    this.#end(turn, { outcome: 'failed', text: `${kind} did not confirm the message. Its screen:\n${shown}` });
  }

  #end(turn: Turn, ending: Ending): void {
    if (!this.#process.following) return;
    this.#turns.end([turn], ending);
    this.#process.save();
  }
}
