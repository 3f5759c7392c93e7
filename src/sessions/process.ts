// One run of a session's program, as the daemon follows it: signals go through the provider and become turns.
import { isDeepStrictEqual } from 'node:util';
import { Listeners } from '../base/listeners.ts';
import { log } from '../base/log.ts';
import { Alarm } from './alarm.ts';
import { controlsOf } from './controls.ts';
import { Courier, type Parking } from './courier.ts';
import { byTheClock, putBack, ResetAlarm, takeUp } from './cut-short.ts';
import type { Details } from './model.ts';
import { byKind, PROVIDERS } from './providers/index.ts';
import type { Agent, Connection, Dialog, Fact, Provider, Signal, Stance } from './providers/provider.ts';
import { SIGNING_IN, signingIn } from './providers/sign-in.ts';
import type { HostLink } from './terminal/host-link.ts';
import type { Exit, JournalEntry, Screen, TerminalSpec, Write } from './terminal/protocol.ts';
import type { Checkpoint, Turns } from './turns.ts';
import { Watches } from './watches.ts';

/** One program that does not answer must not keep the daemon from serving the others. */
const CATCH_UP_MS = 5000;
/** Keeps the watch on a trailing file out of the way of a turn's result, and of a message that follows at once. */
const TRAILING_DELAY_MS = 200;

type TerminalCheckpoint = NonNullable<Checkpoint['terminal']>;

/** What a process needs from its session. */
export interface ProcessOwner {
  provider: Provider;
  turns: Turns;
  /** Commits the turns and the checkpoint, and announces the change. False if the disk refused. */
  save(): boolean;
  announce(): void;
  learn(details: Details): void;
  /** The program has ended by itself, or, with no `exit`, its host has died. */
  processEnded(exit?: Exit): void;
}

export class Process {
  /** Fires once per `watchScreen`. */
  readonly screenChanged = new Listeners();
  /** Fires after each signal, and when the process is over. */
  readonly signalled = new Listeners();
  readonly provider: Provider;
  readonly state: TerminalCheckpoint;
  readonly host: HostLink;
  pid: number | undefined;
  /** The path of the program's terminal. */
  device = '';
  connection: Connection | undefined;
  /** False until the journal has been caught up with, and again once the process is over. */
  following = false;
  readonly #owner: ProcessOwner;
  readonly #courier: Courier;
  readonly #watches = new Watches(this);
  readonly #trailing = new Watches(this);
  readonly #trailingAlarm = new Alarm();
  readonly #startupAlarm = new Alarm();
  readonly #resetAlarm = new ResetAlarm();
  #startupMs = 0;
  #slowToStart = false;
  #released = false;

  constructor(owner: ProcessOwner, host: HostLink, state: TerminalCheckpoint) {
    this.provider = state.tracker === SIGNING_IN ? signingIn(owner.provider) : owner.provider;
    this.#owner = owner;
    this.host = host;
    this.state = state;
    this.#courier = new Courier(this, owner.turns);
    host.followers.set(state.id, {
      signal: (entry) => this.#receive(entry),
      output: () => {
        this.screenChanged.emit();
        this.deliver();
      },
      lost: () => owner.processEnded(),
    });
  }

  get cursor(): number {
    return this.state.cursor;
  }

  get stance(): Stance {
    return byTheClock(this.provider.stance(this.state.tracker));
  }

  /** The agent that takes messages here: the session's own, or one that was started by hand in its shell. */
  get agent(): Agent<unknown> | undefined {
    const { guest } = this.stance;
    return (guest ? byKind(PROVIDERS, guest) : this.provider).agent;
  }

  /** Set while a person's draft holds a message back. */
  get parking(): Parking | undefined {
    return this.#courier.parking;
  }

