// Carries a plan's run out: starts each task when it may start, gives it a folder, and records how it ends.
import { existsSync } from 'node:fs';
import { MaestroError, messageOf } from '../../base/errors.ts';
import { Listeners, until } from '../../base/listeners.ts';
import { log } from '../../base/log.ts';
import { changesBetween } from '../../base/worktrees/merge.ts';
import { Lanes } from '../../base/worktrees/turn-taking.ts';
import type { PlanRun, Verdict, WorkTask } from '../model.ts';
import { Attempt, answersGiven, type Context, TaskFailure } from './attempt.ts';
import { writeCheckpoints } from './checkpoints.ts';
import { finishMerge, integrate } from './integration.ts';
import type { Work } from './model.ts';
import { coordinate } from './planning.ts';
import { emptyTree, push } from './repository.ts';
import { TaskWork } from './task-work.ts';
import { isHeld, summaryOf } from './views.ts';
import { Workspace } from './workspace.ts';

export type Surroundings = Omit<Context, 'workspace' | 'lanes'>;

const isOwn = ({ work }: WorkTask): boolean => work.phase === 'task';

export class Execution {
  readonly #context: Context;
  readonly #run: PlanRun;
  readonly #changed = new Listeners();
  readonly #active = new Set<WorkTask>();

  constructor({ announce, ...surroundings }: Surroundings) {
    const { parts, run, save } = surroundings;
    this.#run = run;
    this.#context = {
      ...surroundings,
      workspace: new Workspace(parts, run, () => save()),
      lanes: new Lanes(),
      announce: (task) => {
        announce(task);
        this.#changed.emit();
      },
    };
  }

  async carryOut(): Promise<Verdict> {
    const run = this.#run;
    const { workspace, signal } = this.#context;
    await workspace.open();
    const planner = run.tasks.find(({ work }) => work.phase === 'planning' && work.status !== 'completed');
    if (planner) await this.#take(planner, (work) => coordinate(work, () => this.#runTasks()));
    else await this.#runTasks();
    for (const task of run.tasks.filter(({ work }) => work.phase === 'review' || work.phase === 'finalize')) {
      const failed = run.tasks.slice(0, run.tasks.indexOf(task)).find(({ work }) => work.status !== 'completed');
      if (task.work.status === 'completed' || task.work.status === 'failed') continue;
      if (failed) this.#end(task, 'blocked', `It follows ${isOwn(failed) ? `task ${failed.id}` : failed.id}.`);
      else if (await this.#hasChanges()) await this.#take(task, (work) => this.#complete(work));
      else this.#end(task, 'completed', 'There were no changes to look at.');
    }
    signal.throwIfAborted();
    if (run.tasks.some(({ work }) => work.status !== 'completed')) return { status: 'failed', report: summaryOf(run) };
    if (run.plan.setup.push && run.plan.git) {
      const remote = await push(await workspace.git(), run.plan.git.branch).catch((error) => {
        throw new MaestroError('program_failed', `${summaryOf(run)}\nThe push failed: ${messageOf(error)}`);
      });
      workspace.note(`${run.plan.git.branch} has been pushed to ${remote}.`);
    }
    return { status: 'completed', report: summaryOf(run) };
  }

  /** Once the run has its verdict, and before its sessions go: keeps what a resumed run needs. */
  interrupt(): void {
    const { parts } = this.#context;
    for (const task of this.#run.tasks.filter(({ work }) => work.status === 'running')) {
      const open = task.steps.filter(({ verdict }) => !verdict);
      const asking = open
        .flatMap(({ sessionId }) => (sessionId ? parts.questions.of(sessionId) : []))
        .find(({ kind }) => kind === 'ask' || kind === 'question');
      const askedAgain = task.steps[task.work.from];
      const stillOpen = askedAgain?.verdict ? undefined : task.work.unanswered;
      task.work.unanswered = asking ? { text: asking.text, options: asking.options } : stillOpen;
      task.work.told.push(...open.flatMap((step) => answersGiven(parts, step)));
      for (const step of open)
        Object.assign(step, { verdict: 'unfinished', text: 'The run was stopped.', endedAt: Date.now() });
      this.#end(task, 'stopped');
    }
    const { verdict } = this.#run;
    const summary = summaryOf(this.#run);
    if (verdict?.status === 'stopped' && !verdict.report.includes(summary)) verdict.report += `\n${summary}`;
  }

  /** Once its sessions have gone. Resolves with the tasks' worktrees that hold work. */
  async clearUp(): Promise<{ path: string; reason: string }[]> {
    const run = this.#run;
    const { workspace, parts } = this.#context;
    const kept: { path: string; reason: string }[] = [];
    const attempt = (act: () => Promise<unknown>): Promise<unknown> =>
      act().catch((error) => log(`cannot tidy up after run ${run.id}`, error));
    for (const { work } of run.tasks) {
      // Also one whose folder is gone: a crash may have cut its removal short, and left its branch.
      const cwd = work.place?.apart ? work.place.cwd : undefined;
      if (cwd) await attempt(() => workspace.tidy(cwd));
      const reason = cwd && (await parts.worktrees.releaseAt(workspace.caller, cwd));
      if (cwd && reason) kept.push({ path: parts.worktrees.holding(cwd)?.path ?? cwd, reason });
    }
    if (!run.workspace || !existsSync(workspace.cwd)) return kept;
    await attempt(async () => {
      await workspace.settleTaskFiles();
      // A plan that was being written is the agent's draft, and no edit of ours.
      if (!run.tasks.some(({ work }) => work.phase === 'planning' && work.status !== 'completed'))
        await workspace.showProgress();
      await workspace.tidy(workspace.cwd);
      const { git } = run.plan;
      if (!git || !this.#occupant()) return;
      const repository = await workspace.git();
      git.left = await workspace.treeIn(workspace.cwd);
      git.leftOn = (await repository.commitOf('HEAD')) ?? (await emptyTree(repository));
    });
    await attempt(async () => writeCheckpoints(run));
    return kept;
  }

  async #hasChanges(): Promise<boolean> {
    const base = this.#run.plan.git?.base;
    if (!base) return false;
    const git = await this.#context.workspace.git();
    const head = await git.commitOf('HEAD');
    return head !== undefined && (await changesBetween(git, base, head)).size > 0;
  }

  /** The task whose uncommitted work lies in the run's own folder. */
  #occupant(): WorkTask | undefined {
    return this.#run.tasks.find(({ work }) => work.place?.apart === false && work.status !== 'completed');
  }

  #start(task: WorkTask): void {
    this.#active.add(task);
    void this.#take(task, (work) => this.#complete(work))
      .catch((error) => this.#context.signal.aborted || log(`cannot end task ${task.id}`, error))
      .finally(() => {
        this.#active.delete(task);
        this.#changed.emit();
      });
  }

  /** A worktree starts from a commit, so before the first one the run's own folder is all there is. */
  async #hasFolderFor({ work }: WorkTask): Promise<boolean> {
    if (work.place || !this.#run.plan.git || !this.#occupant()) return true;
    return (await (await this.#context.workspace.git()).commitOf('HEAD')) !== undefined;
  }

  /** Resolves once none of the plan's own tasks can get further. */
  async #runTasks(): Promise<void> {
    const { parts, signal } = this.#context;
    const { setup, declaresOrder } = this.#run.plan;
    const tasks = this.#run.tasks.filter(isOwn);
    const byId = new Map(tasks.map((task) => [task.id, task]));
    const isOpen = (task: WorkTask | undefined): boolean => task !== undefined && task.work.status !== 'completed';
    // Where a plan says nothing of dependencies, each task builds on all before it.
    const awaited = (task: WorkTask, first: WorkTask | undefined): WorkTask | undefined =>
      !declaresOrder && !setup.parallel && first !== task
        ? first
        : task.work.dependsOn.map((id) => byId.get(id)).find(isOpen);
    let stirred = true;
    const unsubscribe = this.#changed.add(() => {
      stirred = true;
    });
    for (const task of tasks) if (task.work.status === 'running') this.#start(task);
    while (stirred || this.#active.size > 0) {
      await until([this.#changed], () => stirred);
      stirred = false;
      const working = [...this.#active].filter((task) => !isHeld(parts, this.#run, task));
      const first = tasks.find(isOpen);
      const next =
        working.length < setup.atOnce && tasks.find((task) => task.work.status === 'pending' && !awaited(task, first));
      if (!next || !(await this.#hasFolderFor(next)) || signal.aborted) continue;
      this.#start(next);
      stirred = true;
    }
    unsubscribe();
    signal.throwIfAborted();
    const first = tasks.find(isOpen);
    for (const task of tasks.filter(({ work }) => work.status === 'pending'))
      Object.assign(task.work, {
        status: 'blocked',
        reason: `It waits for task ${(awaited(task, first) ?? this.#occupant())?.id}.`,
      });
    // One write for what may be thousands.
    this.#run.tasks = [...this.#run.tasks];
    this.#context.save();
  }

  /** Rejects only when the run is stopped. */
  async #take(task: WorkTask, act: (work: TaskWork) => Promise<void>): Promise<void> {
    const { workspace, parts, signal, save } = this.#context;
    if (task.work.status === 'failed') return;
    task.work.status = 'running';
    save(task);
    try {
      if (task.work.phase === 'planning') workspace.furnish(workspace.cwd);
      await act(new TaskWork(new Attempt(this.#context, task)));
      this.#end(task, 'completed');
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof TaskFailure || error instanceof MaestroError)) log(`task ${task.id} failed`, error);
      task.work.unanswered = undefined;
      this.#end(task, 'failed', messageOf(error));
    }
    const { place, phase, reason } = task.work;
    if (phase === 'planning') return;
    await this.#context.lanes.run('branch', () => workspace.showProgress());
    if (!place?.apart || reason) return;
    await workspace.tidy(place.cwd);
    await parts.worktrees.releaseAt(workspace.caller, place.cwd);
  }

  async #complete(work: TaskWork): Promise<void> {
    const { task } = work.attempt;
    await this.#place(task);
    await work.askAgain();
    await finishMerge(work);
    await work.carryOut();
    if (!task.work.place?.apart) return;
    await integrate(work, async () => {
      const occupant = this.#occupant();
      return (
        !!occupant &&
        this.#active.has(occupant) &&
        until([this.#changed], () => !this.#active.has(occupant), Infinity, this.#context.signal)
      );
    });
  }

  /** In the run's own folder, unless tasks run in parallel, or uncommitted work lies there that its commit must not take. */
  async #place(task: WorkTask): Promise<void> {
    const { workspace, save, lanes } = this.#context;
    const { git, setup } = this.#run.plan;
    const take = async (place: Work['place']): Promise<void> => {
      task.work.place = place;
      save(task);
    };
    if (!task.work.place) {
      const isShared = setup.parallel && isOwn(task);
      await lanes.run('folder', async () => {
        if (!git || (!isShared && !this.#occupant() && (await workspace.isClean())))
          await take({ cwd: workspace.cwd, apart: false });
      });
    }
    if (!task.work.place)
      await workspace.makeWorktree(task.id, `task ${task.id} ${task.title}`, workspace.cwd, (cwd) =>
        take({ cwd, apart: true }),
      );
    if (task.work.place && task.steps.length === task.work.from) workspace.furnish(task.work.place.cwd);
  }

  #end(task: WorkTask, status: Work['status'], reason?: string): void {
    Object.assign(task.work, { status, reason });
    this.#context.save(task);
  }
}
