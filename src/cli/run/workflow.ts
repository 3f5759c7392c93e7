// A project's workflow as the guided verbs read, show and choose it.
import type { Client } from '../../base/client/client.ts';
import { MaestroError } from '../../base/errors.ts';
import { table } from '../table.ts';
import { type Choice, type Prompts, say, sayingWidth } from './prompts.ts';
import { stageName } from './shapes.ts';

export type Agent = { executor?: string | null; model?: string | null; effort?: string | null };

export type StageSetting = Agent & { id: string };

type Executor = { kind: string; installed: boolean; signedIn: boolean | null; efforts: string[]; models: string[] };

export type Workflow = {
  configured: boolean;
  stages: StageSetting[];
  execution: { mode: string; orchestrator: string; maxRepairs: number };
  executors: Executor[];
  plan: string | null;
  requirements: string | null;
  templates: string[];
};

export type AgentFlags = { provider?: string; model?: string; effort?: string };

export const STANDARD_STAGES = ['planning', 'implementation', 'testing'];

/** It starts every installed agent to ask for its models, so a verb does it once. */
export const workflowOf = async (client: Client, cwd?: string): Promise<Workflow> =>
  (await client.call('workflow_get', { cwd })) as Workflow;

export function showWorkflow({ stages, execution: { mode, orchestrator, maxRepairs } }: Workflow): void {
  const rows = stages.map(({ id, executor, model, effort }) => ({ stage: stageName(id), executor, model, effort }));
  if (rows.length > 0) say(`\n${table(rows, sayingWidth())}`);
  say(`Execution: ${mode}. Orchestrator: ${orchestrator}. Repairs for each task: ${maxRepairs}.`);
}

/** Those that are signed in come first. */
export function installedIn({ executors }: Workflow): Executor[] {
  const installed = executors.filter((executor) => executor.installed);
  if (installed.length > 0)
    return installed.sort((a, b) => Number(a.signedIn === false) - Number(b.signedIn === false));
  const kinds = executors.map(({ kind }) => kind).join(', ');
  throw new MaestroError('program_missing', `No executor is installed. Install one of ${kinds}, and sign in to it.`);
}

async function chooseExecutor(prompts: Prompts, workflow: Workflow): Promise<string> {
  const installed = installedIn(workflow);
  if (installed.length > 1)
    prompts.needAnswer('which executor', `--provider with one of ${installed.map(({ kind }) => kind).join(', ')}`);
  return prompts.choose(
    'Executor',
    installed.map(({ kind, signedIn }) => [signedIn === false ? `${kind} (not signed in)` : kind, kind]),
  );
}

const orDefault = (values: string[]): Choice<string | undefined>[] => [
  ["The executor's own default", undefined],
  ...values.map((value): Choice<string> => [value, value]),
];

/** Asks for what the flags leave open. */
export async function chooseAgent(
  prompts: Prompts,
  workflow: Workflow,
  flags: AgentFlags,
  withEffort: boolean,
): Promise<Agent> {
  const executor = flags.provider?.toLowerCase() ?? (await chooseExecutor(prompts, workflow));
  const { models = [], efforts = [] } = workflow.executors.find(({ kind }) => kind === executor) ?? {};
  const model = flags.model ?? (await prompts.choose('Model, by its number or any id', orDefault(models), (id) => id));
  const asksEffort = withEffort && efforts.length > 0;
  const effort = flags.effort ?? (asksEffort ? await prompts.choose('Effort', orDefault(efforts)) : undefined);
  return { executor, model, effort };
}

export const chooseMode = (prompts: Prompts): Promise<string> =>
  prompts.choose('How tasks run', [
    ['Sequential: one at a time', 'sequential'],
    ['Parallel: independent tasks at once, each in a git worktree', 'parallel'],
  ]);

export async function save(
  client: Client,
  workflow: Workflow,
  more: { cwd?: string; steps?: Record<string, string> } = {},
): Promise<Workflow> {
  const { mode, orchestrator, maxRepairs } = workflow.execution;
  const saved = await client.call('workflow_set', { stages: workflow.stages, mode, orchestrator, maxRepairs, ...more });
  return { ...workflow, ...saved, configured: true };
}
