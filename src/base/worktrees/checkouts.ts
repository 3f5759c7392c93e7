// What state a repository's checkouts are in.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { MaestroError } from '../errors.ts';
import { Git } from '../git.ts';
import type { Environment } from '../home.ts';
import { gitFolderOf, repositoryOf } from '../workspaces.ts';
import type { Worktree } from './model.ts';

export interface Checkout {
  path: string;
  head?: string;
  branch?: string;
}

export interface CheckoutState {
  branch: string | null;
  dirty: boolean | null;
}

/** Git would run a submodule's own filters to look inside it. */
const STATUS = ['--ignore-submodules=dirty', '--no-renames'];

/** Naming the branch takes no longer in a huge repository. */
const LAST_TRY_MS = 250;

const OPERATIONS = {
  'rebase-merge': 'a rebase',
  'rebase-apply': 'a rebase',
  MERGE_HEAD: 'a merge',
  CHERRY_PICK_HEAD: 'a cherry-pick',
  REVERT_HEAD: 'a revert',
  sequencer: 'a cherry-pick or revert',
  BISECT_LOG: 'a bisection',
};

export const refOf = (branch: string): string => `refs/heads/${branch}`;

export async function checkoutsOf(repository: Git): Promise<Checkout[]> {
  const listed = await repository.line(['worktree', 'list', '--porcelain']);
  return listed.split('\n\n').map((entry, index) => ({
    // For a submodule, git gives its git folder as the main checkout.
    path: index === 0 ? repository.folder : (/^worktree (.*)$/m.exec(entry)?.[1] ?? ''),
    head: /^HEAD (?!0+$)(.*)$/m.exec(entry)?.[1],
    branch: /^branch refs\/heads\/(.*)$/m.exec(entry)?.[1],
  }));
}

export async function branchesOf(git: Git): Promise<string[]> {
  return (await git.line(['for-each-ref', '--format=%(refname:strip=2)', 'refs/heads'])).split('\n');
}

export async function currentBranch(git: Git): Promise<string | undefined> {
  return (await git.ask(['symbolic-ref', '--quiet', 'HEAD']))?.replace('refs/heads/', '');
}

/** What git has begun there and not finished. */
export function operationIn(checkout: string): string | undefined {
  const folder = gitFolderOf(checkout);
  return Object.entries(OPERATIONS).find(([file]) => existsSync(join(folder, file)))?.[1];
}

export const isLinked = ({ path, repository }: Worktree): boolean =>
  existsSync(join(path, '.git')) && repositoryOf(path) === repository;

export function assertLinked(worktree: Worktree): void {
  if (isLinked(worktree)) return;
  const { path, repository } = worktree;
  throw new MaestroError(
    'program_failed',
    existsSync(path) ? `${path} is no longer a worktree of ${repository}.` : `The folder ${path} is gone.`,
  );
}

/** The tracked files that differ from HEAD, staged or not. */
export async function uncommittedIn(git: Git): Promise<string[]> {
  return (await git.paths('status', '--porcelain', '--untracked-files=no', ...STATUS)).map((entry) => entry.slice(3));
}

/** A repository inside is given as its folder, with a slash at the end. */
export const untrackedIn = (git: Git): Promise<string[]> => git.paths('ls-files', '--others', '--exclude-standard');

/** Null stands for what git could not tell by the deadline, and for the branch of a detached HEAD. */
export async function stateOf(checkout: string, env: Environment, deadline: number): Promise<CheckoutState> {
  try {
    const git = await Git.reading(checkout, env, deadline);
    const options = ['--porcelain=v2', '--branch', '--no-ahead-behind', '--untracked-files=normal', ...STATUS];
    const entries = await git.paths('status', ...options);
    const branch = entries.map((entry) => /^# branch\.head (?!\(detached\)$)(.*)/.exec(entry)?.[1]).find(Boolean);
    return { branch: branch ?? null, dirty: entries.some((entry) => !entry.startsWith('#')) };
  } catch {
    const git = new Git(checkout, env, { deadline: Math.max(deadline, Date.now() + LAST_TRY_MS) });
    return { branch: (await currentBranch(git).catch(() => undefined)) ?? null, dirty: null };
  }
}
