// Turns a shell's OSC 133 marks into signals, and settles who read the input that was typed during a command.
//
// Text typed while a command runs is read either by that command or, later, by the shell, and only the terminal's
// input queue knows which. So after each command the shell waits at a FIFO, the gate, while we take back whatever is
// still in that queue. The daemon then delivers it as commands of their own, each with its own result.
import { closeSync, constants, openSync, rmSync, writeSync } from 'node:fs';
import { CommandOutput, type Echo } from './command-output.ts';
import { LostHooks } from './lost-hooks.ts';
import type { ShellSpec, TerminalSignal, UnreadInput, Write } from './protocol.ts';
import { type Pty, readAvailable } from './pty.ts';

/**
 * `133;<letter>[;<value>];maestro=<nonce>[;<prompt number>;<cwd>]`.
 *
 * S: the hooks are in place, and the value is the shell's name.
 * A: a prompt is about to be drawn. B: one has been, perhaps again. F: one has been, with text already in the line.
 * P: the shell is reading the rest of a command. Q: it is reading one key, about a word's spelling.
 * C: a command starts. Z: its output ends, perhaps with the exit code as the value.
 * J: the shell has jobs. L: it has no line editor. Both hold for the next prompt.
 * D: the shell is at the gate, and the value is the exit code.
 */
const MARK = /^133;(\w)(?:;([^;]*))?;maestro=(\w+)(?:;(\d+);(.*))?$/s;
/** Hands a long line to the program in parts. It is not itself read. */
const END_OF_PART = /\x04/g;
/** At Ctrl-C, Ctrl-Z and Ctrl-\ the terminal throws away what has not been read. */
const FLUSHING_KEY = /[\x03\x1a\x1c]/;
/** For a command whose hook did not get to see its exit code, which only Ctrl-C brings about. */
const INTERRUPTED = '130';

/** `from` is the output's length at the write. */
type NotedWrite = Write & { from: number };
type Unread = UnreadInput & { echo: Echo };

const linesOf = (text: string): string[] => text.match(/[^\r\n]*[\r\n]/g) ?? [];

/**
 * Finds the writes that `unread`, the end of all that was written, came from. It counts lines because the terminal
 * rewrites some bytes. `retype` is the part that belongs to no turn.
 */
export function attribute(writes: NotedWrite[], unread: string): { turns: Unread[]; retype: string } {
  const lines = linesOf(unread);
  const turns: Unread[] = [];
  let retype = unread.slice(lines.join('').length);
  for (const { data, turnId, from } of writes.toReversed()) {
    const written = linesOf(data.replace(END_OF_PART, ''));
    const taken = lines.splice(Math.max(lines.length - written.length, 0));
    if (taken.length === 0) continue;
    if (!turnId) {
      retype = taken.join('') + retype;
      continue;
    }
    const text = written.slice(-taken.length).join('');
    const rest = taken.length < written.length ? text.replaceAll('\r', '\n').slice(0, -1) : undefined;
    turns.unshift({ turnId, rest, echo: { text, from } });
  }
  return { turns, retype: lines.join('') + retype };
}

/** What the marks have said since the shell was last at the gate. */
interface Round {
  started?: boolean;
  /** The newest prompt's mark. */
  prompt?: string;
  exitCode?: string;
  jobs?: boolean;
  /** Set once a shell that `exec` started has shown its first prompt. */
  replaced?: boolean;
  writes: NotedWrite[];
  discarded: Unread[];
}

const newRound = (): Round => ({ writes: [], discarded: [] });

export class ShellMarks {
  readonly #spec: ShellSpec;
  readonly #pty: Pty;
  readonly #lostHooks: LostHooks;
  #output = new CommandOutput();
  /** False while the shell's own hooks are running. */
  #collecting = false;
  #round = newRound();
  #shell: string | undefined;
  #lacksEditor = { now: false, next: false };
  #gate: number | undefined;

