// A project's workflow: its stages, how its tasks run, and its custom steps.
import * as z from 'zod';
import { MaestroError } from '../../base/errors.ts';
import type { Environment } from '../../base/home.ts';
import { setAllIn } from '../../base/settings/editing.ts';
import type { SettingsFile } from '../../base/settings/file.ts';
import type { Layers } from '../../base/settings/layers.ts';
import { rootOf } from '../../base/settings/places.ts';
import { RUN_SETTINGS } from '../../base/settings/runs.ts';
import { ASSIGNMENTS, hasEachOnce, type Stage, stageId } from '../../base/settings/stages.ts';
import type { SettingKey } from '../../base/settings/table.ts';
import { assertUsableWith, type Choice, choicesIn, inheriting } from './executors.ts';
import { prepareStepFiles, type StepTexts } from './step-files.ts';

export const STANDARD_STAGES = ['planning', 'implementation', 'testing'];

const word = z.string().trim().max(200);

/** Only what chooses an agent, so that nothing else can travel with a template. */
export const stagesGiven = z
  .array(
    z.strictObject({
      id: stageId,
      executor: word.toLowerCase().optional(),
      model: word.optional(),
      effort: word.toLowerCase().optional(),
    }),
  )
  .max(100)
  .refine(hasEachOnce, 'it names a stage twice');

export const executionSchema = z.strictObject({
  mode: RUN_SETTINGS['execution.mode'].unwrap(),
  orchestrator: RUN_SETTINGS['execution.orchestrator'].unwrap(),
  maxRepairs: RUN_SETTINGS['execution.maxRepairs'].unwrap(),
  maxParallel: RUN_SETTINGS['execution.maxParallel'].unwrap(),
  stepSeconds: RUN_SETTINGS['execution.stepSeconds'].unwrap(),
});

type Execution = z.infer<typeof executionSchema>;

export interface Workflow {
  stages: z.infer<typeof stagesGiven>;
  execution: Execution;
}

export interface Change {
  stages?: Stage[];
  execution?: Partial<Execution>;
  steps?: StepTexts;
}

const EXECUTION = executionSchema.keyof().options;
const WORKFLOW_KEYS: SettingKey[] = ['stages', ...EXECUTION.map((name) => `execution.${name}` as const)];

const projectGives = ({ project }: Layers, keys: SettingKey[]): boolean =>
  project?.some((file) => keys.some((key) => file.read().values.has(key))) ?? false;

/** Whether a change that names no file is meant for the project's: in the user's it would be lost, or reach too far. */
export const belongsToProject = (layers: Layers, key: SettingKey): boolean =>
  key in RUN_SETTINGS && projectGives(layers, WORKFLOW_KEYS.includes(key) ? WORKFLOW_KEYS : [key]);

export const workflowIn = (layers: Layers): Workflow => ({
  stages: layers.get('stages').map(({ id, executor, model, effort }) => ({
    id,
    executor: executor || undefined,
    model: model || undefined,
    effort: effort || undefined,
  })),
  execution: executionSchema.parse(
    Object.fromEntries(EXECUTION.map((name) => [name, layers.get(`execution.${name}`)])),
  ),
});

function settingsOf({ stages, execution = {} }: Change): [SettingKey, unknown][] {
  const all: [SettingKey, unknown][] = EXECUTION.map((name) => [`execution.${name}`, execution[name]]);
  return [['stages', stages] as [SettingKey, unknown], ...all].filter(([, value]) => value !== undefined);
}

/** `make` runs again after the checks, which take time, so that a change made meanwhile is not lost. */
export async function changeWorkflow(
  layers: Layers,
  file: SettingsFile,
  make: () => Change,
  env: Environment,
): Promise<void> {
  for (;;) {
    const change = make();
    const settings = settingsOf(change);
    await assertUsableWith(layers, settings, async () => env);
    if (JSON.stringify(make()) !== JSON.stringify(change)) continue;
    const writeSteps = prepareStepFiles(rootOf(file), change.steps ?? {});
    setAllIn(file, settings);
    return writeSteps();
  }
}

/** With no stages yet, those of the standard workflow are changed. An empty value takes the field away. */
export function withStageField(layers: Layers, id: string, field: keyof Choice, given: string): Stage[] {
  const configured = layers.get('stages');
  const stages: Stage[] = configured.length > 0 ? configured : STANDARD_STAGES.map((each) => ({ id: each }));
  const old = stages.find((stage) => stage.id.toLowerCase() === id.toLowerCase());
  const value = (field === 'model' ? given : given.toLowerCase()) || undefined;
  if (!old && ASSIGNMENTS.includes(id)) return [...stages, { id, [field]: value }];
  if (!old) {
    const ids = stages.map((stage) => stage.id).join(', ');
    throw new MaestroError('not_found', `The workflow has no stage "${id}". It has: ${ids}.`);
  }
  const before = inheriting(old, choicesIn(layers).usual).executor;
  // One executor's model means nothing to another.
  const stale = field === 'executor' && before && value !== before ? { model: undefined } : {};
  return stages.map((stage) => (stage === old ? { ...old, ...stale, [field]: value } : stage));
}
