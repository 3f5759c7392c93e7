// What a person would have seen of a command's raw output.
import type { Size } from '../../base/client/viewing.ts';
import { DEFAULT_SIZE } from './pty.ts';

/**
 * Control strings (OSC, DCS and their kin), CSI sequences, short escapes, and control characters that draw nothing. A
 * control string that is never closed ends with its line.
 */
const INVISIBLE =
  /\x1b[\]P_^X](?:[^\x07\x1b]*(?:\x07|\x1b\\)|[^\x07\x1b\n]*)|\x1b\[[0-?]*[ -/]*[@-~]|\x1b[ -/]*[0-~]?|[\x00-\x07\x0b\x0c\x0e-\x1f\x7f]/g;
/** The sequences with which progress displays move the cursor and erase. */
const EDIT = /^\x1b\[(\d*[A-G]|[0-2]?K|0?J)$/;
const REDRAWS = /[\r\x08\x1b]/;
/** Erases nothing while the cursor is at the end of its line. grep and gcc print it with every colour. */
const ERASE_REST = '\x1b[K';
const GOES_UP = /\x1b\[\d*[AF]/;
const TOKEN = /\x1b\[(\d*)(.)|./gsu;

interface Row {
  /** With holes where nothing was written. */
  cells: (string | undefined)[];
  /** It is the rest of the row above. */
  continues?: boolean;
}

/** Rows with a cursor, as in a terminal whose scrollback has no end. */
class Page {
  readonly #size: Size;
  readonly #wraps: boolean;
  readonly #rows: Row[] = [];
  #row: Row = { cells: [] };
  #index = 0;
  #column = 0;
  /** The rows above this have scrolled out of the cursor's reach. */
  #top = 0;

  constructor(size: Size, wraps: boolean) {
    this.#size = size;
    this.#wraps = wraps;
    this.#rows.push(this.#row);
  }

  get text(): string {
    const used = this.#rows.findLastIndex(({ cells }, index) => cells.length > 0 || index <= this.#index);
    return this.#rows
      .slice(0, used + 1)
      .map(({ cells, continues }, index) => {
        const text = Array.from(cells, (cell) => cell ?? ' ').join('');
        return index === 0 || continues ? text : `\n${text}`;
      })
      .join('');
  }

  put(character: string): void {
    if (character === '\r') this.#column = 0;
    else if (character === '\b') this.#moveTo(this.#column - 1);
    else if (character === '\n') this.#nextRow(false);
    else {
      if (this.#wraps && this.#column >= this.#size.columns) this.#nextRow(true);
      this.#row.cells[this.#column++] = character;
    }
  }

  edit(command: string, argument: number): void {
    const count = argument || 1;
    const { columns } = this.#size;
    if (command === 'A' || command === 'F') this.#goTo(Math.max(this.#index - count, this.#top));
    if (command === 'B' || command === 'E') this.#goTo(Math.min(this.#index + count, this.#rows.length - 1));
    if (command === 'E' || command === 'F') this.#column = 0;
    if (command === 'C') this.#moveTo(Math.min(this.#column + count, Math.max(this.#column, columns - 1)));
    if (command === 'D') this.#moveTo(this.#column - count);
    if (command === 'G') this.#moveTo(Math.min(count, columns) - 1);
    if (command === 'J') for (const row of this.#rows.slice(this.#index + 1)) this.#erase(row, 0);
    if (command === 'K' && argument === 1 && this.#column + 1 < this.#row.cells.length) {
      this.#row.cells.fill(undefined, Math.max(this.#column - columns, 0), this.#column + 1);
    } else if (command === 'J' || command === 'K') this.#erase(this.#row, argument ? 0 : this.#column);
  }

  #erase(row: Row, from: number): void {
    if (from === 0) Object.assign(row, { cells: [], continues: false });
    else if (from < row.cells.length) row.cells.length = from;
  }

  #moveTo(column: number): void {
    this.#column = Math.max(column, 0);
  }

  #goTo(index: number): void {
    this.#row = this.#rows[index] ?? { cells: [] };
    this.#rows[index] = this.#row;
    this.#index = index;
    this.#top = Math.max(this.#top, index - this.#size.rows + 1);
  }

  #nextRow(continues: boolean): void {
    this.#goTo(this.#index + 1);
    this.#row.continues = continues;
    this.#column = 0;
  }
}

function draw(text: string, page: Page): string {
  for (const [token, argument, command] of text.matchAll(TOKEN)) {
    if (command) page.edit(command, Number(argument));
    else page.put(token);
  }
  return page.text;
}

function settle(text: string, size: Size): string {
  const unmoved = text.replaceAll(ERASE_REST, '');
  if (!REDRAWS.test(unmoved)) return unmoved;
  // A program counts the rows that a long line has wrapped to. With no way up, each line can be drawn by itself.
  if (GOES_UP.test(text)) return draw(text, new Page(size, true));
  return text
    .split('\n')
    .map((line) => (REDRAWS.test(line) ? draw(line, new Page(size, false)) : line))
    .join('\n');
}

/** The text that a person would have seen, less one final newline. */
export function plainText(raw: string, size = DEFAULT_SIZE): string {
  const visible = raw.replace(INVISIBLE, (sequence) => (EDIT.test(sequence) ? sequence : ''));
  const settled = settle(visible.replace(/\r\n/g, '\n'), size);
  return settled.endsWith('\n') ? settled.slice(0, -1) : settled;
}
