// What a run does with git. Each operation can be repeated after a crash, and then does nothing twice.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { MaestroError } from '../../base/errors.ts';
import type { Git } from '../../base/git.ts';
import { currentBranch, operationIn, uncommittedIn, untrackedIn } from '../../base/worktrees/checkouts.ts';
import { indexOf, pathsIn, UNMERGED } from '../../base/worktrees/index-entries.ts';
import { advance, changesBetween, commit, excluding, snapshot, withIdentity } from '../../base/worktrees/merge.ts';
import type { Included } from '../../base/worktrees/model.ts';
import { mergeBases, treeOf } from '../../base/worktrees/trial-merge.ts';

const USUAL_BRANCHES = ['refs/remotes/origin/HEAD', 'refs/heads/main', 'refs/heads/master', 'refs/heads/trunk'];
const MARKER = /^(<{7}|>{7})( |\r?$)/m;

export const emptyTree = (git: Git): Promise<string> => git.line(['hash-object', '-t', 'tree', '/dev/null']);

export async function dirtyIn(git: Git): Promise<string[]> {
  return (await Promise.all([uncommittedIn(git), untrackedIn(git)])).flat();
}

/** A folder is given, with a slash at its end, only if a rule names the folder itself. */
export async function ignoredIn(git: Git): Promise<string[]> {
  const entries = await git.paths(
    'status',
    '--porcelain',
    '--ignored=matching',
    '--untracked-files=normal',
    '--ignore-submodules',
    '--no-renames',
  );
  return entries.flatMap((entry) => (entry.startsWith('!! ') ? [entry.slice(3)] : []));
}

/** The untracked files that were among the `ignored`, and no longer are. */
export async function exposedIn(git: Git, ignored: string[]): Promise<string[]> {
  if (ignored.length === 0) return [];
  const names = new Set(ignored);
  const liesInOne = (file: string): boolean =>
    [...file.matchAll(/\//g)].some(({ index }) => names.has(file.slice(0, index + 1)));
  return (await untrackedIn(git)).filter((file) => names.has(file) || liesInOne(file));
}

/** Where the branch has left `ref`, or the default branch. On that branch itself, it is the current commit. */
export async function baseOf(git: Git, ref: string): Promise<string> {
  const head = await git.commitOf('HEAD');
  if (!head) return emptyTree(git);
  const named = async (): Promise<string | undefined> =>
    ref.startsWith('-') ? undefined : ((await git.commitOf(ref)) ?? git.commitOf(`origin/${ref}`));
  const usual = async (): Promise<string | undefined> => {
    const remote = (await git.ask(['symbolic-ref', '--quiet', USUAL_BRANCHES[0] ?? '']))?.replace(
      'refs/remotes/origin/',
      'refs/heads/',
    );
    const names = remote ? [remote, ...USUAL_BRANCHES] : USUAL_BRANCHES.slice(1);
    return (await Promise.all(names.map((name) => git.commitOf(name)))).find(Boolean);
  };
  const other = ref ? await named() : ((await usual()) ?? head);
  if (!other)
    throw new MaestroError('not_found', `There is no branch or commit "${ref}" for the reviews to compare with.`);
  return (await mergeBases(git, other, head))[0] ?? head;
}

export const changesSince = (git: Git, base: string): Promise<string> =>
  git.line(['diff', '--no-color', '--no-ext-diff', '--no-textconv', '--stat', '--patch', base, 'HEAD', '--']);

export async function assertOnBranch(git: Git, branch: string | undefined): Promise<void> {
  const now = await currentBranch(git);
  if (now === branch) return;
  const [from, to] = [branch, now].map((name) => name ?? 'a detached HEAD');
  throw new MaestroError('conflict', `${git.folder} has gone from ${from} to ${to}. Go back, and resume the run.`);
}

export const conflictsIn = async (git: Git): Promise<string[]> => [...new Set(pathsIn(await indexOf(git), UNMERGED))];

export const withMarkers = (git: Git, files: string[]): string[] =>
  files.filter((file) => {
    const path = join(git.folder, file);
    return existsSync(path) && MARKER.test(readFileSync(path, 'latin1'));
  });

/** Commits all but the files in `except`, and concludes a merge that is in progress. Resolves with HEAD. */
export async function commitAll(
  git: Git,
  included: Included,
  except: string[],
  message: string,
): Promise<string | undefined> {
  const operation = operationIn(git.folder);
  if (operation && operation !== 'a merge')
    throw new MaestroError('conflict', `${git.folder} has ${operation} in progress. Finish it, and resume the run.`);
  const [head, theirs] = await Promise.all([git.commitOf('HEAD'), operation && git.commitOf('MERGE_HEAD')]);
  const resolved = theirs ? await conflictsIn(git) : [];
  if (resolved.length > 0) await git.run(['update-index', '--add', '--remove', '--', ...resolved]);
  const merges = head && theirs && !(await mergeBases(git, head, theirs)).includes(theirs);
  const [tree, before] = await Promise.all([
    snapshot(git, included, except, !merges),
    head ? treeOf(git, head) : emptyTree(git),
  ]);
  const parents = [head ?? [], merges ? theirs : []].flat();
  const made = tree !== before || merges ? await commit(git, tree, parents, message) : head;
  if (made && made !== head)
    await git.run(['update-ref', '-m', `maestro: ${message.split('\n', 1)}`, 'HEAD', made, head ?? '']);
  if (theirs) await git.run(['merge', '--quit']);
  if (made) await git.run(['reset', '--quiet', '--', ':/', ...excluding(except)]);
  return made;
}

/** Merges `tip` into the worktree. Resolves with the files that conflict. Fails if git will not even begin. */
export async function takeIn(git: Git, tip: string, message: string): Promise<string[]> {
  const flags = ['--quiet', '--no-edit', '--ff', '--commit', '--no-squash', '--no-autostash', '--no-verify-signatures'];
  if (!operationIn(git.folder))
    await withIdentity(git)
      .run(['merge', ...flags, '-m', message, tip])
      .catch((error) => operationIn(git.folder) || Promise.reject(error));
  return conflictsIn(git);
}

/** Moves the run's branch on to `work`. False if it has moved meanwhile. Fails with `conflict` over uncommitted files. */
export async function land(git: Git, work: string): Promise<boolean> {
  const tip = (await git.commitOf('HEAD')) ?? '';
  const bases = await mergeBases(git, tip, work);
  if (bases.includes(work) || !bases.includes(tip)) return bases.includes(work);
  await advance(git, (await currentBranch(git)) ?? '', work, await changesBetween(git, tip, work));
  return true;
}

export async function push(git: Git, branch: string | undefined): Promise<string> {
  const remote = git.setting(`branch.${branch}.remote`) ?? git.setting('remote.pushdefault') ?? 'origin';
  if (!branch) throw new MaestroError('conflict', 'A detached HEAD cannot be pushed.');
  const env = { GIT_ALLOW_PROTOCOL: 'file:git:http:https:ssh', GIT_TERMINAL_PROMPT: '0' };
  await git.with({ env }).run(['push', '--quiet', '--set-upstream', '--', remote, `refs/heads/${branch}`]);
  return remote;
}
