// The one "anything to lose?" test. Whatever removes a worktree asks it first.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../errors.ts';
import { Git } from '../git.ts';
import type { Environment } from '../home.ts';
import { gitFolderOf } from '../workspaces.ts';
import {
  assertLinked,
  branchesOf,
  type Checkout,
  checkoutsOf,
  operationIn,
  refOf,
  uncommittedIn,
  untrackedIn,
} from './checkouts.ts';
import { changedCopies } from './included.ts';
import { indexOf, pathsIn, SUBMODULE, UNWATCHED } from './index-entries.ts';
import { type Included, someOf, type Worktree } from './model.ts';
import type { WorktreeRecords } from './records.ts';
import { mergeBases, treeOf, trialMerge } from './trial-merge.ts';

const FILES_NAMED = 5;

const counted = (count: number, what: string): string => `${count} ${what}${count === 1 ? '' : 's'}`;

const described = (files: string[], what: string): string[] =>
  files.length > 0 ? [`${counted(files.length, what)} (${someOf(files, FILES_NAMED)})`] : [];

/** Whether merging `tip` would change nothing, as after a squash or a rebase. */
async function isAbsorbed(git: Git, tip: string, target: string): Promise<boolean> {
  const bases = await mergeBases(git, target, tip);
  // Commits that cancel each other out change nothing either, but were never merged.
  if (!bases[0] || (await treeOf(git, bases[0])) === (await treeOf(git, tip))) return false;
  return (await trialMerge(git, bases, target, tip)).tree === (await treeOf(git, target));
}

/** Whether the commit that the worktree started at would still be reachable without it. */
async function isBaseHeld(git: Git, worktree: Worktree, checkouts: Checkout[]): Promise<boolean> {
  const { path, branch, madeBranch, base } = worktree;
  const heads = checkouts.flatMap((each) => (each.path !== path && existsSync(each.path) && each.head) || []);
  const refs = [...(madeBranch ? [`--exclude=${branch}`] : []), '--branches', '--remotes', '--tags'];
  return !(await git.line(['rev-list', '--max-count=1', base, '--not', ...refs, ...heads, '--']));
}

async function unmergedCommits(worktree: Worktree, others: Worktree[], env: Environment): Promise<string[]> {
  const { path, repository, branch, base, origin } = worktree;
  const git = await Git.reading(repository, env);
  const [checkouts, branches, own] = await Promise.all([
    checkoutsOf(git),
    branchesOf(git),
    git.commitOf(refOf(branch)),
  ]);
  const checkout = checkouts.find((each) => each.path === path);
  const target = origin.branch && branches.includes(origin.branch) ? origin.branch : undefined;
  // A pushed copy is not a merge, and the branch of another worktree of ours may go at any time.
  const passing = [branch, checkout?.branch, ...others.map((other) => other.madeBranch && other.branch)].filter(
    (name) => name && name !== target,
  );
  const holders = [
    ...[...passing.map((name) => `--exclude=${name}`), '--branches'],
    ...[...passing.map((name) => `--exclude=*/${name}`), '--remotes'],
  ];
  const tips = new Map([
    [checkout?.head, checkout?.branch ?? 'a detached HEAD'],
    [own, branch],
  ]);
  const losses: string[] = [];
  for (const [tip, name] of tips) {
    if (!tip) continue;
    const countBeyond = async (...held: string[]): Promise<number> =>
      Number(await git.line(['rev-list', '--count', tip, '--not', ...held, '--']));
    let count = await countBeyond(...holders);
    if (count > 0 && (await isBaseHeld(git, worktree, checkouts))) count = await countBeyond(base, ...holders);
    if (count === 0) continue;
    const upstream = target && (await git.line(['for-each-ref', '--format=%(upstream)', refOf(target)]));
    const targets = await Promise.all([target && refOf(target), upstream].map((ref) => ref && git.commitOf(ref)));
    const absorbed = await Promise.all([...new Set(targets)].map((commit) => commit && isAbsorbed(git, tip, commit)));
    if (!absorbed.includes(true)) losses.push(`${counted(count, 'unmerged commit')} on ${name}`);
  }
  return losses;
}

/** A repository inside goes with the worktree, history and all. */
async function lossesInside(folder: string, env: Environment): Promise<string[]> {
  if (!existsSync(join(folder, '.git')))
    return existsSync(folder) && readdirSync(folder).length > 0 ? ['files that git does not see'] : [];
  const git = await Git.reading(folder, env);
  const count = Number(await git.line(['rev-list', '--count', '--all', '--not', '--remotes']));
  return [...(await lossesInFiles(git, env)), ...(count > 0 ? [counted(count, 'unpushed commit')] : [])];
}

async function lossesInFiles(git: Git, env: Environment, copies?: [Worktree, Included]): Promise<string[]> {
  const [uncommitted, untracked, withIgnored, index] = await Promise.all([
    uncommittedIn(git),
    untrackedIn(git),
    git.paths('ls-files', '--others'),
    indexOf(git),
  ]);
  const unwatched = pathsIn(index, UNWATCHED).filter((file) => existsSync(join(git.folder, file)));
  const copied = new Map(copies?.[1].stamps);
  const operation = operationIn(git.folder);
  const losses = [
    ...(operation ? [`${operation} in progress`] : []),
    ...described(uncommitted, 'uncommitted change'),
    ...described(
      untracked.filter((file) => !copied.has(file)),
      'untracked file',
    ),
    ...described(copies ? await changedCopies(git, ...copies, withIgnored) : [], 'changed ignored file'),
    ...described(unwatched, 'unwatched file'),
  ];
  for (const inner of [...pathsIn(index, SUBMODULE), ...withIgnored.filter((file) => file.endsWith('/'))])
    for (const loss of await lossesInside(join(git.folder, inner), env)) losses.push(`${loss} in ${inner}`);
  return losses;
}

export const isLocked = ({ path }: Worktree): boolean => existsSync(join(gitFolderOf(path), 'locked'));

/** What removing it would lose, each in a few words. Where git cannot tell, that is the answer. */
export async function lossesOf(worktree: Worktree, records: WorktreeRecords, env: Environment): Promise<string[]> {
  const inFolder = async (): Promise<string[]> => {
    if (!existsSync(worktree.path)) return [];
    assertLinked(worktree);
    const git = await Git.reading(worktree.path, env);
    const losses = await lossesInFiles(git, env, [worktree, records.includedIn(worktree)]);
    return isLocked(worktree) ? [...losses, 'a lock from "git worktree lock"'] : losses;
  };
  const others = records.all.filter(({ repository }) => repository === worktree.repository);
  try {
    return (await Promise.all([inFolder(), unmergedCommits(worktree, others, env)])).flat();
  } catch (error) {
    return [`files that git cannot vouch for (${messageOf(error)})`];
  }
}
