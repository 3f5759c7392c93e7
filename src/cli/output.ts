// Prints replies: JSON for programs, tables for people.
import { fstatSync, writeSync } from 'node:fs';
import type { Reply } from '../base/client/contract.ts';
import { errnoOf } from '../base/errors.ts';

const STDOUT = 1;
const SHORT_ID_CHARS = 8;

/** What an agent or a command wrote must not act on the reader's terminal. */
export const harmless = (text: string): string => text.replace(/[\x00-\x08\x0b-\x1f\x7f-\x9f]/g, '');

const isTerminal = (): boolean => fstatSync(STDOUT).isCharacterDevice() && process.stdout.isTTY;

/** Setting up `process.stdout` takes longer than a short verb's call, so it serves only a pipe that is full. */
export function print(text: string): void {
  let rest = Buffer.from(`${isTerminal() ? harmless(text) : text}\n`);
  try {
    while (rest.length > 0) rest = rest.subarray(writeSync(STDOUT, rest));
  } catch (error) {
    if (errnoOf(error) === 'EAGAIN') process.stdout.write(rest);
    else if (errnoOf(error) !== 'EPIPE') throw error;
  }
}

export function printError(message: string): void {
  process.stderr.write(`maestro: ${harmless(message)}\n`);
}

export function columns(rows: string[][]): string {
  const widths: number[] = [];
  for (const row of rows)
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, cell.length);
  const pad = (cell: string, index: number, row: string[]): string =>
    index < row.length - 1 ? cell.padEnd(widths[index] ?? 0) : cell;
  return rows.map((row) => row.map(pad).join('  ').trimEnd()).join('\n');
}

const isRecord = (value: unknown): value is Reply =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

const isRecordList = (value: unknown): value is Reply[] =>
  Array.isArray(value) && value.length > 0 && value.every(isRecord);

/** Name and value, with nested fields by their path and long text last, where it can run over several lines. */
function details(reply: Reply): string {
  const rows: string[][] = [];
  const blocks: string[] = [];
  const add = (name: string, value: unknown): void => {
    if (isRecord(value)) for (const [key, item] of Object.entries(value)) add(name ? `${name}.${key}` : key, item);
    else if (isRecordList(value)) blocks.push(...value.map(details));
    else if (typeof value === 'string' && value && (name.endsWith('text') || value.includes('\n'))) blocks.push(value);
    else for (const [index, item] of [value ?? []].flat().entries()) rows.push([index ? '' : name, String(item)]);
  };
  add('', reply);
  return [columns(rows), ...blocks].join('\n\n');
}

function table(items: Reply[]): string {
  const names = Object.keys(items[0] ?? {});
  const cell = (name: string, value: unknown): string =>
    String(value ?? '-').slice(0, /^id$|Id$/.test(name) ? SHORT_ID_CHARS : undefined);
  return columns([
    names.map((name) => name.replace(/Id$/, '').toUpperCase()),
    ...items.map((item) => names.map((name) => cell(name, item[name]))),
  ]);
}

const MAX_TABLE_COLUMNS = 8;

function forPeople(value: unknown, what: string): string {
  if (isRecord(value)) return details(value);
  if (!isRecordList(value)) return `No ${what}.`;
  return Object.keys(value[0] ?? {}).length > MAX_TABLE_COLUMNS ? value.map(details).join('\n\n') : table(value);
}

/** `only` names the field that stands for the whole reply. */
export function printReply(reply: Reply, only: string | undefined, json: boolean): void {
  const field = only === undefined ? undefined : reply[only];
  if (typeof field === 'string' && !json) {
    if (field) print(field);
    for (const remark of [reply.note, reply.more]) if (remark) printError(String(remark));
    return;
  }
  const value = Array.isArray(field) ? field : reply;
  print(json || !isTerminal() ? JSON.stringify(value, null, 2) : forPeople(value, only ?? ''));
}
