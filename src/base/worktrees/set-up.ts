// Running the set-up command in a new worktree.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { MaestroError } from '../errors.ts';
import { inScratchFolder } from '../git.ts';
import type { Environment } from '../home.ts';
import type { SetUp, Worktree } from './model.ts';

const OUTPUT_SHOWN_BYTES = 8000;

/** Resolves with how it went wrong, if it did. Whatever a failed command has started is ended with it. */
async function run({ command, seconds }: SetUp, cwd: string, env: Environment, output: number): Promise<string> {
  const child = spawn('/bin/sh', ['-c', command], { cwd, env, detached: true, stdio: ['ignore', output, output] });
  const signal = AbortSignal.timeout(Math.ceil(seconds * 1000));
  let problem: string;
  try {
    const [code, endedBy] = await once(child, 'exit', { signal });
    if (code === 0) return '';
    problem = endedBy ? `was ended by ${endedBy}` : `exited with code ${code}`;
  } catch (error) {
    if (!signal.aborted) throw error;
    problem = `did not finish in ${seconds} s ("worktrees.setupSeconds")`;
  }
  try {
    if (child.pid) process.kill(-child.pid, 'SIGKILL');
  } catch {
    // It has left nothing running.
  }
  if (child.exitCode === null && child.signalCode === null) await once(child, 'exit');
  return problem;
}

export function runSetUp(setUp: SetUp, { path, branch, origin }: Worktree, given: Environment): Promise<void> {
  const place = { PWD: path, MAESTRO_WORKTREE: path, MAESTRO_BRANCH: branch, MAESTRO_ORIGIN: origin.checkout };
  const env = { ...given, ...setUp.variables, ...place };
  return inScratchFolder(async (folder) => {
    // A pipe would be held open by a server that the command leaves running.
    const output = await open(join(folder, 'output'), 'a+');
    try {
      const problem = await run(setUp, path, env, output.fd);
      if (!problem) return;
      const position = Math.max((await output.stat()).size - OUTPUT_SHOWN_BYTES, 0);
      const { buffer, bytesRead } = await output.read({ buffer: Buffer.alloc(OUTPUT_SHOWN_BYTES), position });
      const text = buffer.toString('utf8', 0, bytesRead).trim();
      const printed = text ? `${position > 0 ? 'The end of its' : 'Its'} output:\n${text}` : 'It printed nothing.';
      throw new MaestroError('program_failed', `The set-up command \`${setUp.command}\` ${problem}. ${printed}`);
    } finally {
      await output.close();
    }
  });
}
