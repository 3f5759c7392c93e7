// One attempt at a task, step by step. Each step is on disk before the next starts. After a restart the task's code runs
// again from its top, and a step that has its verdict gives that at once, so nothing finished is done twice.
import { MaestroError, messageOf } from '../../base/errors.ts';
import { until } from '../../base/listeners.ts';
import { log } from '../../base/log.ts';
import { runCommand } from '../../base/shell-command.ts';
import type { Lanes } from '../../base/worktrees/turn-taking.ts';
import { sessionEnvironment } from '../../sessions/environment.ts';
import { type Ending, PUT_AWAY } from '../../sessions/model.ts';
import { OWNER } from '../../sessions/questions.ts';
import type { Session } from '../../sessions/session.ts';
import type { Shelves } from '../../sessions/shelves.ts';
import { MARK, markPrefixOf } from '../../sessions/terminal/mark.ts';
import type { PlanRun, Step, WorkTask } from '../model.ts';
import { awaitRest, NO_PAGER, needsInput, type StepParts, startStep } from '../steps.ts';
import type { AgentSpec } from './model.ts';
import { type Brief, promptOf } from './prompts.ts';
import { questionKeyOf } from './views.ts';
import type { Workspace } from './workspace.ts';

const MAX_TEXT_CHARS = 8000;

export type Outcome = Required<Pick<Step, 'verdict'>> & Pick<Step, 'text' | 'passes' | 'mark'>;

export interface Context {
  parts: StepParts & { shelves: Shelves };
  run: PlanRun;
  workspace: Workspace;
  signal: AbortSignal;
  /** For changes to the run's branch, which take turns. */
  lanes: Lanes;
  /** With no task, the whole run. */
  save(task?: WorkTask): void;
  /** The task looks different, though nothing stored has changed. */
  announce(task: WorkTask): void;
  isHalted(): boolean;
}

/** Ends the task, and not the run. */
export class TaskFailure extends Error {}

/** `judge` gets how the agent's turn has come out, if it has come out at all. */
export interface Assignment {
  stage: string;
  spec: AgentSpec;
  brief(): Brief | Promise<Brief>;
  judge?(report: Ending['report']): Partial<Outcome> | Promise<Partial<Outcome>>;
}

/** Marks what a validation command starts, for the next daemon to end should this one die. */
export const validationIdOf = ({ id }: PlanRun): string => `${id}.validation`;

export class Attempt {
  readonly context: Context;
  readonly task: WorkTask;
  #next: number;

  constructor(context: Context, task: WorkTask) {
    this.context = context;
    this.task = task;
    this.#next = task.work.from;
  }

  get cwd(): string {
    return this.task.work.place?.cwd ?? this.context.workspace.cwd;
  }

  /** `act` may be called again for a step that a restart has cut short. An `error` ends the task. */
  async step(stage: string, act: (step: Step) => Promise<Outcome>): Promise<Step & Outcome> {
    const { task, context } = this;
    const index = this.#next++;
    if (!task.steps[index]?.verdict) context.signal.throwIfAborted();
    const isNew = !task.steps[index];
    const step = task.steps[index] ?? { id: `${task.id}#${index + 1}`, stage, startedAt: Date.now() };
    task.steps[index] = step;
    if (isNew) context.save(task);
    if (!step.verdict) {
      const outcome = await act(step).catch((error): Outcome => {
        context.signal.throwIfAborted();
        if (!(error instanceof MaestroError)) log(`step ${step.id} of run ${context.run.id} failed`, error);
        return { verdict: 'error', text: messageOf(error) };
      });
      // What goes wrong while the daemon stops is for the next one to try again.
      if (context.isHalted()) await new Promise(() => {});
      Object.assign(step, outcome, {
        text: outcome.text?.slice(0, MAX_TEXT_CHARS).toWellFormed(),
        endedAt: Date.now(),
      });
      context.save(task);
    }
    await this.#putAway(step);
    if (step.verdict === 'error') throw new TaskFailure(`${stage}: ${step.text}`);
    return { ...step, verdict: step.verdict ?? 'error' };
  }

  /** A fresh session. One that a crash of the machine has interrupted is `unfinished`. */
  agent({ stage, spec, brief, judge }: Assignment): Promise<Step & Outcome> {
    const { parts, run, workspace, signal, save } = this.context;
    const { task, cwd } = this;
    return this.step(stage, async (step) => {
      step.spec = spec;
      if (!step.sessionId) {
        const prompt = promptOf(run.plan, task, stage, await brief(), workspace.planIn(cwd));
        const title = `${task.work.phase === 'task' ? `Task ${task.id}` : task.title}: ${stage}`.slice(0, 200);
        await startStep(parts, run, step, signal, { cwd, title, prompt });
        signal.throwIfAborted();
        save(task);
      }
      const session = parts.tree.byId(step.sessionId);
      const { outcome, text, report } = await this.#ending(step, session);
      task.work.told.push(...answersGiven(parts, step));
      if (outcome === 'interrupted' || outcome === 'dropped')
        return { verdict: 'unfinished', text: 'It was interrupted.' };
      const pattern = run.plan.setup.programs[spec.kind]?.errorPatterns.find((each) =>
        text.toLowerCase().includes(each.toLowerCase()),
      );
      // A turn also counts as failed when its agent has reported that.
      if ((outcome === 'failed' && report?.outcome !== 'failed') || pattern)
        return { verdict: 'error', text: pattern ? `Its reply has "${pattern}": ${text}` : text };
      const verdict = report?.outcome === 'failed' ? 'failed' : 'passed';
      return { verdict, text: report?.summary || text, ...(verdict === 'passed' && (await judge?.(report))) };
    });
  }

