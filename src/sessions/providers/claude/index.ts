// Claude Code.
import { join } from 'node:path';
import type { Environment } from '../../../base/home.ts';
import { findProgram } from '../../../base/programs.ts';
import { readRuledComposer } from '../composer.ts';
import type { Connector, Provider } from '../provider.ts';
import { without, withoutPathEntries } from '../variables.ts';
import { accounts, findsConversation, homeIn } from './accounts.ts';
import { encode, stash } from './input.ts';
import { launch } from './launch.ts';
import { answer } from './requests.ts';
import { type ClaudeState, observe, stance } from './signals.ts';

/** Some versions save no transcript under an inherited CHILD_SESSION, and SANDBOXED would pass our trust on. */
const LEAKED = new RegExp(
  [
    /^(CLAUDECODE|AI_AGENT|CLAUDE_(PID|EFFORT|PROJECT_DIR|ENV_FILE))=/,
    /^CLAUDE_CODE_(CHILD_\w+|SESSION_\w+|MESSAGING_\w+|ENTRYPOINT|EXECPATH|SANDBOXED|SSE_PORT)=/,
    /^CLAUDE_CODE_(STARTER_READS_FOLDER_SETTINGS|PERSONS_COREDUMP_FILTER)=/,
    /^(GIT_EDITOR=true|CLAUDE_CODE_(MCP_AUTO_BACKGROUND_MS=0|DISABLE_TERMINAL_TITLE=))$/,
  ]
    .map(({ source }) => source)
    .join('|'),
);

const findClaude = (env: Environment): string =>
  findProgram('claude', env, 'Install Claude Code with "npm install -g @anthropic-ai/claude-code".');

export const claude: Provider<ClaudeState> = {
  kind: 'claude',
  agent: {
    variables: /^(ANTHROPIC_|CLAUDE_|DISABLE_(AUTOUPDATER|TELEMETRY|ERROR_REPORTING)$)/,
    variablesNamed: (env) =>
      Object.keys(env).filter(
        (name) =>
          (env.CLAUDE_CODE_USE_BEDROCK && name.startsWith('AWS_')) ||
          (env.CLAUDE_CODE_USE_VERTEX && /^(CLOUD_ML_REGION$|GOOGLE_APPLICATION_CREDENTIALS$|VERTEX_)/.test(name)),
      ),
    footprint: { marker: 'CLAUDECODE', scrub: (env) => withoutPathEntries(without(env, LEAKED), /\/rm-guard\//) },
    efforts: ['low', 'medium', 'high', 'xhigh', 'max'],
    // It has no command that lists them. These aliases lead to the newest of each family.
    models: (_ask, env) => [env.ANTHROPIC_MODEL || [], 'sonnet', 'opus', 'haiku'].flat().map((id) => ({ id })),
    testedVersion: '2.1.358',
    skillFolders: (env) => ({
      user: [join(homeIn(env), 'skills')],
      project: ['.claude/skills'],
    }),
    statusApp: 'claude-code',
    restingStatus: /^(\d+ (shell|monitor)s?(,| and)? )+still running$/,
    compactTakesInstructions: true,
    accounts,
    findsConversation,
    stash,
    answer,
  },
  readComposer: (screen) => readRuledComposer(screen, /^❯(\u00a0|$)/),
  findProgram: findClaude,
  launch,
  observe,
  stance,
  encode,
};

export const claudeConnector: Connector = {
  kind: claude.kind,
  findProgram: findClaude,
  commands: (name, server) => ({
    remove: ['mcp', 'remove', '--scope', 'user', name],
    add: ['mcp', 'add', '--scope', 'user', name, '--', ...server],
  }),
};
