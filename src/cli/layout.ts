// Lays a reply out for a person at a terminal.
import type { Reply } from '../base/client/contract.ts';
import { columns, indent, wrapped } from './grid.ts';
import { doctorView, statusView } from './health-views.ts';
import type { Display } from './output.ts';
import { SKILL_VIEWS, skillsTable } from './skill-views.ts';
import { table } from './table.ts';
import { timelineView } from './timeline-view.ts';
import { treeView } from './tree-view.ts';
import { answerCommand, isRecord, isRecordList, shortId, textOf, timeOf } from './values.ts';

export { columns };

/** Whoever asks for more, as with `list --full`, wants to see them all. */
const MAX_TABLE_FIELDS = 16;

/** By verb. */
const VIEWS: Record<string, (reply: Reply, display: Display) => string> = {
  tree: treeView,
  status: statusView,
  doctor: doctorView,
  timeline: timelineView,
  archive: closingView,
  stash: closingView,
  delete: closingView,
  ...SKILL_VIEWS,
};

function question(asked: Reply): string {
  const { id, sessionId, kind, text, hint } = asked;
  const source = sessionId ? ` in session ${shortId(sessionId)}` : '';
  const how = answerCommand(asked) ?? hint;
  const body = indent(String(text).replace(/\n{3,}/g, '\n\n'));
  return `${kind} ${shortId(id)}${source}:\n${body}\n${how}`;
}

function runOutcome({ status, timedOut, report, exitCode, worktree, alsoKept, more, question: asked }: Reply): string {
  const code = exitCode ? `, exit code ${exitCode}` : '';
  const kept = [isRecord(worktree) && { ...worktree, reason: worktree.kept }, alsoKept].flat().filter(isRecord);
  return [
    report,
    (status !== 'completed' || !report) && `[${timedOut ? 'timed out: ' : ''}${status}${code}]`,
    ...kept.map(({ path, reason }) => reason && `The worktree ${path} is kept. ${reason}`),
    more,
    isRecord(asked) && question(asked),
  ]
    .filter(Boolean)
    .join('\n');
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

/** Name and value, with nested fields by their path. Lists of records and long text come last. */
function details(reply: Reply, width: number): string {
  const rows: string[][] = [];
  const blocks: string[] = [];
  const add = (name: string, value: unknown): void => {
    if (name === 'question' && isRecord(value)) blocks.push(question(value));
    else if (isRecord(value)) for (const [key, item] of Object.entries(value)) add(name ? `${name}.${key}` : key, item);
    else if (isRecordList(value)) blocks.push(`${name}:\n${indent(table(value, width - 2))}`);
    else if (typeof value === 'string' && value && (name.endsWith('text') || value.includes('\n'))) blocks.push(value);
    else for (const [index, item] of [value ?? []].flat().entries()) rows.push([index ? '' : name, textOf(name, item)]);
  };
  add('', reply);
  return [columns(rows), ...blocks].filter(Boolean).join('\n\n');
}

function closingView(reply: Reply, { width }: Display): string {
  const { afterTurn, closesAt } = reply;
  if (!afterTurn && !closesAt) return details(reply, width);
  const turn = 'when this turn or command has ended';
  const time = closesAt && timeOf(Number(closesAt));
  const when = afterTurn ? `${turn}${time ? `, and not before ${time}` : ''}` : `at ${time}`;
  return wrapped(`The session will close ${when}. Until then, "maestro unarchive" on it calls that off.`, width).join(
    '\n',
  );
}

/** Without the columns that say nothing. A session on a shelf is always dormant, and in no window. */
function briefSessions(rows: Reply[]): Reply[] {
  const shelved = rows.every(({ shelvedAt }) => shelvedAt);
  const needless: Reply = {
    status: shelved,
    windowId: shelved || rows.every(({ windowId }) => windowId === rows[0]?.windowId),
    parentId: rows.every(({ parentId }) => !parentId),
    shelvedAt: rows.every(({ shelvedAt }) => !shelvedAt),
  };
  return rows.map((row) => Object.fromEntries(Object.entries(row).filter(([name]) => !needless[name])));
}

/** `what` names the items, if the value is a list. */
export function forPeople(value: unknown, verb: string, what: string, display: Display): string {
  const { width } = display;
  if (isRecord(value) && 'matched' in value && 'trigger' in value) return runOutcome(value);
  if (isRecord(value) && 'matched' in value)
    return (isRecordList(value.sessions) ? value.sessions : [value]).map(outcome).join('\n\n');
  if (isRecord(value)) return VIEWS[verb]?.(value, display) ?? details(value, width);
  if (!isRecordList(value)) return [value].flat().join('\n') || `No ${what}.`;
  if (what === 'skills') return skillsTable(value, width);
  if (what === 'questions') return value.map(question).join('\n\n');
  if (Object.keys(value[0] ?? {}).length <= MAX_TABLE_FIELDS && !value[0]?.prompt)
    return table(verb === 'list' ? briefSessions(value) : value, width);
  return value.map((item) => details(item, width)).join('\n\n');
}
