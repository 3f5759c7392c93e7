// OpenAI's Codex CLI.
import type { Environment } from '../../../base/home.ts';
import { findProgram } from '../../../base/programs.ts';
import { paste, readRuledComposer } from '../composer.ts';
import type { Connector, Provider } from '../provider.ts';
import { without, withoutPathEntries } from '../variables.ts';
import { launch } from './launch.ts';
import { type CodexState, observe, stance } from './signals.ts';

const LEAKED =
  /^CODEX_(THREAD_ID|SESSION_ID|TOOL_CALL_ID|SANDBOX\w*|MANAGED_\w+|APPLY_PATCH_\w+|PERMISSION_PROFILE|VERSION|CI)=|^(NO_COLOR=1|COLORTERM=|(GIT_|GH_)?PAGER=cat)$/;

const findCodex = (env: Environment): string =>
  findProgram('codex', env, 'Install Codex with "npm install -g @openai/codex".');

export const codex: Provider<CodexState> = {
  kind: 'codex',
  agent: {
    footprint: {
      marker: 'CODEX_THREAD_ID',
      scrub: (env) => withoutPathEntries(without(env, LEAKED), /\/codex-path$|\/codex-arg0/),
    },
    readComposer: (screen) => readRuledComposer(screen, /^›/),
  },
  findProgram: findCodex,
  launch,
  observe,
  stance,
  // Codex trims both spaces. The first disarms "/" and "!", and the second closes a completion list.
  encode: ({ text, command }) => `${paste(command ? text : ` ${text} `)}\r`,
};

export const codexConnector: Connector = {
  kind: codex.kind,
  findProgram: findCodex,
  commands: (name, server) => ({ add: ['mcp', 'add', name, '--', ...server] }),
};
