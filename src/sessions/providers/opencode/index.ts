// opencode: its ordinary TUI in the terminal, driven through the HTTP server that runs beside it.
import { join } from 'node:path';
import type { Environment } from '../../../base/home.ts';
import { findProgram } from '../../../base/programs.ts';
import type { Screen } from '../../terminal/protocol.ts';
import type { ComposerState, Connector, Provider } from '../provider.ts';
import { inHome, SHARED_SKILLS } from '../skill-folders.ts';
import { without } from '../variables.ts';
import { OpencodeConnection } from './connection.ts';
import { launch } from './launch.ts';
import { modelsNamed } from './settings.ts';
import { observe, stance } from './signals.ts';
import type { OpencodeState } from './state.ts';

const LEAKED = /^(OPENCODE=1|AGENT=1|OPENCODE_PID=\d+)$/;

const findOpencode = (env: Environment): string =>
  findProgram('opencode', env, 'Install it with "npm install -g opencode-ai".');

function borrowedSkills(env: Environment): string[] {
  const isOff = (what: string): boolean => /^(true|1)$/i.test(env[`OPENCODE_DISABLE_${what}`] ?? '');
  if (isOff('EXTERNAL_SKILLS')) return [];
  return isOff('CLAUDE_CODE') || isOff('CLAUDE_CODE_SKILLS') ? [SHARED_SKILLS] : [SHARED_SKILLS, '.claude/skills'];
}

/** The composer has a bar on its left and a foot. Its last row names the agent and the model. */
function readComposer({ rows }: Screen): ComposerState {
  const foot = rows.findLastIndex((row) => /^ *╹/.test(row));
  if (foot < 0) return 'hidden';
  const top = rows.findLastIndex((row, index) => index < foot && !/^ *┃/.test(row));
  // The sidebar of a wide terminal shares these rows.
  const blank = /^ *┃( *$| {60}| {2}Ask anything…)/;
  return rows.slice(top + 1, foot - 1).every((row) => blank.test(row)) ? 'empty' : 'draft';
}

export const opencode: Provider<OpencodeState> = {
  kind: 'opencode',
  agent: {
    lacksAuto: true,
    variables:
      /^OPENCODE_|^(ANTHROPIC|OPENAI|OPENROUTER|GEMINI|GOOGLE_GENERATIVE_AI|XAI|GROQ|MISTRAL|DEEPSEEK)_API_KEY$/,
    footprint: { marker: 'OPENCODE_PID', scrub: (env) => without(env, LEAKED) },
    // "opencode models" takes seconds, and downloads a catalog.
    models: (_ask, env) => modelsNamed(env).map((id) => ({ id })),
    testedVersion: '1.19.5',
    skillFolders: (env) => ({
      user: [
        join(env.XDG_CONFIG_HOME || inHome(env, '.config'), 'opencode/skills'),
        ...borrowedSkills(env).map((path) => inHome(env, path)),
      ],
      project: ['.opencode/skills', '.opencode/skill', ...borrowedSkills(env)],
    }),
    // Only a server plugin can add any, and with one of those opencode does not start until npm has installed a package.
    compactTakesInstructions: false,
  },
  findProgram: findOpencode,
  launch,
  observe,
  stance,
  readComposer,
  encode: () => '',
  connect: (controls) => new OpencodeConnection(controls),
};

export const opencodeConnector: Connector = {
  kind: opencode.kind,
  findProgram: findOpencode,
  commands: (name, server) => ({ add: ['mcp', 'add', name, '--', ...server] }),
};
