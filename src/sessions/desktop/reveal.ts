// Opens a session's folder in the owner's file manager, terminal or editor, and a page in their browser.
import { spawn } from 'node:child_process';
import { MaestroError } from '../../base/errors.ts';
import type { Environment } from '../../base/home.ts';
import { log } from '../../base/log.ts';
import { findProgram } from '../../base/programs.ts';
import { existingFolder } from '../../base/workspaces.ts';
import type { Caller } from '../caller.ts';
import { sessionEnvironment } from '../environment.ts';
import type { Parts } from '../parts.ts';
import { forbidden } from '../rights.ts';
import type { Session } from '../session.ts';
import { assertDisplay, firstInstalled, isInstalled } from './commands.ts';
import { type Command, PATH, type Place, platformOf } from './platforms.ts';

/** A program that keeps its window open gives no sign of having started, so we wait this long for it to fail. */
const FAILURE_MS = 700;

function usualCommand(place: Place, env: Environment, folder: string, remedy: string): Command {
  assertDisplay(env, `The folder is ${folder}.`);
  return firstInstalled(platformOf().openers(place, env, folder), env, remedy);
}

/** The program outlives the daemon, so it is given no pipe that could break. */
function launch(program: string, args: string[], cwd: string, env: Environment): Promise<void> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { cwd, env, detached: true, stdio: 'ignore' });
    const patience = setTimeout(resolve, FAILURE_MS);
    const settle = (problem?: string): void => {
      clearTimeout(patience);
      if (problem) reject(new MaestroError('program_failed', `${program} ${problem}. Run it in ${cwd} to see why.`));
      else resolve();
    };
    child.once('error', ({ message }) => settle(`did not start (${message})`));
    child.once('exit', (code, signal) => settle(code === 0 ? undefined : `ended with ${signal ?? `code ${code}`}`));
    child.unref();
  });
}

/** Tells whether there is a browser to start. It does not wait to see what comes of that. */
export function browse(url: string, env: Environment): boolean {
  const platform = platformOf();
  const own = env.BROWSER?.split(':').map((program) => [program.replace(/\s+%s$/, '')]) ?? [];
  const usual = platform.lacksDisplay(env) ? [] : platform.browsers;
  const [name, ...words] = [...own, ...usual].find((command) => isInstalled(command, env)) ?? [];
  if (name) launch(findProgram(name, env, ''), [...words, url], '/', env).catch((error) => log('no browser', error));
  return name !== undefined;
}

export async function reveal(
  { home, settings }: Pick<Parts, 'home' | 'settings'>,
  caller: Caller,
  session: Session,
  place: Place,
): Promise<{ path: string; program: string }> {
  if (caller.role !== 'owner')
    throw forbidden('Only the owner may use reveal, from a terminal of their own: it starts a program.');
  session.refresh();
  const path = existingFolder(session.cwd);
  const callers = await caller.environment();
  const key = `reveal.${place}` as const;
  const remedy = `Name the program in the setting "${key}".`;
  const chosen = settings.get(key);
  // A terminal would take a bare path for the command to run.
  const complete = place === 'terminal' || chosen.some((word) => word.includes(PATH)) ? chosen : [...chosen, PATH];
  const [name = '', ...words] = chosen.length > 0 ? complete : usualCommand(place, callers, path, remedy);
  const program = findProgram(name, callers, remedy);
  const args = words.map((word) => word.replaceAll(PATH, () => path));
  // With a session's variables, the new window would pass for a part of that session, and be ended with it.
  await launch(program, args, path, { ...sessionEnvironment(callers, home), PWD: path });
  return { path, program };
}
