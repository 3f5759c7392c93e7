// Takes runs from accepted to ended. Each stage is on disk before the next, so a new daemon goes on where the last one was.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { atTime } from '../base/clock.ts';
import { messageOf } from '../base/errors.ts';
import type { Environment } from '../base/home.ts';
import { Listeners, until } from '../base/listeners.ts';
import { log } from '../base/log.ts';
import { isInside } from '../base/workspaces.ts';
import { type Ending, PUT_AWAY } from '../sessions/model.ts';
import type { Processes } from '../sessions/processes/processes.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions, SessionsOptions } from '../sessions/sessions.ts';
import type { Shelves } from '../sessions/shelves.ts';
import type { Released } from '../sessions/worktrees/worktrees.ts';
import { settleAllowance } from './allowance.ts';
import { Attachments } from './attachments.ts';
import { Environments } from './environments.ts';
import { RunHistory } from './history.ts';
import { Journal } from './journal.ts';
import { isPlanRun, nameOf, type PlanRun, type Run, type Step, stepsOf, type Task, type Verdict } from './model.ts';
import type { Execution } from './plans/execution.ts';
import { Revisions } from './revisions.ts';
import { awaitRest, callerOf, type StepParts, startStep } from './steps.ts';

export type NewRun = Omit<Run, 'id' | 'createdAt' | 'startedAt' | 'endedAt' | 'workspace' | 'alsoKept'>;

export interface EngineParts extends SessionsOptions {
  sessions: Sessions;
  shelves: Shelves;
  processes: Processes;
}

function verdictOf({ outcome, text, report, exitCode }: Ending): Verdict {
  const silence = exitCode === undefined ? `The turn was ${outcome}.` : `The command exited with code ${exitCode}.`;
  const words = [report?.summary, text].filter(Boolean).join('\n\n');
  return outcome === 'completed'
    ? { status: 'completed', report: words }
    : { status: 'failed', report: words || silence };
}

export class Engine {
  /** Fires when a run has a question or a session, and when it has ended. */
  readonly changed = new Listeners<Run>();
  readonly history: RunHistory;
  readonly attachments: Attachments;
  readonly environments: Environments;
  readonly revisions = new Revisions();
  readonly #parts: EngineParts & StepParts;
  readonly #journal: Journal;
  readonly #underWay = new Map<Run, AbortController>();
  #state: 'recovering' | 'serving' | 'halted' = 'recovering';
  #startsSoon = false;

  constructor(parts: EngineParts) {
    const folder = join(parts.home.stateDir, 'runs');
    this.attachments = new Attachments(join(folder, 'attachments'));
    this.environments = new Environments(parts.hosts);
    this.#parts = { ...parts, attachments: this.attachments, environments: this.environments };
    this.#journal = new Journal(join(folder, 'open.jsonl'));
    this.history = new RunHistory(join(folder, 'past'));
    parts.worktrees.heldBy = (path) => this.#holderOf(path);
  }

  get stepParts(): StepParts {
    return this.#parts;
  }

  /** By id, oldest first. */
  get open(): ReadonlyMap<string, Run> {
    return this.#journal.open;
  }

  /** Once the sessions have been taken up again. */
  recover(): void {
    this.#state = 'serving';
    for (const run of this.open.values()) if (run.startedAt || run.verdict) this.#begin(run);
    this.#startQueued();
  }

  /** The daemon is stopping: what happens to sessions from now on is for the next one to judge. */
  halt(): void {
    this.#state = 'halted';
  }

  idByKey(key: string): string | undefined {
    for (const run of this.open.values()) if (run.key === key) return run.id;
    return this.history.index.byKey.get(key)?.id;
  }

