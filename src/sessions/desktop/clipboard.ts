// Puts text on the owner's clipboard.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { MaestroError } from '../../base/errors.ts';
import type { Environment } from '../../base/home.ts';
import { findProgram } from '../../base/programs.ts';
import { assertDisplay, firstInstalled } from './commands.ts';
import { platformOf } from './platforms.ts';

const TIMEOUT_MS = 10_000;

/** Resolves with the program that took it. */
export async function copyToClipboard(text: string, env: Environment, remedy: string): Promise<string> {
  assertDisplay(env, remedy);
  const [name = '', ...args] = firstInstalled(platformOf().copiers(env), env, remedy);
  const program = findProgram(name, env, remedy);
  // On Linux it leaves a child to serve the text, which would keep an output pipe open. pbcopy decodes by the locale.
  const child = spawn(program, args, {
    env: { ...env, LC_ALL: 'en_US.UTF-8' },
    cwd: '/',
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    timeout: TIMEOUT_MS,
  });
  child.stdin.on('error', () => {}).end(text);
  const [code, signal] = await once(child, 'exit');
  if (code === 0) return program;
  throw new MaestroError('program_failed', `${program} ended with ${signal ?? `code ${code}`}. ${remedy}`);
}
