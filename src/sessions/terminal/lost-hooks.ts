// Notices that a shell's process is reading input with no mark: `exec` has replaced it, or our hooks have been removed.
//
// Nothing inside the old shell can prepare the new one, short of a function named `exec`, under which `exec 3<file`
// would no longer last. So a new shell that we know is given its hooks by a command typed at its first prompt.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { runProgram } from '../../base/programs.ts';
import type { ShellSpec } from './protocol.ts';
import type { Pty } from './pty.ts';

/** A line editor switches bracketed paste on as it starts to read, and off when it has a line. */
const EDITOR_ON = '\x1b[?2004h';
const EDITOR_OFF = '\x1b[?2004l';
/** A mark follows the editor's start within milliseconds, if it comes at all. */
const MARK_PATIENCE_MS = 1000;
/** Ctrl-U, so that a half-typed line is not run along with our command. */
const CLEAR_LINE = '\x15';

interface ProcessView {
  words: string[];
  /** Changes with each `exec`. Elsewhere than on Linux, only with one that changes the command line. */
  image: string;
  /** Whether the terminal's input goes to the process itself, and not to a job of its. */
  inForeground: boolean;
}

async function inspect(pid: number): Promise<ProcessView> {
  if (process.platform !== 'linux') {
    const [group, ...words] = (await runProgram('ps', ['-ww', '-o', 'tpgid=,args=', '-p', `${pid}`]))
      .trim()
      .split(/ +/);
    return { words, image: words.join(' '), inForeground: Number(group) === pid };
  }
  // At once: by the time that a thread had read these, a first command could have replaced the shell.
  const [stat = '', line = ''] = ['stat', 'cmdline'].map((file) => readFileSync(`/proc/${pid}/${file}`, 'utf8'));
  // proc(5): fields 8 and 28, counted on from field 3, which follows the name.
  const { 5: group, 25: stackAddress } = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return {
    words: line.split('\0').slice(0, -1),
    image: `${stackAddress} ${line}`,
    inForeground: Number(group) === pid,
  };
}

export interface LostHooksListener {
  unmarked(program?: string): void;
  /** A new shell is about to be given the hooks. */
  replaced(): void;
}

export class LostHooks {
  readonly #spec: ShellSpec;
  readonly #pty: Pty;
  readonly #listener: LostHooksListener;
  /** Of the shell that has, or has been offered, our hooks. */
  #image: Promise<string | undefined> | undefined;
  #expecting = true;
  #editing = false;
  /** The last look found the shell itself still busy, perhaps on its way to an `exec`. */
  #undecided = false;
  /** Counts what makes a look at the process out of date. */
  #epoch = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(spec: ShellSpec, pty: Pty, listener: LostHooksListener) {
    this.#spec = spec;
    this.#pty = pty;
    this.#listener = listener;
    this.expectMarks();
  }

  noteHooked(): void {
    this.#image = inspect(this.#pty.pid).then(
      ({ image }) => image,
      () => undefined,
    );
  }

  /** The shell is starting, or running a command. */
  expectMarks(): void {
    this.#expecting = true;
    this.#editing = false;
    this.#lookLater();
  }

  expectNothing(): void {
    this.#expecting = false;
    this.#epoch++;
    clearTimeout(this.#timer);
  }

  /** Whatever was reading may be content with it. */
  noteInput(): void {
    if (this.#expecting) this.#lookLater();
  }

  noteOutput(text: string): void {
    if (this.#expecting && this.#undecided) this.#lookLater();
    if (!this.#expecting || !text.includes(EDITOR_ON.slice(0, -1))) return;
    const wasEditing = this.#editing;
    this.#editing = text.lastIndexOf(EDITOR_ON) > text.lastIndexOf(EDITOR_OFF);
    if (!this.#editing) return;
    if (!wasEditing) this.#look(false);
    this.#lookLater();
  }

  #lookLater(): void {
    this.#undecided = false;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#look(true), MARK_PATIENCE_MS);
  }

  #look(overdue: boolean): void {
    // It fails where the process has ended, which is reported by other means.
    this.#judge(overdue).catch(() => {});
  }

  async #judge(overdue: boolean): Promise<void> {
    const epoch = this.#epoch;
    const known = this.#image;
    const [{ words, image, inForeground }, hooked] = await Promise.all([inspect(this.#pty.pid), known]);
    if (epoch !== this.#epoch || known !== this.#image || !inForeground) return;
    const replaced = hooked ? image !== hooked : words.join(' ') !== this.#spec.command;
    const [first = '', ...args] = words;
    // A login shell's name starts with a dash.
    const program = basename(first).replace(/^-/, '');
    const isNewShell = replaced && program.endsWith('sh') && args.every((arg) => arg.startsWith('-'));
    const hookCommand = isNewShell && this.#spec.hookCommands[program];
    if (hookCommand && this.#editing) {
      this.#image = Promise.resolve(image);
      this.#listener.replaced();
      this.#pty.write(`${CLEAR_LINE} ${hookCommand} ${this.#pty.pid}\r`);
    } else if (overdue && !hookCommand && (this.#editing || isNewShell)) {
      this.#listener.unmarked(replaced ? program : undefined);
    } else if (overdue && !replaced) this.#undecided = true;
  }
}
