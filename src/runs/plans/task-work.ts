// What it takes to complete one task: its stages, its validation, the repairs of either, and its commit.
import { setTimeout as pause } from 'node:timers/promises';
import type { Ending } from '../../sessions/model.ts';
import type { Step } from '../model.ts';
import { type Attempt, type Outcome, TaskFailure, toldOf } from './attempt.ts';
import type { AgentSpec, Stage } from './model.ts';
import { boxesLeft } from './plan-file.ts';
import type { Brief } from './prompts.ts';
import { changesSince } from './repository.ts';
import { specFor } from './setup.ts';
import { type LaterTask, workflowNamed } from './workflows.ts';

/** Sessions for one step that may be interrupted, as by a restart of the machine. */
const MAX_INTERRUPTIONS = 3;

export class TaskWork {
  readonly attempt: Attempt;
  readonly #later: LaterTask | undefined;
  readonly #judgedByBoxes: boolean;
  #repairs = 0;

  constructor(attempt: Attempt) {
    this.attempt = attempt;
    const { afterwards, judgedByBoxes } = workflowNamed(attempt.context.run.plan.setup.workflow);
    const { phase, stages, boxes } = attempt.task.work;
    this.#later = phase === 'task' ? undefined : afterwards.find(({ stage }) => stage === stages[0]?.id);
    this.#judgedByBoxes = judgedByBoxes && boxes.length > 0;
  }

