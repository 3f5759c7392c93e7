// The variables from which the user's own model providers take their keys.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import * as z from 'zod';
import type { Environment } from '../../../base/home.ts';

const providerSchema = z.object({
  env_key: z.string().optional(),
  env_http_headers: z.record(z.string(), z.string()).default({}),
});

const configSchema = z.object({ model_provider: z.string(), model_providers: z.record(z.string(), providerSchema) });

export function variablesNamed({ CODEX_HOME, HOME = '' }: Environment): string[] {
  const path = join(CODEX_HOME || join(HOME, '.codex'), 'config.toml');
  try {
    const config = configSchema.parse(existsSync(path) && parse(new TextDecoder().decode(readFileSync(path))));
    const { env_key = [], env_http_headers = {} } = config.model_providers[config.model_provider] ?? {};
    return [env_key, Object.values(env_http_headers)].flat();
  } catch {
    // It has no provider of its own, or a mistake that Codex will report.
    return [];
  }
}
