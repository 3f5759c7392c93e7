// The folders in which a run's tasks work, and the copy of the plan in each.
import { randomUUID } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { replaceFile } from '../../base/files.ts';
import { GIT_PROGRAM, type Git } from '../../base/git.ts';
import { checkoutOf, isInside } from '../../base/workspaces.ts';
import { currentBranch } from '../../base/worktrees/checkouts.ts';
import { snapshot } from '../../base/worktrees/merge.ts';
import type { Included } from '../../base/worktrees/model.ts';
import type { Caller } from '../../sessions/caller.ts';
import type { PlanRun, WorkTask } from '../model.ts';
import { callerOf, type StepParts } from '../steps.ts';
import {
  differsBeyondTicks,
  expectedText,
  retick,
  rewrite,
  type Ticking,
  textOf,
  weakenedTaskFiles,
} from './plan-file.ts';
import { assertOnBranch, commitAll, dirtyIn, exposedIn } from './repository.ts';

/** For a plan that lies outside the project, where an agent may not write. */
const STAND_IN = '.maestro-plan.md';
const MAX_NOTES = 100;

export const rootOf = (cwd: string): string => checkoutOf(cwd) ?? cwd;

/** A plan's path from the root of any of its run's folders. */
export const planFileIn = (root: string, path: string): string =>
  isInside(path, root) ? relative(root, path) : STAND_IN;

export class Workspace {
  readonly caller: Caller;
  readonly #parts: StepParts;
  readonly #run: PlanRun;
  readonly #save: () => void;
  readonly #planFile: string | undefined;

  constructor(parts: StepParts, run: PlanRun, save: () => void) {
    this.#parts = parts;
    this.#run = run;
    this.#save = save;
    const { path, setup } = run.plan;
    this.#planFile = path && planFileIn(rootOf(run.cwd), path);
    this.caller = callerOf(run, async () => ({
      ...(await parts.environments.whole(run)),
      ...(setup.git && { [GIT_PROGRAM]: setup.git }),
    }));
  }

  /** The run's own folder: the user's, or its worktree. */
  get cwd(): string {
    return this.#run.workspace?.path ?? this.#run.cwd;
  }

  git(cwd = this.cwd): Promise<Git> {
    return this.#parts.worktrees.gitIn(this.caller, rootOf(cwd));
  }

  planIn(cwd: string): string | undefined {
    return this.#planFile && join(rootOf(cwd), this.#planFile);
  }

  note(text: string): void {
    const { notes } = this.#run.plan;
    if (notes.length >= MAX_NOTES || notes.includes(text)) return;
    notes.push(text);
    this.#save();
  }

  async open(): Promise<void> {
    const run = this.#run;
    if (run.workspace) return;
    const take = async (path: string): Promise<void> => {
      const branch = run.worktree ? await currentBranch(await this.git(path)) : undefined;
      if (run.plan.git && branch) run.plan.git.branch = branch;
      run.workspace = { path, branch };
      this.#save();
    };
    await (run.worktree ? this.makeWorktree('', run.name, run.cwd, take) : take(run.cwd));
  }

