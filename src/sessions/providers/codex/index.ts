// OpenAI's Codex CLI.
import { join } from 'node:path';
import type { Environment } from '../../../base/home.ts';
import { findProgram } from '../../../base/programs.ts';
import type { Connector, Provider } from '../provider.ts';
import { inHome, SHARED_SKILLS } from '../skill-folders.ts';
import { without, withoutPathEntries } from '../variables.ts';
import { accounts } from './accounts.ts';
import { codexHome, findsConversation } from './home.ts';
import { answer, encode, readComposer, stash } from './input.ts';
import { launch } from './launch.ts';
import { models } from './models.ts';
import { type CodexState, observe, stance } from './signals.ts';
import { variablesNamed } from './variables.ts';

const LEAKED =
  /^CODEX_(THREAD_ID|SESSION_ID|TOOL_CALL_ID|SANDBOX\w*|MANAGED_\w+|APPLY_PATCH_\w+|PERMISSION_PROFILE|VERSION|CI)=|^(NO_COLOR=1|COLORTERM=|(GIT_|GH_)?PAGER=cat)$/;

const findCodex = (env: Environment): string =>
  findProgram('codex', env, 'Install Codex with "npm install -g @openai/codex".');

export const codex: Provider<CodexState> = {
  kind: 'codex',
  agent: {
    variables: /^(CODEX|OPENAI)_/,
    variablesNamed,
    footprint: {
      marker: 'CODEX_THREAD_ID',
      scrub: (env) => withoutPathEntries(without(env, LEAKED), /\/codex-path$|\/codex-arg0/),
    },
    possibleEfforts: ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max', 'ultra', 'persistent'],
    models,
    testedVersion: '0.177.4',
    skillFolders: (env) => ({
      user: [join(codexHome(env), 'skills'), inHome(env, SHARED_SKILLS)],
      project: ['.codex/skills', SHARED_SKILLS],
    }),
    statusApp: 'codex',
    // "/compact <words>" would go to the model as a prompt.
    compactTakesInstructions: false,
    accounts,
    findsConversation,
    stash,
    answer,
  },
  readComposer,
  findProgram: findCodex,
  launch,
  observe,
  stance,
  encode,
};

export const codexConnector: Connector = {
  kind: codex.kind,
  findProgram: findCodex,
  commands: (name, server) => ({ add: ['mcp', 'add', name, '--', ...server] }),
};
