// A shell command's output, from the bytes that it wrote and not from the screen, so that no line is wrapped or lost.

/** Of a longer output we keep the start, which says what ran, and the end, which says how it went. */
const HEAD_CHARS = 256 * 1024;
const TAIL_CHARS = 768 * 1024;

const ERASE_LINE = '\x1b[K';
/** Control strings (OSC, DCS and their kin), CSI sequences, short escapes, and control characters that draw nothing. */
const INVISIBLE =
  /\x1b[\]P_^X][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b\[[0-?]*[ -/]*[@-~]|\x1b[ -/]*[0-~]?|[\x00-\x07\x0b\x0c\x0e-\x1f\x7f]/g;

const REDRAWS = /[\r\x08\x1b]/;

/** Applies the carriage returns, backspaces and erasures with which progress bars redraw a line. */
function settleLine(line: string): string {
  if (!REDRAWS.test(line)) return line;
  const cells: string[] = [];
  let column = 0;
  for (const [token] of line.matchAll(/\x1b\[K|./gsu)) {
    if (token === '\r') column = 0;
    else if (token === '\b') column = Math.max(column - 1, 0);
    else if (token === ERASE_LINE) cells.length = Math.min(cells.length, column);
    else cells[column++] = token;
  }
  return cells.join('');
}

const LINE_EDITS: Record<string, string> = {
  '\x1b[K': ERASE_LINE,
  '\x1b[0K': ERASE_LINE,
  '\x1b[2K': `\r${ERASE_LINE}`,
  '\x1b[G': '\r',
  '\x1b[0G': '\r',
  '\x1b[1G': '\r',
};

/** The text that a person would have seen, less one final newline. */
export function plainText(raw: string): string {
  const visible = raw.replace(INVISIBLE, (sequence) => LINE_EDITS[sequence] ?? '').replace(/\r\n/g, '\n');
  const settled = REDRAWS.test(visible) ? visible.split('\n').map(settleLine).join('\n') : visible;
  return settled.endsWith('\n') ? settled.slice(0, -1) : settled;
}

/** The two halves of a shorter text are likelier to be the program's own output, with the echo switched off. */
const MIN_SPLIT_ECHO_CHARS = 10;

/** The terminal echoes a character at a time, so what the program writes at that instant cuts the echo in two. */
function withoutEcho(raw: string, echo: string): string {
  let found = 0;
  for (let step = 2 ** Math.floor(Math.log2(echo.length)); step >= 1; step /= 2) {
    if (found + step <= echo.length && raw.includes(echo.slice(0, found + step))) found += step;
  }
  if (found < echo.length && echo.length < MIN_SPLIT_ECHO_CHARS) return raw;
  const first = raw.indexOf(echo.slice(0, found));
  const second = raw.indexOf(echo.slice(found), first + found);
  if (second < 0) return raw;
  return raw.slice(0, first) + raw.slice(first + found, second) + raw.slice(second + echo.length - found);
}

export class CommandOutput {
  #head = '';
  #tail = '';
  #omitted = 0;

  append(text: string): void {
    const room = HEAD_CHARS - this.#head.length;
    this.#head += text.slice(0, room);
    this.#tail += text.slice(room);
    // Trimming only at twice the size keeps the cost of copying linear.
    if (this.#tail.length > 2 * TAIL_CHARS) this.#trim();
  }

  /** `echoes` are inputs that the terminal echoed amid the output although the command never read them. */
  text(echoes: string[] = []): string {
    this.#trim();
    const gap = this.#omitted ? `\n[${this.#omitted} characters of output left out]\n` : '';
    const raw = this.#head + gap + this.#tail;
    // The whole ones go first, so that the start of one is not taken for the first half of another.
    const ordered = echoes
      .map((echo) => echo.replace(/[\r\n]/g, '\r\n'))
      .sort((a, b) => Number(raw.includes(b)) - Number(raw.includes(a)));
    return plainText(ordered.reduce(withoutEcho, raw));
  }

  #trim(): void {
    const excess = this.#tail.length - TAIL_CHARS;
    if (excess <= 0) return;
    this.#omitted += excess;
    this.#tail = this.#tail.slice(excess);
  }
}
