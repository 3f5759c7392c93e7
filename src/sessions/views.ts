// What can be read of a session without waiting.
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { diffSince } from '../base/git.ts';
import { MODES } from '../base/modes.ts';
import type { Caller } from './caller.ts';
import { type Question, questionSchema, STATUSES, type TurnResult } from './model.ts';
import { withdrawNotice } from './notices.ts';
import { type StoredQuestion, shown } from './questions.ts';
import type { Session } from './session.ts';
import type { Tree } from './tree.ts';

export const sessionRowSchema = z.object({
  id: z.string(),
  title: z.string(),
  kind: z.string(),
  status: z.enum(STATUSES),
  cwd: z.string(),
  parentId: z.string().nullable(),
});

export const sessionDetailSchema = z.object({
  shelf: z.string(),
  statusReason: z.string().nullable(),
  question: questionSchema.nullable(),
  queued: z.int(),
  model: z.string().nullable(),
  effort: z.string().nullable(),
  mode: z.enum(MODES),
  contextTokens: z.number().nullable(),
  contextWindow: z.number().nullable(),
  costUsd: z.number().nullable(),
  pid: z.int().nullable(),
  agent: z
    .object({
      kind: z.string(),
      origin: z.enum(['launched', 'manual']),
      pid: z.int().nullable(),
      agentSessionId: z.string().nullable(),
      transcript: z.string().nullable(),
    })
    .nullable(),
  earlier: z.array(z.object({ kind: z.string(), agentSessionId: z.string().nullable() })),
  createdAt: z.number(),
  archivedAt: z.number().nullable(),
});

export function rowOf(session: Session): z.infer<typeof sessionRowSchema> {
  session.refresh();
  const { id, title, provider, status, cwd, record } = session;
  return { id, title, kind: provider.kind, status, cwd, parentId: record.parentId ?? null };
}

function agentIn({ provider, process, record }: Session): z.infer<typeof sessionDetailSchema>['agent'] {
  const guest = process?.stance.guest;
  if (guest) return { kind: guest, origin: 'manual', pid: null, agentSessionId: null, transcript: null };
  if (!provider.agent) return null;
  const { conversationId = null, transcript = null } = record.details;
  return {
    kind: provider.kind,
    origin: 'launched',
    pid: process?.pid ?? null,
    agentSessionId: conversationId,
    transcript,
  };
}

export function detailOf(session: Session): z.infer<typeof sessionRowSchema> & z.infer<typeof sessionDetailSchema> {
  const row = rowOf(session);
  const { record, process, hold, usage } = session;
  return {
    ...row,
    shelf: record.shelf,
    statusReason: session.gone ?? hold?.reason ?? record.override?.reason ?? null,
    question: session.question ?? null,
    queued: process ? session.turns.inState('queued').length : 0,
    model: session.model ?? null,
    effort: record.spec.effort ?? null,
    mode: session.mode ?? 'ask',
    contextTokens: usage?.contextTokens ?? null,
    contextWindow: usage?.contextWindow ?? null,
    costUsd: usage?.costUsd ?? null,
    pid: process?.pid ?? null,
    agent: agentIn(session),
    earlier: (record.earlier ?? []).map(({ kind, details }) => ({
      kind,
      agentSessionId: details.conversationId ?? null,
    })),
    createdAt: record.createdAt,
    archivedAt: record.archivedAt ?? null,
  };
}

/** Fills in a question that only the screen can state. */
export async function stated(question: Question, session: Session | undefined): Promise<Question> {
  if (question.text) return question;
  return { ...question, text: (await session?.process?.text('screen').catch(() => '')) ?? '' };
}

export const questionsShown = (questions: StoredQuestion[], tree: Tree): Promise<Question[]> =>
  Promise.all(questions.map((question) => stated(shown(question), tree.liveById(question.sessionId))));

export function noteRead(caller: Caller, session: Session, turnId: string): void {
  session.markRead(turnId);
  withdrawNotice(caller.session, 'result', turnId);
}

export function assertHasTurn(session: Session, turnId: string): void {
  if (session.turns.get(turnId)) return;
  throw new MaestroError(
    'not_found',
    `Session ${session.name} has no turn "${turnId}". Use the turnId that "send" gave.`,
  );
}

/** While a turn is open this gives no earlier result in its place; only a running command's output so far. */
export async function readResult(
  caller: Caller,
  session: Session,
  turnId?: string,
): Promise<TurnResult | { text: string; note: string }> {
  const { turns, process } = session;
  if (turnId) assertHasTurn(session, turnId);
  const result = turnId ? turns.resultOf(turnId) : turns.settled;
  if (result) {
    noteRead(caller, session, result.turnId);
    return result;
  }
  if (!turns.hasOpen) return { text: '', note: 'The session has had no turn yet.' };
  const waiting = turnId && turns.get(turnId)?.state !== 'running';
  const text = (!waiting && !process?.stance.guest && (await process?.text('command'))) || '';
  return { text, note: `The turn is not over: the session's status is ${session.status}. "wait" gives its result.` };
}

export async function readTerminal(session: Session, view: 'screen' | 'scrollback'): Promise<string> {
  const text = (await session.process?.text(view)) ?? session.turns.checkpoint.exit?.screen;
  if (text !== undefined) return text;
  if (session.running) return '';
  throw new MaestroError(
    'session_gone',
    `Session ${session.name} is not running, so it has no screen. Its result can be read.`,
  );
}

/** Every message that was delivered and what came of it, across compactions and swaps. */
export function readTranscript({ turns }: Session): string {
  const entries = turns
    .history()
    .flatMap(({ id, delivered, quiet, origin, from = origin, at, message, ending, joined, swap }) => {
      const heading = (what: string): string => `## ${new Date(at).toISOString()} ${what}`;
      if (swap && ending?.outcome === 'completed') return [heading(`swapped to ${swap.spec.kind}`)];
      if (!delivered || quiet) return [];
      const text = message?.compact ? `/compact ${message.text}` : (message?.text ?? '[Its text is not recorded.]');
      const result = ending ? [`### ${ending.outcome}`, ending.text] : [joined && `### joined turn ${joined}`];
      return [heading(`from ${from}, turn ${id}`), text, ...result];
    });
  return entries.filter(Boolean).join('\n\n');
}

export const readDiff = async (caller: Caller, { cwd, record }: Session): Promise<string> =>
  diffSince(record.baseCommit, cwd, await caller.environment());
