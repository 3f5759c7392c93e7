// Finding and running other programs.
import { execFile } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { MaestroError } from './errors.ts';
import type { Environment } from './home.ts';

const RUN_TIMEOUT_MS = 45_000;
const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Relative PATH entries are passed over: they would let a project's own files stand in for the program. */
export function findProgram(name: string, env: Environment, howToInstall: string): string {
  const candidates = isAbsolute(name) ? [name] : (env.PATH ?? '').split(':').map((folder) => join(folder, name));
  const found = candidates.find((path) => isAbsolute(path) && isExecutable(path));
  if (found) return found;
  const where = isAbsolute(name) ? '' : ' on your PATH';
  throw new MaestroError('program_missing', `There is no program "${name}"${where}. ${howToInstall}`);
}

/** Whether a search for a program succeeds. */
export function isFound(find: () => string): boolean {
  try {
    return Boolean(find());
  } catch {
    return false;
  }
}

/** Resolves with what the program printed. */
export function runProgram(
  program: string,
  args: string[],
  options: { env?: Environment; cwd?: string; signal?: AbortSignal } = {},
): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(
      program,
      args,
      { ...options, timeout: RUN_TIMEOUT_MS, maxBuffer: MAX_OUTPUT_BYTES, killSignal: 'SIGKILL' },
      (error, stdout, stderr) => {
        if (!error) return resolve(stdout);
        const cause = error.killed
          ? 'it did not finish in time'
          : (error.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER' ? 'it printed over 64 MB' : (stderr + stdout).trim()) ||
            error.message;
        reject(new MaestroError('program_failed', `${program} failed: ${cause}`));
      },
    ).stdin?.end();
  });
}

/** The words of a command line, with quotes as a shell takes them and nothing else of a shell's. */
export const wordsIn = (line: string): string[] =>
  (line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));

/** One word for a POSIX shell. */
export const shellQuote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;
