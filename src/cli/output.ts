// Prints replies: JSON for programs, tables for people.
import { fstatSync, writeSync } from 'node:fs';
import type { Reply, ToolCard } from '../base/client/contract.ts';
import { errnoOf } from '../base/errors.ts';

const STDOUT = 1;
/** For a terminal that does not tell its size. */
const USUAL_WIDTH = 80;
const COLOURS = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, magenta: 35, cyan: 36 };

export type Colour = keyof typeof COLOURS;

export interface Display {
  width: number;
  paint(colour: Colour | undefined, text: string): string;
}

/** What an agent or a command wrote must not act on the reader's terminal. */
export const harmless = (text: string): string => text.replace(/[\x00-\x08\x0b-\x1f\x7f-\x9f]/g, '');

const isTerminal = (): boolean => fstatSync(STDOUT).isCharacterDevice() && process.stdout.isTTY;

function harmlessThroughout(value: unknown): unknown {
  if (typeof value === 'string') return harmless(value);
  if (Array.isArray(value)) return value.map(harmlessThroughout);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [harmless(name), harmlessThroughout(item)]));
}

export const outputWidth = (): number => (isTerminal() ? process.stdout.columns || USUAL_WIDTH : Infinity);

function display(): Display {
  const coloured = !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return {
    width: outputWidth(),
    paint: (colour, text) => (coloured && colour ? `\x1b[${COLOURS[colour]}m${text}\x1b[0m` : text),
  };
}

/** Setting up `process.stdout` takes longer than a short verb's call, so it serves only a pipe that is full. */
function writeLine(text: string): void {
  let rest = Buffer.from(`${text}\n`);
  try {
    while (rest.length > 0) rest = rest.subarray(writeSync(STDOUT, rest));
  } catch (error) {
    if (errnoOf(error) === 'EAGAIN') process.stdout.write(rest);
    else if (errnoOf(error) !== 'EPIPE') throw error;
  }
}

export const print = (text: string): void => writeLine(isTerminal() ? harmless(text) : text);

export function printError(message: string): void {
  process.stderr.write(`maestro: ${harmless(message)}\n`);
}

function printRemarks({ note, more }: Reply): void {
  for (const remark of [note, more]) if (remark) printError(String(remark));
}

export async function printReply(reply: Reply, { verb, cli: { print: only } }: ToolCard, json: boolean): Promise<void> {
  const field = only === undefined ? undefined : reply[only];
  if (typeof field === 'string' && !json) {
    if (field) print(field);
    return printRemarks(reply);
  }
  const value = Array.isArray(field) ? field : reply;
  if (json || !isTerminal()) print(JSON.stringify(value, null, 2));
  else writeLine((await import('./layout.ts')).forPeople(harmlessThroughout(value), verb, only ?? '', display()));
  if (Array.isArray(field)) printRemarks(reply);
}
