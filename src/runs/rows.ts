// A run as callers see it.
import * as z from 'zod';
import { questionSchema } from '../sessions/model.ts';
import { RUN_STATUSES, runSchema, TRIGGERS } from './model.ts';
import { planRowSchema } from './plans/rows.ts';

export const runRowSchema = z.object({
  id: z.string(),
  name: z.string(),
  status: z.enum(RUN_STATUSES),
  trigger: z.enum(TRIGGERS),
  createdAt: z.number(),
  endedAt: z.number().nullable(),
  automationId: z.string().nullable(),
  sessionId: z.string().nullable(),
});

export const runDetailSchema = runRowSchema.extend({
  startedAt: z.number().nullable(),
  event: z.string().nullable(),
  report: z.string().nullable().describe("The agent's last reply, or why the run failed, was stopped or was skipped."),
  exitCode: z.int().optional(),
  question: questionSchema.optional(),
  cwd: z.string(),
  plan: planRowSchema.optional(),
  alsoKept: runSchema.shape.alsoKept.describe(
    'The worktrees of sessions that it opened, which held work when it ended.',
  ),
  worktree: z
    .object({ path: z.string(), branch: z.string(), removed: z.boolean(), kept: z.string().nullable() })
    .nullable()
    .describe('`kept` says why it has outlived the run.'),
});