  /** `take` is to store the folder. Until it has, a repeat with the same `name` finds the same worktree. */
  makeWorktree(name: string, title: string, from: string, take: (cwd: string) => Promise<void>): Promise<void> {
    const { id } = this.#run;
    return this.#parts.worktrees.opening(
      this.caller,
      { cwd: from, title, sessionId: id, key: { name: `run:${id}:${name}` } },
      take,
    );
  }

  /** What no commit takes: the user's uncommitted files, and the plan unless only its ticks have changed. */
  asideIn(cwd: string): string[] {
    const { git } = this.#run.plan;
    const path = this.planIn(cwd);
    const keepsPlan = path && !(git?.commitsPlan && !differsBeyondTicks(this.#run, textOf(path)));
    return [
      ...(this.#isUsers(cwd) ? (git?.aside ?? []) : []),
      ...(keepsPlan && this.#planFile ? [this.#planFile] : []),
    ];
  }

  async isClean(cwd = this.cwd): Promise<boolean> {
    const git = await this.git(cwd);
    const aside = new Set([...this.asideIn(cwd), this.#planFile, ...(await this.#exposedIn(git))]);
    return (await dirtyIn(git)).every((file) => aside.has(file));
  }

  /** Stands for the files as they are now. */
  async treeIn(cwd: string): Promise<string> {
    const git = await this.git(cwd);
    return snapshot(git, await this.#includedIn(git), [...this.asideIn(cwd), this.#planFile ?? []].flat());
  }

  /** Gives a folder other than the plan's own the plan as it now stands. */
  furnish(cwd: string): void {
    const path = this.planIn(cwd);
    if (path && path !== this.#run.plan.path && this.#run.plan.text)
      rewrite(path, expectedText(this.#run, this.#ticking(cwd)));
  }

  /** Puts the ticks right, with `passed` counted as completed. Edits that would weaken a later run are set aside. */
  async settle(cwd: string, passed?: WorkTask, path = this.planIn(cwd)): Promise<void> {
    const run = this.#run;
    if (!path || !run.plan.text || (!existsSync(path) && !run.plan.git?.commitsPlan)) return;
    const [text, ticking] = [textOf(path), this.#ticking(cwd, passed)];
    const isEditedCopy = path !== run.plan.path && differsBeyondTicks(run, text);
    const settled = isEditedCopy ? undefined : await retick(run, text, path, ticking);
    if (settled === undefined) this.#notePutBack('The plan', text);
    else if (differsBeyondTicks(run, text))
      this.note(
        'The plan was edited during the run. The edits stay uncommitted and count from the next run on, so read them.',
      );
    // Somebody may have saved it while it was being read.
    if (textOf(path) === text) rewrite(path, settled ?? expectedText(run, ticking));
  }

  /** The user's own file shows the progress, unless the work is on another branch. */
  async showProgress(): Promise<void> {
    if (!this.#run.worktree) await this.settle(this.cwd, undefined, this.#run.plan.path);
  }

  /** The next run reads the tasks' own files again, so edits that would weaken it are set aside. */
  async settleTaskFiles(): Promise<void> {
    if (this.#run.worktree) return;
    for (const [path, first] of await weakenedTaskFiles(this.#run)) {
      this.#notePutBack(path, textOf(path));
      rewrite(path, first);
    }
  }

  /** Returns the copy's path. */
  keep(text: string): string {
    const path = join(
      this.#parts.home.stateDir,
      'runs/plans',
      `${this.#run.id.slice(0, 8)}-${randomUUID().slice(0, 8)}.md`,
    );
    replaceFile(path, text);
    return path;
  }

  async commit(cwd: string, task: WorkTask, message: string): Promise<string | undefined> {
    const { git: state } = this.#run.plan;
    await this.settle(cwd, task);
    if (!state) return undefined;
    const git = await this.git(cwd);
    if (!task.work.place?.apart) await assertOnBranch(git, state.branch);
    return commitAll(git, await this.#includedIn(git), this.asideIn(cwd), message);
  }

  /** Git takes ticks on neighbouring lines for a conflict. Resolves with the conflicts that are left. */
  async mergeTicks(git: Git, task: WorkTask, conflicts: string[]): Promise<string[]> {
    const file = this.#planFile;
    if (!file || !conflicts.includes(file)) return conflicts;
    const sides = await Promise.all(
      [2, 3].map((side) => git.run(['cat-file', '--filters', `:${side}:${file}`]).catch(() => '')),
    );
    if (sides.some((text) => differsBeyondTicks(this.#run, text))) return conflicts;
    rewrite(join(git.folder, file), expectedText(this.#run, this.#ticking(git.folder, task)));
    await git.run(['update-index', '--', file]);
    return conflicts.filter((each) => each !== file);
  }

  /** Uncommitted ticks or edits in the plan must not stand in the way of a commit that has ticks too. */
  async withCommittedPlan<Result>(git: Git, act: () => Promise<Result>): Promise<Result> {
    const path = this.planIn(git.folder);
    if (!path || !this.#run.plan.git?.commitsPlan || !(await this.#isPlanChanged(git))) return act();
    const text = textOf(path);
    const copy = differsBeyondTicks(this.#run, text) && this.keep(text);
    await this.#restorePlan(git);
    try {
      return await act();
    } finally {
      rewrite(path, text);
      if (copy) rmSync(copy);
    }
  }

  /** Takes the copy of the plan away, which would count as work. */
  async tidy(cwd: string): Promise<void> {
    const path = this.planIn(cwd);
    if (!path || path === this.#run.plan.path || !existsSync(path)) return;
    const git = this.#run.plan.git && (await this.git(cwd));
    if (git && (await git.paths('ls-files', '--', `:(literal)${this.#planFile}`)).length > 0)
      await this.#restorePlan(git);
    else rmSync(path);
  }

  #notePutBack(what: string, text: string): void {
    if (text)
      this.note(`${what} was edited during the run, and has been put back. The edited text is in ${this.keep(text)}.`);
  }

  async #exposedIn(git: Git): Promise<string[]> {
    const exposed = this.#isUsers(git.folder) ? await exposedIn(git, this.#run.plan.git?.ignored ?? []) : [];
    if (exposed.length > 0)
      this.note('Some files that git ignored when the run began are ignored no longer. They have not been committed.');
    return exposed;
  }

  /** The user's ignored files stay out of a commit just as their copies in a worktree do. */
  async #includedIn(git: Git): Promise<Included> {
    const { patterns, stamps } = this.#parts.worktrees.includedIn(git.folder);
    const exposed = (await this.#exposedIn(git)).map((file): Included['stamps'][number] => [file, '']);
    return { patterns, stamps: [...stamps, ...exposed] };
  }

  async #isPlanChanged(git: Git): Promise<boolean> {
    return (await git.ask(['diff', '--quiet', '--no-ext-diff', '--', `:(literal)${this.#planFile}`])) === undefined;
  }

  #restorePlan(git: Git): Promise<unknown> {
    return git.run(['checkout-index', '--force', '--index', '--', this.#planFile ?? '']);
  }

  #isUsers(cwd: string): boolean {
    return rootOf(cwd) === rootOf(this.#run.cwd);
  }

  #ticking(cwd: string, passed?: WorkTask): Ticking {
    return (task) => {
      const { status, place } = task.work;
      if (task === passed || status === 'completed') return 'ticked';
      return status === 'running' && place?.cwd === cwd && task.steps.length > task.work.from
        ? 'as they are'
        : 'as at first';
    };
  }
}
