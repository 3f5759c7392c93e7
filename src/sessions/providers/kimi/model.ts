// The model with which Kimi Code is started.

import { join } from 'node:path';
import * as z from 'zod';
import { MaestroError } from '../../../base/errors.ts';
import type { Environment } from '../../../base/home.ts';
import type { LaunchSpec } from '../../model.ts';
import type { ModelEntry } from '../provider.ts';
import { readTable, type Table, tableAt } from './settings.ts';

const effortsOf = (models: Table, alias: string): string[] | undefined =>
  z.array(z.string()).safeParse(tableAt(models, alias).support_efforts).data;

export function modelsIn(home: string, { KIMI_MODEL_NAME }: Environment): ModelEntry[] {
  const models = tableAt(readTable(join(home, 'config.toml')), 'models');
  return [KIMI_MODEL_NAME || [], Object.keys(models)].flat().map((id) => ({ id, efforts: effortsOf(models, id) }));
}

/** Kimi Code would start with an unknown model, and replace an unknown effort, without failing. */
export function chooseModel(
  { model, effort }: Partial<LaunchSpec>,
  env: Environment,
  config: Table,
  isAccount: boolean,
): { flags: string[]; env?: Environment } {
  const models = tableAt(config, 'models');
  // This variable defines a model of its own, which is then the default.
  if (env.KIMI_MODEL_NAME && !(model && Object.hasOwn(models, model)))
    return { flags: [], env: model ? { KIMI_MODEL_NAME: model } : {} };
  if (model && !Object.hasOwn(models, model)) {
    const known = Object.keys(models).join(', ') || 'none, so sign in with "kimi login"';
    throw new MaestroError('invalid_input', `Kimi Code's config.toml has no model "${model}". It has: ${known}.`);
  }
  const alias = model || String(config.default_model);
  const efforts = effortsOf(models, alias);
  if (effort && efforts && !efforts.includes(effort))
    throw new MaestroError('invalid_input', `${alias} has no effort "${effort}". It has: ${efforts.join(', ')}.`);
  // A resumed conversation would keep its model, which may have a key of its own.
  return { flags: model || isAccount ? [`--model=${alias}`] : [] };
}
