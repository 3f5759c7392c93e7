// Kimi Code's settings files: reading them, adding to them, and telling what has changed in them.
import { existsSync, readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { parse, stringify } from 'smol-toml';
import { MaestroError, messageOf } from '../../../base/errors.ts';

export type Table = Record<string, unknown>;

/** In each list item that maestro adds, so that it is never kept for the user's. */
export const OURS = 'maestro-session';

const isTable = (value: unknown): value is Table =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Date);

export const tableAt = (table: Table, key: string): Table => (isTable(table[key]) ? table[key] : {});

/** A file that is missing or blank is an empty table. */
export function readTable(path: string): Table {
  try {
    const text = existsSync(path) ? new TextDecoder().decode(readFileSync(path)) : '';
    const table: unknown = path.endsWith('.toml') ? parse(text) : JSON.parse(text.trim() || '{}');
    if (isTable(table)) return table;
    throw new Error('it must hold an object');
  } catch (error) {
    // The lines after the first quote the file, which may hold keys.
    const [cause] = messageOf(error).split(/\n|, \.*"/);
    const line = isTable(error) && error.line ? ` (line ${error.line})` : '';
    throw new MaestroError(
      'invalid_settings',
      `Kimi Code's ${path} cannot be read: ${cause}${line}. Correct it first.`,
    );
  }
}

export const formatTable = (path: string, table: Table): string =>
  path.endsWith('.toml') ? stringify(table) : JSON.stringify(table, undefined, 2);

/** Where both have a value that is no table, the one in `over` stands. */
export function merged(under: Table, over: Table): Table {
  const entries = Object.entries(over).map(([key, value]) => [
    key,
    isTable(value) ? merged(tableAt(under, key), value) : value,
  ]);
  return { ...under, ...Object.fromEntries(entries) };
}

/** What `after` adds to `before` or has otherwise, less what is ours. */
export function changes(before: Table, after: Table): Table {
  const theirs = (value: unknown): unknown =>
    Array.isArray(value) ? value.filter((item) => !JSON.stringify(item).includes(OURS)) : value;
  const entries = Object.entries(after).flatMap(([key, value]): [string, unknown][] => {
    if (!isTable(value)) return isDeepStrictEqual(theirs(before[key]), theirs(value)) ? [] : [[key, theirs(value)]];
    const inside = changes(tableAt(before, key), value);
    return Object.keys(inside).length > 0 ? [[key, inside]] : [];
  });
  return Object.fromEntries(entries);
}