  get dialog(): Dialog | undefined {
    const { dialog, listening, activity } = this.stance;
    const { covered, parking } = this.#courier;
    const beingAnswered = listening && !covered && !parking && this.#owner.turns.inState('queued', 'sent').length > 0;
    if (dialog) return beingAnswered ? undefined : dialog;
    if (covered) return { kind: 'screen', text: '' };
    if (activity !== 'starting' || !this.#slowToStart) return undefined;
    return {
      kind: 'screen',
      text: '',
      hint: `${this.provider.kind} has not reported that it is ready.${this.versionHint}`,
    };
  }

  /** For a message about a signal that did not come. */
  get versionHint(): string {
    const { agent } = this;
    return agent
      ? ` This version may lack a signal that maestro relies on; it is tested with ${agent.testedVersion}.`
      : '';
  }

  /** Starts the program if given its spec; else takes up a terminal that an earlier daemon started. */
  async follow(startupMs: number, spec?: TerminalSpec): Promise<void> {
    const { id, cursor } = this.state;
    const followed = await (spec ? this.host.call('spawn', spec) : this.host.call('follow', { id, cursor }));
    if (this.#released) return;
    this.pid = followed.pid;
    this.device = followed.device;
    this.state.cursor = Math.max(this.state.cursor, followed.seq);
    this.following = true;
    this.#startupMs = startupMs;
    this.connection = this.provider.connect?.(controlsOf(this));
    this.#afterChange();
    // Until then, the stored state may show a dialog that has long been answered.
    if (!spec) await this.connection?.catchUp?.(CATCH_UP_MS);
  }

  observe(signal: Signal): void {
    if (this.#released) return;
    const { turns } = this.#owner;
    // To the program, staged text is no turn.
    const { staged, text } = (signal.type === 'input' && turns.get(signal.turnId ?? '')?.message) || {};
    const given: Signal = signal.type !== 'input' ? signal : staged ? { type: 'input', staged } : { ...signal, text };
    const { state, facts = [] } = this.provider.observe(this.state.tracker, given);
    let changed = !isDeepStrictEqual(state, this.state.tracker);
    this.state.tracker = state;
    if (signal.type === 'input') changed = this.#courier.noteInput(signal) || changed;
    // An agent confirms a command only by setting to work.
    const { command, compact } = turns.inState('sent')[0]?.message ?? {};
    if ((command || compact) && this.stance.activity !== 'idle') turns.apply({ type: 'started' });
    for (const fact of facts) changed = this.#apply(fact) || changed;
    if (signal.type === 'exit') this.#owner.processEnded(signal);
    else if (changed) this.save();
    else this.deliver();
    this.signalled.emit();
  }

  save(): void {
    if (this.#owner.save()) this.host.tell('acknowledge', { id: this.state.id, cursor: this.cursor });
    this.#afterChange();
  }

  announce(): void {
    this.#owner.announce();
  }

  deliver(): void {
    void this.#courier.poke();
  }

  /** Writes nothing, and resolves false, if a signal has come since the write's `cursor`. */
  write(write: Write): Promise<boolean> {
    return this.host.call('write', { id: this.state.id, ...write });
  }

  screen(): Promise<Screen> {
    return this.host.call('screen', { id: this.state.id });
  }

  text(view: 'screen' | 'scrollback' | 'command'): Promise<string> {
    return this.host.call('text', { id: this.state.id, view });
  }

  environment(): Promise<Record<string, string>> {
    return this.host.call('environment', { id: this.state.id });
  }

  watchScreen(revision?: number): void {
    this.host.tell('watch', { id: this.state.id, revision });
  }

  /** Stops following. The program runs on. */
  release(): void {
    this.#released = true;
    this.following = false;
    this.host.followers.delete(this.state.id);
    this.#courier.stop();
    this.#startupAlarm.stop();
    this.#resetAlarm.stop();
    this.#watches.follow({});
    this.#followTrailing(undefined);
    this.connection?.close();
    this.signalled.emit();
  }

  /** Resolves once the program has ended. A dead host has ended it already. */
  async remove(): Promise<void> {
    await this.host.call('remove', { id: this.state.id }).catch(() => {});
  }

  #receive({ seq, signal }: JournalEntry): void {
    this.state.cursor = seq;
    try {
      this.observe(signal);
    } catch (error) {
      log(`cannot handle a ${signal.type} signal of terminal ${this.state.id}`, error);
    }
  }

  /** Returns whether the turns or the checkpoint may have changed. */
  #apply(fact: Fact): boolean {
    const { turns } = this.#owner;
    const { usage } = turns.checkpoint;
    if (fact.type === 'started') takeUp(turns);
    if (fact.type === 'ended' && fact.limited && putBack(turns)) return true;
    if (fact.type === 'details') this.#owner.learn(fact.details);
    // What is in the composer after a person has typed is theirs.
    else if (fact.type === 'leftover') this.state.leftover = !this.state.touched;
    else if (fact.type === 'released')
      this.host.tell('replyToHook', { id: this.state.id, post: fact.post, body: fact.body });
    else turns.apply(fact);
    return fact.type === 'usage' ? !isDeepStrictEqual(usage, turns.checkpoint.usage) : fact.type !== 'details';
  }

  #followTrailing(file: string | undefined): void {
    if (!file) this.#trailing.follow({});
    this.#trailingAlarm.follow(file, TRAILING_DELAY_MS, () => this.#trailing.follow({ watches: { file } }));
  }

  #afterChange(): void {
    if (!this.following) return;
    const { stance } = this;
    const starting = stance.activity === 'starting' && !stance.dialog && !stance.awaits;
    if (!starting) this.#slowToStart = false;
    this.#startupAlarm.follow(starting ? stance.activity : undefined, this.#startupMs, () => {
      this.#slowToStart = true;
      this.announce();
    });
    this.#resetAlarm.follow(stance.limit ? stance.limitResetsAt : undefined, () => {
      this.announce();
      this.#afterChange();
    });
    this.#watches.follow(stance);
    this.#followTrailing(stance.trailingFile);
    this.connection?.stateChanged?.();
    this.deliver();
  }
}
