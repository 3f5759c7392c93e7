// Codex under another login: CODEX_HOME, and what such a folder takes from the user's.
import { join } from 'node:path';
import * as z from 'zod';
import { MaestroError, messageOf } from '../../../base/errors.ts';
import type { Environment } from '../../../base/home.ts';
import { readJson } from '../../../base/lines.ts';
import type { AccountSupport, Inspection } from '../provider.ts';
import { withAppServer } from './app-server.ts';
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

const accountSchema = z.object({ account: z.object({ type: z.string() }).nullish(), requiresOpenaiAuth: z.boolean() });

const windowSchema = z
  .object({ usedPercent: z.number(), windowDurationMins: z.number().nullish(), resetsAt: z.number().nullish() })
  .transform(({ windowDurationMins: minutes, ...rest }) => ({ ...rest, minutes }))
  .nullish();

const limitsSchema = z.object({ rateLimits: z.object({ primary: windowSchema, secondary: windowSchema }) });

function credentialIn(home: string): string | undefined {
  const auth = authSchema.safeParse(readJson(join(home, 'auth.json'))).data;
  return auth?.tokens?.access_token || auth?.OPENAI_API_KEY || undefined;
}

async function assertLoginIsUsed(usersHome: string): Promise<void> {
  const config = providerSchema.safeParse(await readConfig(usersHome)).data;
  if (!config || config.model_provider === 'openai') return;
  const { requires_openai_auth, env_key, experimental_bearer_token } =
    config.model_providers[config.model_provider] ?? {};
  if (requires_openai_auth && !env_key && !experimental_bearer_token) return;
  throw new MaestroError(
    'invalid_settings',
    `Codex would ignore the account's login: ${join(usersHome, 'config.toml')} chooses the model provider "${config.model_provider}", which does not use it. Give that provider "requires_openai_auth = true" and no key of its own, or use the account "user".`,
  );
}

function inspect(program: string, env: Environment, loginOnly: boolean): Promise<Inspection> {
  const before = credentialIn(codexHome(env));
  return withAppServer(program, env, async (request) => {
    const { account, requiresOpenaiAuth } = accountSchema.parse(await request('account/read', {}));
    // With a model provider that needs no login, it says nothing of one.
    const signedIn = requiresOpenaiAuth ? Boolean(account) : undefined;
    if (loginOnly || account?.type !== 'chatgpt')
      return { signedIn, did: 'Asked Codex for its login. Only a ChatGPT login has usage to ask for.' };
    try {
      const { primary, secondary } = limitsSchema.parse(await request('account/rateLimits/read')).rateLimits;
      const renewed = credentialIn(codexHome(env)) === before ? '' : ' It renewed its token.';
      const windows = windowsOf(Date.now(), [primary, secondary]);
      return { signedIn, windows, did: `Asked Codex for its login and its usage.${renewed}` };
    } catch (error) {
      return { signedIn, did: `Asked Codex for its login. It could not get the usage: ${messageOf(error)}` };
    }
  });
}

export const accounts: AccountSupport<CodexState> = {
  homeVariable: 'CODEX_HOME',
  homeIn: codexHome,
  overriding: ['CODEX_API_KEY', 'CODEX_ACCESS_TOKEN'],
  shared:
    /^((.+\.)?config\.toml|hooks\.json|[^.].*\.(md|sh|py|[cm]?[jt]s)|skills|prompts|rules|agents|hooks|plugins|themes|memories|archived_sessions|thread-writer-locks|history\.jsonl|session_index\.jsonl)$/,
  conversations: CONVERSATIONS,
  assertUsable: assertLoginIsUsed,
  loginArgs: ['login'],
  logoutArgs: ['logout'],
  hasLoginFile: (home) => credentialIn(home) !== undefined,
  inspect,
  reportIn: ({ home, windows }) => ({ home, windows }),
};
