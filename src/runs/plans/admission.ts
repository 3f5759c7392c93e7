// What must hold in git before a run starts, so that it can neither commit nor lose the user's own work.
import { relative } from 'node:path';
import { MaestroError } from '../../base/errors.ts';
import type { Git } from '../../base/git.ts';
import { currentBranch, operationIn } from '../../base/worktrees/checkouts.ts';
import { changesBetween, snapshot } from '../../base/worktrees/merge.ts';
import { type Included, someOf } from '../../base/worktrees/model.ts';
import type { PlanState } from './model.ts';
import { baseOf, dirtyIn, ignoredIn } from './repository.ts';
import { planFileIn } from './workspace.ts';

const SETTINGS = /(^|\/)\.(maestro|maestrun)\//;

export interface Admission {
  git: Git;
  plan: Omit<PlanState, 'git'>;
  /** The plan's linked files and the requirements. */
  related: string[];
  /** It has a worktree of its own. */
  apart: boolean;
  baseRef: string;
  included: Included;
  /** Of the run that is being resumed. */
  before?: PlanState['git'];
  /** Called if the uncommitted work that it left has been stashed or thrown away. */
  onWorkGone(): void;
}

export async function admit({
  git,
  plan,
  related,
  apart,
  baseRef,
  included,
  before,
  onWorkGone,
}: Admission): Promise<PlanState['git']> {
  const { folder } = git;
  const planFile = plan.path && planFileIn(folder, plan.path);
  const [dirty, branch, head, base, tracked] = await Promise.all([
    dirtyIn(git),
    currentBranch(git),
    git.commitOf('HEAD'),
    before && !baseRef ? before.base : baseOf(git, baseRef),
    planFile ? git.paths('ls-files', '--', `:(literal)${planFile}`) : [],
  ]);
  if (!head && (apart || plan.setup.parallel))
    throw new MaestroError(
      'invalid_input',
      `${folder} has no commit yet, and a worktree starts from one. Commit first.`,
    );
  if (plan.choices.review && (!head || base === head))
    throw new MaestroError(
      'invalid_input',
      `${branch ?? 'HEAD'} has no commits of its own to review. Say with "baseRef" what to compare it with.`,
    );
  const commitsPlan = tracked.length > 0 && !dirty.includes(planFile ?? '') && plan.setup.orchestrator !== 'agent';
  if (apart)
    return { branch: before?.branch, base, aside: [], commitsPlan: commitsPlan && (before?.commitsPlan ?? true) };

  const operation = operationIn(folder);
  if (operation)
    throw new MaestroError('conflict', `${folder} has ${operation} in progress. Finish or abort it first.`);
  if (before && before.branch !== branch)
    throw new MaestroError(
      'conflict',
      `The unfinished run of this plan worked on ${before.branch ?? 'a detached HEAD'}. Go back there to resume it, or start anew with "fresh".`,
    );
  const forTheRun = new Set([planFile, ...Object.keys(plan.guides), ...related.map((path) => relative(folder, path))]);
  const aside = dirty.filter((file) => forTheRun.has(file) || SETTINGS.test(file));
  let others = dirty.filter((file) => !aside.includes(file));
  // What the run's own tasks have left, and nobody has touched since, is the run's to go on with.
  if (before?.left) {
    const now = await snapshot(git, included, aside);
    // Git may have pruned the tree since.
    const between = (from = '', to = ''): Promise<Map<string, string> | undefined> =>
      changesBetween(git, from, to).catch(() => undefined);
    const [touched, made, kept] = await Promise.all([
      between(before.left, now),
      between(before.leftOn, before.left),
      between(before.leftOn, now),
    ]);
    others = others.filter((file) => touched?.has(file) ?? true);
    if (!made || [...made.keys()].some((file) => !kept?.has(file))) onWorkGone();
  }
  if (others.length === 0)
    return {
      branch,
      base,
      aside: aside.filter((file) => file !== planFile),
      ignored: await ignoredIn(git),
      commitsPlan,
    };
  throw new MaestroError(
    'work_at_risk',
    `${folder} has uncommitted changes, which a task's commit would take in: ${someOf(others)}. Commit or stash them${before ? '' : ', or run with --worktree'}.`,
  );
}
