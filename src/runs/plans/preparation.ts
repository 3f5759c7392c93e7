// Makes what a run starts with from its plan, the settings, the caller's choices and the run that it resumes.
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Environment } from '../../base/home.ts';
import type { Layers } from '../../base/settings/layers.ts';
import { type Caller, pathNamed } from '../../sessions/caller.ts';
import { parsePlan, readPlan } from '../markdown/parse.ts';
import type { Plan } from '../markdown/plan.ts';
import type { PlanRun, WorkTask } from '../model.ts';
import { applyCheckpoints } from './checkpoints.ts';
import { type Folders, readRequirements } from './finding.ts';
import { type Choices, choicesSchema, type PlanState } from './model.ts';
import { commandsOf, linkedTexts, unapproved } from './plan-file.ts';
import { setupFor } from './setup.ts';
import { carriedOver, plannerOf, tasksOf } from './tasks.ts';
import { workflowNamed } from './workflows.ts';

export interface PlanRequest extends Choices {
  plan?: string;
  cwd?: string;
  /** Pass over what earlier runs have done. */
  fresh?: boolean;
}

export interface Project extends Folders {
  caller: Caller;
  env: Environment;
  settings: Layers;
}

export interface Prepared {
  name: string;
  state: PlanState;
  tasks: WorkTask[];
  related: string[];
  worktree: boolean;
  /** The run that it resumes. */
  old?: PlanRun;
}

export const NO_PLAN = { text: '', context: '', validation: [], declaresOrder: true };

export const given = (choices: Choices): Choices => JSON.parse(JSON.stringify(choicesSchema.parse(choices)));

export const pathIn = ({ caller, cwd, env }: Project, name: string): string => pathNamed(name, { ...caller, cwd }, env);

/** A draft that an orchestrator has left in the file is passed over while its commands lack approval. */
async function planAt(path: string, isAgents: boolean, old: PlanRun | undefined): Promise<Plan | undefined> {
  if (isAgents && !existsSync(path)) return undefined;
  const plan = await readPlan(path);
  const last = old?.tasks.find(({ work }) => work.phase === 'planning')?.steps.at(-1);
  const isDraft = last && (last.stage !== 'adopt' || last.verdict === 'error');
  if (!old || !isAgents || !isDraft || unapproved(old, commandsOf(plan)).length === 0) return plan;
  return old.plan.text ? parsePlan(old.plan.text, path) : undefined;
}

export async function prepare(
  project: Project,
  request: PlanRequest,
  path: string | undefined,
  last: PlanRun | undefined,
): Promise<Prepared> {
  const old = last?.endedAt ? last : undefined;
  const choices = { ...old?.plan.choices, ...given(request) };
  const { settings, env, root } = project;
  const isAgents = !choices.review && (choices.orchestrator ?? settings.get('execution.orchestrator')) === 'agent';
  const plan = path ? await planAt(path, isAgents, old) : undefined;
  const setup = setupFor(plan, choices, settings, env);
  const { tasks: all, guides } = await tasksOf({ tasks: choices.review ? [] : (plan?.tasks ?? []) }, setup, root);
  const file = isAgents ? pathIn(project, choices.requirements ?? join(root, 'prompt.md')) : undefined;
  const requirements =
    file && (existsSync(file) || !plan || choices.requirements ? readRequirements(file) : plan.context);
  if (isAgents) all.unshift(plannerOf(setup, 'Orchestrator'));
  const worktree = old?.worktree ?? choices.worktree ?? settings.get('runs.worktree');
  const { judgedByBoxes } = workflowNamed(setup.workflow);
  if (path && !old && !request.fresh && !judgedByBoxes) applyCheckpoints(root, path, all);

  const tasks = carriedOver(all, old?.tasks ?? [], judgedByBoxes && !worktree);
  for (const { work } of tasks)
    if (work.phase === 'planning') Object.assign(work, { status: 'pending', passed: plan ? ['planning'] : [] });

  const { text, context, validation, declaresOrder } = plan ?? NO_PLAN;
  return {
    name: (choices.review ? 'Review' : plan?.title || basename(path ?? '')).slice(0, 100),
    state: {
      path: choices.review ? undefined : path,
      text: choices.review ? '' : text,
      context,
      validation,
      declaresOrder,
      requirements,
      guides,
      linked: linkedTexts(choices.review ? [] : (plan?.linked ?? [])),
      choices,
      setup,
      notes: [],
    },
    tasks,
    related: [...(plan?.linked ?? []), file ?? join(root, 'prompt.md'), ...(path ? [path] : [])],
    worktree,
    old,
  };
}
