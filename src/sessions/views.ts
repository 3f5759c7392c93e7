// What can be read of a session without waiting.
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { MODES } from '../base/modes.ts';
import { questionSchema, STATUSES, type TurnResult } from './model.ts';
import type { Session } from './session.ts';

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
  pid: z.int().nullable(),
  agent: z.object({ kind: z.string(), pid: z.int().nullable(), agentSessionId: z.string().nullable() }).nullable(),
  createdAt: z.number(),
  archivedAt: z.number().nullable(),
});

export function rowOf({ id, title, provider, status, cwd, record }: Session): z.infer<typeof sessionRowSchema> {
  return { id, title, kind: provider.kind, status, cwd, parentId: record.parentId ?? null };
}

export function detailOf(session: Session): z.infer<typeof sessionRowSchema> & z.infer<typeof sessionDetailSchema> {
  const { record, provider, process, hold } = session;
  const pid = process?.pid ?? null;
  return {
    ...rowOf(session),
    shelf: record.shelf,
    statusReason: session.gone ?? hold?.reason ?? null,
    question: hold?.question ?? null,
    queued: process ? session.turns.inState('queued').length : 0,
    model: record.details.model ?? record.spec.model ?? null,
    effort: record.spec.effort ?? null,
    mode: session.mode ?? 'ask',
    pid,
    agent: provider.agent ? { kind: provider.kind, pid, agentSessionId: record.details.conversationId ?? null } : null,
    createdAt: record.createdAt,
    archivedAt: record.archivedAt ?? null,
  };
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
  session: Session,
  turnId?: string,
): Promise<TurnResult | { text: string; note: string }> {
  const { turns, process } = session;
  if (turnId) assertHasTurn(session, turnId);
  const result = turnId ? turns.resultOf(turnId) : turns.settled;
  if (result) {
    session.markRead(result.turnId);
    return result;
  }
  if (!turns.hasOpen) return { text: '', note: 'The session has had no turn yet.' };
  const waiting = turnId && turns.get(turnId)?.state !== 'running';
  const text = (!waiting && (await process?.text('command'))) || '';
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
