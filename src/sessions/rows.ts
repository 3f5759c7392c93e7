// A session as `list` gives it.
import * as z from 'zod';
import { MODES } from '../base/modes.ts';
import type { AccountFacts } from './accounts/accounts.ts';
import type { Caller } from './caller.ts';
import { labelsOf, labelViewSchema } from './labels.ts';
import { questionSchema, SHELVES, STATUSES } from './model.ts';
import type { Session } from './session.ts';
import type { SessionsOptions } from './sessions.ts';
import { windowIdOf } from './windows.ts';
import { type WorkContext, workContextSchema } from './worktrees/worktrees.ts';

export const sessionRowSchema = z.object({
  id: z.string(),
  title: z.string(),
  kind: z.string(),
  status: z.enum(STATUSES),
  cwd: z.string(),
  parentId: z.string().nullable(),
  windowId: z.string(),
  shelvedAt: z.number().optional(),
});

export const sessionDetailSchema = z.object({
  shelf: z.enum(SHELVES),
  ...labelViewSchema.shape,
  ...workContextSchema.shape,
  statusReason: z.string().nullable(),
  question: questionSchema.nullable(),
  queued: z.int(),
  model: z.string().nullable(),
  effort: z.string().nullable(),
  mode: z.enum(MODES),
  contextTokens: z.number().nullable(),
  contextWindow: z.number().nullable(),
  costUsd: z.number().nullable(),
  accountId: z.string().nullable(),
  limitResetsAt: z.number().nullable(),
  pid: z.int().nullable(),
  agent: z
    .object({
      kind: z.string(),
      origin: z.enum(['launched', 'manual']),
      pid: z.int().nullable(),
      configHome: z.string().nullable(),
      agentSessionId: z.string().nullable(),
      transcript: z.string().nullable(),
    })
    .nullable(),
  earlier: z.array(z.object({ kind: z.string(), agentSessionId: z.string().nullable() })),
  createdAt: z.number(),
  pinned: z.boolean(),
  unread: z.boolean(),
  lastActiveAt: z.number(),
  snoozedUntil: z.number().nullable(),
  closesAt: z.number().nullable(),
});

type Detail = z.infer<typeof sessionRowSchema> & z.infer<typeof sessionDetailSchema>;

export function rowOf(session: Session): z.infer<typeof sessionRowSchema> {
  session.refresh();
  const { id, title, provider, status, cwd, record } = session;
  return {
    id,
    title,
    kind: provider.kind,
    status,
    cwd,
    parentId: record.parentId ?? null,
    windowId: windowIdOf(session),
    shelvedAt: record.shelvedAt,
  };
}

function agentIn({ provider, process, record }: Session, configHome: string | null): Detail['agent'] {
  const guest = process?.stance.guest;
  if (guest)
    return { kind: guest, origin: 'manual', pid: null, configHome: null, agentSessionId: null, transcript: null };
  if (!provider.agent) return null;
  const { conversationId = null, transcript = null } = record.details;
  return {
    kind: provider.kind,
    origin: 'launched',
    pid: process?.pid ?? null,
    configHome,
    agentSessionId: conversationId,
    transcript,
  };
}

function detailOf(
  session: Session,
  context: WorkContext | undefined,
  { configHome, ...account }: AccountFacts,
): Detail {
  const row = rowOf(session);
  const { record, process, hold, usage } = session;
  const turns = record.shelf === 'live' ? session.turns : undefined;
  return {
    ...row,
    shelf: record.shelf,
    ...labelsOf(session),
    projectRoot: record.project ?? context?.projectRoot ?? session.cwd,
    branch: context?.branch ?? null,
    dirty: context?.dirty ?? null,
    worktree: context?.worktree ?? null,
    statusReason: session.gone ?? hold?.reason ?? record.override?.reason ?? null,
    question: session.question ?? null,
    queued: process ? session.turns.inState('queued').length : 0,
    model: session.model ?? null,
    effort: record.spec.effort ?? null,
    mode: session.mode ?? 'ask',
    contextTokens: usage?.contextTokens ?? null,
    contextWindow: usage?.contextWindow ?? null,
    costUsd: usage?.costUsd ?? null,
    ...account,
    pid: process?.pid ?? null,
    agent: agentIn(session, configHome),
    earlier: (record.earlier ?? []).map(({ kind, details }) => ({
      kind,
      agentSessionId: details.conversationId ?? null,
    })),
    createdAt: record.createdAt,
    pinned: record.title !== undefined,
    unread: turns?.checkpoint.unread ?? false,
    lastActiveAt: turns?.lastAt ?? record.shelvedAt ?? record.createdAt,
    snoozedUntil: record.snoozedUntil ?? null,
    closesAt: record.closing?.closesAt ?? null,
  };
}

/** Asks git about all the sessions at once, and gives what describes each of them in full. */
export async function detailer(
  { worktrees, accounts }: Pick<SessionsOptions, 'worktrees' | 'accounts'>,
  caller: Caller,
  sessions: Session[],
): Promise<(session: Session) => Detail> {
  const contexts = await worktrees.contextsOf(caller, sessions);
  return (session) => detailOf(session, contexts.get(session.id), accounts.factsOf(session));
}
