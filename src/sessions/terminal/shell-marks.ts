// Turns a shell's OSC 133 marks into signals, and settles who read the input that was typed during a command.
//
// Text typed while a command runs is read either by that command or, later, by the shell, and only the terminal's
// input queue knows which. So after each command the shell waits at a FIFO, the gate, while we take back whatever is
// still in that queue. The daemon then delivers it as commands of their own, each with its own result.
import { closeSync, constants, openSync, rmSync, writeSync } from 'node:fs';
import { CommandOutput } from './command-output.ts';
import type { ShellSpec, TerminalSignal, UnreadInput, Write } from './protocol.ts';
import { type Pty, readAvailable } from './pty.ts';

/**
 * `133;<letter>[;<value>];maestro=<nonce>[;<prompt number>;<cwd>]`. B: the editor is reading. P: it is reading the rest
 * of a command. C: a command starts. Z: its output ends. D: the shell is at the gate, and the value is the exit code.
 */
const MARK = /^133;(\w)(?:;([^;]*))?;maestro=(\w+)(?:;(\d+);(.*))?$/s;
/** Hands a long line to the program in parts. It is not itself read. */
const END_OF_PART = /\x04/g;

const linesOf = (text: string): string[] => text.match(/[^\r\n]*[\r\n]/g) ?? [];

/**
 * Finds the writes that `unread`, the end of all that was written, came from. It counts lines because the terminal
 * rewrites some bytes. `retype` is the part that belongs to no turn.
 */
export function attribute(
  writes: Write[],
  unread: string,
): { turns: (UnreadInput & { echo: string })[]; retype: string } {
  const lines = linesOf(unread);
  const turns: (UnreadInput & { echo: string })[] = [];
  let retype = unread.slice(lines.join('').length);
  for (const { data, turnId } of writes.toReversed()) {
    const written = linesOf(data.replace(END_OF_PART, ''));
    const taken = lines.splice(Math.max(lines.length - written.length, 0));
    if (taken.length === 0) continue;
    if (!turnId) {
      retype = taken.join('') + retype;
      continue;
    }
    const echo = written.slice(-taken.length).join('');
    const rest = taken.length < written.length ? echo.replaceAll('\r', '\n').slice(0, -1) : undefined;
    turns.unshift({ turnId, rest, echo });
  }
  return { turns, retype: lines.join('') + retype };
}

export class ShellMarks {
  readonly #spec: ShellSpec;
  readonly #pty: Pty;
  #output = new CommandOutput();
  /** `editing`: a prompt is showing. `ended`: the command is over and the shell's own hooks are running. */
  #phase: 'editing' | 'running' | 'ended' = 'ended';
  /** Whether a command has started since the last prompt. */
  #started = false;
  #lastPrompt = '';
  #writes: Write[] = [];
  #gate: number | undefined;

  constructor(spec: ShellSpec, pty: Pty) {
    this.#spec = spec;
    this.#pty = pty;
  }

  /** The output so far of the command that is running. */
  get runningOutput(): string | undefined {
    return this.#started ? this.#output.text() : undefined;
  }

  noteOutput(text: string): void {
    if (this.#phase !== 'ended') this.#output.append(text);
  }

  noteWrite(write: Write): void {
    if (write.turnId || this.#writes.length > 0) this.#writes.push(write);
  }

  read(sequence: string): TerminalSignal | undefined {
    const [, letter, value, nonce, promptNumber = '', cwd = ''] = MARK.exec(sequence) ?? [];
    if (nonce !== this.#spec.nonce) return undefined;
    switch (letter) {
      case 'B':
      case 'P':
        // A line editor repeats its prompt, with the mark, whenever it redraws.
        if (this.#started || sequence === this.#lastPrompt) return undefined;
        this.#lastPrompt = sequence;
        this.#begin('editing');
        return { type: 'prompt', continuation: letter === 'P' };
      case 'C':
        if (this.#started) return undefined;
        this.#begin('running');
        this.#started = true;
        this.#writes = [];
        return { type: 'command-started' };
      case 'Z':
        this.#phase = 'ended';
        return undefined;
      case 'D':
        return this.#endCommand(Number(value), promptNumber, cwd);
      default:
        return undefined;
    }
  }

  close(): void {
    if (this.#gate !== undefined) closeSync(this.#gate);
    this.#gate = undefined;
    rmSync(this.#spec.gate, { force: true });
  }

  #begin(phase: 'editing' | 'running'): void {
    this.#phase = phase;
    this.#output = new CommandOutput();
  }

  #endCommand(exitCode: number, promptNumber: string, cwd: string): TerminalSignal {
    const { turns, retype } = attribute(this.#writes, this.#writes.length > 0 ? this.#takeUnreadInput() : '');
    if (retype) this.#pty.write(retype);
    this.#openGate(promptNumber);
    const text = this.#output.text(turns.map(({ echo }) => echo));
    // A line that the shell could not parse starts no command. Its complaint follows the line's echo.
    const output = this.#started ? text : text.replace(/^.*\n?/, '');
    this.#phase = 'ended';
    this.#started = false;
    this.#lastPrompt = '';
    this.#writes = [];
    return {
      type: 'command-ended',
      exitCode,
      output,
      cwd,
      unread: turns.map(({ turnId, rest }) => ({ turnId, rest })),
    };
  }

  #takeUnreadInput(): string {
    if (this.#pty.descriptor === undefined) return '';
    const input = openSync(this.#pty.device, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
    const chunks = [readAvailable(input)];
    while (this.#pty.flush()) chunks.push(readAvailable(input));
    closeSync(input);
    return Buffer.concat(chunks).toString();
  }

  #openGate(promptNumber: string): void {
    // Holding both ends open means that neither side ever blocks in opening it.
    this.#gate ??= openSync(this.#spec.gate, constants.O_RDWR | constants.O_NONBLOCK);
    writeSync(this.#gate, `${promptNumber}\n`);
  }
}
