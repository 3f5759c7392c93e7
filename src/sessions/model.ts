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
] as const;

export type Status = (typeof STATUSES)[number];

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
});

export type Details = z.infer<typeof detailsSchema>;

export const launchSpecSchema = z.object({
  kind: z.string(),
  cwd: z.string(),
  model: z.string().optional(),
  effort: z.string().optional(),
  mode: z.enum(MODES).optional(),
});

export type LaunchSpec = z.infer<typeof launchSpecSchema>;

export const sessionRecordSchema = z.object({
  id: z.string(),
  title: z.string().optional(),
  spec: launchSpecSchema,
  details: detailsSchema,
  parentId: z.string().optional(),
  /** Rights follow the opener as well as the parent, so that placing a session elsewhere escapes no limit. */
  opener: z.object({ role: z.enum(ROLES), sessionId: z.string().optional() }),
  depth: z.int(),
  key: callKeySchema.optional(),
  createdAt: z.number(),
  shelf: z.enum(['live', 'archived']),
  archivedAt: z.number().optional(),
  /** This session asked to archive the given one, itself or an ancestor, which waits for its turn to end. */
  archivesAfterTurn: z.string().optional(),
});

export type SessionRecord = z.infer<typeof sessionRecordSchema>;

export const endingSchema = z.object({
  outcome: z.enum(['completed', 'failed', 'interrupted', 'dropped']),
  text: z.string().describe("An agent's last reply, a command's output, or what went wrong."),
  exitCode: z.int().optional(),
  background: z.array(z.string()).optional().describe('Background commands that are still running.'),
});

export type Ending = z.infer<typeof endingSchema>;

export type TurnResult = Ending & { turnId: string };

export const questionSchema = z.object({
  kind: z.enum(['permission', 'trust', 'question', 'auth', 'screen', 'continuation']),
  text: z.string(),
});

export type Question = z.infer<typeof questionSchema>;
