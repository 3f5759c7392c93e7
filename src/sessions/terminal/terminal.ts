// One terminal in the host: a program in a pty, its screen, and the numbered journal of its signals.
import type { Size } from '../../base/client/viewing.ts';
import type { Environment } from '../../base/home.ts';
import { log } from '../../base/log.ts';
import { HeldPosts } from './held-posts.ts';
import { OscScanner, parseStatus } from './osc-scanner.ts';
import type { Followed, JournalEntry, TerminalSignal, TerminalSpec, Write } from './protocol.ts';
import { Pty } from './pty.ts';
import { Emulator } from './screen.ts';
import { ShellMarks } from './shell-marks.ts';
import { Viewers } from './viewers.ts';
import { WITHHELD } from './withheld.ts';

/** Claude Code reports its status only if this query is answered before the one that the emulator answers. */
const STATUS_QUERY = '7501;?';
/** Bounds what a program can pile up while no daemon acknowledges. A turn takes about five. */
const MAX_JOURNAL_ENTRIES = 20_000;

export interface TerminalListener {
  signal(entry: JournalEntry): void;
  output(): void;
}

export class Terminal {
  readonly spec: TerminalSpec;
  readonly pty: Pty;
  readonly screen: Emulator;
  readonly viewers = new Viewers(this);
  readonly heldPosts = new HeldPosts((post) => this.record({ type: 'hook-closed', post }));
  readonly #marks: ShellMarks | undefined;
  #journal: JournalEntry[] = [];
  #seq = 0;
  #listener: TerminalListener | undefined;
  #watched = false;
  #stopped: Promise<void> | undefined;

  constructor(spec: TerminalSpec, mark: Environment) {
    this.spec = spec;
    const scanner = new OscScanner({
      text: (text) => this.#marks?.noteOutput(text),
      sequence: (body) => this.#readSequence(body),
    });
    const { [WITHHELD]: _withheld, ...env } = spec.env;
    this.pty = new Pty({
      ...spec,
      env: { ...env, ...mark },
      onOutput: (text) => {
        this.screen.write(text);
        this.viewers.output(text);
        scanner.push(text);
        if (this.#watched) this.#noticeOutput();
      },
      onExit: async (exitCode) => {
        this.#marks?.close();
        this.record({ type: 'exit', exitCode, output: this.commandOutput, screen: await this.screen.text('screen') });
      },
    });
    this.screen = new Emulator((reply) => this.#guarded(() => this.pty.write(reply)));
    this.#marks = spec.shell && new ShellMarks(spec.shell, this.pty, (signal) => this.record(signal));
  }

  get commandOutput(): string | undefined {
    return this.#marks?.runningOutput;
  }

  follow(cursor: number, listener: TerminalListener): Followed {
    this.#listener = listener;
    this.acknowledge(cursor);
    for (const entry of this.#journal) listener.signal(entry);
    return { pid: this.pty.pid, device: this.pty.device, seq: this.#seq };
  }

  acknowledge(cursor: number): void {
    this.#journal = this.#journal.filter(({ seq }) => seq > cursor);
  }

  record(signal: TerminalSignal): void {
    const entry = { seq: ++this.#seq, signal };
    if (this.#journal.push(entry) > MAX_JOURNAL_ENTRIES) this.#journal.shift();
    this.#listener?.signal(entry);
  }

  write({ data, turnId, typed, cursor = this.#seq }: Write, bytes?: Buffer): boolean {
    if (cursor !== this.#seq || this.pty.descriptor === undefined) return false;
    this.#marks?.beforeWrite({ data, turnId });
    this.pty.write(bytes ?? data);
    this.record({ type: 'input', turnId, typed, enter: data.endsWith('\r') });
    return true;
  }

  /** A viewer's keys, which need not be UTF-8. */
  type(keys: Buffer, typed: boolean): void {
    this.write({ data: keys.toString(), typed }, keys);
  }

  resize(size: Size): void {
    this.screen.resize(size);
    this.#guarded(() => this.pty.resize(size));
  }

  watch(revision = this.screen.revision): void {
    this.#watched = true;
    if (this.screen.revision > revision) this.#noticeOutput();
  }

  stop(): Promise<void> {
    this.#stopped ??= this.#stop();
    return this.#stopped;
  }

  async #stop(): Promise<void> {
    this.#listener = undefined;
    this.viewers.close();
    await this.pty.stop({ insist: this.spec.shell !== undefined });
    this.screen.dispose();
  }

  #noticeOutput(): void {
    this.#watched = false;
    this.#listener?.output();
  }

  #readSequence(body: string): void {
    this.#guarded(() => {
      if (body === STATUS_QUERY) return this.pty.write(`\x1b]${STATUS_QUERY}\x1b\\`);
      if (body.startsWith('7501;')) return this.record({ type: 'status', fields: parseStatus(body.slice(5)) });
      const signal = this.#marks?.read(body);
      if (signal) this.record(signal);
    });
  }

  /** What one program prints must never take down the others. */
  #guarded(action: () => void): void {
    try {
      action();
    } catch (error) {
      log(`terminal ${this.spec.id}`, error);
    }
  }
}
