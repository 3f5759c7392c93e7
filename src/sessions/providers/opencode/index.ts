// opencode, as an agent that the user starts and that calls maestro.
import { findProgram } from '../../../base/programs.ts';
import type { Connector } from '../provider.ts';

export const opencodeConnector: Connector = {
  kind: 'opencode',
  findProgram: (env) => findProgram('opencode', env, 'Install it with "npm install -g opencode-ai".'),
  commands: (name, server) => ({ add: ['mcp', 'add', name, '--', ...server] }),
};
