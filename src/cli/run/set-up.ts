// Chooses a project's workflow, from answers and flags.
import type { Client } from '../../base/client/client.ts';
import { MaestroError } from '../../base/errors.ts';
import { editWorkflow } from './editor.ts';
import type { Choice, Prompts } from './prompts.ts';
import {
  type Agent,
  type AgentFlags,
  chooseAgent,
  chooseMode,
  STANDARD_STAGES,
  type StageSetting,
  save,
  type Workflow,
} from './workflow.ts';

type Preset = 'keep' | 'standard' | 'orchestrator' | 'customize';

export type SetUpFlags = AgentFlags & {
  workflow?: Preset;
  advanced?: boolean;
  parallel?: boolean;
  stages?: string;
  orchestrator?: string;
  maxRepairs?: number;
};

const CHANGES = [
  'provider',
  'model',
  'effort',
  'workflow',
  'advanced',
  'parallel',
  'stages',
  'orchestrator',
  'maxRepairs',
] as const;

export const changesWorkflow = (flags: SetUpFlags): boolean => CHANGES.some((name) => flags[name] !== undefined);

const PRESETS: Choice<Preset>[] = [
  ['Standard: Planning → Implementation → Tests, one task at a time', 'standard'],
  ['Orchestrator: a main task over tasks that each have steps of their own', 'orchestrator'],
  ['Customize: choose the stages, their agents and how tasks run', 'customize'],
];

function stagesFor(preset: Preset, { configured, stages }: Workflow, { stages: listed }: SetUpFlags): StageSetting[] {
  const named = (ids: string[]): StageSetting[] =>
    ids.map((id) => stages.find((stage) => stage.id === id) ?? { ...stages[0], id });
  if (listed !== undefined) return named(listed.split(',').map((id) => id.trim()));
  if (configured && stages.length > 0 && preset !== 'standard') return stages;
  return named(preset === 'orchestrator' ? ['planning'] : STANDARD_STAGES);
}

/** A model and an effort belong to their executor, so they go when it does. */
function assigned(stage: StageSetting, { executor, model, effort }: Agent): StageSetting {
  const kept = executor && executor !== stage.executor ? { id: stage.id, executor } : stage;
  return { ...kept, ...(model && { model }), ...(effort && { effort }) };
}

export async function setUp(
  client: Client,
  prompts: Prompts,
  found: Workflow,
  flags: SetUpFlags,
): Promise<Workflow & { preset: Preset }> {
  const { provider, model, effort, parallel } = flags;
  const { configured, execution } = found;
  const agent = configured
    ? { executor: provider?.toLowerCase(), model, effort }
    : await chooseAgent(prompts, found, flags, false);
  const choices: Choice<Preset>[] = configured ? [['Keep the present workflow', 'keep'], ...PRESETS] : PRESETS;
  const preset = flags.advanced ? 'customize' : (flags.workflow ?? (await prompts.choose('Workflow', choices)));
  if (preset === 'keep' && !changesWorkflow(flags)) return { ...found, preset };

  let { mode, orchestrator } = execution;
  if (preset === 'standard') [mode, orchestrator] = ['sequential', 'off'];
  if (preset === 'orchestrator') orchestrator = 'plan';
  if (parallel !== undefined) mode = parallel ? 'parallel' : 'sequential';
  else if (preset === 'orchestrator' && prompts.asks) mode = await chooseMode(prompts);
  const workflow: Workflow = {
    ...found,
    stages: stagesFor(preset, found, flags).map((stage) => assigned(stage, agent)),
    execution: {
      mode,
      orchestrator: flags.orchestrator ?? orchestrator,
      maxRepairs: flags.maxRepairs ?? execution.maxRepairs,
    },
  };
  const saved = await (preset === 'customize' && prompts.asks
    ? editWorkflow(client, prompts, workflow)
    : save(client, workflow));
  if (!saved) throw new MaestroError('interrupted', 'Nothing was saved.');
  return { ...saved, preset };
}
