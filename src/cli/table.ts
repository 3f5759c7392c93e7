// A list of records as a table that fits the terminal, or else as a block for each.
import type { Reply } from '../base/client/contract.ts';
import { cut, cutStart, fittedWidths, folded, GAP, lineOf, naturalWidths, oneLine, totalOf, widthOf } from './grid.ts';
import { isRecord, isRecordList, shortId, shortPath, textOf } from './values.ts';

/** A column is narrowed down to these before the table gives way to blocks. */
const NARROWEST_WRAPPED = 24;
const NARROWEST_CUT = 14;
/** By name, the columns of which a part is enough to know the row by. Others are wrapped. */
const CUTS: Record<string, typeof cut> = {
  title: cut,
  command: cut,
  preview: cut,
  cwd: cutStart,
  file: cutStart,
  projectRoot: cutStart,
};
/** These get copied into commands, so they stay on one line. */
const WHOLE = ['id', 'key', 'branch', 'path'];
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** A record in a list, such as a link, by its values alone. */
const brief = (item: Reply): string =>
  Object.entries(item)
    .flatMap(([name, value]) => (value === null ? [] : textOf(name, value)))
    .join(' ');

/** Nested fields go by their path. */
function cellsOf(name: string, value: unknown): [string, string][] {
  if (isRecord(value))
    return Object.entries(value).flatMap(([key, item]) => cellsOf(name ? `${name}.${key}` : key, item));
  if (value === null || value === undefined) return [[name, '']];
  const items = isRecordList(value) ? value.map(brief) : [value].flat().map((item) => textOf(name, item));
  return [[name, items.map((item) => (UUID.test(item) ? shortId(item) : oneLine(shortPath(item)))).join(', ')]];
}

const headingOf = (name: string): string =>
  name
    .replace(/(?<=[a-z])Id$/, '')
    .replace(/(?<=[a-z0-9])(?=[A-Z])/g, '-')
    .toUpperCase();

function block(record: Map<string, string>, names: string[], limit: number): string {
  const nameWidth = Math.min(Math.max(...names.map((name) => widthOf(headingOf(name)))), Math.floor(limit / 2));
  const room = limit - nameWidth - GAP.length;
  return names
    .filter((name) => record.get(name))
    .flatMap((name) =>
      folded(record.get(name) ?? '', room).map((line, index) =>
        lineOf([index ? '' : headingOf(name), line], [nameWidth, room]),
      ),
    )
    .join('\n');
}

function linesOf(cells: string[][], widths: number[]): string[] {
  const height = Math.max(...cells.map(({ length }) => length));
  return Array.from({ length: height }, (_, line) =>
    lineOf(
      cells.map((cell) => cell[line] ?? ''),
      widths,
    ),
  );
}

export function table(items: Reply[], limit: number): string {
  const records = items.map((item) => new Map(cellsOf('', item)));
  const paths = [...new Set(records.flatMap((record) => [...record.keys()]))];
  const isFilled = (name: string): boolean => records.some((record) => record.get(name));
  // A field that is null in one row may have been spread in another.
  const all = paths.filter((name) => isFilled(name) || !paths.some((path) => path.startsWith(`${name}.`)));
  const rowsOf = (shown: string[]): string[][] => [
    shown.map(headingOf),
    ...records.map((record) => shown.map((name) => record.get(name) || '-')),
  ];
  const names = totalOf(naturalWidths(rowsOf(all))) <= limit ? all : all.filter(isFilled);
  const rows = rowsOf(names);
  const floor = (column: number): number => {
    const name = names[column] ?? '';
    if (WHOLE.includes(name)) return limit;
    return Math.max(CUTS[name] ? NARROWEST_CUT : NARROWEST_WRAPPED, headingOf(name).length);
  };
  const widths = fittedWidths(rows, limit, floor);
  if (widths.length < names.length) return records.map((record) => block(record, names, limit)).join('\n\n');
  const fitted = (cell: string, column: number): string[] => {
    const width = widths[column] ?? limit;
    return [CUTS[names[column] ?? '']?.(cell, width) ?? folded(cell, width)].flat();
  };
  return rows.flatMap((row) => linesOf(row.map(fitted), widths)).join('\n');
}
