// Turns the emulator's state back into output, for one viewer's terminal.
//
// @xterm/addon-serialize would not do: it loses bold that follows dim, lets the current colour bleed into the alternate
// screen, and can neither cut a screen to another size nor give one row of it.
import type { IBuffer, IBufferCell, IBufferLine, Terminal } from '@xterm/headless';
import type { Size } from '../../base/client/viewing.ts';
import { PLAIN_DRAWING, RESET_TERMINAL } from '../../base/terminal-modes.ts';
import type { Modes } from './modes.ts';

/** A viewer that is too short is shown the cursor's row, and this many below it for a composer's frame. */
const ROWS_BELOW_CURSOR = 3;
const PLAIN = '\x1b[m';

type Style = Omit<IBufferCell, 'getChars' | 'getCode' | 'getWidth'>;

interface BufferInternals {
  scrollTop: number;
  scrollBottom: number;
  savedX: number;
  savedY: number;
  savedCurAttrData: Style;
}

/** What the emulator does not publish. test/sessions/terminal/viewer.test.ts guards each member. */
interface Internals {
  buffers: { active: BufferInternals; normal: BufferInternals };
  coreService: { isCursorHidden: boolean };
  _inputHandler: { _curAttrData: Style };
  _charsetService: { glevel: number; _charsets: unknown[] };
}

const FLAGS = [
  ['isBold', 1],
  ['isDim', 2],
  ['isItalic', 3],
  ['isUnderline', 4],
  ['isBlink', 5],
  ['isInverse', 7],
  ['isInvisible', 8],
  ['isStrikethrough', 9],
  ['isOverline', 53],
] as const;

/** `base` is 30 for text and 40 for its background. */
function colourOf(base: number, value: number, isRgb: boolean, isPalette: boolean): string {
  if (isRgb) return `;${base + 8};2;${value >> 16};${(value >> 8) & 255};${value & 255}`;
  if (!isPalette) return '';
  return value < 16 ? `;${base + (value & 7) + (value & 8 ? 60 : 0)}` : `;${base + 8};5;${value}`;
}

function penOf(style: Style): string {
  if (style.isAttributeDefault()) return PLAIN;
  let codes = colourOf(30, style.getFgColor(), style.isFgRGB(), style.isFgPalette());
  codes += colourOf(40, style.getBgColor(), style.isBgRGB(), style.isBgPalette());
  for (const [flag, code] of FLAGS) if (style[flag]()) codes += `;${code}`;
  return codes ? `\x1b[0${codes}m` : PLAIN;
}

const moveTo = (row: number, column = 0): string => `\x1b[${Math.max(row, 0) + 1};${column + 1}H`;

/** Good only until the emulator takes more output. */
export class Picture {
  readonly #terminal: Terminal;
  readonly #internals: Internals;
  readonly #modes: Modes;
  readonly #size: Size;
  readonly #fits: boolean;
  /** The first of the screen's rows that the viewer sees. */
  readonly #top: number;
  readonly #cell: IBufferCell;

  constructor(terminal: Terminal, modes: Modes, size: Size) {
    const { cols, rows, buffer } = terminal;
    this.#terminal = terminal;
    this.#internals = (terminal as Terminal & { _core: Internals })._core;
    this.#modes = modes;
    this.#size = size;
    this.#fits = size.columns === cols && size.rows === rows;
    const below = Math.min(ROWS_BELOW_CURSOR, size.rows - 1);
    this.#top = Math.max(Math.min(rows, buffer.active.cursorY + 1 + below) - size.rows, 0);
    this.#cell = buffer.active.getNullCell();
  }

  /** While this stays the same, `cells` is enough to bring a viewer up to date. */
  get setting(): string {
    const { type } = this.#terminal.buffer.active;
    return type + this.#modes.keyboardOf(type) + this.#modes.sequences;
  }

