// Makes, merges and removes our worktrees. It knows nothing of sessions.
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { MaestroError, messageOf } from '../errors.ts';
import { Git } from '../git.ts';
import type { Environment } from '../home.ts';
import { checkoutOf, isInside, repositoryOf } from '../workspaces.ts';
import { branchesOf, checkoutsOf, currentBranch, isLinked, refOf } from './checkouts.ts';
import { copyFiles, filesToCopy, patternsIn, stampsOf } from './included.ts';
import { settleFresh } from './index-entries.ts';
import { lossesOf } from './losses.ts';
import { type Merged, type MergeRequest, mergeWorktree } from './merge.ts';
import type { Furnishing, Worktree } from './model.ts';
import { assertBranchName, folderNameFor, freeBranch, remoteBranchFor } from './names.ts';
import { WorktreeRecords } from './records.ts';
import { runSetUp } from './set-up.ts';
import { Lanes } from './turn-taking.ts';

export interface NewWorktree extends Furnishing, Pick<Worktree, 'madeBy' | 'key'> {
  /** Any folder of the checkout to start from. */
  cwd: string;
  branch?: string;
  title?: string;
  /** Throws unless the asker may have this branch, which exists already, here or on a remote. */
  permitBranch(branch: string): void;
}

export interface Removal {
  env: Environment;
  /** Skips the loss test. */
  discard?: boolean;
  /** Asked at the last moment: why it must stay, if something has come to use it. */
  objection?(): string | undefined;
}

export function requireCheckout(cwd: string): string {
  const checkout = checkoutOf(cwd);
  if (checkout) return checkout;
  throw new MaestroError('invalid_input', `${cwd} is in no git repository, and a worktree needs one.`);
}

export class WorktreeKeeper {
  readonly records: WorktreeRecords;
  /** Git trips over a worktree that is half added, and merges into one branch must see each other. */
  readonly #repositories = new Lanes();
  readonly #unfinished = new Set<Worktree>();
  /** By path. */
  readonly #removals = new Map<string, Promise<unknown>>();

  constructor(stateDir: string) {
    this.records = new WorktreeRecords(stateDir);
  }

