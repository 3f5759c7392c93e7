// Codex under another login: CODEX_HOME, and what such a folder takes from the user's.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { MaestroError, messageOf } from '../../../base/errors.ts';
import type { Environment } from '../../../base/home.ts';
import { readJson } from '../../../base/lines.ts';
import { runProgram } from '../../../base/programs.ts';
import type { AccountSupport, Inspection } from '../provider.ts';
import { sharedEntries } from '../shared-entries.ts';
import { askAppServer } from './app-server.ts';
import { CONVERSATIONS, codexHome, readConfig } from './home.ts';
import type { CodexState } from './signals.ts';
import { windowsOf } from './windows.ts';

const authSchema = z.object({
  OPENAI_API_KEY: z.string().nullish(),
  tokens: z.object({ access_token: z.string() }).nullish(),
});

const providerSchema = z.object({
  model_provider: z.string().default('openai'),
  model_providers: z
    .record(
      z.string(),
      z.object({
        requires_openai_auth: z.boolean().optional(),
        env_key: z.string().optional(),
        experimental_bearer_token: z.string().optional(),
      }),
    )
    .default({}),
});

const windowSchema = z
  .object({ usedPercent: z.number(), windowDurationMins: z.number().nullish(), resetsAt: z.number().nullish() })
  .transform(({ windowDurationMins: minutes, ...rest }) => ({ ...rest, minutes }))
  .nullish();

const limitsSchema = z.object({ rateLimits: z.object({ primary: windowSchema, secondary: windowSchema }) });

function credentialIn(home: string): string | undefined {
  const auth = authSchema.safeParse(readJson(join(home, 'auth.json'))).data;
  return auth?.tokens?.access_token || auth?.OPENAI_API_KEY || undefined;
}

/** The model provider that the settings choose, if it has no use for a login. */
function providerWithoutLogin(home: string): string | undefined {
  const config = providerSchema.safeParse(readConfig(home)).data;
  if (!config || config.model_provider === 'openai') return undefined;
  const chosen = config.model_providers[config.model_provider];
  const usesLogin = chosen?.requires_openai_auth && !chosen.env_key && !chosen.experimental_bearer_token;
  return usesLogin ? undefined : config.model_provider;
}

function assertUsable(usersHome: string): void {
  const provider = providerWithoutLogin(usersHome);
  if (!provider) return;
  throw new MaestroError(
    'invalid_settings',
    `Codex would ignore the account's login: ${join(usersHome, 'config.toml')} chooses the model provider "${provider}". ` +
      'Give that provider "requires_openai_auth = true" and no key of its own, or use the account "user".',
  );
}

async function isSignedIn(program: string, env: Environment): Promise<boolean | undefined> {
  try {
    await runProgram(program, ['login', 'status'], { env, cwd: env.HOME });
    return true;
  } catch (error) {
    if (existsSync(codexHome(env)) && !messageOf(error).includes('Not logged in')) throw error;
    return providerWithoutLogin(codexHome(env)) ? undefined : false;
  }
}

async function inspect(program: string, env: Environment, loginOnly: boolean): Promise<Inspection> {
  const signedIn = await isSignedIn(program, env);
  const did = 'Ran "codex login status".';
  if (loginOnly || !signedIn) return { signedIn, did };
  const before = credentialIn(codexHome(env));
  try {
    const { rateLimits } = limitsSchema.parse(await askAppServer(program, env, 'account/rateLimits/read'));
    const windows = windowsOf(Date.now(), [rateLimits.primary, rateLimits.secondary]);
    const renewed = credentialIn(codexHome(env)) === before ? '' : ' and renewed its token';
    return { signedIn, windows, did: `${did} Codex fetched the usage${renewed}.` };
  } catch (error) {
    return { signedIn, did: `${did} Codex could not fetch the usage: ${messageOf(error)}` };
  }
}

export const accounts: AccountSupport<CodexState> = {
  homeVariable: 'CODEX_HOME',
  homeIn: codexHome,
  overriding: ['CODEX_API_KEY', 'CODEX_ACCESS_TOKEN'],
  shared: sharedEntries(
    'config.toml *.config.toml hooks.json history.jsonl session_index.jsonl',
    'skills prompts rules agents hooks plugins themes memories worktrees archived_sessions thread-writer-locks',
  ),
  lasting: [CONVERSATIONS],
  assertUsable(_spec, _env, usersHome) {
    if (usersHome) assertUsable(usersHome);
  },
  loginArgs: ['login'],
  logoutArgs: ['logout'],
  hasLoginFile: (home) => credentialIn(home) !== undefined,
  inspect,
  reportIn: ({ home, windows }) => ({ home, windows }),
};
