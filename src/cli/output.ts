// Prints replies: JSON for programs, tables for people.
import { fstatSync, writeSync } from 'node:fs';
import type { Reply } from '../base/client/contract.ts';
import { errnoOf } from '../base/errors.ts';
import { forPeople } from './layout.ts';

const STDOUT = 1;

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
  if (Array.isArray(field) && reply.more) printError(String(reply.more));
}