  async create(request: NewWorktree): Promise<Worktree> {
    const { env, madeBy, title, key } = request;
    const checkout = requireCheckout(request.cwd);
    const repository = repositoryOf(checkout) ?? checkout;
    const origin = await Git.writing(checkout, env, request.permit);
    const [head, from] = await Promise.all([origin.commitOf('HEAD'), currentBranch(origin)]);
    if (!head)
      throw new MaestroError(
        'invalid_input',
        `${checkout} has no commit yet, and a worktree starts from one. Commit first.`,
      );
    if (request.branch) await assertBranchName(origin, request.branch);
    let path: string;
    do path = join(this.records.folder, folderNameFor(repository, title ?? request.branch));
    while (this.records.wasUsed(path));
    const plan = { path, repository, madeBy, origin: { checkout, branch: from }, unready: key, createdAt: Date.now() };

    const worktree = await this.#make(origin, request, async (git) => {
      const branch = request.branch ?? freeBranch(await this.#branchesIn(git), title);
      const holder = (await checkoutsOf(git)).find((each) => each.branch?.toLowerCase() === branch.toLowerCase());
      if (holder) {
        throw new MaestroError(
          'conflict',
          `The branch "${holder.branch}" is checked out in ${holder.path}, and can be in only one place. Leave "branch" out for a new one, or open the session there.`,
        );
      }
      const existing = await git.commitOf(refOf(branch));
      const upstream = request.branch && !existing ? await remoteBranchFor(git, branch) : undefined;
      const tip = upstream ? await git.commitOf(upstream) : existing;
      if (tip) request.permitBranch(branch);
      return { ...plan, branch, madeBranch: !existing, upstream, base: tip ?? head };
    }).catch((error) => this.abandon(this.records.holding(path), env, error));
    if (key) this.records.amend(worktree, { key, unready: undefined });
    return worktree;
  }

  /** Makes it again at its old path, as it last was committed. If only the set-up command fails, it stays. */
  async restore(old: Worktree, furnishing: Furnishing): Promise<void> {
    const { path, repository } = old;
    if (existsSync(path)) return;
    if (!existsSync(repository))
      throw new MaestroError('not_found', `The worktree ${path} cannot be made again, since ${repository} is gone.`);
    const checkout = existsSync(old.origin.checkout) ? old.origin.checkout : repository;
    const origin = await Git.writing(checkout, furnishing.env, furnishing.permit);
    await this.#make(origin, furnishing, async (git) => {
      if (existsSync(path)) throw new MaestroError('busy', `Another call is making ${path} again. Try once more.`);
      // Its folder was deleted by hand.
      const stale = this.records.holding(path);
      const checkouts = await checkoutsOf(git);
      const listed = checkouts.find((each) => each.path === path);
      if (listed) await git.run(['worktree', 'remove', '--force', path]);
      if (stale) this.records.retire(stale, listed?.head, false);
      const starts = [listed?.head, old.lastCommit, old.origin.branch && refOf(old.origin.branch), 'HEAD'];
      const lastCommit = (await Promise.all(starts.map((start) => start && git.commitOf(start)))).find(Boolean);
      const again = { ...old, origin: { ...old.origin, checkout }, lastCommit };
      const branches = await this.#branchesIn(git);
      // We deleted a branch of our own, so one of that name is now somebody else's.
      const usable =
        !checkouts.some((each) => each !== listed && each.branch === old.branch) &&
        !(old.madeBranch && !stale && branches.includes(old.branch));
      if (usable) return { ...again, madeBranch: old.madeBranch || !branches.includes(old.branch) };
      const branch = freeBranch(branches, old.branch.replace(/^.*\//, ''));
      return { ...again, branch, madeBranch: true, upstream: undefined };
    });
  }

  /** Removes a worktree that nothing came to use, unless it holds work, and throws the `error` that is the cause. */
  async abandon(worktree: Worktree | undefined, env: Environment, error: unknown): Promise<never> {
    const reason = worktree && (await this.remove(worktree, { env }));
    if (worktree && !reason) this.records.forget(worktree);
    if (!reason || !(error instanceof MaestroError)) throw error;
    error.message += `\nThe worktree ${worktree.path} is kept. ${reason}`;
    throw error;
  }

  lossesOf(worktree: Worktree, env: Environment): Promise<string[]> {
    return this.#repositories.run(worktree.repository, () => lossesOf(worktree, this.records, env));
  }

  /** Resolves with the reason if it stays. */
  remove(worktree: Worktree, { env, discard, objection }: Removal): Promise<string | undefined> {
    return this.#repositories.run(worktree.repository, async () => {
      if (!this.records.all.includes(worktree)) return undefined;
      if (this.#unfinished.has(worktree)) return 'It is still being made.';
      const losses = discard ? [] : await lossesOf(worktree, this.records, env);
      if (losses.length > 0) return `It has ${losses.join('; ')}.`;
      // Nothing waits between the last objection and the entry that turns newcomers away.
      const reason = objection?.();
      if (reason) return reason;
      const removal = this.#delete(worktree, env)
        .catch((error) => `It could not be removed: ${messageOf(error)}`)
        .finally(() => this.#removals.delete(worktree.path));
      this.#removals.set(worktree.path, removal);
      return removal;
    });
  }

  /** The removal under way of the worktree that the folder is in. It never rejects. */
  removalAt(folder: string): Promise<unknown> | undefined {
    return [...this.#removals].find(([path]) => isInside(folder, path))?.[1];
  }

  merge(worktree: Worktree, request: MergeRequest): Promise<Merged> {
    return this.#repositories.run(worktree.repository, () =>
      mergeWorktree(worktree, this.records.includedIn(worktree), request),
    );
  }

  /** A name that a worktree of ours still goes by is taken, even if its branch was renamed. */
  async #branchesIn(git: Git): Promise<string[]> {
    const ours = this.records.all.filter(({ repository }) => repository === git.folder);
    return [...(await branchesOf(git)), ...ours.map(({ branch }) => branch)];
  }

  /** Only `plan` and the entry in the repository wait for their turn. The slow steps run beside those of others. */
  async #make(origin: Git, furnishing: Furnishing, plan: (git: Git) => Promise<Worktree>): Promise<Worktree> {
    const { env, permit, setUp } = furnishing;
    const patterns = patternsIn(origin.folder);
    const files = await filesToCopy(origin, patterns, furnishing.copyMegabytes);
    const repository = new Git(repositoryOf(origin.folder) ?? origin.folder, env);
    const worktree = await this.#repositories.run(repository.folder, async () => {
      const planned = await plan(repository);
      const isNew = planned.madeBranch && !(await repository.commitOf(refOf(planned.branch)));
      if (isNew) await repository.run(['branch', '--no-track', planned.branch, planned.lastCommit ?? planned.base]);
      // The remote branch may have gone by the time that a worktree is made again.
      if (isNew && planned.upstream)
        await repository.run(['branch', `--set-upstream-to=${planned.upstream}`, planned.branch]).catch(() => {});
      this.records.add(planned);
      await origin.run(['worktree', 'add', '--quiet', '--no-checkout', planned.path, planned.branch]);
      this.#unfinished.add(planned);
      return planned;
    });
    try {
      const git = await Git.writing(worktree.path, env, permit);
      await git.run(['read-tree', '--reset', '-u', 'HEAD']).catch(async (error) => {
        // Half a checkout would count as work.
        await rm(worktree.path, { recursive: true, force: true });
        throw error;
      });
      await settleFresh(git);
      try {
        await copyFiles(files, origin.folder, worktree.path);
        if (setUp) await runSetUp(setUp, worktree, env);
      } finally {
        if (patterns) this.records.setIncluded(worktree, await stampsOf(git, patterns, files));
      }
      return worktree;
    } finally {
      this.#unfinished.delete(worktree);
    }
  }

  /** `git worktree prune` would also drop the user's own worktrees on a disk that is not mounted. */
  async #delete(worktree: Worktree, env: Environment): Promise<undefined> {
    const { path, repository, branch, madeBranch } = worktree;
    const git = existsSync(repository) ? new Git(repository, env) : undefined;
    const listed = git && (await checkoutsOf(git)).find((each) => each.path === path);
    if (!listed || !isLinked(worktree)) await rm(path, { recursive: true, force: true });
    if (listed) await git?.run(['worktree', 'remove', '--force', path]);
    const tip = await git?.commitOf(refOf(branch));
    // Git refuses if the branch has since been checked out elsewhere.
    const deleted = madeBranch && (!tip || (await git?.ask(['branch', '--delete', '--force', branch])) !== undefined);
    this.records.retire(worktree, listed?.head ?? tip, deleted);
    return undefined;
  }
}
