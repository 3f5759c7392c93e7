// How the values of a reply read to a person.
import type { Reply } from '../base/client/contract.ts';
import { userHome } from '../base/home.ts';

const SHORT_ID_CHARS = 8;

export const isRecord = (value: unknown): value is Reply =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const isRecordList = (value: unknown): value is Reply[] =>
  Array.isArray(value) && value.length > 0 && value.every(isRecord);

export const shortId = (id: unknown): string => String(id).slice(0, SHORT_ID_CHARS);

export const shortPath = (path: string): string =>
  `${path}/`.startsWith(`${userHome()}/`) ? `~${path.slice(userHome().length)}` : path;

export function timeOf(epochMs: number): string {
  const date = new Date(epochMs);
  return new Date(epochMs - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace('T', ' ');
}

export function textOf(name: string, value: unknown): string {
  if (typeof value !== 'number') return typeof value === 'object' ? JSON.stringify(value) : String(value);
  if (/(^|\.)at$|At$|Until$/.test(name) && !Number.isNaN(new Date(value).getTime())) return timeOf(value);
  return String(Math.abs(value) < 1 ? Number(value.toPrecision(3)) : Number(value.toFixed(2)));
}

/** Undefined for a question that words cannot answer. */
export function answerCommand({ id, options, hint }: Reply): string | undefined {
  if (!/answer"/.test(String(hint))) return undefined;
  return `maestro answer ${shortId(id)} <${Array.isArray(options) ? options.join(' | ') : 'text'}>`;
}