  /**
   * On disk before it returns. One that has a verdict already is only recorded. `env` is that of whoever starts it. With
   * `ended`, that run is open again.
   */
  submit(fields: NewRun, env?: Environment, ended?: Run): Run {
    const { settings, attachments } = this.#parts;
    const { id = randomUUID(), createdAt = Date.now(), workspace } = ended ?? {};
    const run: Run = {
      ...fields,
      id,
      createdAt,
      workspace: workspace && !workspace.removed ? { path: workspace.path, branch: workspace.branch } : undefined,
    };
    if (run.verdict) {
      this.#record(run);
      return run;
    }
    const count = this.open.size + 1;
    settings.enforce('limits.openRuns', count, `That would make ${count} open runs`, 'Wait for some');
    run.attachment = attachments.store(run);
    this.#journal.save(run);
    if (ended) this.history.delete([id]);
    if (env) this.environments.give(run, env);
    this.#emit('run.queued', run);
    this.#startQueued();
    return run;
  }

  /** With a task, only that has changed. */
  save(run: Run, task?: Task): void {
    this.#journal.save(run, task);
    this.#announce(run, task);
  }

  /** Resolves once it has ended, by this verdict or by one that came first. */
  async stop(run: Run, verdict: Verdict): Promise<void> {
    if (!this.open.has(run.id)) return;
    this.#judge(run, verdict);
    if (!this.#underWay.has(run)) this.#begin(run);
    await until([this.changed], () => !this.open.has(run.id), Infinity);
  }

  #announce(run: Run, task?: Task): void {
    this.revisions.note(run, task);
    this.changed.emit(run);
  }

