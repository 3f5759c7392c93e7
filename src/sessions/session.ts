// One session: its record, its turns, the process it may have, and the status that follows from them.
import { isDeepStrictEqual } from 'node:util';
import { MaestroError, messageOf } from '../base/errors.ts';
import type { EventLog } from '../base/events.ts';
import { Listeners } from '../base/listeners.ts';
import { log } from '../base/log.ts';
import type { Mode } from '../base/modes.ts';
import type { Parking } from './courier.ts';
import type { Launcher, Prepared } from './launcher.ts';
import { titleFrom } from './messages.ts';
import {
  type Details,
  type Ending,
  PUT_AWAY,
  type Question,
  type SessionRecord,
  type Status,
  type Usage,
} from './model.ts';
import { Process, type ProcessOwner } from './process.ts';
import { byKind, PROVIDERS } from './providers/index.ts';
import type { Provider } from './providers/provider.ts';
import { type Questions, shown } from './questions.ts';
import type { HostLink } from './terminal/host-link.ts';
import type { Exit } from './terminal/protocol.ts';
import { type NewTurn, type Turn, Turns } from './turns.ts';

export interface SessionServices {
  events: EventLog;
  launcher: Launcher;
  questions: Questions;
  changed: Listeners<Session>;
  turnsFile(sessionId: string): string;
  saveRecord(session: Session): void;
}

/** Why a session will get no further by itself. */
export interface Hold {
  questionId?: string;
  reason?: string;
  /** The agents whose wait has already returned for this hold. */
  told: Set<string>;
}

const PARKED = 'A message is parked behind text in the composer. It goes once that text is submitted or cleared.';

export class Session implements ProcessOwner {
  readonly changed = new Listeners();
  readonly record: SessionRecord;
  process: Process | undefined;
  hold: Hold | undefined;
  readonly #services: SessionServices;
  #turns: Turns | undefined;
  #launching: Promise<void> | undefined;
  #announced: Status | undefined;

  constructor(record: SessionRecord, services: SessionServices) {
    this.record = record;
    this.#services = services;
  }

  get id(): string {
    return this.record.id;
  }

  get provider(): Provider {
    return byKind(PROVIDERS, this.record.spec.kind);
  }

  get title(): string {
    return this.record.title ?? this.record.details.title ?? this.provider.kind;
  }

  /** How messages name their sender. A derived title is left out, since it can read like an instruction. */
  get label(): string {
    return `maestro session ${this.id.slice(0, 8)} "${this.record.title ?? this.provider.kind}"`;
  }

  /** How errors name it. */
  get name(): string {
    return `${this.id.slice(0, 8)} "${this.title}"`;
  }

  get cwd(): string {
    return this.record.details.cwd ?? this.record.spec.cwd;
  }

  /** Undefined while the agent runs under the user's own setting and has not said what that is. */
  get mode(): Mode | undefined {
    return this.provider.agent ? (this.record.details.mode ?? this.record.spec.mode) : 'full';
  }

  get model(): string | undefined {
    return this.record.details.model ?? this.record.spec.model;
  }

  get usage(): Usage | undefined {
    return this.record.shelf === 'live' ? this.turns.checkpoint.usage : this.record.usage;
  }

  /** Read from disk on first use, so that listing shelved sessions costs nothing. */
  get turns(): Turns {
    this.#turns ??= new Turns(this.#services.turnsFile(this.id));
    return this.#turns;
  }

  get running(): boolean {
    return this.process !== undefined || this.#launching !== undefined;
  }

  get parking(): Parking | undefined {
    return this.process?.parking;
  }

  /** The open question that matters most. It need not hold the session up. */
  get question(): Question | undefined {
    const [question] = this.#services.questions.of(this.id);
    return question && shown(question);
  }

  /** Why the session can take no more messages. */
  get gone(): string | undefined {
    if (this.record.shelf !== 'live') return `It is ${PUT_AWAY[this.record.shelf].word}.`;
    const { exit } = this.turns.checkpoint;
    return exit && `Its program exited with code ${exit.exitCode}.`;
  }