  /** Passes at once, and leaves no step, where there is no command. */
  async validate(): Promise<Outcome & Pick<Step, 'startedAt'>> {
    const { parts, run, workspace, signal } = this.context;
    const commands = [...run.plan.validation, ...this.task.work.validation];
    if (commands.length === 0) return { verdict: 'passed' };
    return this.step('validation', async () => {
      const env = {
        ...sessionEnvironment(await workspace.caller.environment(), parts.home),
        ...{ ...NO_PAGER, PWD: this.cwd, MAESTRO_RUN_ID: run.id },
        [MARK]: markPrefixOf(parts.home) + validationIdOf(run),
      };
      const limit = { ms: run.plan.setup.validationMs, setting: 'runs.validationMs' };
      for (const command of commands) {
        const { problem, output } = await runCommand(command, {
          cwd: this.cwd,
          env,
          limit,
          signal,
          endsChildren: true,
        });
        if (problem) return { verdict: 'failed', text: `\`${command}\` ${problem}. ${output}` };
      }
      return { verdict: 'passed', text: commands.join('\n') };
    });
  }

  /** Holds the task until somebody answers. Only the owner answers an `approval`. */
  async ask(text: string, options?: string[], kind: 'ask' | 'approval' = 'ask'): Promise<string> {
    const { parts, run, signal, announce } = this.context;
    const { questions } = parts;
    const { text: answer = '' } = await this.step('question', async (step) => {
      const key = questionKeyOf(run, step);
      const heading =
        this.task.work.phase === 'task' ? `Task ${this.task.id} of "${run.name}"` : `The run "${run.name}"`;
      const question =
        questions.all.find((each) => each.key === key) ??
        questions.add({ kind, text: `${heading}: ${text}`, options, to: OWNER, holds: false, key });
      announce(this.task);
      await until([questions.closed], () => question.closed !== undefined, Infinity, signal);
      questions.close(question);
      signal.throwIfAborted();
      return { verdict: 'passed', text: question.closed?.answer };
    });
    return answer;
  }

  /** Time on hold does not count towards the limit. */
  async #ending(step: Step, session: Session | undefined): Promise<Ending> {
    const { parts, run, signal, announce, isHalted } = this.context;
    const { stepSeconds } = run.plan.setup;
    const late = new AbortController();
    let left = Math.min(stepSeconds * 1000 || Infinity, 2 ** 31 - 1);
    let [since, held] = [0, ''];
    let timer: NodeJS.Timeout | undefined;
    const follow = (): void => {
      const now = session && needsInput(parts, session) ? `held ${session.question?.id}` : 'working';
      if (now === held) return;
      clearTimeout(timer);
      if (held === 'working') left -= performance.now() - since;
      [since, held] = [performance.now(), now];
      if (now === 'working') timer = setTimeout(() => late.abort(), Math.max(left, 0));
      announce(this.task);
    };
    const rest = await awaitRest(parts, step, AbortSignal.any([signal, late.signal]), isHalted, follow).finally(() =>
      clearTimeout(timer),
    );
    signal.throwIfAborted();
    if (typeof rest === 'object') return rest;
    const text = rest
      ? `Its session was ${PUT_AWAY[rest].word}.`
      : `It took over ${stepSeconds} s ("execution.stepSeconds").`;
    return { outcome: 'failed', text };
  }

  /** With all that its agent has left running. */
  async #putAway({ sessionId }: Step): Promise<void> {
    const { parts, run, workspace } = this.context;
    const session = parts.tree.liveById(sessionId);
    if (session?.record.runId !== run.id) return;
    session.markRead();
    await parts.shelves.shelve(workspace.caller, session, { shelf: 'archived', force: true, instant: true });
  }
}

export function answersGiven({ questions }: StepParts, { sessionId }: Step): string[] {
  return questions.all.flatMap(({ sessionId: asker, kind, text, closed }) =>
    sessionId && asker === sessionId && (kind === 'ask' || kind === 'question') && closed?.answer
      ? [toldOf(text, closed.answer)]
      : [],
  );
}

export const toldOf = (question: string, answer: string): string => `Question: ${question}\nAnswer: ${answer}`;
