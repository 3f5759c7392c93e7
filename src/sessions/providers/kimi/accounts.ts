// Kimi Code under another login: KIMI_CODE_HOME, and what such a folder takes from the user's.
import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import * as z from 'zod';
import { MaestroError } from '../../../base/errors.ts';
import type { Environment } from '../../../base/home.ts';
import { readJson } from '../../../base/lines.ts';
import type { AccountSupport } from '../provider.ts';
import { sharedEntries } from '../shared-entries.ts';
import { chooseModel } from './model.ts';
import { merged, type Table, tableAt } from './settings.ts';
import { readSettings } from './shadow-home.ts';
import type { KimiState } from './signals.ts';
import { findWire } from './wire.ts';

export const homeIn = (env: Environment): string => env.KIMI_CODE_HOME || join(env.HOME ?? '', '.kimi-code');

/** One that has been revoked is left behind empty. */
const tokenSchema = z.object({ access_token: z.string().min(1) });

function hasLoginFile(home: string): boolean {
  const folder = join(home, 'credentials');
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.some((name) => tokenSchema.safeParse(readJson(join(folder, name))).success);
}

const usesLogin = (config: Table, alias: unknown): boolean =>
  'oauth' in tableAt(tableAt(config, 'providers'), String(tableAt(tableAt(config, 'models'), String(alias)).provider));

/** A login writes its provider and its models to the account's own config.toml. The rest is the user's. */
function accountConfig(home: string, usersHome: string, model: string | undefined): Table {
  const [own, users] = [readSettings(home, 'config.toml'), readSettings(usersHome, 'config.toml')];
  const both = merged(own, users);
  const config = {
    ...both,
    providers: { ...tableAt(users, 'providers'), ...tableAt(own, 'providers') },
    services: merged(tableAt(users, 'services'), tableAt(own, 'services')),
  };
  const alias = model || [users.default_model, own.default_model].find((each) => usesLogin(config, each));
  if (usesLogin(config, alias)) return { ...config, default_model: alias };
  const known = Object.keys(tableAt(both, 'models')).filter((each) => usesLogin(config, each));
  const which = model ? `The model "${model}"` : 'The default model';
  const others = known.join(', ') || 'none, so sign it in with "accounts reauth"';
  throw new MaestroError('invalid_input', `${which} does not use the account's login. These do: ${others}.`);
}

export const configIn = (home: string, usersHome: string | undefined, model: string | undefined): Table =>
  usersHome ? accountConfig(home, usersHome, model) : readSettings(home, 'config.toml');

export const accounts: AccountSupport<KimiState> = {
  homeVariable: 'KIMI_CODE_HOME',
  homeIn,
  overriding: ['KIMI_MODEL_NAME', 'KIMI_MODEL_API_KEY', 'KIMI_API_KEY'],
  shared: sharedEntries(
    'mcp.json mcp.maestro.json tui.toml tui.maestro.toml region session_index.jsonl',
    'skills agents commands hooks themes plugins bin workspace-trust user-history',
  ),
  lasting: ['sessions', 'blobs', 'files', 'worktrees'],
  assertUsable(spec, env, usersHome) {
    const config = configIn(resolve(spec.cwd ?? '', homeIn(env)), usersHome, spec.model);
    chooseModel(spec, env, config, usersHome !== undefined);
  },
  loginArgs: ['login'],
  hasLoginFile,
  inspect: async (_program, env) => ({
    // Without a login it may still have a key in its settings.
    signedIn: hasLoginFile(homeIn(env)) || undefined,
    did: 'Looked for its login file. Kimi Code has no command that tells usage or renews a token.',
  }),
  reportIn: ({ home }) => ({ home }),
};

export const findsConversation = ({ id }: { id: string }, env: Environment): boolean =>
  existsSync(join(homeIn(env), 'sessions')) && findWire(homeIn(env), id) !== undefined;
