// GitHub Copilot CLI.
import { join } from 'node:path';
import type { Environment } from '../../../base/home.ts';
import { findProgram } from '../../../base/programs.ts';
import type { Connector, Provider } from '../provider.ts';
import { inHome, SHARED_SKILLS } from '../skill-folders.ts';
import { without, withoutPathEntries } from '../variables.ts';
import { answer, connect } from './answers.ts';
import { encode, readComposer, stash } from './input.ts';
import { launch } from './launch.ts';
import { type CopilotState, observe, stance } from './signals.ts';

const LEAKED =
  /^COPILOT_(AGENT_SESSION_ID|CLI|CLI_BINARY_VERSION|CLI_RESOLVED_DIST_DIR|LOADER_PID)=|^((SSH|GIT)_ASKPASS=|GCM_INTERACTIVE=Never|GIT_(OPTIONAL_LOCKS|TERMINAL_PROMPT)=0)$/;

/** Copilot adds these after any that the user gives git in the same way. */
const GIT_SETTINGS = ['safe.bareRepository', 'credential.interactive', 'core.fsmonitor'];

function withoutGitSettings(env: Environment): Environment {
  const own = Number(env.GIT_CONFIG_COUNT) - GIT_SETTINGS.length;
  if (!GIT_SETTINGS.every((key, index) => env[`GIT_CONFIG_KEY_${own + index}`] === key)) return env;
  const numbers = GIT_SETTINGS.map((_, index) => own + index).join('|');
  const rest = without(env, new RegExp(`^GIT_CONFIG_(COUNT|(KEY|VALUE)_(${numbers}))=`));
  return own > 0 ? { ...rest, GIT_CONFIG_COUNT: String(own) } : rest;
}

const findCopilot = (env: Environment): string =>
  findProgram('copilot', env, 'Install GitHub Copilot CLI with "npm install -g @github/copilot".');

export const copilot: Provider<CopilotState> = {
  kind: 'copilot',
  agent: {
    lacksAuto: true,
    variables: /^COPILOT_/,
    footprint: {
      marker: 'COPILOT_AGENT_SESSION_ID',
      scrub: (env) => withoutPathEntries(withoutGitSettings(without(env, LEAKED)), /\/pkg\/.*\/ripgrep\/bin\//),
    },
    efforts: ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'],
    async models(ask) {
      const list = /`model`:.*((?:\n +- ".*")+)/.exec(await ask('help', 'config'))?.[1] ?? '';
      return [...list.matchAll(/"(.+)"/g)].map(([, id = '']) => ({ id }));
    },
    testedVersion: '1.0.102',
    skillFolders: (env) => ({
      user: env.COPILOT_HOME
        ? [join(env.COPILOT_HOME, 'skills')]
        : [inHome(env, '.copilot/skills'), inHome(env, SHARED_SKILLS)],
      project: ['.github/skills', SHARED_SKILLS, '.claude/skills'],
    }),
    compactTakesInstructions: true,
    stash,
    answer,
  },
  readComposer,
  findProgram: findCopilot,
  launch,
  observe,
  stance,
  encode,
  connect,
};

export const copilotConnector: Connector = {
  kind: copilot.kind,
  findProgram: findCopilot,
  commands: (name, server) => ({ remove: ['mcp', 'remove', name], add: ['mcp', 'add', name, '--', ...server] }),
};
