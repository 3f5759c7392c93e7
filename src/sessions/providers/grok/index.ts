// xAI's Grok Build.
import { join } from 'node:path';
import type { Environment } from '../../../base/home.ts';
import { findProgram } from '../../../base/programs.ts';
import type { Connector, Provider } from '../provider.ts';
import { inHome, SHARED_SKILLS } from '../skill-folders.ts';
import { without } from '../variables.ts';
import { answer } from './answers.ts';
import { encode } from './input.ts';
import { launch } from './launch.ts';
import { readComposer, stash } from './screen.ts';
import { type GrokState, observe, stance } from './signals.ts';

/** Beside its own, Grok sets these to keep commands plain and unattended. */
const LEAKED = new RegExp(
  [
    /^GROK_(SESSION_ID|HOOK_\w+|WORKSPACE_ROOT)=/,
    /^((GROK_AGENT|(PIP_)?NO_COLOR)=1|(FORCE_COLOR|CLICOLOR(_FORCE)?|GIT_TERMINAL_PROMPT)=0)$/,
    /^((GIT_|GH_|MAN|SYSTEMD_)?PAGER=cat|(AWS_PAGER|GPG_TTY)=|GIT_(SEQUENCE_)?EDITOR=true)$/,
    /^(NPM_CONFIG_COLOR=false|PIP_PROGRESS_BAR=off|CARGO_TERM_COLOR=never)$/,
    /^(GRADLE_OPTS=-Dorg\.gradle\.console=plain|MAVEN_OPTS=-Dstyle\.color=never)$/,
  ]
    .map(({ source }) => source)
    .join('|'),
);

const BORROWED_SKILLS = [SHARED_SKILLS, '.claude/skills', '.cursor/skills'];

const findGrok = (env: Environment): string =>
  findProgram('grok', env, 'Install Grok Build with "npm install -g @xai-official/grok".');

export const grok: Provider<GrokState> = {
  kind: 'grok',
  agent: {
    variables: /^(GROK|XAI)_/,
    footprint: { marker: 'GROK_SESSION_ID', scrub: (env) => without(env, LEAKED) },
    possibleEfforts: ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'],
    models: async (ask) => [...(await ask('models')).matchAll(/^ +[*-] (\S+)/gm)].map(([, id = '']) => ({ id })),
    testedVersion: '1.0.41',
    skillFolders: (env) => ({
      user: [
        join(env.GROK_HOME || inHome(env, '.grok'), 'skills'),
        ...BORROWED_SKILLS.map((path) => inHome(env, path)),
      ],
      project: ['.grok/skills', ...BORROWED_SKILLS],
    }),
    compactTakesInstructions: true,
    stash,
    answer,
  },
  readComposer,
  findProgram: findGrok,
  launch,
  observe,
  stance,
  encode,
};

export const grokConnector: Connector = {
  kind: grok.kind,
  findProgram: findGrok,
  commands: (name, server) => ({ add: ['mcp', 'add', name, '--', ...server] }),
};
