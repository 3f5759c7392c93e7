// Git's index. An entry reads "<tag> <mode> <object> <stage>\t<path>".
import { setTimeout } from 'node:timers/promises';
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
const PAST_THE_SECOND_MS = 1020;

/**
 * Git reads a file again if it is from the same second as the index. We later look without the repository's own
 * filters, and would take it for changed.
 */
export async function settleFiltered(git: Git): Promise<void> {
  if (!git.programs.some((program) => program.startsWith('filter.'))) return;
  await setTimeout(PAST_THE_SECOND_MS - (Date.now() % 1000));
  await git.ask(['update-index', '-q', '--refresh', '--force-write-index']);
}
