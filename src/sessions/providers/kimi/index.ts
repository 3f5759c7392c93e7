// Moonshot's Kimi Code.
import { join } from 'node:path';
import { findProgram } from '../../../base/programs.ts';
import type { Provider } from '../provider.ts';
import { inHome, SHARED_SKILLS } from '../skill-folders.ts';
import { without } from '../variables.ts';
import { accounts, findsConversation, homeIn } from './accounts.ts';
import { answer, encode, readComposer, stash } from './input.ts';
import { launch, MARKER } from './launch.ts';
import { modelsIn } from './model.ts';
import { salvage, saveSettings } from './shadow-home.ts';
import { type KimiState, observe, stance } from './signals.ts';

const LEAKED = /^KIMI_CODE_(SESSION|WORKSPACE)_ID=|^(NO_COLOR=1|TERM=dumb|GIT_TERMINAL_PROMPT=0)$/;

export const kimi: Provider<KimiState> = {
  kind: 'kimi',
  agent: {
    variables: /^(KIMI|MOONSHOT)_/,
    footprint: { marker: MARKER, scrub: (env) => without(env, LEAKED) },
    models: (_ask, env) => modelsIn(homeIn(env), env),
    testedVersion: '2.11.1',
    skillFolders: (env) => ({
      user: [join(homeIn(env), 'skills'), inHome(env, SHARED_SKILLS)],
      project: ['.kimi-code/skills', SHARED_SKILLS],
    }),
    statusApp: 'kimi-code',
    compactTakesInstructions: true,
    accounts,
    findsConversation,
    stash,
    answer,
  },
  readComposer,
  findProgram: (env) => findProgram('kimi', env, 'Install Kimi Code with "npm install -g @moonshot-ai/kimi-code".'),
  launch,
  salvage,
  saveSettings,
  observe,
  stance,
  encode,
};
