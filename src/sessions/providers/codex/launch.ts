// Codex's command line. Everything is given per process; none of the user's files is touched.
import { createHash } from 'node:crypto';
import { realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Mode } from '../../../base/modes.ts';
import { ROUTE_VARIABLES } from '../../../base/web.ts';
import { repositoryOf, upwards } from '../../../base/workspaces.ts';
import { MARK } from '../../terminal/mark.ts';
import { hookCommand } from '../hooks.ts';
import { type Launch, type LaunchContext, SERVER_PATIENCE_MS, TOOL_TIMEOUT_SECONDS } from '../provider.ts';
import { codexHome, readConfig } from './home.ts';
import { type CodexState, HOOK_EVENTS, INITIAL } from './signals.ts';
import { titlesFromNow } from './titles.ts';

const ASKS_THE_USER = ['--ask-for-approval=on-request', '-c', 'approvals_reviewer="user"'];

const MODE_FLAGS: Record<Mode, string[]> = {
  plan: ['--sandbox=read-only', '--ask-for-approval=never'],
  ask: ['--sandbox=read-only', ...ASKS_THE_USER],
  edits: ['--sandbox=workspace-write', ...ASKS_THE_USER],
  auto: ['--approve-for-me'],
  full: ['--sandbox=danger-full-access', '--ask-for-approval=never'],
};

const HOOK_TIMEOUT_SECONDS = 30;

/** `-c` takes TOML values, and the TOML library writes only whole documents. */
function inlineToml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inlineToml).join(',')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const pairs = Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}=${inlineToml(item)}`);
  return `{${pairs.join(',')}}`;
}

/** Codex runs a hook only if it is given the hash of its definition: compact JSON with sorted keys. */
function hookSettings(alsoTrusted: [string, unknown][]): Record<string, unknown> {
  const hooks = [{ async: false, command: hookCommand(), timeout: HOOK_TIMEOUT_SECONDS, type: 'command' }];
  const trust = HOOK_EVENTS.map((event) => {
    const name = event.replace(/\B[A-Z]/g, '_$&').toLowerCase();
    const hash = createHash('sha256')
      .update(JSON.stringify({ event_name: name, hooks }))
      .digest('hex');
    return [`/<session-flags>/config.toml:${name}:0:0`, { trusted_hash: `sha256:${hash}` }];
  });
  return {
    ...Object.fromEntries(HOOK_EVENTS.map((event) => [`hooks.${event}`, [{ hooks }]])),
    'hooks.state': Object.fromEntries([...alsoTrusted, ...trust]),
    'features.hooks': true,
  };
}

/** Codex files its trust in a hook under the path of the hook's file, which differs in an account's home. */
function usersHookTrust({ account, env }: LaunchContext, config: Record<string, unknown>): [string, unknown][] {
  if (!account) return [];
  const [from, to] = [account.usersHome, codexHome(env)].map((home) => `${realpathSync(home)}/`);
  return Object.entries(Object(Object(config.hooks).state)).flatMap(([key, state]): [string, unknown][] =>
    from && key.startsWith(from) ? [[to + key.slice(from.length), state]] : [],
  );
}

function serverSettings(
  { mcpUrl, servers, env, spec }: LaunchContext,
  config: Record<string, unknown>,
): Record<string, unknown> {
  const server = {
    url: mcpUrl,
    bearer_token_env_var: 'MAESTRO_TOKEN',
    // Holds the first turn back until the tools are there.
    required: true,
    tool_timeout_sec: TOOL_TIMEOUT_SECONDS,
    default_tools_approval_mode: 'approve',
    supports_parallel_tool_calls: true,
    // Makes them plain functions that block, rather than calls from a script that the model has to poll.
    omit_tools_from: ['deferred', 'code_mode'],
  };
  // Codex gives a command hardly any environment, and a runner such as npx has to reach its registry.
  const passed = [MARK, ...Object.keys(env).filter((name) => ROUTE_VARIABLES.test(name))];
  const given = servers.map(({ name, command, url }): [string, object] => [
    name,
    url ? { url, bearer_token_env_var: 'MAESTRO_TOKEN' } : { command, env_vars: passed },
  ]);
  const namesIn = ({ mcp_servers }: Record<string, unknown>): string[] => Object.keys(Object(mcp_servers));
  const users = namesIn(config);
  // Codex may not read a project's file at all, so its entries cannot be switched off.
  const projects = [...upwards(spec.cwd)].flatMap((folder) => namesIn(readConfig(join(folder, '.codex'))));
  // Codex merges entries of one name, and refuses a mix of URL and command, such as ours and that of `maestro connect`.
  const entries = [...given, ['maestro', server] as const].flatMap(([name, entry]) => [
    ...(users.includes(name) ? [[`mcp_servers.${name}.enabled`, false]] : []),
    [`mcp_servers.${name}${[...users, ...projects].includes(name) ? '_session' : ''}`, entry],
  ]);
  const patience = given.length > 0 && {
    mcp_optional_startup_grace_ms: config.mcp_optional_startup_grace_ms ?? SERVER_PATIENCE_MS,
  };
  return { ...Object.fromEntries(entries), ...patience };
}

export function launch(context: LaunchContext): Launch<CodexState> {
  const { spec, details, env, trusted } = context;
  const trustedFolders = [spec.cwd, repositoryOf(spec.cwd) ?? spec.cwd];
  const config = readConfig(codexHome(env));
  const settings = {
    ...hookSettings(usersHookTrust(context, config)),
    ...serverSettings(context, config),
    // In that dialog a stray Enter installs an update.
    check_for_update_on_startup: false,
    // Commands run in a login shell, whose profile may reset PATH and lose `maestro`.
    'shell_environment_policy.set.PATH': env.PATH,
    ...(spec.effort && { model_reasoning_effort: spec.effort }),
    ...(trusted && { projects: Object.fromEntries(trustedFolders.map((path) => [path, { trust_level: 'trusted' }])) }),
  };
  const { conversationId, transcript = '' } = details;
  const size = statSync(transcript, { throwIfNoEntry: false })?.size;
  const rollout = size ? { path: transcript, offset: size } : undefined;
  const resumed = conversationId && (rollout || !transcript) ? { id: conversationId, rollout } : undefined;
  return {
    args: [
      ...(resumed ? ['resume'] : []),
      // Codex's shared server would run every session's commands and hooks with the first session's environment.
      '--no-daemon',
      `--cd=${spec.cwd}`,
      ...(spec.model ? [`--model=${spec.model}`] : []),
      ...(spec.mode ? MODE_FLAGS[spec.mode] : []),
      ...Object.entries(settings).flatMap(([key, value]) => ['-c', `${key}=${inlineToml(value)}`]),
      ...(resumed ? ['--', resumed.id] : []),
    ],
    state: {
      ...INITIAL,
      rollout,
      home: codexHome(env),
      timeZone: env.TZ || undefined,
      titles: titlesFromNow(codexHome(env)),
    },
  };
}
