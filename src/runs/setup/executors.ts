// The agents that can run a stage, and which choices of model and effort they support.
import * as z from 'zod';
import { MaestroError } from '../../base/errors.ts';
import type { Environment } from '../../base/home.ts';
import type { Layers } from '../../base/settings/layers.ts';
import type { Stage } from '../../base/settings/stages.ts';
import { type SettingKey, TABLE } from '../../base/settings/table.ts';
import { AGENTS, installedAgents } from '../../sessions/providers/index.ts';
import { isSignedIn, modelsOf } from '../../sessions/providers/inquiries.ts';
import type { ModelEntry, Provider } from '../../sessions/providers/provider.ts';

export const executorSchema = z.object({
  kind: z.string(),
  installed: z.boolean(),
  signedIn: z.boolean().nullable().describe('Null where the agent does not tell.'),
  efforts: z.array(z.string()).describe('A model may take only some of them. Empty: not known.'),
  models: z.array(z.string()).describe('Other ids may work too.'),
});

export type Choice = Pick<Stage, 'executor' | 'model' | 'effort'>;

const CHOOSING: SettingKey[] = ['stages', 'runs.kind', 'runs.model', 'runs.effort'];

export function executorsIn(env: Environment): Promise<z.infer<typeof executorSchema>[]> {
  const found = installedAgents(env);
  return Promise.all(
    AGENTS.map(async (provider) => {
      const { kind, agent } = provider;
      const installed = found.includes(provider);
      const [signedIn = null, models] = await Promise.all([
        installed ? isSignedIn(provider, provider.findProgram(env), env) : undefined,
        modelsOf(provider, env),
      ]);
      const ofModels = [...new Set(models.flatMap(({ efforts = [] }) => efforts))];
      const efforts = agent?.efforts ?? (ofModels.length > 0 ? ofModels : (agent?.possibleEfforts ?? []));
      return { kind, installed, signedIn, efforts, models: [...new Set(models.map(({ id }) => id))] };
    }),
  );
}

/** A choice takes what it lacks from `base`, but no model or effort that was meant for another executor. */
export function inheriting(choice: Choice | undefined, base: Choice): Choice {
  const from = choice?.executor && base.executor && choice.executor !== base.executor ? {} : base;
  return {
    executor: choice?.executor || base.executor || undefined,
    model: choice?.model || from.model || undefined,
    effort: choice?.effort || from.effort || undefined,
  };
}

const refusal = (message: string): MaestroError => new MaestroError('invalid_input', `${message} Nothing was changed.`);

/** An executor need not be installed: the workflow may be meant for another machine. */
export async function assertSupported(choices: Choice[], env: Environment): Promise<void> {
  const catalogs = new Map<Provider, ModelEntry[]>();
  for (const { executor, model, effort } of choices) {
    const provider = executor ? AGENTS.find(({ kind }) => kind === executor) : installedAgents(env)[0];
    if (executor && !provider)
      throw refusal(`There is no executor "${executor}". Choose from: ${AGENTS.map(({ kind }) => kind).join(', ')}.`);
    if (model && !/^[!-~][ -~]*$/.test(model)) throw refusal(`${JSON.stringify(model)} is not a model's id.`);
    if (effort && !/^\w+$/.test(effort)) throw refusal(`An effort is one word, not ${JSON.stringify(effort)}.`);
    if (!effort || !provider?.agent) continue;
    const { efforts, possibleEfforts } = provider.agent;
    if (model && !efforts && !catalogs.has(provider)) catalogs.set(provider, await modelsOf(provider, env));
    const ofModel = catalogs.get(provider)?.find(({ id }) => id === model)?.efforts;
    const allowed = ofModel ?? efforts ?? possibleEfforts;
    if (allowed && !allowed.includes(effort))
      throw refusal(`${ofModel ? model : provider.kind} has no effort "${effort}". It has: ${allowed.join(', ')}.`);
  }
}

/** The choice for a step that has none, and each stage's, once the changes are made. */
export function choicesIn(layers: Layers, changes: [SettingKey, unknown][] = []): { usual: Choice; all: Choice[] } {
  const changed = new Map(changes.map(([key, value]) => [key, TABLE[key].parse(value)]));
  const get = <Value>(key: SettingKey): Value => (changed.get(key) ?? layers.find(key).value) as Value;
  const base: Choice = { executor: get('runs.kind'), model: get('runs.model'), effort: get('runs.effort') };
  const stages = get<Stage[]>('stages');
  const usual = inheriting(
    stages.find(({ id }) => id === 'planning'),
    base,
  );
  return { usual, all: changed.has('stages') ? stages.map((stage) => inheriting(stage, usual)) : [base] };
}

/** For any change of settings. */
export async function assertUsableWith(
  layers: Layers,
  changes: [SettingKey, unknown][],
  environment: () => Promise<Environment>,
): Promise<void> {
  if (changes.some(([key]) => CHOOSING.includes(key)))
    await assertSupported(choicesIn(layers, changes).all, await environment());
}
