// What a run stores of its plan: all as it was at the start, so that no later edit changes what is checked.
import * as z from 'zod';
import { MODES } from '../../base/modes.ts';
import { launchSpecSchema } from '../../sessions/model.ts';
import { PHASES, TASK_STATUSES } from './rows.ts';

export const WORKFLOW_NAMES = ['reviews', 'stages'] as const;
export const ORCHESTRATORS = ['off', 'plan', 'agent'] as const;
export const ORCHESTRATOR = '__orchestrator__';

export const agentSpecSchema = launchSpecSchema.omit({ cwd: true, login: true });

export type AgentSpec = z.infer<typeof agentSpecSchema>;

/** What a caller may choose over the settings. A run keeps it for when it is resumed. */
export const choicesSchema = z.object({
  provider: z.string().trim().toLowerCase().optional().describe('The kind of agent for every step.'),
  model: z.string().optional().describe('For every step.'),
  effort: z.string().optional().describe('For every step.'),
  mode: z.enum(MODES).optional().describe('Default auto.'),
  workflow: z.enum(WORKFLOW_NAMES).optional().describe("Default: by the plan's form."),
  parallel: z.boolean().optional().describe('Independent tasks work at once, in worktrees.'),
  orchestrator: z.enum(ORCHESTRATORS).optional().describe('With agent, an agent makes the tasks and follows them up.'),
  requirements: z.string().optional().describe("That agent's file. Default prompt.md."),
  worktree: z.boolean().optional().describe('Work on a branch of its own, in a worktree.'),
  maxIterations: z.int().min(1).optional().describe('Sessions for one task while boxes are left. Default 50.'),
  maxExternalIterations: z.int().min(0).optional().describe('Rounds of specialist reviews. 0: automatic.'),
  review: z.boolean().optional().describe('Only review the current branch.'),
  tasksOnly: z.boolean().optional().describe('No reviews.'),
  baseRef: z.string().optional().describe('What reviews compare with.'),
  skipFinalize: z.boolean().optional().describe('Leave the final tidying out.'),
});

export type Choices = z.infer<typeof choicesSchema>;

const assignmentSchema = z.object({
  executor: z.string().nullish(),
  model: z.string().nullish(),
  effort: z.string().nullish(),
});

export type Assignment = z.infer<typeof assignmentSchema>;

const programSchema = z.object({ command: z.string(), args: z.array(z.string()), errorPatterns: z.array(z.string()) });

/** The settings and the choices, settled. */
const setupSchema = z.object({
  workflow: z.enum(WORKFLOW_NAMES),
  orchestrator: z.enum(ORCHESTRATORS),
  parallel: z.boolean(),
  atOnce: z.int(),
  /** The steps of a task that names none. */
  steps: z.array(z.string()),
  usual: assignmentSchema,
  byStage: z.record(z.string(), assignmentSchema),
  chosen: assignmentSchema,
  mode: z.enum(MODES),
  /** Nobody has asked for that mode. */
  modeIsDefault: z.boolean(),
  /** By kind. */
  programs: z.record(z.string(), programSchema),
  repairs: z.int(),
  iterations: z.int(),
  /** How many iterations in a row may tick no box and change no file. */
  idleIterations: z.int(),
  reviewRounds: z.int(),
  /** The phases that follow the plan's own tasks. */
  afterwards: z.array(z.enum(PHASES)),
  delayMs: z.int(),
  validationMs: z.int(),
  stepSeconds: z.int(),
  git: z.string(),
  push: z.boolean(),
});

export type Setup = z.infer<typeof setupSchema>;

/** `guides` are keys of the plan's `guides`. */
const stageSchema = z.object({ id: z.string(), spec: agentSpecSchema, guides: z.array(z.string()) });

export type Stage = z.infer<typeof stageSchema>;

export const workSchema = z.object({
  phase: z.enum(PHASES),
  instructions: z.string(),
  boxes: z.array(z.object({ offset: z.int(), ticked: z.boolean() })),
  dependsOn: z.array(z.string()),
  parent: z.string().optional(),
  target: z.string().optional(),
  stages: z.array(stageSchema),
  validation: z.array(z.string()),
  status: z.enum(TASK_STATUSES).exclude(['needs-input']),
  reason: z.string().optional(),
  /** The steps before this one are those of attempts that failed or were stopped. */
  from: z.int(),
  /** The stages that those attempts had passed. */
  passed: z.array(z.string()),
  /** What people have told it and answered, for its later steps. */
  told: z.array(z.string()),
  /** What its agent was asking when the run was stopped. */
  unanswered: z.object({ text: z.string(), options: z.array(z.string()).optional() }).optional(),
  /** Where it works. `apart`: in a worktree of its own. */
  place: z.object({ cwd: z.string(), apart: z.boolean() }).optional(),
  commit: z.string().optional(),
});

export type Work = z.infer<typeof workSchema>;

export const planStateSchema = z.object({
  /** Absent for a run that only reviews. */
  path: z.string().optional(),
  text: z.string(),
  context: z.string(),
  validation: z.array(z.string()),
  declaresOrder: z.boolean(),
  /** For an agent that is to write the plan. */
  requirements: z.string().optional(),
  /** The run ends once the plan is written. */
  onlyPlans: z.boolean().optional(),
  /** The instructions of custom steps and of agent files, by path. */
  guides: z.record(z.string(), z.string()),
  /** The texts of the tasks that have files of their own, by path. */
  linked: z.record(z.string(), z.string()).optional(),
  choices: choicesSchema,
  setup: setupSchema,
  /** Absent outside git. */
  git: z
    .object({
      branch: z.string().optional(),
      /** What the reviews compare with. */
      base: z.string(),
      /** The user's uncommitted files, which no commit may take. */
      aside: z.array(z.string()),
      /** The files, and the folders with a slash, that git ignored at the start. They stay the user's whatever it ignores later. */
      ignored: z.array(z.string()).optional(),
      /** Whether the plan's ticks go into the commits. */
      commitsPlan: z.boolean(),
      /** The tree of the files that the run's own tasks left uncommitted when it ended. */
      left: z.string().optional(),
      /** The commit or empty tree that they lay on. */
      leftOn: z.string().optional(),
    })
    .optional(),
  notes: z.array(z.string()),
});

export type PlanState = z.infer<typeof planStateSchema>;