  /** With `history`, what the terminal showed is scrolled away, and the session's scrollback follows it. */
  whole(history: boolean): string {
    const { normal, active } = this.#terminal.buffer;
    const parts = [RESET_TERMINAL, history ? `\r\n\x1b[J${'\n'.repeat(this.#size.rows - 1)}` : '', PLAIN_DRAWING];
    parts.push(this.#rows(normal, history), this.#modes.keyboardOf('normal'));
    parts.push(this.#saved(normal, this.#internals.buffers.normal));
    if (active.type === 'alternate') {
      parts.push(`\x1b[?1049h${PLAIN}`, this.#rows(active), this.#modes.keyboardOf('alternate'));
      parts.push(this.#saved(active, this.#internals.buffers.active));
    }
    return parts.join('') + this.#modes.sequences + this.#cursor();
  }

  cells(): string {
    return this.#drawing(this.#rows(this.#terminal.buffer.active));
  }

  /** Puts a line of text over a row that the cursor is not in. `undo` is exact as long as nothing comes between. */
  cover(text: string): { output: string; undo: string } {
    const { active } = this.#terminal.buffer;
    const { rows, columns } = this.#size;
    const row = active.cursorY - this.#top === rows - 1 ? 0 : rows - 1;
    return {
      // With wrapping off, wide characters cannot push it into the next row.
      output: this.#drawing(`${moveTo(row)}\x1b[K\x1b[?7l\x1b[7m${` ${text} `.slice(0, columns)}${PLAIN}\x1b[?7h`),
      undo: this.#drawing(moveTo(row) + this.#line(active.getLine(active.baseY + this.#top + row))),
    };
  }

  #drawing(output: string): string {
    return `\x1b[?25l${PLAIN_DRAWING}${output}${this.#cursor()}`;
  }

  /** Overwrites every cell, since clearing the screen flickers, and some terminals add what is cleared to their history. */
  #rows(buffer: IBuffer, history = false): string {
    const end = buffer.baseY + this.#top + this.#size.rows;
    let output = moveTo(0);
    for (let row = history ? 0 : end - this.#size.rows; row < end; row++) {
      const next = row + 1 < end ? buffer.getLine(row + 1) : undefined;
      const wraps = this.#fits && next?.isWrapped && next.translateToString(true) !== '';
      output += this.#line(row < buffer.length ? buffer.getLine(row) : undefined, wraps);
      if (!wraps && row + 1 < end) output += '\r\n';
    }
    return output;
  }

  /** With `padded`, it is written up to the last column, so that the next character wraps. */
  #line(line: IBufferLine | undefined, padded = false): string {
    const cell = this.#cell;
    const width = Math.min(this.#size.columns, this.#terminal.cols);
    let output = '';
    let pen = PLAIN;
    let blanks = 0;
    let column = 0;
    for (; line?.getCell(column, cell) && column + (cell.getWidth() || 1) <= width; column += cell.getWidth() || 1) {
      const chars = cell.getChars();
      const wanted = penOf(cell);
      if (!chars && wanted === PLAIN && !padded) {
        blanks++;
        continue;
      }
      if (blanks > 0) output += (pen === PLAIN ? '' : PLAIN) + ' '.repeat(blanks);
      if (wanted !== (blanks > 0 ? PLAIN : pen)) output += wanted;
      output += chars || ' ';
      pen = wanted;
      blanks = 0;
    }
    // In the last column, erasing would take the character just written.
    return output + (pen === PLAIN ? '' : PLAIN) + (column - blanks < this.#size.columns ? '\x1b[K' : '');
  }

  #saved({ baseY }: IBuffer, { savedX, savedY, savedCurAttrData }: BufferInternals): string {
    return `${moveTo(savedY - baseY - this.#top, savedX)}${penOf(savedCurAttrData)}\x1b7`;
  }

  /** From plain drawing, to where and how the program would write next. */
  #cursor(): string {
    const { buffer, modes, cols } = this.#terminal;
    const { buffers, coreService, _inputHandler, _charsetService } = this.#internals;
    const { cursorX, cursorY, baseY } = buffer.active;
    const visibility = coreService.isCursorHidden ? '\x1b[?25l' : '\x1b[?25h';
    if (!this.#fits) return PLAIN + moveTo(cursorY - this.#top, cursorX) + visibility;
    const { scrollTop, scrollBottom } = buffers.active;
    const row = cursorY - (modes.originMode ? scrollTop : 0);
    const [first, second] = _charsetService._charsets;
    return [
      PLAIN,
      scrollBottom - scrollTop + 1 < this.#size.rows && `\x1b[${scrollTop + 1};${scrollBottom + 1}r`,
      modes.originMode && '\x1b[?6h',
      // Only writing the last column leaves the cursor about to wrap.
      cursorX < cols ? moveTo(row, cursorX) : moveTo(row) + this.#line(buffer.active.getLine(baseY + cursorY), true),
      modes.insertMode && '\x1b[4h',
      !modes.wraparoundMode && '\x1b[?7l',
      // Line drawing is the only other character set still in use.
      Boolean(first) && '\x1b(0',
      Boolean(second) && '\x1b)0',
      _charsetService.glevel === 1 && '\x0e',
      penOf(_inputHandler._curAttrData),
      visibility,
    ]
      .filter(Boolean)
      .join('');
  }
}
