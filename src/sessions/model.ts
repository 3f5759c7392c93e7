// The words of the session domain, as schemas: they check what is stored and describe what tools reply.
import * as z from 'zod';
import { MODES } from '../base/modes.ts';

export const STATUSES = [
  'starting',
  'working',
  'needs-input',
  'compacting',
  'idle',
  'done',
  'limited',
  'dormant',
  'exited',
  'review',
] as const;

export type Status = (typeof STATUSES)[number];

export const SHELVES = ['live', 'stashed', 'archived', 'closed'] as const;

export type Shelf = (typeof SHELVES)[number];

/** What was done to a session on each shelf, and the tool that undoes it. */
export const PUT_AWAY = {
  stashed: { word: 'stashed', undo: 'unstash' },
  archived: { word: 'archived', undo: 'unarchive' },
  closed: { word: 'deleted', undo: 'reopen' },
};

/** Those that may do most come first. */
export const ROLES = ['owner', 'outside', 'session'] as const;

export type Role = (typeof ROLES)[number];

/** Lets a repeated call act once. The digest tells a repeat from a different call that reuses the key. */
export const callKeySchema = z.object({ name: z.string(), digest: z.string().optional() });

export type CallKey = z.infer<typeof callKeySchema>;

/** What a session's own program has told us. */
export const detailsSchema = z.object({
  conversationId: z.string().optional(),
  transcript: z.string().optional(),
  model: z.string().optional(),
  mode: z.enum(MODES).optional(),
  cwd: z.string().optional(),
  title: z.string().optional(),
  /** What the conversation had cost when a swap put it aside. */
  spentUsd: z.number().optional(),
});

export type Details = z.infer<typeof detailsSchema>;

/** Details that change with every turn. */
export const usageSchema = z.object({
  contextTokens: z.number().optional(),
  contextWindow: z.number().optional(),
  costUsd: z.number().optional(),
});

export type Usage = z.infer<typeof usageSchema>;

export const launchSpecSchema = z.object({
  kind: z.string(),
  cwd: z.string(),
  model: z.string().optional(),
  effort: z.string().optional(),
  mode: z.enum(MODES).optional(),
  /** Absent for the user's own login. */
  account: z.string().optional(),
  /** From a run's settings. It holds only while the session has this kind. */
  program: z.object({ kind: z.string(), command: z.string().optional(), args: z.array(z.string()) }).optional(),
  /** The session is there to sign the account in. */
  login: z.boolean().optional(),
});

export type LaunchSpec = z.infer<typeof launchSpecSchema>;

const labelsSchema = z.object({
  job: z.string().optional(),
  state: z.string().optional(),
  color: z.string().optional(),
  pillColor: z.string().optional(),
  compact: z.boolean().optional(),
  links: z.array(z.object({ name: z.string(), url: z.string() })).optional(),
});

export type Labels = z.infer<typeof labelsSchema>;

/** A move to a shelf that has been put off: until a time, until a session's turn has ended, or both. */
const closingSchema = z.object({
  shelf: z.enum(SHELVES).exclude(['live']),
  closesAt: z.number().optional(),
  afterTurnOf: z.string().optional(),
  force: z.boolean().optional(),
  discard: z.array(z.string()),
  purge: z.boolean().optional(),
});

export type Closing = z.infer<typeof closingSchema>;

export const sessionRecordSchema = z.object({
  id: z.string(),
  title: z.string().optional(),
  spec: launchSpecSchema,
  details: detailsSchema,
  parentId: z.string().optional(),
  /** Rights follow the opener as well as the parent, so that placing a session elsewhere escapes no limit. */
  opener: z.object({ role: z.enum(ROLES), sessionId: z.string().optional() }),
  /** Its level when it was opened, counting openers too. A move does not change it. */
  depth: z.int(),
  key: callKeySchema.optional(),
  createdAt: z.number(),
  shelf: z.enum(SHELVES),
  /** The same for all that were shelved together, and for no other. */
  shelvedAt: z.number().optional(),
  closing: closingSchema.optional(),
  /** Absent in the main window. */
  windowId: z.string().optional(),
  /** The project that it is grouped under, if not its own. */
  project: z.string().optional(),
  labels: labelsSchema.optional(),
  /** As it stood when the session was shelved. A live session's is in its checkpoint. */
  usage: usageSchema.optional(),
  /** The commit that was checked out when it was opened. */
  baseCommit: z.string().optional(),
  /** The session that opened it with `notify`. */
  notifies: z.string().optional(),
  /** The rights that the owner has allowed it for good. */
  grants: z.array(z.string()).optional(),
  /** The run that it is a step of, and with which it is deleted. */
  runId: z.string().optional(),
  /** It has read untrusted data, and has the least rights. So has any session that it opens. */
  confined: z.object({ variables: z.array(z.string()) }).optional(),
  /** It is quiet until then. */
  snoozedUntil: z.number().optional(),
  /** From `status_set`. It lasts until the next turn starts. */
  override: z.object({ status: z.enum(STATUSES), reason: z.string().optional() }).optional(),
  /** The conversations that swaps have put aside, oldest first. */
  earlier: z.array(z.object({ kind: z.string(), details: detailsSchema })).optional(),
});

export type SessionRecord = z.infer<typeof sessionRecordSchema>;

export const messageSchema = z.object({
  text: z.string(),
  /** A `/command` of the owner's, to be run rather than sent to the model. */
  command: z.boolean().optional(),
  /** A request to compact the conversation. The text, one line or none, is the instructions. */
  compact: z.boolean().optional(),
  /** To be left in the composer, not submitted. */
  staged: z.boolean().optional(),
});

export type Message = z.infer<typeof messageSchema>;

export const reportSchema = z.object({ outcome: z.enum(['completed', 'failed']), summary: z.string() });

export type Report = z.infer<typeof reportSchema>;

export const endingSchema = z.object({
  outcome: z.enum(['completed', 'failed', 'interrupted', 'dropped']),
  text: z.string().describe("An agent's last reply, a command's output, or what went wrong."),
  exitCode: z.int().optional(),
  background: z.array(z.string()).optional().describe('Background commands that are still running.'),
  report: reportSchema.optional().describe('What the agent said with `finish`.'),
  note: z.string().optional(),
});

export type Ending = z.infer<typeof endingSchema>;

export type TurnResult = Ending & { turnId: string };

export const QUESTION_KINDS = [
  'permission',
  'trust',
  'question',
  'ask',
  'approval',
  'auth',
  'screen',
  'continuation',
] as const;

export type QuestionKind = (typeof QUESTION_KINDS)[number];

export const questionSchema = z.object({
  id: z.string(),
  sessionId: z.string().optional(),
  kind: z.enum(QUESTION_KINDS),
  text: z.string(),
  options: z.array(z.string()).optional(),
  to: z.string().describe('`owner`, or the id of the session that is asked.'),
  at: z.number(),
  hint: z.string().describe('How it is answered.'),
});

export type Question = z.infer<typeof questionSchema>;
