// Chooses among the programs that a desktop may have.
import { MaestroError } from '../../base/errors.ts';
import type { Environment } from '../../base/home.ts';
import { findProgram, isFound } from '../../base/programs.ts';
import { type Command, platformOf } from './platforms.ts';

export const isInstalled = ([name = '']: Command, env: Environment): boolean =>
  isFound(() => findProgram(name, env, ''));

export function assertDisplay(env: Environment, remedy: string): void {
  const lack = platformOf().lacksDisplay(env);
  if (lack) throw new MaestroError('program_failed', `There is no display: ${lack}. ${remedy}`);
}

export function firstInstalled(commands: Command[], env: Environment, remedy: string): Command {
  const found = commands.find((command) => isInstalled(command, env));
  if (found) return found;
  const names = [...new Set(commands.map(([name]) => name))].join(', ');
  throw new MaestroError('program_missing', `None of these programs is on your PATH: ${names}. ${remedy}`);
}
