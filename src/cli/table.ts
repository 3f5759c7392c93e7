// A list of records as a table that fits the terminal.
import type { Reply } from '../base/client/contract.ts';
import { fittedWidths, lineOf, naturalWidths, oneLine, totalOf, wrapped } from './grid.ts';
import { isRecord, isRecordList, shortId, shortPath, textOf } from './values.ts';

/** Columns of text are narrowed down to this before any column is left out. */
const NARROWEST_TEXT = 20;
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
  // An id that is cut short is of no use.
  const floor = (column: number): number =>
    /^(id|key)$/.test(names[column] ?? '') ? limit : Math.max(NARROWEST_TEXT, rows[0]?.[column]?.length ?? 0);
  const widths = fittedWidths(rows, limit, floor);
  const leftOut = names.slice(widths.length);
  const note = leftOut.length > 0 ? wrapped(`Left out, and in --json: ${leftOut.join(', ')}.`, limit) : [];
  return [...rows.map((row) => lineOf(row, widths)), ...note].join('\n');
}
