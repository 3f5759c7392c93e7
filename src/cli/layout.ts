// Lays a reply out for a person at a terminal.
import type { Reply } from '../base/client/contract.ts';

const SHORT_ID_CHARS = 8;
const MAX_TABLE_COLUMNS = 8;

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

const shortId = (id: unknown): string => String(id).slice(0, SHORT_ID_CHARS);

const textOf = (name: string, value: unknown): string =>
  typeof value === 'number' && /(^|\.)at$|At$/.test(name) ? new Date(value).toLocaleString() : String(value);

function question({ id, sessionId, kind, text, options, hint }: Reply): string {
  const source = sessionId ? ` in session ${shortId(sessionId)}` : '';
  const how = Array.isArray(options)
    ? `maestro answer ${shortId(id)} <${options.join(' | ')}>`
    : kind === 'ask'
      ? `maestro answer ${shortId(id)} <text>`
      : hint;
  const body = String(text)
    .replace(/\n{3,}/g, '\n\n')
    .replace(/^(?=.)/gm, '  ');
  return `${kind} ${shortId(id)}${source}:\n${body}\n${how}`;
}

/** What a wait has come to: the reply itself, and around it only what is out of the ordinary. */
function outcome(reply: Reply): string {
  const { title, matched, timedOut, finalStatus, reason, note } = reply;
  const result = isRecord(reply.result) ? reply.result : {};
  const report = isRecord(result.report) && `Its report: ${result.report.summary}`;
  const code = result.exitCode === undefined ? '' : `, exit code ${result.exitCode}`;
  return [
    title && `== ${title} (${shortId(reply.id)})`,
    result.text,
    result.outcome && (result.outcome !== 'completed' || !result.text) && `[${result.outcome}${code}]`,
    report,
    Array.isArray(result.background) && `Still running: ${result.background.join(', ')}`,
    (!matched || !result.outcome) && `[${timedOut ? 'timed out: ' : ''}${finalStatus}]`,
    ...[reason, result.note, note, result.more],
    isRecord(reply.question) && question(reply.question),
  ]
    .filter(Boolean)
    .join('\n');
}

/** Name and value, with nested fields by their path and long text last, where it can run over several lines. */
function details(reply: Reply): string {
  const rows: string[][] = [];
  const blocks: string[] = [];
  const add = (name: string, value: unknown): void => {
    if (name === 'question' && isRecord(value)) blocks.push(question(value));
    else if (isRecord(value)) for (const [key, item] of Object.entries(value)) add(name ? `${name}.${key}` : key, item);
    else if (isRecordList(value)) for (const item of value) add(name, item);
    else if (typeof value === 'string' && value && (name.endsWith('text') || value.includes('\n'))) blocks.push(value);
    else for (const [index, item] of [value ?? []].flat().entries()) rows.push([index ? '' : name, textOf(name, item)]);
  };
  add('', reply);
  return [columns(rows), ...blocks].join('\n\n');
}

function table(items: Reply[]): string {
  const names = Object.keys(items[0] ?? {});
  const cell = (name: string, value: unknown): string =>
    /^(id|from)$|Id$/.test(name) ? shortId(value ?? '-') : textOf(name, value ?? '-');
  return columns([
    names.map((name) => name.replace(/Id$/, '').toUpperCase()),
    ...items.map((item) => names.map((name) => cell(name, item[name]))),
  ]);
}

/** `what` names the items, if the value is a list. */
export function forPeople(value: unknown, what: string): string {
  if (isRecord(value) && 'matched' in value)
    return (isRecordList(value.sessions) ? value.sessions : [value]).map(outcome).join('\n\n');
  if (isRecord(value)) return details(value);
  if (!isRecordList(value)) return `No ${what}.`;
  if (what === 'questions') return value.map(question).join('\n\n');
  return Object.keys(value[0] ?? {}).length > MAX_TABLE_COLUMNS ? value.map(details).join('\n\n') : table(value);
}
