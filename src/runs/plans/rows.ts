// A plan and its tasks as callers see them.
import * as z from 'zod';
import { questionSchema } from '../../sessions/model.ts';

/** `blocked`: a task that it depends on has failed. */
export const TASK_STATUSES = [
  'pending',
  'running',
  'needs-input',
  'completed',
  'failed',
  'blocked',
  'stopped',
] as const;
/** `task` is one of the plan's own. The others are the workflow's. */
export const PHASES = ['planning', 'task', 'review', 'finalize'] as const;
/** `unfinished`: boxes are left. `error`: the agent or git broke down, which no repair follows. */
export const VERDICTS = ['passed', 'failed', 'unfinished', 'error'] as const;

const assignmentSchema = z.object({
  id: z.string(),
  kind: z.string(),
  model: z.string().optional(),
  effort: z.string().optional(),
});

export const previewTaskSchema = z.object({
  id: z.string(),
  title: z.string(),
  dependsOn: z.array(z.string()),
  steps: z.array(z.string()),
  validation: z.array(z.string()),
  parent: z.string().optional(),
  done: z.boolean().describe('A run would pass over it.'),
  agents: z.array(assignmentSchema).describe('For each step.'),
});

export const stepRowSchema = z.object({
  stage: z.string().describe("A stage's id, or repair, validation, commit, merge, land or question."),
  verdict: z.enum(VERDICTS).nullable(),
  sessionId: z.string().nullable(),
  startedAt: z.number(),
  endedAt: z.number().nullable(),
  text: z.string().optional().describe("The agent's report, or a command's output. Only where one task is asked for."),
});

export const taskRowSchema = z.object({
  id: z.string(),
  title: z.string(),
  phase: z.enum(PHASES),
  status: z.enum(TASK_STATUSES),
  parent: z.string().nullable(),
  dependsOn: z.array(z.string()),
  target: z.string().optional(),
  stages: z.array(assignmentSchema.extend({ status: z.enum(['pending', 'running', 'passed', 'failed']) })),
  steps: z.array(stepRowSchema).describe('What has been done, oldest first. It only grows.'),
  repairs: z.int(),
  sessionId: z.string().nullable().describe('Of the step that is under way.'),
  question: questionSchema.optional(),
  reason: z.string().optional().describe('Why it has failed, is blocked or waits.'),
  commit: z.string().optional(),
  worktree: z.string().optional(),
});

export const planRowSchema = z.object({
  path: z.string().nullable(),
  workflow: z.string(),
  parallel: z.boolean(),
  orchestrator: z.enum(['off', 'plan', 'agent']),
  tasksDone: z.boolean().describe("Every one of the plan's own tasks has completed."),
  counts: z.partialRecord(z.enum(TASK_STATUSES), z.int()),
  notes: z.array(z.string()).describe('It only grows.'),
});

export type TaskRow = z.infer<typeof taskRowSchema>;
