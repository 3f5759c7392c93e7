// Bringing a worktree's work to a branch. All is worked out aside, so that a refusal leaves both sides as they were.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { MaestroError, messageOf } from '../errors.ts';
import { Git, joinPaths } from '../git.ts';
import { assertLinked, checkoutsOf, operationIn, refOf, uncommittedIn, untrackedIn } from './checkouts.ts';
import { changedCopies, entryAt } from './included.ts';
import { indexOf, pathsIn, SUBMODULE, settleFiltered, UNMERGED } from './index-entries.ts';
import { type Included, someOf, type Worktree, type Writer } from './model.ts';
import { mergeBases, treeOf, trialMerge } from './trial-merge.ts';

const FILES_NAMED = 100;
const UNTOUCHED = 'Nothing was changed.';

export const mergedSchema = z.object({
  merged: z.boolean().describe('False if there was nothing to merge.'),
  into: z.string().describe('The branch.'),
  commit: z.string().describe('Where that branch is now.'),
  files: z.int().describe('How many files changed on it.'),
  note: z.string().optional(),
});

export type Merged = z.infer<typeof mergedSchema>;

export interface MergeRequest extends Writer {
  /** Default: the branch that the worktree came from. */
  into?: string;
  /** For the commit of the work that is not committed yet. */
  message: string;
}

function assertSettled(checkout: string): void {
  const operation = operationIn(checkout);
  if (operation)
    throw new MaestroError('conflict', `${checkout} has ${operation} in progress. Finish or abort it. ${UNTOUCHED}`);
}

export const withIdentity = (git: Git): Git =>
  git.with({
    settings: {
      'user.name': git.setting('user.name') || 'maestro',
      'user.email': git.setting('user.email') || 'maestro@localhost',
    },
  });

export const excluding = (paths: string[]): string[] => paths.map((path) => `:(exclude,literal)${path}`);

export async function commit(git: Git, tree: string, parents: string[], message: string): Promise<string> {
  const signed = /^(true|yes|on|1)$/i.test(git.setting('commit.gpgsign') ?? '') ? ['-S'] : [];
  const args = ['commit-tree', ...signed, ...parents.flatMap((parent) => ['-p', parent]), tree];
  return withIdentity(git).line(args, `${message}\n`);
}

/**
 * The worktree's files as a tree. A copied file stays out, even where nothing ignores it any longer. Those in `except` are
 * as HEAD has them, or without `unstages` as the index has.
 */
export async function snapshot(
  worktree: Git,
  { stamps }: Included,
  except: string[] = [],
  unstages = true,
): Promise<string> {
  const [index, untracked] = await Promise.all([indexOf(worktree), untrackedIn(worktree)]);
  const unresolved = pathsIn(index, UNMERGED);
  if (unresolved.length > 0)
    throw new MaestroError(
      'conflict',
      `Resolve the conflicts in the worktree first: ${someOf(unresolved)}. ${UNTOUCHED}`,
    );
  const nested = untracked.filter((path) => path.endsWith('/'));
  if (nested.length > 0) {
    throw new MaestroError(
      'conflict',
      `The worktree holds another repository, which no commit can carry: ${someOf(nested)}. Move it, ignore it or make it a submodule. ${UNTOUCHED}`,
    );
  }
  const copied = new Map(stamps);
  const submodules = pathsIn(index, SUBMODULE);
  return worktree.onCopyOfIndex(async (git) => {
    const update = ['update-index', '--add', '--replace'];
    // `git add` would look into submodules, and so run their filters.
    if (index.length > submodules.length)
      await git.run(['add', '--update', '--', ...excluding([...submodules, ...except])]);
    if (submodules.length > 0) await git.run([...update, '--remove', '--', ...submodules]);
    const added = untracked.filter((path) => !copied.has(path) && !except.includes(path));
    if (added.length > 0) await git.run([...update, '-z', '--stdin'], joinPaths(added));
    if (unstages && except.length > 0)
      await git.run(['reset', '--quiet', '--', ...except.map((path) => `:(literal)${path}`)]);
    return git.line(['write-tree']);
  });
}

/** Moves the branch that is checked out there, unless that would touch an edit of the user's or an ignored file. */
export async function advance(git: Git, branch: string, result: string, changes: Map<string, string>): Promise<void> {
  assertSettled(git.folder);
  const inTheWay = new Set((await uncommittedIn(git)).filter((file) => changes.has(file)));
  for (const [file, change] of changes)
    if (change === 'A' && (await entryAt(join(git.folder, file)))?.isDirectory() === false) inTheWay.add(file);
  if (inTheWay.size > 0) {
    throw new MaestroError(
      'conflict',
      `The merge would overwrite uncommitted files in ${git.folder}: ${someOf([...inTheWay], FILES_NAMED)}. ${UNTOUCHED} Commit or move them, and merge again.`,
    );
  }
  const flags = ['--ff-only', '--quiet', '--no-autostash', '--no-overwrite-ignore', '--no-verify-signatures'];
  await git
    .with({ settings: { [`branch.${branch}.mergeOptions`]: '' } })
    .run(['merge', ...flags, result])
    .catch((error) => {
      throw new MaestroError('conflict', messageOf(error));
    });
}

