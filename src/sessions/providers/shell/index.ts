// The user's own shell, with their own start-up files and marks added round each command.
import { randomBytes } from 'node:crypto';
import { basename, join } from 'node:path';
import { findProgram } from '../../../base/programs.ts';
import type { Provider } from '../provider.ts';
import { DIALECTS, type DialectName } from './dialects.ts';
import { encode } from './input.ts';
import { observe, type ShellState, stance } from './signals.ts';

/** For a user whose own shell is none of ours. The bash that comes with macOS is too old to mark a command's start. */
const STAND_IN: DialectName = process.platform === 'darwin' ? 'zsh' : 'bash';

const isDialect = (name: string): name is DialectName => Object.hasOwn(DIALECTS, name);

export const shell: Provider<ShellState> = {
  kind: 'shell',
  findProgram(env) {
    const { SHELL = '' } = env;
    return findProgram(isDialect(basename(SHELL)) ? SHELL : STAND_IN, env, 'Set SHELL to bash, zsh or fish.');
  },
  launch({ program, env, home }) {
    const name = basename(program);
    const dialect = isDialect(name) ? name : STAND_IN;
    const start: { args: string[]; env?: object } = DIALECTS[dialect].start(env);
    const nonce = randomBytes(8).toString('hex');
    const gate = join(home.runDir, `gate-${nonce}`);
    return {
      args: start.args,
      env: { ...start.env, MAESTRO_NONCE: nonce, MAESTRO_GATE: gate, MAESTRO_BIN: home.binDir },
      shell: { nonce, gate },
      state: { phase: 'starting', dialect, scratch: home.runDir },
    };
  },
  observe,
  stance,
  readComposer: () => 'empty',
  encode,
};
