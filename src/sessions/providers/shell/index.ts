// The user's own shell, with their own start-up files and marks added round each command.
import { randomBytes } from 'node:crypto';
import { basename, join } from 'node:path';
import { packagePath } from '../../../base/install.ts';
import { findProgram } from '../../../base/programs.ts';
import type { Launch, LaunchContext, Provider } from '../provider.ts';
import { DIALECTS, type DialectName, isDialect } from './dialects.ts';
import { readPrompt } from './draft.ts';
import { hostStance, observeHost } from './guest.ts';
import { encode } from './input.ts';
import type { ShellState } from './signals.ts';

/** For a user whose own shell is none of ours. The bash that comes with macOS is too old to mark a command's start. */
const STAND_IN: DialectName = process.platform === 'darwin' ? 'zsh' : 'bash';

function launch({ program, env, home }: LaunchContext): Launch<ShellState> {
  const name = basename(program);
  const dialect = isDialect(name) ? name : STAND_IN;
  const start = DIALECTS[dialect].start(packagePath(DIALECTS[dialect].file), env);
  const nonce = randomBytes(8).toString('hex');
  const gate = join(home.runDir, `gate-${nonce}`);
  const hookCommands = Object.entries(DIALECTS).map(([shell, { builtin, file, quote }]) => [
    shell,
    [builtin, 'source', ...[packagePath(file), nonce, gate, home.binDir].map(quote)].join(' '),
  ]);
  return {
    args: start.args,
    env: { ...start.env, MAESTRO_NONCE: nonce, MAESTRO_GATE: gate, MAESTRO_BIN: home.binDir },
    shell: { nonce, gate, command: [program, ...start.args].join(' '), hookCommands: Object.fromEntries(hookCommands) },
    state: { phase: 'starting', dialect, scratch: home.runDir },
  };
}

/** `agents` are those that may be started in it by hand. */
export function createShell(agents: Provider[]): Provider<ShellState> {
  const guestOf = ({ guest }: ShellState): Provider | undefined =>
    agents.find(({ kind }) => guest?.confirmed && kind === guest.kind);
  return {
    kind: 'shell',
    findProgram(env) {
      const { SHELL = '' } = env;
      return findProgram(isDialect(basename(SHELL)) ? SHELL : STAND_IN, env, 'Set SHELL to bash, zsh or fish.');
    },
    launch,
    observe: (state, signal) => observeHost(state, signal, agents),
    stance: hostStance,
    readComposer: (screen, state) => guestOf(state)?.readComposer(screen, undefined) ?? readPrompt(screen),
    encode: (message, state, device) =>
      guestOf(state)?.encode(message, undefined, device) ?? encode(message, state, device),
  };
}
