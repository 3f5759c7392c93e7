// Text in columns, measured in a terminal's cells.
import measure from 'fast-string-truncated-width';

export const GAP = '  ';

const WIDTHS = { tabWidth: 1 };

export const widthOf = (text: string): number => measure(text, {}, WIDTHS).width;

let graphemes: Intl.Segmenter | undefined;

/** The library's own cut can overshoot, and split a character. */
export function charactersOf(text: string): string[] {
  graphemes ??= new Intl.Segmenter();
  return Array.from(graphemes.segment(text), ({ segment }) => segment);
}

/** Breaks between any two characters. */
function piecesOf(characters: string[], limit: number): string[][] {
  const pieces: string[][] = [[]];
  let room = limit;
  for (const character of characters) {
    if (widthOf(character) > room) {
      pieces.push([]);
      room = limit;
    }
    pieces.at(-1)?.push(character);
    room -= widthOf(character);
  }
  return pieces;
}

/** No real character has more code units than this for each of its cells, so the rest of a long text need not be looked at. */
const MAX_UNITS_PER_CELL = 16;

export function cut(text: string, limit: number): string {
  if (widthOf(text) <= limit) return text;
  const [kept = []] = piecesOf(charactersOf(text.slice(0, limit * MAX_UNITS_PER_CELL)), limit - 1);
  return `${kept.join('')}…`;
}

/** For a path, whose end says the most. */
export function cutStart(text: string, limit: number): string {
  if (widthOf(text) <= limit) return text;
  const [kept = []] = piecesOf(charactersOf(text).reverse(), limit - 1);
  return `…${kept.reverse().join('')}`;
}

/** The marks that it drops would turn the rest of a row round. */
export const oneLine = (text: string): string =>
  text
    .replace(/[\u202a-\u202e\u2066-\u2069]/g, '')
    .replace(/\s+/g, ' ')
    .trim();

export function naturalWidths(rows: string[][]): number[] {
  const widths: number[] = [];
  for (const row of rows)
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, widthOf(cell));
  return widths;
}

export const totalOf = (widths: number[]): number =>
  widths.reduce((sum, width) => sum + (width && width + GAP.length), -GAP.length);

/** Narrows the widest columns, none below its `floor`. If that is not enough, the last ones go. */
export function fittedWidths(rows: string[][], limit: number, floor: (column: number) => number): number[] {
  const widths = naturalWidths(rows).map((width) => Math.min(width, limit));
  const floors = widths.map((width, column) => Math.min(width, floor(column)));
  while (floors.length > 1 && totalOf(floors) > limit) floors.pop();
  widths.length = floors.length;
  while (totalOf(widths) > limit) {
    const spare = widths.map((width, column) => (width > (floors[column] ?? 0) ? width : 0));
    const widest = Math.max(...spare);
    widths[spare.lastIndexOf(widest)] = widest - 1;
  }
  return widths;
}

/** A column that is empty throughout takes no room. `style` may colour a cell. */
export function lineOf(
  row: string[],
  widths: number[],
  style = (cell: string, _column: number): string => cell,
): string {
  const cells = widths.flatMap((width, column) => {
    const cell = cut(row[column] ?? '', width);
    return width === 0 ? [] : (cell && style(cell, column)) + ' '.repeat(Math.max(width - widthOf(cell), 0));
  });
  return cells.join(GAP).trimEnd();
}

/** Breaks between words only, so that a path or a URL can still be copied. */
export function wrapped(text: string, limit: number): string[] {
  return text.split('\n').flatMap((paragraph) => {
    const lines: string[] = [];
    for (const word of paragraph.split(' ')) {
      const last = lines.at(-1);
      if (last !== undefined && widthOf(`${last} ${word}`) <= limit) lines[lines.length - 1] = `${last} ${word}`;
      else lines.push(word);
    }
    return lines;
  });
}

/** As `wrapped`, but a word that is too long for a line is broken too. */
export const folded = (text: string, limit: number): string[] =>
  wrapped(text, limit).flatMap((line) =>
    widthOf(line) <= limit ? line : piecesOf(charactersOf(line), limit).map((piece) => piece.join('')),
  );

/** Nothing is cut. Given a `limit`, the last column is wrapped to it. */
export function columns(rows: string[][], limit = Infinity, style?: Parameters<typeof lineOf>[2]): string {
  const widths = naturalWidths(rows);
  const last = widths.length - 1;
  const room = limit - widths.slice(0, last).reduce((sum, width) => sum + width + GAP.length, 0);
  const lines = rows.flatMap((row) =>
    wrapped(row[last] ?? '', Math.max(room, limit / 3)).map((text, index) => [
      ...widths.slice(0, last).map((_, column) => (index === 0 && row[column]) || ''),
      text,
    ]),
  );
  return lines.map((line) => lineOf(line, widths, style)).join('\n');
}

export const indent = (text: string): string => text.replace(/^(?=.)/gm, GAP);