  async carryOut(): Promise<void> {
    const { work } = this.attempt.task;
    for (const stage of work.stages.filter(({ id }) => !work.passed.includes(id))) {
      if (this.#later?.specialists) await this.#reviewUntilClean(stage, this.#later.specialists);
      else await this.#pass(stage);
    }
    if (!this.#later?.specialists) await this.validateAndCommit();
  }

  /** A question that was open when the run stopped is put again, before any agent has to. */
  async askAgain(): Promise<void> {
    const { work } = this.attempt.task;
    if (!work.unanswered) return;
    const told = toldOf(work.unanswered.text, await this.attempt.ask(work.unanswered.text, work.unanswered.options));
    if (!work.told.includes(told)) work.told.push(told);
  }

  async validateAndCommit(subject?: string): Promise<void> {
    for (;;) {
      const checked = await this.attempt.validate();
      if (checked.verdict !== 'passed') await this.repair(checked, 'validation');
      else if (await this.commit(subject, checked.startedAt)) return;
    }
  }

  /** False, with nothing committed, if another task's work has come into its folder since it was `validatedAt`. */
  async commit(subject?: string, validatedAt = Infinity): Promise<boolean> {
    const { context, task, cwd } = this.attempt;
    const { workspace, run, lanes } = context;
    if (!run.plan.git) return true;
    const isLater = ({ stage, endedAt = 0 }: Step): boolean => stage === 'land' && endedAt >= validatedAt;
    const own = task.work.phase === 'task' ? `Task ${task.id}: ${task.title}` : `${task.title}: ${run.name}`;
    const { verdict } = await this.attempt.step('commit', async (step) => {
      const act = async (): Promise<Outcome> => {
        if (!task.work.place?.apart && run.tasks.some(({ steps }) => steps.some(isLater)))
          return { verdict: 'unfinished', text: 'Another task has landed meanwhile.' };
        step.mark ??= (await (await workspace.git(cwd)).commitOf('HEAD')) ?? '';
        context.save(task);
        const head = (await workspace.commit(cwd, task, subject ?? own)) ?? '';
        if (head !== step.mark && !subject) task.work.commit = head;
        return { verdict: 'passed', text: head === step.mark ? 'Nothing was left to commit.' : head };
      };
      return task.work.place?.apart ? act() : lanes.run('branch', act);
    });
    return verdict === 'passed';
  }

  /** Fails the task once its repairs are used up. `passes` is the stage whose work the repair takes over. */
  async repair({ text = '' }: Outcome, what: string, passes?: string): Promise<Outcome> {
    const { repairs } = this.attempt.context.run.plan.setup;
    const after = this.#repairs === 0 ? '' : ` after ${this.#repairs === 1 ? 'a repair' : `${this.#repairs} repairs`}`;
    if (this.#repairs++ >= repairs) throw new TaskFailure(`${what} failed${after}: ${text}`);
    return this.mend('repair', { prompts: ['repair'], evidence: `The step ${what} failed.\n${text}` }, passes);
  }

  /** A session that is to put something right. */
  mend(
    stage: string,
    brief: Brief,
    passes?: string,
    judge = (_report: Ending['report']): Partial<Outcome> => ({ passes }),
  ): Promise<Outcome> {
    const { task, context } = this.attempt;
    const { setup } = context.run.plan;
    const [first] = task.work.stages;
    const spec = first && !setup.byStage.repair ? first.spec : { ...specFor(setup, 'repair'), mode: first?.spec.mode };
    return this.uninterrupted(stage, spec, () => ({ ...brief, guides: first?.guides }), judge);
  }

  async uninterrupted(
    stage: string,
    spec: AgentSpec,
    brief: () => Brief | Promise<Brief>,
    judge?: (report: Ending['report']) => Partial<Outcome>,
  ): Promise<Outcome> {
    for (let tries = 0; tries < MAX_INTERRUPTIONS; tries++) {
      const outcome = await this.attempt.agent({ stage, spec, brief, judge });
      if (outcome.verdict !== 'unfinished') return outcome;
    }
    throw new TaskFailure(`${stage} was interrupted ${MAX_INTERRUPTIONS} times.`);
  }

  /** A repair finishes the work of a task's first stage. A later stage checks that work, and so runs again. */
  async #pass(stage: Stage): Promise<void> {
    const isFirst = stage === this.attempt.task.work.stages[0];
    let outcome = await this.#iterate(stage);
    while (outcome.verdict === 'failed') {
      const repaired = await this.repair(outcome, stage.id, isFirst ? stage.id : undefined);
      outcome = isFirst || repaired.verdict === 'failed' ? repaired : await this.#iterate(stage);
    }
  }

  async #iterate({ id, spec, guides }: Stage): Promise<Outcome> {
    const { context, task, cwd } = this.attempt;
    const { run, workspace, signal } = context;
    const prompts = [this.#later?.prompt ?? id, ...(this.#judgedByBoxes ? ['boxes'] : [])];
    const brief = async (): Promise<Brief> => ({ prompts, guides, changes: await this.#changes() });
    if (!this.#judgedByBoxes) return this.uninterrupted(id, spec, brief, () => ({ passes: id }));
    const judge = async (report: Ending['report']): Promise<Partial<Outcome>> => {
      const left = report ? 0 : await boxesLeft(run, task, workspace.planIn(cwd) ?? '');
      if (left === 0) return { passes: id };
      return { verdict: 'unfinished', mark: `${left} ${run.plan.git ? await workspace.treeIn(cwd) : Date.now()}` };
    };
    const { iterations, idleIterations, delayMs } = run.plan.setup;
    const marks: (string | undefined)[] = [];
    while (marks.length < iterations) {
      const delayed = (): Promise<Brief> =>
        marks.length > 0 && delayMs ? pause(delayMs, undefined, { signal }).then(brief) : brief();
      const outcome = await this.attempt.agent({ stage: id, spec, brief: delayed, judge });
      if (outcome.verdict !== 'unfinished') return outcome;
      marks.push(outcome.mark);
      if (
        marks.length < iterations &&
        marks.length >= idleIterations &&
        new Set(marks.slice(-idleIterations)).size === 1
      )
        throw new TaskFailure(`${id}: ${idleIterations} sessions in a row got no further, and boxes are left.`);
    }
    throw new TaskFailure(`${id}: boxes are left after ${iterations} iterations ("runs.maxIterations").`);
  }

  /** After each mending, those who had findings look again. */
  async #reviewUntilClean({ id, spec, guides }: Stage, specialists: string[]): Promise<void> {
    const { reviewRounds } = this.attempt.context.run.plan.setup;
    let asked = specialists;
    for (let round = 1; ; round++) {
      const reviews = asked.map(async (name) => {
        const brief = async (): Promise<Brief> => ({
          prompts: ['specialist', name],
          guides,
          changes: await this.#changes(),
        });
        return { name, ...(await this.attempt.agent({ stage: `${id}:${name}`, spec, brief })) };
      });
      await Promise.allSettled(reviews);
      const open = (await Promise.all(reviews)).filter(({ verdict }) => verdict !== 'passed');
      const evidence = open
        .flatMap(({ name, verdict, text }) => (verdict === 'failed' ? [`${name}: ${text}`] : []))
        .join('\n\n');
      if (open.length > 0 && round >= reviewRounds)
        throw new TaskFailure(
          `Findings are left after round ${round} of the reviews:\n${evidence || 'It was interrupted.'}`,
        );
      if (evidence) await this.mend('findings', { prompts: ['findings'], evidence });
      // A reviewer may have changed files after all.
      const { verdict } = await this.attempt.step('changes', async () => ({
        verdict:
          (await this.attempt.context.workspace.isClean(this.attempt.cwd)) && !evidence ? 'passed' : 'unfinished',
      }));
      if (verdict !== 'passed') await this.validateAndCommit();
      if (open.length === 0) return;
      asked = open.map(({ name }) => name);
    }
  }

  /** For the workflow's own tasks, which look at the whole run. */
  async #changes(): Promise<string | undefined> {
    const { run, workspace } = this.attempt.context;
    const base = this.#later && run.plan.git?.base;
    return base && `git diff ${base} HEAD\n${await changesSince(await workspace.git(this.attempt.cwd), base)}`;
  }
}
