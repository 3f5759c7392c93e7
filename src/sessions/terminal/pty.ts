// node-pty, without the two faults that lose or misroute bytes. Both remedies use members that node-pty does not
// document, so its version is pinned and test/sessions/terminal/pty.test.ts guards them.
import { readSync, writeSync } from 'node:fs';
import type { Socket } from 'node:net';
import { StringDecoder } from 'node:string_decoder';
import { setTimeout as sleep } from 'node:timers/promises';
import { type IPty, spawn } from 'node-pty';
import type { Size } from '../../base/client/viewing.ts';
import { errnoOf } from '../../base/errors.ts';
import type { Environment } from '../../base/home.ts';
import { groupLives } from '../../base/processes.ts';

/** While nobody is attached. Every agent's composer can be read at this size. */
export const DEFAULT_SIZE: Size = { columns: 120, rows: 40 };

/** Node cannot watch this descriptor for room to write, so a full terminal is tried again, ever more slowly. */
const FIRST_RETRY_MS = 1;
const LAST_RETRY_MS = 50;
const MAX_QUEUED_BYTES = 32 * 1024 * 1024;
const KILL_AFTER_MS = 3000;
const HANG_UP_AGAIN_MS = 50;
/** Nothing signals the end of a process that is not our own child. */
const GROUP_CHECK_MS = 10;

type PtyInternals = IPty & { fd: number; ptsName: string; _socket: Socket };

export interface PtyOptions {
  program: string;
  args: string[];
  cwd: string;
  env: Environment;
  size?: Size;
  onOutput(text: string): void;
  onExit(exitCode: number): void;
}

/** What a non-blocking descriptor holds right now. */
export function readAvailable(descriptor: number): Buffer {
  const chunks: Buffer[] = [];
  try {
    for (;;) {
      const chunk = Buffer.allocUnsafe(4096);
      const length = readSync(descriptor, chunk);
      if (length === 0) break;
      chunks.push(chunk.subarray(0, length));
    }
  } catch {
    // EAGAIN when it is empty, EIO when the other side has closed.
  }
  return Buffer.concat(chunks);
}

export class Pty {
  readonly pid: number;
  /** The path of the program's side, such as /dev/pts/3. */
  readonly device: string;
  readonly exited: Promise<void>;
  size: Size;
  readonly #pty: PtyInternals;
  #queue: Buffer[] = [];
  #queuedBytes = 0;
  #retry: NodeJS.Timeout | undefined;
  #running = true;

  constructor({ program, args, cwd, env, size = DEFAULT_SIZE, onOutput, onExit }: PtyOptions) {
    const { columns: cols, rows } = size;
    const pty = spawn(program, args, { name: 'xterm-256color', cols, rows, cwd, env }) as PtyInternals;
    this.#pty = pty;
    this.size = size;
    this.pid = pty.pid;
    this.device = pty.ptsName;

    // libuv reports the end of a pty while output is still unread, so we read the rest ourselves. One decoder must
    // see all of it, and latin1 hands us plain bytes without switching the terminal's own UTF-8 handling off.
    const decoder = new StringDecoder('utf8');
    pty._socket.setEncoding('latin1');
    pty.onData((bytes) => onOutput(decoder.write(Buffer.from(bytes, 'latin1'))));
    pty._socket.prependListener('end', () => onOutput(decoder.end(readAvailable(pty.fd))));

    this.exited = new Promise((resolve) => {
      pty.onExit(({ exitCode, signal }) => {
        this.#running = false;
        onExit(signal ? 128 + signal : exitCode);
        resolve();
      });
    });
  }

  /** Undefined once it is closed: by then the number may belong to another terminal. */
  get descriptor(): number | undefined {
    return this.#pty._socket.destroyed ? undefined : this.#pty.fd;
  }

  /** node-pty's own queue goes on writing to the descriptor's number after it has closed. */
  write(data: string | Buffer): void {
    const bytes = Buffer.from(data);
    if (this.#queuedBytes + bytes.length > MAX_QUEUED_BYTES) throw new Error('the program is not reading its input');
    this.#queue.push(bytes);
    this.#queuedBytes += bytes.length;
    this.flush();
  }

  /** Writes as much of the queue as the terminal takes, and returns whether it took any. */
  flush(retryMs = FIRST_RETRY_MS): boolean {
    clearTimeout(this.#retry);
    const { descriptor } = this;
    const before = this.#queuedBytes;
    try {
      for (let next = this.#queue[0]; next && descriptor !== undefined; next = this.#queue[0]) {
        const written = writeSync(descriptor, next);
        this.#queuedBytes -= written;
        if (written === next.length) this.#queue.shift();
        else this.#queue[0] = next.subarray(written);
      }
    } catch (error) {
      if (errnoOf(error) === 'EAGAIN') {
        const progressed = this.#queuedBytes < before;
        const delay = progressed ? FIRST_RETRY_MS : retryMs;
        this.#retry = setTimeout(() => this.flush(Math.min(delay * 2, LAST_RETRY_MS)), delay);
        return progressed;
      }
    }
    const progressed = this.#queuedBytes < before;
    this.#queue = [];
    this.#queuedBytes = 0;
    return progressed;
  }

  resize(size: Size): void {
    this.size = size;
    if (this.descriptor !== undefined) this.#pty.resize(size.columns, size.rows);
  }

  /**
   * Hangs up, as closing a terminal window does, and kills a program that stays. Bash sleeps through a hang-up that comes
   * while it is setting up a prompt, so a shell needs `insist`. An agent is left to shut down in peace.
   */
  async stop({ insist = false } = {}): Promise<void> {
    const deadline = Date.now() + KILL_AFTER_MS;
    this.#signalGroup('SIGHUP');
    const again = insist ? setInterval(() => this.#signalGroup('SIGHUP'), HANG_UP_AGAIN_MS) : undefined;
    const timer = setTimeout(() => this.#signalGroup('SIGKILL'), KILL_AFTER_MS);
    await this.exited;
    clearInterval(again);
    clearTimeout(timer);
    // The program may be only a launcher, which dies at once while the real one is still saving its files.
    while (groupLives(this.pid) && Date.now() < deadline) await sleep(GROUP_CHECK_MS);
  }

  #signalGroup(signal: NodeJS.Signals): void {
    if (!this.#running) return;
    try {
      process.kill(-this.pid, signal);
    } catch {
      // Just after the fork it has no group of its own yet.
      this.#pty.kill(signal);
    }
  }
}
