// One run of a session's program, as the daemon follows it: signals go through the provider and become turns.
import { isDeepStrictEqual } from 'node:util';
import { Listeners } from '../base/listeners.ts';
import { log } from '../base/log.ts';
import { Alarm } from './alarm.ts';
import { Courier } from './courier.ts';
import type { Details, Question } from './model.ts';
import type { Provider, Signal, Stance } from './providers/provider.ts';
import type { HostLink } from './terminal/host-link.ts';
import type { Exit, JournalEntry, Screen, TerminalSpec } from './terminal/protocol.ts';
import type { Checkpoint, Turn, Turns } from './turns.ts';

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
  readonly provider: Provider;
  pid: number | undefined;
  /** False until the journal has been caught up with, and again once the process is over. */
  following = false;
  readonly #owner: ProcessOwner;
  readonly #host: HostLink;
  readonly #state: TerminalCheckpoint;
  readonly #courier: Courier;
  readonly #startupAlarm = new Alarm();
  readonly #overdueAlarm = new Alarm();
  #fileWatch: Promise<{ close(): Promise<void> }> | undefined;
  #device = '';
  #startupMs = 0;
  #slowToStart = false;
  #released = false;

  constructor(owner: ProcessOwner, host: HostLink, state: TerminalCheckpoint) {
    this.provider = owner.provider;
    this.#owner = owner;
    this.#host = host;
    this.#state = state;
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
    return this.#state.cursor;
  }

  get stance(): Stance {
    return this.provider.stance(this.#state.tracker);
  }

  /** Whether the composer may hold an earlier message of ours. */
  get leftover(): boolean {
    return this.#state.leftover;
  }

  set leftover(value: boolean) {
    this.#state.leftover = value;
  }

  get parked(): boolean {
    return this.#courier.obstacle === 'draft';
  }

  /** With no text, the screen is the question. */
  get question(): Question | undefined {
    const { question, listening, activity } = this.stance;
    const beingAnswered =
      listening && !this.#courier.obstacle && this.#owner.turns.inState('queued', 'sent').length > 0;
    if (question) return beingAnswered ? undefined : question;
    const stuck = this.#courier.obstacle === 'hidden' || (activity === 'starting' && this.#slowToStart);
    return stuck ? { kind: 'screen', text: '' } : undefined;
  }

  /** Starts the program if given its spec; else takes up a terminal that an earlier daemon started. */
  async follow(startupMs: number, spec?: TerminalSpec): Promise<void> {
    const { id, cursor } = this.#state;
    const followed = await (spec ? this.#host.call('spawn', spec) : this.#host.call('follow', { id, cursor }));
    if (this.#released) return;
    this.pid = followed.pid;
    this.#device = followed.device;
    this.#state.cursor = Math.max(this.#state.cursor, followed.seq);
    this.following = true;
    this.#startupMs = startupMs;
    this.#afterChange();
  }

  observe(signal: Signal): void {
    if (this.#released) return;
    const { state, facts = [] } = this.provider.observe(this.#state.tracker, signal);
    const changed = facts.length > 0 || signal.type === 'input' || !isDeepStrictEqual(state, this.#state.tracker);
    const { turns } = this.#owner;
    this.#state.tracker = state;
    if (signal.type === 'input' && signal.turnId) turns.markSent(signal.turnId);
    // An agent confirms a command only by setting to work.
    const [sent] = turns.inState('sent');
    if (sent?.message?.command && this.stance.activity !== 'idle') turns.apply({ type: 'started' });
    for (const fact of facts) {
      if (fact.type === 'details') this.#owner.learn(fact.details);
      else if (fact.type === 'leftover') this.leftover = true;
      else turns.apply(fact);
    }
    if (signal.type === 'exit') this.#owner.processEnded(signal);
    else if (changed) this.save();
    else this.deliver();
  }

  save(): void {
    if (this.#owner.save()) this.#host.tell('acknowledge', { id: this.#state.id, cursor: this.cursor });
    this.#afterChange();
  }

  announce(): void {
    this.#owner.announce();
  }

  deliver(): void {
    void this.#courier.poke();
  }

  /** Writes nothing, and resolves false, if a signal has come since `cursor`. */
  type(data: string, cursor: number | undefined, turnId?: string): Promise<boolean> {
    return this.#host.call('write', { id: this.#state.id, data, cursor, turnId });
  }

  async submit({ id, message = { text: '' } }: Turn, cursor: number): Promise<boolean> {
    return this.type(await this.provider.encode(message, this.#state.tracker, this.#device), cursor, id);
  }

  screen(): Promise<Screen> {
    return this.#host.call('screen', { id: this.#state.id });
  }

  text(view: 'screen' | 'scrollback' | 'command'): Promise<string> {
    return this.#host.call('text', { id: this.#state.id, view });
  }

  environment(): Promise<Record<string, string>> {
    return this.#host.call('environment', { id: this.#state.id });
  }

  watchScreen(revision?: number): void {
    this.#host.tell('watch', { id: this.#state.id, revision });
  }

  /** Stops following. The program runs on. */
  release(): void {
    this.#released = true;
    this.following = false;
    this.#host.followers.delete(this.#state.id);
    this.#courier.stop();
    this.#startupAlarm.stop();
    this.#overdueAlarm.stop();
    this.#watchFile(undefined);
  }

  /** Resolves once the program has ended. A dead host has ended it already. */
  async remove(): Promise<void> {
    await this.#host.call('remove', { id: this.#state.id }).catch(() => {});
  }

  #receive({ seq, signal }: JournalEntry): void {
    this.#state.cursor = seq;
    try {
      this.observe(signal);
    } catch (error) {
      log(`cannot handle a ${signal.type} signal of terminal ${this.#state.id}`, error);
    }
  }

  #afterChange(): void {
    if (!this.following) return;
    const { activity, question, awaits } = this.stance;
    const starting = activity === 'starting' && !question && !awaits;
    if (!starting) this.#slowToStart = false;
    this.#startupAlarm.follow(starting ? activity : undefined, this.#startupMs, () => {
      this.#slowToStart = true;
      this.announce();
    });
    this.#overdueAlarm.follow(awaits && activity, awaits?.ms ?? 0, () => this.observe({ type: 'overdue' }));
    this.#watchFile(awaits?.file);
    this.deliver();
  }

  #watchFile(path: string | undefined): void {
    if (path) {
      const refresh = (): void => this.observe({ type: 'refresh' });
      this.#fileWatch ??= import('chokidar').then(({ watch }) => watch(path).on('all', refresh).on('error', refresh));
    } else {
      void this.#fileWatch?.then((watcher) => watcher.close());
      this.#fileWatch = undefined;
    }
  }
}
