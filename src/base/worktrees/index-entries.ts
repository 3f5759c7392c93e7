// Git's index. An entry reads "<tag> <mode> <object> <stage>\t<path>".
import { lstatSync, lutimesSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate, setTimeout } from 'node:timers/promises';
import type { Git } from '../git.ts';

export const SUBMODULE = /^. 160000 /;
export const UNMERGED = /^. \d+ \w+ [123]\t/;
/** Marked assume-unchanged or skip-worktree, so that `git status` passes over it. */
export const UNWATCHED = /^[a-zS]/;

export const indexOf = (git: Git): Promise<string[]> => git.paths('ls-files', '--stage', '-v');

export function pathsIn(index: string[], kind: RegExp): string[] {
  const entries = index.filter((entry) => kind.test(entry));
  return [...new Set(entries.map((entry) => entry.slice(entry.indexOf('\t') + 1)))];
}

/** A file's time can lag the clock by a few milliseconds. */
const LAG_MS = 20;
/** A few milliseconds of work, after which the daemon's other work has its turn. */
const FILES_AT_A_TIME = 500;

const refresh = (git: Git): Promise<unknown> => git.ask(['update-index', '-q', '--refresh', '--force-write-index']);

/**
 * Git reads a file again if it is from the same second as the index. We later look without the repository's own
 * filters, and would take it for changed.
 */
export async function settleFiltered(git: Git): Promise<void> {
  if (!git.programs.some((program) => program.startsWith('filter.'))) return;
  await setTimeout(1000 + LAG_MS - (Date.now() % 1000));
  await refresh(git);
}

function backdate(file: string, before: number): void {
  try {
    const { atime, mtimeMs } = lstatSync(file);
    if (mtimeMs >= before) lutimesSync(file, atime, new Date(before - 1));
  } catch {
    // A sparse checkout lacks it, or else git will read it again.
  }
}

/**
 * For a checkout that nothing uses yet: moves its files out of the current second. We never write the index of one in
 * use just to look at it, so each look would read them all again.
 */
export async function settleFresh(git: Git): Promise<void> {
  const files = await git.paths('ls-files');
  const second = Math.floor((Date.now() - LAG_MS) / 1000) * 1000;
  for (let start = 0; start < files.length; start += FILES_AT_A_TIME) {
    for (const file of files.slice(start, start + FILES_AT_A_TIME)) backdate(join(git.folder, file), second);
    await setImmediate();
  }
  await refresh(git);
}
