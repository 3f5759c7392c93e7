// Copilot's command line. Everything is given per process; none of the user's files is touched.
import { randomUUID } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Mode } from '../../../base/modes.ts';
import { type Launch, type LaunchContext, TOOL_TIMEOUT_SECONDS } from '../provider.ts';
import { conversationFrom } from './conversation.ts';
import type { CopilotState } from './signals.ts';

/** No flag undoes an allow-all that comes from the user's settings or a resumed conversation. This saves nothing. */
const MANUAL_APPROVAL = '--interactive=/permissions manual';
const EDITS = ['--mode=interactive', MANUAL_APPROVAL, '--allow-tool=write'];

const MODE_FLAGS: Record<Mode, string[]> = {
  plan: ['--mode=plan', MANUAL_APPROVAL],
  ask: ['--mode=interactive', MANUAL_APPROVAL],
  edits: EDITS,
  // Copilot's own reviewer, "assisted approval", is an experiment that is switched off.
  auto: EDITS,
  full: ['--mode=interactive', '--allow-all'],
};

const VARIABLES = {
  COPILOT_HOOK_ALLOW_LOCALHOST: '1',
  // In some terminals the composer is otherwise drawn with blocks instead of rules.
  COPILOT_PROMPT_FRAME: '0',
  // A resumed conversation would move to the folder that it began in, which the owner may not have trusted.
  COPILOT_DISABLE_RESUME_AUTO_CD: '1',
};

/** These approve tools whatever the flags say. */
const NO_APPROVALS = { COPILOT_ALLOW_ALL: 'false', COPILOT_ASSISTED_APPROVAL: 'false' };

/** Copilot fills the token in from its environment, which keeps it off the disk and out of the process list. */
const headers = { Authorization: 'Bearer $MAESTRO_TOKEN' };

function writePlugin({ folder, hookUrl }: LaunchContext): void {
  const post = (name: string): object[] => [
    { type: 'http', url: `${hookUrl}?name=${name}`, headers, allowedEnvVars: ['MAESTRO_TOKEN'] },
  ];
  // Copilot logs that it has run a hook, in order with all else and with what the user's own hooks decided.
  const logged = [{ type: 'command', bash: ':' }];
  const hooks = {
    userPromptSubmitted: post('prompt'),
    preCompact: post('compact'),
    agentStop: logged,
    notification: logged,
  };
  writeFileSync(join(folder, 'plugin.json'), JSON.stringify({ name: 'maestro-session', hooks: 'hooks.json' }));
  writeFileSync(join(folder, 'hooks.json'), JSON.stringify({ version: 1, hooks }));
}

/** The widest mode that holds without an event in the log to say so. */
function baseModeOf({ spec: { mode }, env }: LaunchContext): Mode {
  if (mode) return MODE_FLAGS[mode] === EDITS ? 'edits' : 'ask';
  return /^\s*(true|1|y|yes|on)\s*$/i.test(env.COPILOT_ALLOW_ALL ?? '') ? 'full' : 'ask';
}

export function launch(context: LaunchContext): Launch<CopilotState> {
  const { spec, details, env, folder, mcpUrl, trusted } = context;
  writePlugin(context);
  const server = { type: 'http', url: mcpUrl, headers, tools: ['*'], timeout: TOOL_TIMEOUT_SECONDS * 1000 };
  const given = context.servers.map(({ name, command, url }) => [
    name,
    { ...(url ? { type: 'http', url, headers } : { type: 'local', command, args: [] }), tools: ['*'] },
  ]);
  const resumed = (!details.transcript || existsSync(details.transcript)) && details.conversationId;
  const id = resumed || randomUUID();
  const flags = {
    // --session-id would also resume, but starts afresh where it finds nothing.
    [resumed ? 'resume' : 'session-id']: id,
    'plugin-dir': folder,
    'additional-mcp-config': JSON.stringify({ mcpServers: { ...Object.fromEntries(given), maestro: server } }),
    'allow-tool': 'maestro',
    model: spec.model,
    'reasoning-effort': spec.effort,
  };
  const modeFlags = spec.mode ? MODE_FLAGS[spec.mode] : [];
  const narrowing = modeFlags.includes(MANUAL_APPROVAL);
  return {
    args: [...Object.entries(flags).flatMap(([flag, value]) => (value ? [`--${flag}=${value}`] : [])), ...modeFlags],
    env: { ...VARIABLES, ...(narrowing && NO_APPROVALS) },
    state: {
      phase: 'starting',
      hasTools: false,
      trusted,
      narrowing,
      baseMode: baseModeOf(context),
      logs: resolve(spec.cwd, env.COPILOT_HOME || join(env.HOME ?? '', '.copilot'), 'session-state'),
      conversation: conversationFrom(id, Date.now()),
    },
  };
}
