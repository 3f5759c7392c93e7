// The person's terminal: taken over while they are attached, and given back however the process ends.
import { spawnSync } from 'node:child_process';
import type { EventEmitter } from 'node:events';
import { constants } from 'node:os';
import { MAX_SIZE, type Size } from '../../base/client/viewing.ts';
import { RESET_TERMINAL } from '../../base/terminal-modes.ts';
import { UsageError } from '../arguments.ts';
import { type Key, KeyReader } from './keys.ts';

const SAVE_TITLE = '\x1b[22;2t';
/** A terminal that cannot restore its title is at least left without ours. */
const RESTORE_TITLE = '\x1b]2;\x07\x1b[23;2t';
const ENDING_SIGNALS = ['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM'] as const;
/** For a terminal that does not know its size. */
const USUAL_SIZE: Size = { columns: 80, rows: 24 };

export interface TtyListener {
  keys(keys: Key[]): void;
  /** Its size has changed, or something else may have drawn on it. */
  disturbed(): void;
}

export class Tty {
  /** Takes away the notice that is showing, if one is. */
  undo: string | undefined;
  readonly #listener: TtyListener;
  readonly #reader: KeyReader;
  /** Its listeners would be in the way of a prompt, or of another Tty. */
  readonly #releases: (() => void)[] = [];
  #taken = false;
  #restored = false;

  constructor(listener: TtyListener) {
    if (!process.stdin.isTTY || !process.stdout.isTTY)
      throw new UsageError('attach needs a terminal for its input and its output. Without one, use "read" and "send".');
    this.#listener = listener;
    this.#reader = new KeyReader((keys) => listener.keys(keys));
    this.#on(process.stdout, 'resize', () => listener.disturbed());
  }

  get size(): Size {
    const { columns, rows } = process.stdout;
    if (!(columns > 1 && rows > 0)) return USUAL_SIZE;
    return { columns: Math.min(columns, MAX_SIZE.columns), rows: Math.min(rows, MAX_SIZE.rows) };
  }

  /** The first write takes the terminal over, so a call that is refused leaves it untouched. Blocks while it is full. */
  write(text: string): void {
    if (this.#restored) return;
    if (!this.#taken) this.#take();
    process.stdout.write(text);
  }

  liftNotice(): void {
    if (this.undo) this.write(this.undo);
    this.undo = undefined;
  }

  /** Leaves the cursor at the start of an empty line. */
  restore(): void {
    if (!this.#taken || this.#restored) return;
    this.liftNotice();
    this.write(`${RESET_TERMINAL}${RESTORE_TITLE}\r\n\x1b[J`);
    this.#restored = true;
    this.#reader.stop();
    process.stdin.setRawMode(false).setEncoding('utf8').pause();
    for (const release of this.#releases) release();
  }

  #on<Value>(source: EventEmitter, event: string, listener: (value: Value) => void): void {
    // Ahead of the listener that prints the error, which would otherwise vanish with the alternate screen.
    source[event === 'uncaughtException' ? 'prependListener' : 'on'](event, listener);
    this.#releases.push(() => source.off(event, listener));
  }

  #take(): void {
    const { stdin, stdout } = process;
    const leave = (signal: (typeof ENDING_SIGNALS)[number]): void => {
      this.restore();
      // Node aborts on the way out if its terminal has gone, and dying of the signal is what a shell expects.
      process.removeAllListeners(signal).kill(process.pid, constants.signals[signal]);
    };
    this.#taken = true;
    for (const event of ['uncaughtException', 'exit']) this.#on(process, event, () => this.restore());
    for (const signal of ENDING_SIGNALS) this.#on(process, signal, leave);
    for (const stream of [stdin, stdout]) this.#on(stream, 'error', () => leave('SIGHUP'));
    this.#on(process, 'SIGCONT', () => {
      this.#makeRaw();
      this.#listener.disturbed();
    });
    this.#makeRaw();
    this.#on(stdin, 'data', (bytes: string) => this.#reader.push(bytes));
    this.#on(stdin, 'end', () => leave('SIGHUP'));
    stdin.setEncoding('latin1').resume();
    stdout.write(SAVE_TITLE);
  }

  #makeRaw(): void {
    process.stdin.setRawMode(false).setRawMode(true);
    // Node's raw mode still adds a carriage return to each line feed, with which programs move straight down.
    spawnSync('stty', ['-opost'], { stdio: ['inherit', 'ignore', 'ignore'] });
  }
}