  constructor(spec: ShellSpec, pty: Pty, record: (signal: TerminalSignal) => void) {
    this.#spec = spec;
    this.#pty = pty;
    this.#lostHooks = new LostHooks(spec, pty, {
      unmarked: (program) => record({ type: 'unmarked-prompt', program }),
      replaced: () => {
        this.#collecting = false;
        this.#round.replaced = true;
      },
    });
  }

  /** The output so far of the command that is running. */
  get runningOutput(): string | undefined {
    return this.#round.started ? this.#output.text([], this.#pty.size) : undefined;
  }

  noteOutput(text: string): void {
    if (this.#collecting) this.#output.append(text);
    this.#lostHooks.noteOutput(text);
  }

  beforeWrite(write: Write): void {
    const round = this.#round;
    this.#lostHooks.noteInput();
    if (round.started && FLUSHING_KEY.test(write.data)) {
      round.discarded.push(...this.#takeBack().map((turn) => ({ ...turn, discarded: true })));
    }
    // Once the output has ended, the echo is no part of it.
    const from = this.#collecting ? this.#output.length : Number.POSITIVE_INFINITY;
    if (write.turnId || round.writes.length > 0) round.writes.push({ ...write, from });
  }

  read(sequence: string): TerminalSignal | undefined {
    const [, letter, value, nonce, promptNumber = '', cwd = ''] = MARK.exec(sequence) ?? [];
    if (nonce !== this.#spec.nonce) return undefined;
    const round = this.#round;
    switch (letter) {
      case 'A':
      case 'B':
      case 'F':
      case 'P':
      case 'Q':
        return this.#prompt(letter, sequence);
      case 'C':
        return this.#startCommand();
      case 'D':
        return this.#endCommand(Number(value || round.exitCode || INTERRUPTED), promptNumber, cwd);
      case 'Z':
        this.#collecting = false;
        round.exitCode ??= value;
        break;
      case 'S':
        this.#shell = value;
        this.#lostHooks.noteHooked();
        break;
      case 'J':
        round.jobs = true;
        break;
      case 'L':
        this.#lacksEditor.next = true;
    }
    return undefined;
  }

  close(): void {
    this.#lostHooks.expectNothing();
    if (this.#gate !== undefined) closeSync(this.#gate);
    this.#gate = undefined;
    rmSync(this.#spec.gate, { force: true });
  }

  #collectAfresh(): void {
    this.#collecting = true;
    this.#output = new CommandOutput();
  }

  #prompt(letter: string, sequence: string): TerminalSignal | undefined {
    const round = this.#round;
    // A line editor repeats its prompt, with the mark, whenever it redraws.
    const redrawn = (letter === 'B' || letter === 'P') && sequence === round.prompt;
    if (round.started || redrawn) return undefined;
    if (!round.prompt) this.#lacksEditor = { now: this.#lacksEditor.next, next: false };
    round.prompt = sequence;
    this.#lostHooks.expectNothing();
    this.#collectAfresh();
    const continuation = letter === 'P' || letter === 'Q';
    if (continuation) round.writes = [];
    const reads = letter === 'Q' ? 'key' : this.#lacksEditor.now ? 'lines' : undefined;
    return { type: 'prompt', continuation, shell: this.#shell, reads, filled: letter === 'F' };
  }

  #startCommand(): TerminalSignal | undefined {
    const round = this.#round;
    if (round.started) return undefined;
    this.#collectAfresh();
    round.started = true;
    // The first is the command itself. A later turn was typed before it started, and may still be unread.
    const later = round.writes.findIndex(({ turnId }, index) => turnId && index > 0);
    round.writes = later < 0 ? [] : round.writes.slice(later).map((write) => ({ ...write, from: Infinity }));
    this.#lostHooks.expectMarks();
    return { type: 'command-started', device: this.#pty.device };
  }

  #endCommand(exitCode: number, promptNumber: string, cwd: string): TerminalSignal {
    const { started, replaced, jobs, discarded } = this.#round;
    const turns = [...discarded, ...this.#takeBack()];
    this.#openGate(promptNumber);
    const text = this.#output.text(
      turns.map(({ echo }) => echo),
      this.#pty.size,
    );
    // A line that the shell could not parse starts no command. Its complaint follows the line's echo.
    const said = started ? text : text.replace(/^.*\n?/, '');
    this.#collecting = false;
    this.#round = newRound();
    this.#lostHooks.expectNothing();
    return {
      type: 'command-ended',
      exitCode,
      output: replaced ? '' : said,
      cwd,
      jobs,
      // A turn of which some lines were read has been input to the command, whatever became of the rest.
      unread: turns
        .filter((turn) => !turn.discarded || turn.rest === undefined)
        .map(({ echo: _echo, ...turn }) => turn),
    };
  }

  /** Takes the turns that nobody has read out of the terminal. */
  #takeBack(): Unread[] {
    const { writes } = this.#round;
    if (writes.length === 0 || this.#pty.descriptor === undefined) return [];
    this.#round.writes = [];
    const input = openSync(this.#pty.device, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
    const chunks = [readAvailable(input)];
    while (this.#pty.flush()) chunks.push(readAvailable(input));
    closeSync(input);
    const { turns, retype } = attribute(writes, Buffer.concat(chunks).toString());
    if (retype) this.#pty.write(retype);
    return turns;
  }

  #openGate(promptNumber: string): void {
    // Holding both ends open means that neither side ever blocks in opening it.
    this.#gate ??= openSync(this.#spec.gate, constants.O_RDWR | constants.O_NONBLOCK);
    writeSync(this.#gate, `${promptNumber}\n`);
  }
}
