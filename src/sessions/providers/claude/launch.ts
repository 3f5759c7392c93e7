// Claude Code's command line. Everything is given per process; none of the user's files is touched.
import { existsSync } from 'node:fs';
import type { Mode } from '../../../base/modes.ts';
import { type Launch, type LaunchContext, TOOL_TIMEOUT_SECONDS } from '../provider.ts';
import { homeIn, OVERRIDING } from './accounts.ts';
import { ALLOWED_VERBS, ASKING_TOOLS } from './requests.ts';
import { type ClaudeState, HOOK_EVENTS, INITIAL } from './signals.ts';
import { statusFileOf, statusLineOf } from './status-line.ts';

const PERMISSION_MODES: Record<Mode, string> = {
  plan: 'plan',
  ask: 'manual',
  edits: 'acceptEdits',
  auto: 'auto',
  full: 'bypassPermissions',
};

/** A person may take days to answer. */
const REQUEST_TIMEOUT_SECONDS = 2_000_000;

/** Given in the environment and in the settings, since the user may have set them in either. */
const VARIABLES = {
  // Otherwise a wait is moved to the background after two minutes, and the model may end its turn without the result.
  CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS: '0',
  // This switch also silences the status reports.
  CLAUDE_CODE_DISABLE_TERMINAL_TITLE: '',
};

/** Claude Code fills the token in from its environment, which keeps it out of the process list. */
// biome-ignore lint/suspicious/noTemplateCurlyInString: the placeholder is Claude Code's
const headers = { Authorization: 'Bearer ${MAESTRO_TOKEN}' };

function settingsOf(context: LaunchContext): object {
  const { hookUrl, spec, account } = context;
  const hook = { type: 'http', url: hookUrl, headers, allowedEnvVars: ['MAESTRO_TOKEN'] };
  return {
    hooks: {
      ...Object.fromEntries(HOOK_EVENTS.map((event) => [event, [{ hooks: [hook] }]])),
      PreToolUse: [{ matcher: ASKING_TOOLS.join('|'), hooks: [hook] }],
      PermissionRequest: [{ hooks: [{ ...hook, url: `${hookUrl}?hold`, timeout: REQUEST_TIMEOUT_SECONDS }] }],
    },
    statusLine: statusLineOf(context),
    disableAllHooks: false,
    permissions: { allow: ['mcp__maestro', ...ALLOWED_VERBS.map((verb) => `Bash(maestro ${verb}:*)`)] },
    // The user's settings may name a key, which would come before an account's login.
    env: { ...VARIABLES, ...(account && Object.fromEntries(OVERRIDING.map((name) => [name, '']))) },
    ...(account && { apiKeyHelper: '' }),
    ...(spec.mode === 'full' && { skipDangerousModePermissionPrompt: true }),
  };
}

export function launch(context: LaunchContext): Launch<ClaudeState> {
  const { spec, details, mcpUrl, trusted } = context;
  const { transcript, conversationId } = details;
  const server = { type: 'http', url: mcpUrl, headers, alwaysLoad: true, timeout: TOOL_TIMEOUT_SECONDS * 1000 };
  const given = context.servers.map(({ name, command, url }) => [
    name,
    url ? { type: 'http', url, headers } : { command },
  ]);
  const flags = {
    settings: JSON.stringify(settingsOf(context)),
    'mcp-config': JSON.stringify({ mcpServers: { ...Object.fromEntries(given), maestro: server } }),
    // Resuming a conversation that never reached the disk is fatal.
    resume: transcript ? existsSync(transcript) && transcript : conversationId,
    model: spec.model === '' ? 'default' : spec.model,
    effort: spec.effort,
    'permission-mode': spec.mode && PERMISSION_MODES[spec.mode],
  };
  return {
    args: Object.entries(flags).flatMap(([flag, value]) => (value ? [`--${flag}=${value}`] : [])),
    // SANDBOXED skips the trust dialog for this process, and saves nothing.
    env: { ...VARIABLES, ...(trusted && { CLAUDE_CODE_SANDBOXED: '1' }) },
    state: { ...INITIAL, home: homeIn(context.env), statusFile: statusFileOf(context) },
  };
}