  /** The status that its program and turns give it, whatever `status_set` has said. */
  get ownStatus(): Status {
    if (this.record.shelf !== 'live') return 'dormant';
    if (this.turns.checkpoint.exit) return 'exited';
    if (!this.process) return this.#launching ? 'starting' : 'dormant';
    if (this.process.dialog || this.#services.questions.of(this.id)[0]?.holds) return 'needs-input';
    const { activity, limit } = this.process.stance;
    if (activity !== 'idle') return activity;
    if (this.turns.hasOpen && !this.parking) return 'working';
    if (limit) return 'limited';
    return this.turns.checkpoint.unread ? 'done' : 'idle';
  }

  get status(): Status {
    const { ownStatus, record } = this;
    return record.override && !this.gone && ownStatus !== 'needs-input' ? record.override.status : ownStatus;
  }

  assertLive(): void {
    if (this.record.shelf !== 'live') this.assertNotGone();
  }

  assertNotGone(): void {
    if (!this.gone) return;
    const { shelf } = this.record;
    const remedy =
      shelf === 'live' ? '"swap" starts an agent in it again.' : `"${PUT_AWAY[shelf].undo}" brings it back.`;
    throw new MaestroError('session_gone', `Session ${this.name} is gone. ${this.gone} ${remedy}`);
  }

  /** Has the provider catch up with the files that hold its agent's mode, title and usage. */
  refresh(): void {
    if (this.process?.following) this.#surviving(() => this.process?.observe({ type: 'refresh' }));
  }

  /** `watcher` is the session that is to be told of the result. */
  enqueue(fields: NewTurn, watcher?: string): Turn {
    const turn = this.turns.enqueue(fields, watcher);
    this.process?.deliver();
    this.#emit('turn.queued', { turnId: turn.id });
    // A dormant session is announced as it starts.
    if (this.running) this.announce();
    return turn;
  }

  /** Stores and announces a change that was made to its queue. */
  queueChanged(): void {
    this.save();
    this.process?.deliver();
  }

  /** Starts the program, resuming its conversation if it had one. Does nothing more while it is running. */
  start(prepare: () => Promise<Prepared>): Promise<void> {
    return this.running ? (this.#launching ?? Promise.resolve()) : this.#whileLaunching(() => this.#launch(prepare));
  }

  /** Ends the program and its running turn, makes the `change`, and starts again. The queue is kept. */
  async restart(why: string, change: () => void, prepare: () => Promise<Prepared>): Promise<void> {
    await this.#launching?.catch(() => {});
    await this.#whileLaunching(async () => {
      const { checkpoint } = this.turns;
      Object.assign(checkpoint, { outgoing: checkpoint.terminal?.id, exit: undefined });
      const process = this.#letGo({ outcome: 'interrupted', text: why }, ['sent']);
      change();
      this.save();
      await this.#launchInPlace(process?.host, prepare);
    });
  }

  /** After a restart of the daemon: takes the process up again, or settles what it left open. */
  async recover(host: HostLink): Promise<void> {
    const { terminal, outgoing } = this.turns.checkpoint;
    if (terminal && host.greeting.terminals.includes(terminal.id)) {
      this.process = new Process(this, host, terminal);
      await this.process.follow(this.#services.launcher.startupMs);
    } else if (outgoing && host.greeting.terminals.includes(outgoing)) {
      const prepare = async (): Promise<Prepared> =>
        this.#services.launcher.prepare(this, await host.call('environment', { id: outgoing }));
      await this.#whileLaunching(() => this.#launchInPlace(host, prepare)).catch((error) =>
        log(`cannot start ${this.id}`, error),
      );
    } else if (terminal || this.turns.hasOpen) this.processEnded();
    this.#announced ??= this.status;
    this.announce();
  }

  /** Ends the program and its open turns, and resolves once the program has gone. The conversation can be resumed. */
  async stop(why: string): Promise<void> {
    this.turns.end(this.turns.inState('queued'), { outcome: 'dropped', text: why });
    await this.#dropProcess({ outcome: 'interrupted', text: why });
  }

  processEnded(exit?: Exit): void {
    if (!exit) return void this.#dropProcess({ outcome: 'interrupted', text: 'The terminal host ended.' });
    const { exitCode, screen } = exit;
    const text = `${this.provider.kind} exited with code ${exitCode}.\n${screen}`.trim();
    // Input queued behind the command that exited never ran. Only a first message needs to hear why start-up failed.
    this.turns.end(this.turns.inState('queued'), {
      outcome: this.process?.stance.activity === 'starting' ? 'failed' : 'dropped',
      text,
    });
    this.turns.checkpoint.exit = { exitCode, screen };
    void this.#dropProcess({ outcome: 'failed', text });
  }

  markUnread(): void {
    this.turns.checkpoint.unread = true;
    this.save();
  }

  /** Given a turn, only if that has the newest result. */
  markRead(turnId?: string): void {
    if (!this.turns.checkpoint.unread || (turnId && this.turns.settled?.turnId !== turnId)) return;
    this.turns.checkpoint.unread = false;
    // The reply goes first. At worst, a crash shows the result as unread again.
    if (this.running) setImmediate(() => this.running && this.save());
    else this.save();
  }

  learn(details: Details): void {
    const title = details.title && { title: titleFrom(details.title) || undefined };
    this.amend({ details: { ...this.record.details, ...details, ...title } });
  }

  /** Changes the record, and stores it if that made a difference. */
  amend(changes: Partial<SessionRecord>): void {
    if (isDeepStrictEqual({ ...this.record, ...changes }, this.record)) return;
    Object.assign(this.record, changes);
    this.#surviving(() => this.#services.saveRecord(this));
  }

