// One session: its record, its turns, the process it may have, and the status that follows from them.
import { isDeepStrictEqual } from 'node:util';
import { MaestroError, messageOf } from '../base/errors.ts';
import type { EventLog } from '../base/events.ts';
import { Listeners } from '../base/listeners.ts';
import { log } from '../base/log.ts';
import type { Mode } from '../base/modes.ts';
import type { Launcher, Prepared } from './launcher.ts';
import type { CallKey, Details, Ending, Question, SessionRecord, Status } from './model.ts';
import { Process, type ProcessOwner } from './process.ts';
import { byKind, PROVIDERS } from './providers/index.ts';
import type { Message, Provider } from './providers/provider.ts';
import type { HostLink } from './terminal/host-link.ts';
import type { Exit } from './terminal/protocol.ts';
import { type Turn, Turns } from './turns.ts';

export interface SessionServices {
  events: EventLog;
  launcher: Launcher;
  turnsFile(sessionId: string): string;
  saveRecords(): void;
}

/** Why a session will get no further by itself. */
export interface Hold {
  question?: Question;
  reason?: string;
  /** The agents whose wait has already returned for this hold. */
  told: Set<string>;
}

const PARKED = 'A message is parked behind text in the composer. It goes once that text is submitted or cleared.';

export class Session implements ProcessOwner {
  readonly changed = new Listeners();
  readonly record: SessionRecord;
  readonly provider: Provider;
  process: Process | undefined;
  hold: Hold | undefined;
  readonly #services: SessionServices;
  #turns: Turns | undefined;
  #launching: Promise<void> | undefined;
  #announced: Status | undefined;

  constructor(record: SessionRecord, services: SessionServices) {
    this.record = record;
    this.provider = byKind(PROVIDERS, record.spec.kind);
    this.#services = services;
  }

  get id(): string {
    return this.record.id;
  }

  get title(): string {
    return this.record.title ?? this.provider.kind;
  }

  /** How errors and labels name it. */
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

  /** Read from disk on first use, so that listing archived sessions costs nothing. */
  get turns(): Turns {
    this.#turns ??= new Turns(this.#services.turnsFile(this.id));
    return this.#turns;
  }

  get running(): boolean {
    return this.process !== undefined || this.#launching !== undefined;
  }

  /** Why the session can take no more messages. */
  get gone(): string | undefined {
    if (this.record.shelf !== 'live') return 'It is archived.';
    const { exit } = this.turns.checkpoint;
    return exit && `Its program exited with code ${exit.exitCode}.`;
  }

  get status(): Status {
    if (this.record.shelf !== 'live') return 'dormant';
    if (this.turns.checkpoint.exit) return 'exited';
    if (!this.process) return this.#launching ? 'starting' : 'dormant';
    if (this.process.question) return 'needs-input';
    const { activity, limit } = this.process.stance;
    if (activity !== 'idle') return activity;
    if (this.turns.hasOpen && !this.process.parked) return 'working';
    if (limit) return 'limited';
    return this.turns.checkpoint.unread ? 'done' : 'idle';
  }

  assertNotGone(): void {
    if (this.gone) throw new MaestroError('session_gone', `Session ${this.name} is gone. ${this.gone} Open a new one.`);
  }

  enqueue(message: Message, key?: CallKey): Turn {
    const turn = this.turns.enqueue(message, key);
    this.process?.deliver();
    this.#emit('turn.queued', { turnId: turn.id });
    // A dormant session is announced as it starts.
    if (this.running) this.announce();
    return turn;
  }

  /** Starts the program, resuming its conversation if it had one. Does nothing more while it is running. */
  start(prepare: () => Promise<Prepared>): Promise<void> {
    if (this.running) return this.#launching ?? Promise.resolve();
    this.#launching = this.#launch(prepare).finally(() => {
      this.#launching = undefined;
      this.announce();
    });
    this.announce();
    return this.#launching;
  }

  /** After a restart of the daemon: takes the process up again, or settles what it left open. */
  async recover(host: HostLink): Promise<void> {
    const { terminal } = this.turns.checkpoint;
    if (terminal && host.greeting.terminals.includes(terminal.id)) {
      this.process = new Process(this, host, terminal);
      await this.process.follow(this.#services.launcher.startupMs);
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

  markRead(turnId: string): void {
    if (!this.turns.checkpoint.unread || this.turns.settled?.turnId !== turnId) return;
    this.turns.checkpoint.unread = false;
    this.save();
  }

  learn(details: Details): void {
    const merged = { ...this.record.details, ...details };
    if (isDeepStrictEqual(merged, this.record.details)) return;
    this.record.details = merged;
    this.#surviving(() => this.#services.saveRecords());
  }

  save(): boolean {
    const saved = this.#surviving(() => {
      for (const { id: turnId, state, origin, ending } of this.turns.commit()) {
        if (state === 'running') this.#emit('turn.started', { turnId, origin });
        if (state === 'ended')
          this.#emit('turn.ended', { turnId, outcome: (ending ?? this.turns.resultOf(turnId))?.outcome });
      }
    });
    if (!this.running) this.turns.close();
    this.announce();
    return saved;
  }

  announce(): void {
    const { status } = this;
    const question = this.process?.question;
    const reason = this.process?.parked ? PARKED : status === 'limited' ? this.process?.stance.limit : undefined;
    if (!isDeepStrictEqual([question, reason], [this.hold?.question, this.hold?.reason])) {
      this.hold = question || reason ? { question, reason, told: new Set() } : undefined;
    }
    if (status !== this.#announced) {
      this.#announced = status;
      this.#emit('session.status', { status });
    }
    this.changed.emit();
  }

  async #launch(prepare: () => Promise<Prepared>): Promise<void> {
    try {
      const { host, spec, state } = await prepare();
      this.assertNotGone();
      const terminal = { id: spec.id, cursor: 0, tracker: state, leftover: false };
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

  async #dropProcess(ending: Ending): Promise<void> {
    const { process } = this;
    process?.release();
    this.process = undefined;
    this.turns.checkpoint.terminal = undefined;
    this.turns.end(this.turns.inState('running'), ending, true);
    this.turns.end(this.turns.inState('sent', 'queued'), ending);
    this.save();
    await process?.remove();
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
