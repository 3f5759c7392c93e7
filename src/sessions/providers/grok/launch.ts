// Grok's command line. Everything is given per process: its `--model` and `--trust` would be saved as the user's own.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { MaestroError } from '../../../base/errors.ts';
import { replaceFile } from '../../../base/files.ts';
import { shellQuote } from '../../../base/programs.ts';
import { hookCommand } from '../hooks.ts';
import { type Launch, type LaunchContext, TOOL_TIMEOUT_SECONDS } from '../provider.ts';
import { findFolder } from './folder.ts';
import { baseModeOf, borrowedMode, guardsOf, MODE_FLAGS } from './modes.ts';
import type { GrokState } from './signals.ts';

const HOOK_TIMEOUT_SECONDS = 30;

/**
 * A post starts Node, which takes as long as the rest of a turn's overhead. So a prompt is posted only if it shows that
 * the conversation on the screen or the mode has changed. Grok's own prompts, whose ids are no UUIDs, show neither.
 */
const changesScript = (lastFile: string): string => `input=$(cat)
case $GROK_HOOK_EVENT:$input in
  *'"subagentType":"'*) exit 0 ;;
  session_start:*) last= ;;
  *'"promptId":"'????????-????-*) read -r last <${shellQuote(lastFile)} ;;
  *) exit 0 ;;
esac
for mode in default auto plan bypassPermissions other; do
  case $input in *'"permissionMode":"'$mode'"'*) break ;; esac
done
[ "$GROK_SESSION_ID $mode" = "$last" ] && exit 0
printf %s "$input" | ${hookCommand()} && echo "$GROK_SESSION_ID $mode" >${shellQuote(lastFile)}
`;

const running = (command: string): object[] => [
  { hooks: [{ type: 'command', command, timeout: HOOK_TIMEOUT_SECONDS }] },
];

/** An agent definition is the only way to give one process hooks and a server. With no body, it keeps Grok's prompt. */
function writeDefinition({ folder, mcpUrl, servers }: LaunchContext, guards: object[]): string {
  const script = join(folder, 'changes.sh');
  replaceFile(script, changesScript(join(folder, 'last')));
  const onChange = running(`. ${shellQuote(script)}`);
  // Grok copies the definition into the conversation's files, so it must not hold the token.
  const server = { url: mcpUrl, bearer_token_env_var: 'MAESTRO_TOKEN', tool_timeout_sec: TOOL_TIMEOUT_SECONDS };
  const given = servers.map(({ name, command, url }) => ({
    [name]: url ? { url, bearer_token_env_var: 'MAESTRO_TOKEN' } : { command },
  }));
  const definition = {
    name: 'maestro',
    description: 'Grok Build in a maestro session',
    // Each takes the place of any other server of its name, Claude Code's included.
    mcpServers: [{ maestro: server }, ...given],
    hooks: {
      SessionStart: onChange,
      UserPromptSubmit: onChange,
      Notification: running(hookCommand()),
      // The transcript shows the start of a /compact only as the run of a hook.
      PreCompact: running('exit 0'),
      PreToolUse: guards,
    },
  };
  const path = join(folder, 'agent.md');
  replaceFile(path, `---\n${JSON.stringify(definition)}\n---\n`);
  return path;
}

export function launch(context: LaunchContext): Launch<GrokState> {
  const { spec, details, env, trusted } = context;
  const { mode, model, effort } = spec;
  const { conversationId, transcript } = details;
  const resumed = !transcript || existsSync(transcript) ? conversationId : undefined;
  const store = join(env.GROK_HOME || join(env.HOME ?? '', '.grok'), 'sessions');
  // Grok would go looking for it on its servers, for as long as that takes.
  if (resumed && !findFolder(store, resumed))
    throw new MaestroError(
      'not_found',
      `Grok Build has no conversation "${resumed}". "grok sessions list" shows its ids.`,
    );
  const borrowed = borrowedMode(spec.cwd, env);
  return {
    args: [
      `--agent=${writeDefinition(context, guardsOf(mode, borrowed))}`,
      // A shared leader would run every session's commands and hooks with the first session's environment.
      '--no-leader',
      '--fullscreen',
      '--allow=MCPTool(maestro__*)',
      ...(mode ? MODE_FLAGS[mode] : []),
      ...(effort ? [`--effort=${effort}`] : []),
      ...(resumed ? [`--resume=${resumed}`] : []),
    ],
    env: {
      // Otherwise a stray Enter chooses "don't ask again for anything", which is saved.
      GROK_DEFAULT_SELECTED_PERMISSION: 'reject',
      // Otherwise an early interrupt leaves no trace, and puts the message back in the composer.
      GROK_CANCEL_REWIND: '0',
      ...(mode && mode !== 'full' && { GROK_SANDBOX_AUTO_ALLOW_BASH: '0' }),
      ...(model && { GROK_DEFAULT_MODEL: model }),
      ...(trusted && { GROK_FOLDER_TRUST: '0' }),
    },
    state: {
      store,
      trusted,
      serversSince: context.servers.length > 0 ? Date.now() : undefined,
      baseMode: baseModeOf(mode, borrowed),
      // A person may have changed either in the conversation that is being woken.
      wanted: resumed && transcript ? undefined : { model, effort },
    },
  };
}