  /** As `amend`, for a change that a caller has asked for: it fails, and is undone, if the disk refuses it. */
  change(changes: Partial<SessionRecord>): void {
    const before = Object.entries(changes).map(([key]) => [key, Reflect.get(this.record, key)]);
    Object.assign(this.record, changes);
    try {
      this.#services.saveRecord(this);
    } catch (error) {
      Object.assign(this.record, Object.fromEntries(before));
      throw error;
    }
    this.#emit('session.changed', { fields: Object.keys(changes) });
    this.changed.emit();
  }

  /** It is back from a shelf, and can be started even if its program had exited. */
  restored(): void {
    this.turns.checkpoint.exit = undefined;
    this.#emit('session.restored', {});
    this.save();
  }

  /** Frees the turns of a session that has been shelved. */
  unload(): void {
    this.#turns?.close();
    this.#turns = undefined;
  }

  save(): boolean {
    const saved = this.#surviving(() => {
      for (const { id: turnId, state, origin, quiet } of this.turns.commit()) {
        const { outcome } = (state === 'ended' && this.turns.resultOf(turnId)) || {};
        if (state === 'running') this.#emit('turn.started', { turnId, origin });
        if (state === 'running' && this.record.override) this.amend({ override: undefined });
        if (outcome)
          this.#emit('turn.ended', {
            turnId,
            outcome,
            quiet,
            kind: this.provider.kind,
            model: this.model,
            ...this.usage,
          });
        if (outcome === 'interrupted') this.#services.questions.abandon(this.id);
      }
    });
    if (!this.running) this.turns.close();
    this.announce();
    return saved;
  }

  announce(): void {
    const { process } = this;
    const { questions, changed } = this.#services;
    this.#surviving(() => questions.mirror(this.id, process?.state.id, process?.dialog));
    const { status, ownStatus } = this;
    const questionId = ownStatus === 'needs-input' ? questions.of(this.id)[0]?.id : undefined;
    const reason = this.parking ? PARKED : ownStatus === 'limited' ? process?.stance.limit : undefined;
    if (questionId !== this.hold?.questionId || reason !== this.hold?.reason) {
      this.hold = questionId || reason ? { questionId, reason, told: new Set() } : undefined;
    }
    if (status !== this.#announced) {
      this.#announced = status;
      this.#emit('session.status', { status });
    }
    this.#surviving(() => changed.emit(this));
    this.changed.emit();
  }

  #whileLaunching(launch: () => Promise<void>): Promise<void> {
    this.#launching = Promise.resolve()
      .then(launch)
      .finally(() => {
        this.#launching = undefined;
        this.announce();
      });
    this.announce();
    return this.#launching;
  }

  async #launch(prepare: () => Promise<Prepared>): Promise<void> {
    try {
      const { host, spec, state } = await prepare();
      this.assertNotGone();
      const terminal = { id: spec.id, cursor: 0, tracker: state, leftover: false, touched: false };
      this.turns.checkpoint.terminal = terminal;
      this.turns.commit();
      this.learn({ mode: undefined });
      this.process = new Process(this, host, terminal);
      await this.process.follow(this.#services.launcher.startupMs, spec);
    } catch (error) {
      await this.#dropProcess({ outcome: 'failed', text: messageOf(error) });
      throw error;
    }
  }

  /** Two programs must not have one conversation open, so the outgoing one ends first. */
  async #launchInPlace(host: HostLink | undefined, prepare: () => Promise<Prepared>): Promise<void> {
    const { checkpoint } = this.turns;
    const id = checkpoint.outgoing;
    if (id) await host?.call('stop', { id }).catch(() => {});
    try {
      await this.#launch(prepare);
    } finally {
      checkpoint.outgoing = undefined;
      if (id) host?.tell('remove', { id });
    }
  }

  /** Stops following the program, and ends the running turn and those that are `waiting`. */
  #letGo(ending: Ending, waiting: Turn['state'][]): Process | undefined {
    const { process } = this;
    process?.release();
    this.process = undefined;
    this.turns.checkpoint.terminal = undefined;
    this.turns.end(this.turns.inState('running'), ending, true);
    this.turns.end(this.turns.inState(...waiting), ending);
    this.#surviving(() => this.#services.questions.abandon(this.id));
    this.save();
    return process;
  }

  async #dropProcess(ending: Ending): Promise<void> {
    await this.#letGo(ending, ['sent', 'queued'])?.remove();
    if (!this.running) this.#surviving(() => this.#services.launcher.cleanUp(this.id));
  }

  #emit(type: string, fields: Record<string, unknown>): void {
    this.#surviving(() => this.#services.events.append(type, { sessionId: this.id, ...fields }));
  }

  /** A full disk must not stop us from following the agent. What was not written is written with the next change. */
  #surviving(write: () => void): boolean {
    try {
      write();
      return true;
    } catch (error) {
      log(`cannot save session ${this.id}`, error);
      return false;
    }
  }
}