  /** Between two steps no session is in a plan's worktree, and it may hold nothing yet. */
  #holderOf(path: string): string | undefined {
    const isHere = (cwd: string | undefined): boolean => cwd !== undefined && isInside(cwd, path);
    const holds = ({ workspace, tasks }: Run): boolean =>
      isHere(workspace?.path) || tasks.some(({ work }) => work?.status !== 'completed' && isHere(work?.place?.cwd));
    const run = [...this.open.values()].find((each) => each.plan && !each.verdict && holds(each));
    return run && `run ${nameOf(run)}`;
  }

  async #executionOf(run: PlanRun, signal: AbortSignal): Promise<Execution> {
    const { Execution } = await import('./plans/execution.ts');
    return new Execution({
      parts: this.#parts,
      run,
      signal,
      save: (task) => this.save(run, task),
      announce: (task) => this.#announce(run, task),
      isHalted: () => this.#state === 'halted',
    });
  }

  #startQueued(): void {
    if (this.#startsSoon) return;
    this.#startsSoon = true;
    // After the reply that accepts a run.
    setImmediate(() => {
      this.#startsSoon = false;
      const most = this.#parts.settings.get('limits.runs');
      const ahead = new Set<string | undefined>();
      for (const run of this.open.values()) {
        if (this.#underWay.size >= most || this.#state !== 'serving') return;
        if (!this.#underWay.has(run) && !(run.serial && ahead.has(run.automationId))) this.#begin(run);
        ahead.add(run.automationId);
      }
    });
  }

  #begin(run: Run): void {
    const stopping = new AbortController();
    this.#underWay.set(run, stopping);
    this.#execute(run, stopping.signal)
      .catch((error) => this.#judge(run, { status: 'failed', report: messageOf(error) }))
      .then(() => this.#clearUp(run))
      // It stays open and keeps its place, and the next daemon tries again.
      .catch((error) => log(`cannot end run ${run.id}`, error));
  }

  async #execute(run: Run, signal: AbortSignal): Promise<void> {
    if (run.verdict) return;
    if (!run.startedAt) {
      run.startedAt = Date.now();
      this.save(run);
      this.#emit('run.started', run);
    } else if (run.plan) {
      // A validation command that the last daemon had started is run again.
      await this.#parts.processes.end(({ terminalId }) => terminalId.startsWith(`${run.id}.`)).catch(() => {});
    }
    const { startedAt, timeLimit } = run;
    const overdue = (): void =>
      this.#judge(run, { status: 'failed', report: `It was stopped at its time limit of ${timeLimit} s.` });
    const cancel = timeLimit ? atTime(startedAt + timeLimit * 1000, overdue) : undefined;
    try {
      await settleAllowance(this.#parts, run, signal, () => this.#announce(run));
      if (isPlanRun(run)) {
        this.save(run);
        return this.#judge(run, await (await this.#executionOf(run, signal)).carryOut());
      }
      for (const step of stepsOf(run)) {
        await this.#take(run, step, signal);
        if (step.result?.outcome !== 'completed') break;
      }
    } finally {
      cancel?.();
    }
    const last = stepsOf(run).findLast(({ result }) => result)?.result;
    this.#judge(run, last ? verdictOf(last) : { status: 'completed', report: '' });
  }

  async #take(run: Run, step: Step, signal: AbortSignal): Promise<void> {
    if (!step.sessionId) {
      await startStep(this.#parts, run, step, signal);
      this.save(run);
    }
    const rest = step.result ?? (await awaitRest(this.#parts, step, signal, () => this.#state === 'halted'));
    if (typeof rest === 'string')
      this.#judge(run, { status: 'stopped', report: `Its session was ${PUT_AWAY[rest].word}.` });
    else step.result = rest;
  }

  /** The first verdict holds. */
  #judge(run: Run, verdict: Verdict): void {
    if (run.verdict || this.#state === 'halted') return;
    run.verdict = verdict;
    try {
      this.#journal.save(run);
    } catch (error) {
      log(`cannot save run ${run.id}`, error);
    }
    this.#underWay.get(run)?.abort();
  }

  async #clearUp(run: Run): Promise<void> {
    const { tree, shelves, worktrees, attachments } = this.#parts;
    if (this.#state === 'halted') return;
    const caller = callerOf(run, () => this.environments.whole(run));
    const own = (): Session[] => tree.live.filter(({ record }) => record.runId === run.id);
    // A session that could not be started has left no id in its step.
    const [step] = stepsOf(run).filter(({ sessionId }) => !sessionId);
    if (step && !run.plan) step.sessionId = own().at(-1)?.id;
    const execution = isPlanRun(run) ? await this.#executionOf(run, AbortSignal.abort()) : undefined;
    execution?.interrupt();
    if (run.verdict?.status === 'promoted') for (const session of own()) session.change({ runId: undefined });
    else attachments.remove(run);
    const kept: Released['kept'] = [];
    for (const session of own()) {
      session.markRead();
      const output = await session.process?.text('command').catch(() => '');
      if (run.verdict && !run.plan && output && session.turns.hasOpen)
        run.verdict.report += `\nIts output until then:\n${output}`;
      const shelved = await shelves.shelve(caller, session, { shelf: 'archived', force: true, instant: true });
      kept.push(...(shelved.kept ?? []));
    }
    // The copy of the plan would have counted as work, and is gone only now.
    if (execution)
      kept.splice(
        0,
        kept.length,
        ...kept.filter(({ path }) => !this.#isPlace(run, path)),
        ...(await execution.clearUp()),
      );
    const { workspace } = run;
    const path = workspace?.branch && worktrees.holding(workspace.path)?.path;
    const reason =
      path && (kept.find((each) => each.path === path)?.reason ?? (await worktrees.releaseAt(caller, path)));
    if (workspace?.branch) run.workspace = { ...workspace, kept: reason, removed: !reason };
    run.alsoKept = kept.filter((each) => each.path !== path);
    this.#record(run);
    this.#underWay.delete(run);
    this.#startQueued();
  }

  #isPlace({ workspace, tasks }: Run, path: string): boolean {
    return [workspace?.path, ...tasks.map(({ work }) => work?.place?.cwd)].some((cwd) => cwd && isInside(cwd, path));
  }

  #record(run: Run): void {
    run.endedAt = Date.now();
    // The verdict has the reply, and the session's transcript the data.
    const tasks = run.tasks.map((task) => ({
      ...task,
      steps: task.steps.map(({ result, ...step }) => ({ ...step, result: result && { ...result, text: '' } })),
    }));
    this.history.write({ ...run, tasks, attachment: run.attachment && { ...run.attachment, text: undefined } });
    if (this.open.has(run.id)) this.#journal.close(run);
    this.environments.release(run);
    this.#emit('run.ended', run);
    this.#announce(run);
  }

  #emit(type: string, { id: runId, automationId, trigger, verdict }: Run): void {
    try {
      this.#parts.events.append(type, { runId, automationId, trigger, status: verdict?.status });
    } catch (error) {
      log(`cannot log ${type}`, error);
    }
  }
}
