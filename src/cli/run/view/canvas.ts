// A grid of cells that everything is drawn on, so that nothing can land outside the terminal or act on it.
import { charactersOf, cut, widthOf } from '../../grid.ts';
import type { Paint, Tone } from '../look.ts';
import { plain } from '../shapes.ts';

export type Span = [text: string, tone?: Tone];

export interface Rect {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** The further cells of a wide character have no text. */
type Cell = { text: string; tone?: Tone };

const BLANK: Cell = { text: ' ' };

export const widthOfSpans = (spans: Span[]): number => spans.reduce((sum, [text]) => sum + widthOf(plain(text)), 0);

export class Canvas {
  /** The part of a larger drawing that it holds. */
  readonly area: Rect;
  readonly #rows: Cell[][];

  constructor(area: Rect) {
    this.area = area;
    this.#rows = Array.from({ length: area.height }, () => Array<Cell>(area.width).fill(BLANK));
  }

  shows({ x, y, width, height }: Rect): boolean {
    const { area } = this;
    return x < area.x + area.width && x + width > area.x && y < area.y + area.height && y + height > area.y;
  }

  /** Text past `limit` cells is cut, with a mark. */
  put(x: number, y: number, spans: Span[], limit = this.area.x + this.area.width - x): void {
    const row = this.#rows[y - this.area.y];
    if (!row) return;
    let column = x - this.area.x;
    const end = column + limit;
    for (const [text, tone] of spans) {
      if (column >= end) return;
      const shown = cut(plain(text).replace(/[\n\u2028\u2029]/g, ' '), end - column);
      for (const character of /^[ -~]*$/.test(shown) ? shown : charactersOf(shown)) {
        const width = character <= '~' && character.length === 1 ? 1 : widthOf(character);
        if (column >= 0 && column + width <= Math.min(row.length, end))
          for (let part = 0; part < width; part++) place(row, column + part, { text: part ? '' : character, tone });
        column += width;
      }
    }
  }

  /** Fills what is shown of a rectangle with a character of one cell. */
  fill({ x, y, width, height }: Rect, text: string, tone?: Tone): void {
    const { area } = this;
    for (const row of this.#rows.slice(Math.max(y - area.y, 0), Math.max(y + height - area.y, 0)))
      for (let column = Math.max(x - area.x, 0); column < Math.min(x + width - area.x, area.width); column++)
        place(row, column, { text, tone });
  }

  box({ x, y, width, height }: Rect, tone?: Tone, heavy = false): void {
    if (width < 2 || height < 2) return;
    const [across = '', down = '', ...corners] = heavy ? '━┃┏┓┗┛' : '─│╭╮╰╯';
    const [right, bottom] = [x + width - 1, y + height - 1];
    for (const edge of [y, bottom]) this.fill({ x, y: edge, width, height: 1 }, across, tone);
    for (const edge of [x, right]) this.fill({ x: edge, y, width: 1, height }, down, tone);
    for (const [index, corner] of corners.entries())
      this.fill({ x: index % 2 ? right : x, y: index < 2 ? y : bottom, width: 1, height: 1 }, corner, tone);
  }

  lines(paint: Paint): string[] {
    return this.#rows.map((row) => {
      const spans: Span[] = [];
      for (const { text, tone } of row.slice(0, row.findLastIndex((cell) => cell !== BLANK) + 1)) {
        const last = spans.at(-1);
        if (last && last[1] === tone) last[0] += text;
        else spans.push([text, tone]);
      }
      return spans.map(([text, tone]) => paint(tone, text)).join('');
    });
  }
}

/** A wide character that loses one of its cells loses them all. */
function place(row: Cell[], column: number, cell: Cell): void {
  let start = column;
  while (row[start]?.text === '') start--;
  row.fill(BLANK, start, column);
  for (let after = column + 1; row[after]?.text === ''; after++) row[after] = BLANK;
  row[column] = cell;
}

/** A drawing of any size, of which a canvas shows a part. */
export interface Sheet {
  width: number;
  height: number;
  /** Where the selected task is. */
  selection?: Rect;
  draw(canvas: Canvas): void;
}
