// Kimi Code's command line, and what its copies of the user's settings have added to them.
import { open } from 'node:fs/promises';
import { resolve } from 'node:path';
import { MaestroError } from '../../../base/errors.ts';
import type { Mode } from '../../../base/modes.ts';
import { findProgram, runProgram } from '../../../base/programs.ts';
import { hookCommand } from '../hooks.ts';
import { type Launch, type LaunchContext, SERVER_PATIENCE_MS, TOOL_TIMEOUT_SECONDS } from '../provider.ts';
import { configIn, homeIn } from './accounts.ts';
import { chooseModel } from './model.ts';
import { merged, OURS, type Table, tableAt } from './settings.ts';
import { makeShadowHome, readSettings } from './shadow-home.ts';
import { HOOK_EVENTS, initialState, type KimiState } from './signals.ts';
import { findWire, type Modes, prepareResume } from './wire.ts';

/** Kimi Code sets it for its commands. */
export const MARKER = 'KIMI_CODE_SESSION_ID';

/** Switches the check for dangerous commands, without which `--yolo` is `full`. */
const GUARD = 'KIMI_CODE_DANGEROUS_COMMAND_GUARD';
const LEAST_NODE = 24;
const NODE_SCRIPT = '#!/usr/bin/env node';

/**
 * Even in `manual`, Kimi Code writes unasked inside a git repository, and runs what a rule of the user's or of a trusted
 * project's allows. Rules that ask come before both.
 */
const MODES: Record<Mode, { flags: string[]; permission: string; asks: string[] }> = {
  plan: { flags: ['--plan'], permission: 'manual', asks: ['Bash', 'Write', 'Edit'] },
  ask: { flags: [], permission: 'manual', asks: ['Bash', 'Write', 'Edit'] },
  edits: { flags: [], permission: 'manual', asks: ['Bash'] },
  auto: { flags: ['--yolo'], permission: 'yolo', asks: [] },
  full: { flags: ['--auto'], permission: 'auto', asks: [] },
};

/** On an older Node, npm's Kimi Code dies with a stack trace. */
async function assertNode({ program, env, spec }: LaunchContext): Promise<void> {
  const file = await open(program);
  const { buffer } = await file.read(Buffer.alloc(NODE_SCRIPT.length)).finally(() => file.close());
  if (buffer.toString() !== NODE_SCRIPT) return;
  const way = `Put Node ${LEAST_NODE} or later first on your PATH, or install Kimi Code's own binary.`;
  const node = findProgram('node', env, way);
  const version = (await runProgram(node, ['--version'], { env, cwd: spec.cwd })).trim();
  if (Number.parseInt(version.slice(1), 10) < LEAST_NODE)
    throw new MaestroError('program_failed', `Kimi Code needs Node ${LEAST_NODE}, and ${node} is ${version}. ${way}`);
}

function configFor({ spec }: LaunchContext, config: Table): Table {
  const mode = spec.mode && MODES[spec.mode];
  const rule = (decision: string, pattern: string): Table => ({ decision, pattern, reason: OURS });
  const rules = [rule('allow', 'mcp__maestro__*'), ...(mode?.asks ?? []).map((tool) => rule('ask', tool))];
  // A Kimi Code that one of the agent's commands starts inherits these hooks, and must not be taken for the agent.
  const command = `[ -n "$${MARKER}" ] || ${hookCommand(OURS)}`;
  return merged(merged({ mcp: { startup_wait_ms: SERVER_PATIENCE_MS } }, config), {
    hooks: [config.hooks ?? [], HOOK_EVENTS.map((event) => ({ event, command }))].flat(),
    permission: { rules: [tableAt(config, 'permission').rules ?? [], rules].flat() },
    ...(mode && { default_permission_mode: mode.permission, default_plan_mode: spec.mode === 'plan' }),
    ...(spec.effort && { thinking: { enabled: true, effort: spec.effort } }),
  });
}

/** An entry of the user's own with one of these names gives way to the session's. */
function serversFor({ mcpUrl, servers: registered }: LaunchContext, servers: Table): Table {
  const maestro = {
    url: mcpUrl,
    bearerTokenEnvVar: 'MAESTRO_TOKEN',
    toolTimeoutMs: TOOL_TIMEOUT_SECONDS * 1000,
    deferred: false,
  };
  const given = registered.map(({ name, command, url }) => [
    name,
    url ? { url, bearerTokenEnvVar: 'MAESTRO_TOKEN' } : { command },
  ]);
  return { ...servers, mcpServers: { ...tableAt(servers, 'mcpServers'), ...Object.fromEntries(given), maestro } };
}

export async function launch(context: LaunchContext): Promise<Launch<KimiState>> {
  const { spec, details, env, folder, trusted, account } = context;
  await assertNode(context);
  const home = resolve(spec.cwd, homeIn(env));
  const config = configFor(context, configIn(home, account?.usersHome, spec.model));
  const tui = readSettings(home, 'tui.toml');
  const model = chooseModel(spec, env, config, account !== undefined);
  const shadow = makeShadowHome(home, folder, {
    'config.toml': config,
    'mcp.json': serversFor(context, readSettings(home, 'mcp.json')),
    // After a pause, that hint opens a menu in place of sending the message.
    'tui.toml': { ...tui, cache_expiry_hint: false },
  });

  const mode = spec.mode && MODES[spec.mode];
  const modes: Modes = {
    permission: String(config.default_permission_mode ?? 'manual'),
    plan: config.default_plan_mode === true,
  };
  const { conversationId: id, transcript } = details;
  const path = id && findWire(home, id);
  const wire = path ? prepareResume(path, mode && modes, spec.effort) : undefined;
  return {
    args: [...(id && (path || !transcript) ? [`--session=${id}`] : []), ...model.flags, ...(mode?.flags ?? [])],
    env: {
      ...model.env,
      KIMI_CODE_HOME: shadow,
      // Status reports, whatever the user's environment says of them.
      PI_PROGRAM_STATUS: '1',
      ...(trusted && { KIMI_CODE_TRUST_WORKSPACE: '1' }),
      ...(spec.effort && { KIMI_MODEL_THINKING_EFFORT: spec.effort }),
      ...(mode && { [GUARD]: 'true' }),
      // Else a menu that offers the full screen opens just after the composer has.
      ...(tui.tui_mode === 'regular' && { KIMI_CODE_TUI_FULL_SCREEN: '0' }),
    },
    state: initialState({
      home,
      modes: wire?.modes ?? modes,
      unguarded: !mode && (env[GUARD] ?? String(tableAt(config, 'permission').dangerous_command_guard)) === 'false',
      asksToEdit: mode?.asks.includes('Edit'),
      wire,
    }),
  };
}
