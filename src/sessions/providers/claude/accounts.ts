// Claude Code under another login: CLAUDE_CONFIG_DIR, and what such a folder takes from the user's.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { MaestroError } from '../../../base/errors.ts';
import { replaceFile } from '../../../base/files.ts';
import type { Environment } from '../../../base/home.ts';
import { parseJson, readJson } from '../../../base/lines.ts';
import { runProgram } from '../../../base/programs.ts';
import type { AccountSupport, Inspection } from '../provider.ts';
import { sharedEntries } from '../shared-entries.ts';
import type { ClaudeState } from './signals.ts';

const CONVERSATIONS = 'projects';
const STATE_FILE = '.claude.json';
/** What was last taken from the user's state file, which tells their changes from the account's own. */
const COPIED_FILE = 'maestro-copied.json';

/** Each of these comes before the login in the folder, or sends the work to another service. */
export const OVERRIDING = [
  ...['API_KEY', 'AUTH_TOKEN', 'PROFILE', 'FEDERATION_RULE_ID'].map((name) => `ANTHROPIC_${name}`),
  ...['OAUTH_TOKEN', 'OAUTH_REFRESH_TOKEN', 'OAUTH_TOKEN_FILE_DESCRIPTOR', 'API_KEY_FILE_DESCRIPTOR'].map(
    (name) => `CLAUDE_CODE_${name}`,
  ),
  ...['BEDROCK', 'VERTEX', 'FOUNDRY', 'MANTLE', 'GATEWAY', 'ANTHROPIC_AWS', 'ANTHROPIC_GOOGLE_CLOUD'].map(
    (name) => `CLAUDE_CODE_USE_${name}`,
  ),
];

const tableSchema = z.record(z.string(), z.unknown());

type Table = z.infer<typeof tableSchema>;

const named = (...lists: string[]): z.ZodObject =>
  z.object(
    Object.fromEntries(
      lists
        .join(' ')
        .split(' ')
        .map((name) => [name, z.unknown().optional()]),
    ),
  );

/** The state file holds the login's identity too, so it cannot be linked. */
const settingsSchema = named('mcpServers theme editorMode verbose autoCompactEnabled preferredNotifChannel').extend({
  projects: z
    .record(
      z.string(),
      named(
        'mcpServers disabledMcpServers enabledMcpjsonServers disabledMcpjsonServers allowedTools',
        'hasTrustDialogAccepted hasClaudeMdExternalIncludesApproved hasClaudeMdExternalIncludesWarningShown',
      ).catch({}),
    )
    .optional(),
});

export const homeIn = (env: Environment): string => env.CLAUDE_CONFIG_DIR || join(env.HOME ?? '', '.claude');

/** Makes to `own` the changes that lead from `before` to `after`. */
function withChanges(own: unknown, before: unknown, after: unknown): unknown {
  if (isDeepStrictEqual(before, after)) return own ?? after;
  const [mine, old = {}, now] = [own, before, after].map((value) => tableSchema.safeParse(value).data);
  if (!mine || !now) return after;
  const names = Object.keys({ ...mine, ...now });
  return Object.fromEntries(names.map((name) => [name, withChanges(mine[name], old[name], now[name])]));
}

function readState(path: string): Table {
  const state = existsSync(path) ? tableSchema.safeParse(readJson(path)).data : {};
  if (state) return state;
  throw new MaestroError('invalid_settings', `Claude Code's ${path} is not a JSON object. Correct it first.`);
}

function furnish(home: string, usersHome: string, env: Environment): void {
  const besideHome = !env.CLAUDE_CONFIG_DIR && usersHome === homeIn(env);
  const users = settingsSchema.parse(readState(join(besideHome ? (env.HOME ?? '') : usersHome, STATE_FILE)));
  // The welcome screens would ask for a login again.
  const wanted = { ...users, hasCompletedOnboarding: true };
  const [own, copied] = [readState(join(home, STATE_FILE)), readJson(join(home, COPIED_FILE))];
  const next = JSON.stringify(withChanges(own, copied, wanted));
  // Agents that are running write this file too, so it is left alone unless there is news.
  if (next !== JSON.stringify(own)) replaceFile(join(home, STATE_FILE), next);
  if (JSON.stringify(copied) !== JSON.stringify(wanted)) replaceFile(join(home, COPIED_FILE), JSON.stringify(wanted));
}

const credentialsSchema = z.object({ claudeAiOauth: z.object({ accessToken: z.string().min(1) }) });
/** A Console login leaves a key instead. */
const keySchema = z.object({ primaryApiKey: z.string().min(1) });

async function inspect(program: string, env: Environment): Promise<Inspection> {
  // It exits with 1 if there is no login, and prints its answer all the same.
  const printed = await runProgram(program, ['auth', 'status'], { env, cwd: env.HOME }).catch((error) => {
    if (/"loggedIn": *false/.test(String(error))) return '{"loggedIn":false}';
    throw error;
  });
  return {
    signedIn: z.object({ loggedIn: z.boolean() }).safeParse(parseJson(printed)).data?.loggedIn,
    did: 'Ran "claude auth status". Claude Code tells usage, and renews its token, only in a session.',
  };
}

export const accounts: AccountSupport<ClaudeState> = {
  homeVariable: 'CLAUDE_CONFIG_DIR',
  homeIn,
  overriding: [...OVERRIDING, 'CLAUDE_SECURESTORAGE_CONFIG_DIR'],
  shared: sharedEntries(
    'settings.json settings.local.json keybindings.json history.jsonl',
    'skills commands agents agent-memory rules hooks scripts output-styles themes workflows plugins',
    'plans tasks todos file-history',
  ),
  lasting: [CONVERSATIONS],
  furnish,
  loginArgs: ['auth', 'login'],
  logoutArgs: ['auth', 'logout'],
  hasLoginFile: (home) =>
    credentialsSchema.safeParse(readJson(join(home, '.credentials.json'))).success ||
    keySchema.safeParse(readJson(join(home, STATE_FILE))).success,
  inspect,
  reportIn: ({ home, windows }) => ({ home, windows }),
};

/** A known transcript is resumed by its path, from any home. */
export function findsConversation({ id, transcript }: { id: string; transcript?: string }, env: Environment): boolean {
  if (transcript) return true;
  const projects = join(homeIn(env), CONVERSATIONS);
  return existsSync(projects) && readdirSync(projects).some((name) => existsSync(join(projects, name, `${id}.jsonl`)));
}
