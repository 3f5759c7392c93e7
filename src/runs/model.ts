// A run: a checkpointed execution of tasks, each a list of steps. An automation's is one task of one step.
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { endingSchema, ROLES } from '../sessions/model.ts';
import { agentSpecSchema, type PlanState, planStateSchema, type Work, workSchema } from './plans/model.ts';
import { VERDICTS } from './plans/rows.ts';

export const OPEN_STATUSES = ['queued', 'running', 'needs-input'] as const;
export const END_STATUSES = ['completed', 'failed', 'stopped', 'promoted', 'skipped'] as const;
export const RUN_STATUSES = [...OPEN_STATUSES, ...END_STATUSES] as const;
export const TRIGGERS = ['manual', 'schedule', 'webhook'] as const;

export type RunStatus = (typeof RUN_STATUSES)[number];

const stepSchema = z.object({
  id: z.string(),
  /** Absent where the engine itself takes the step, as with a plan's validation. */
  spec: agentSpecSchema.optional(),
  /** A plan's prompts are made as they are needed. */
  prompt: z.string().optional(),
  sessionId: z.string().optional(),
  turnId: z.string().optional(),
  result: endingSchema.optional(),
  // The rest is for a plan's steps.
  stage: z.string().optional(),
  verdict: z.enum(VERDICTS).optional(),
  text: z.string().optional(),
  /** The stage that it has completed. */
  passes: z.string().optional(),
  /** What the step must remember of the files, such as the commit before it acted. */
  mark: z.string().optional(),
  startedAt: z.number().optional(),
  endedAt: z.number().optional(),
});

export type Step = z.infer<typeof stepSchema>;

export const taskSchema = z.object({
  id: z.string(),
  title: z.string(),
  steps: z.array(stepSchema),
  work: workSchema.optional(),
});

export type Task = z.infer<typeof taskSchema>;

const verdictSchema = z.object({
  status: z.enum(END_STATUSES),
  /** The last step's reply, or why the run did not get that far. */
  report: z.string(),
});

export type Verdict = z.infer<typeof verdictSchema>;

export const runSchema = z.object({
  id: z.string(),
  name: z.string(),
  automationId: z.string().optional(),
  trigger: z.enum(TRIGGERS),
  /** Of runs with one key, only the first is made. */
  key: z.string().optional(),
  /** It waits until no earlier run of its automation is open. */
  serial: z.boolean().optional(),
  /** Whose words the prompts are. */
  role: z.enum(ROLES),
  cwd: z.string(),
  worktree: z.boolean(),
  timeLimit: z.number(),
  /** Set if its sessions have the least rights. These are the tools and variables that they get beyond those. */
  confined: z.object({ tools: z.array(z.string()), variables: z.array(z.string()) }).optional(),
  /** Untrusted data for its steps. Text that is too long to stand here is in a file. */
  attachment: z.object({ what: z.string(), event: z.string().optional(), text: z.string().optional() }).optional(),
  tasks: z.array(taskSchema),
  plan: planStateSchema.optional(),
  /** Where its steps work. `kept` says why a worktree has outlived the run. */
  workspace: z
    .object({
      path: z.string(),
      branch: z.string().optional(),
      removed: z.boolean().optional(),
      kept: z.string().optional(),
    })
    .optional(),
  /** The worktrees of sessions below its own that held work when it ended. */
  alsoKept: z.array(z.object({ path: z.string(), reason: z.string() })).optional(),
  createdAt: z.number(),
  startedAt: z.number().optional(),
  /** Stored before the run is cleared up, so that a restart cannot change it. */
  verdict: verdictSchema.optional(),
  endedAt: z.number().optional(),
});

export type Run = z.infer<typeof runSchema>;

export type WorkTask = Task & { work: Work };

export interface PlanRun extends Run {
  plan: PlanState;
  tasks: WorkTask[];
}

export const isPlanRun = (run: Run): run is PlanRun => run.plan !== undefined;

export function asPlanRun(run: Run): PlanRun {
  if (isPlanRun(run)) return run;
  throw new MaestroError('invalid_input', `Run ${nameOf(run)} is not the run of a plan.`);
}

export const stepsOf = ({ tasks }: Run): Step[] => tasks.flatMap(({ steps }) => steps);

/** That of the step that is under way, or else of the last one that had a session. */
export const sessionIdOf = (run: Run): string | undefined => stepsOf(run).findLast((step) => step.sessionId)?.sessionId;

export const nameOf = ({ id, name }: Run): string => `${id.slice(0, 8)} "${name}"`;
