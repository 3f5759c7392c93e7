// Running a shell command of the user's, with a time limit and the end of its output.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { inScratchFolder } from './git.ts';
import type { Environment } from './home.ts';

const OUTPUT_SHOWN_BYTES = 7000;
const MAX_TIMER_MS = 2 ** 31 - 1;

export interface CommandOptions {
  cwd: string;
  env: Environment;
  /** 0 ms is none. `setting` is the key that changes it. */
  limit: { ms: number; setting: string };
  signal?: AbortSignal;
  /** What a command that fails has started is always ended. With this, so is what one that passes has. */
  endsChildren?: boolean;
}

/** Resolves with how it went wrong, if it did. */
async function run(command: string, options: CommandOptions, output: number): Promise<string> {
  const { cwd, env, limit, signal, endsChildren } = options;
  const child = spawn('/bin/sh', ['-c', command], { cwd, env, detached: true, stdio: ['ignore', output, output] });
  const late = AbortSignal.timeout(Math.min(Math.ceil(limit.ms) || Infinity, MAX_TIMER_MS));
  let problem = 'was stopped';
  try {
    const [code, endedBy] = await once(child, 'exit', { signal: signal ? AbortSignal.any([signal, late]) : late });
    problem = code === 0 ? '' : endedBy ? `was ended by ${endedBy}` : `exited with code ${code}`;
  } catch (error) {
    if (!late.aborted) throw error;
    problem = `did not finish in ${limit.ms / 1000} s ("${limit.setting}")`;
  } finally {
    try {
      if (child.pid && (problem || endsChildren)) process.kill(-child.pid, 'SIGKILL');
    } catch {
      // It has left nothing running.
    }
  }
  if (child.exitCode === null && child.signalCode === null) await once(child, 'exit');
  return problem;
}

/** `output` is a sentence and more, for one that has a `problem`. */
export function runCommand(command: string, options: CommandOptions): Promise<{ problem: string; output: string }> {
  return inScratchFolder(async (folder) => {
    // A pipe would be held open by a server that the command leaves running.
    const file = await open(join(folder, 'output'), 'a+');
    try {
      const problem = await run(command, options, file.fd);
      if (!problem) return { problem, output: '' };
      const position = Math.max((await file.stat()).size - OUTPUT_SHOWN_BYTES, 0);
      const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(OUTPUT_SHOWN_BYTES), position });
      const text = stripVTControlCharacters(buffer.toString('utf8', 0, bytesRead)).trim();
      return {
        problem,
        output: text ? `${position > 0 ? 'The end of its' : 'Its'} output:\n${text}` : 'It printed nothing.',
      };
    } finally {
      await file.close();
    }
  });
}