/** Each file, with git's letter for what happens to it. */
export async function changesBetween(git: Git, from: string, to: string): Promise<Map<string, string>> {
  const listed = await git.run(['diff-tree', '-r', '-z', '--name-status', from, to]);
  return new Map([...listed.matchAll(/(\w)\0([^\0]*)\0/g)].map(([, change = '', file = '']) => [file, change]));
}

async function destinationOf(git: Git, { origin }: Worktree, into = origin.branch): Promise<[string, string]> {
  const valid = into && (await git.ask(['check-ref-format', refOf(into)])) !== undefined;
  const tip = valid && (await git.commitOf(refOf(into)));
  if (into && tip) return [into, tip];
  const problem = into ? `There is no branch "${into}" to merge into` : 'The worktree came from a detached HEAD';
  throw new MaestroError('not_found', `${problem}. Name a branch with "into".`);
}

/** The commit that has both, or `ours` if `theirs` adds nothing. */
async function combine(git: Git, ours: string, theirs: string, source: string, into: string): Promise<string> {
  const bases = await mergeBases(git, ours, theirs);
  if (bases.length === 0) throw new MaestroError('conflict', `${source} and ${into} share no history. ${UNTOUCHED}`);
  if (bases.includes(theirs)) return ours;
  if (bases.includes(ours)) return theirs;
  const { tree, conflicts } = await trialMerge(git, bases, ours, theirs);
  if (tree) return commit(git, tree, [ours, theirs], `Merge branch '${source}' into ${into}`);
  throw new MaestroError(
    'conflict',
    `${source} conflicts with ${into} in: ${someOf(conflicts ?? [], FILES_NAMED) || 'a renamed folder'}. ${UNTOUCHED} In ${git.folder}, commit, run "git merge ${into}" and resolve that. Then merge again.`,
  );
}

export async function mergeWorktree(worktree: Worktree, included: Included, request: MergeRequest): Promise<Merged> {
  const { env, permit } = request;
  assertLinked(worktree);
  assertSettled(worktree.path);
  const git = await Git.writing(worktree.path, env, permit);
  const repository = new Git(worktree.repository, env);
  const [[into, before], checkouts] = await Promise.all([
    destinationOf(git, worktree, request.into),
    checkoutsOf(repository),
  ]);
  const { head, branch: source = 'HEAD' } = checkouts.find(({ path }) => path === worktree.path) ?? {};
  if (!head) throw new MaestroError('invalid_input', `The worktree's branch ${source} has no commit yet.`);
  if (source === into)
    throw new MaestroError('invalid_input', `The worktree is on ${into} itself. Name another branch with "into".`);
  const holder = checkouts.find(({ branch }) => branch === into)?.path;
  if (holder && !existsSync(holder))
    throw new MaestroError('not_found', `${into} is checked out in ${holder}, which is gone. ${UNTOUCHED}`);

  const tree = await snapshot(git, included);
  const work = tree === (await treeOf(git, head)) ? head : await commit(git, tree, [head], request.message);
  const result = await combine(git, before, work, source, into);
  const copies = included.patterns
    ? await changedCopies(git, worktree, included, await git.paths('ls-files', '--others'))
    : [];
  const notes = copies.length > 0 ? [`Ignored files are not merged, and these have changed: ${someOf(copies)}.`] : [];
  if (result === before)
    return { merged: false, into, commit: before, files: 0, note: ['There is nothing to merge.', ...notes].join(' ') };

  const changes = await changesBetween(git, before, result);
  if (holder) await advance(await Git.writing(holder, env, permit), into, result, changes);
  else await repository.run(['branch', '--force', '--no-track', into, result]);
  if (!holder) notes.push(`${into} is not checked out, so the branch has moved and no files have.`);
  if (work !== head) {
    try {
      await git.run(['update-ref', '-m', 'maestro merge', 'HEAD', work, head]);
      await git.run(['read-tree', '--reset', work]);
      await settleFiltered(git);
      notes.push(`Its uncommitted work became commit ${work.slice(0, 8)}.`);
    } catch (error) {
      notes.push(`The worktree still shows the merged work as uncommitted: ${messageOf(error)}`);
    }
  }
  return { merged: true, into, commit: result, files: changes.size, note: notes.join(' ') || undefined };
}
