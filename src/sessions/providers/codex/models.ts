// The models that Codex offers.
import * as z from 'zod';
import type { Environment } from '../../../base/home.ts';
import type { ModelEntry } from '../provider.ts';
import { codexHome, readConfig } from './home.ts';

const catalogSchema = z.object({
  models: z.array(
    z.object({
      slug: z.string(),
      visibility: z.string(),
      supported_reasoning_levels: z.array(z.object({ effort: z.string() })),
    }),
  ),
});

export async function models(ask: (...args: string[]) => Promise<string>, env: Environment): Promise<ModelEntry[]> {
  const { model } = readConfig(codexHome(env));
  const listed = catalogSchema
    .parse(JSON.parse(await ask('debug', 'models', '--bundled')))
    .models.filter(({ visibility }) => visibility === 'list')
    .map(({ slug, supported_reasoning_levels }) => ({
      id: slug,
      efforts: supported_reasoning_levels.map(({ effort }) => effort),
    }));
  return typeof model === 'string' && !listed.some(({ id }) => id === model) ? [{ id: model }, ...listed] : listed;
}
