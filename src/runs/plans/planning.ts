// The agent that writes a plan from requirements and, as an orchestrator, follows its tasks up.
import { statSync } from 'node:fs';
import { MaestroError } from '../../base/errors.ts';
import { parsePlan } from '../markdown/parse.ts';
import type { Plan } from '../markdown/plan.ts';
import type { PlanRun, WorkTask } from '../model.ts';
import { type Context, type Outcome, TaskFailure } from './attempt.ts';
import { commandsOf, differsBeyondTicks, linkedTexts, rewrite, textOf, unapproved } from './plan-file.ts';
import type { TaskWork } from './task-work.ts';
import { digestOfTask, resumed, tasksOf } from './tasks.ts';
import { summaryOf } from './views.ts';
import { rootOf } from './workspace.ts';

/** Sessions for one version of the plan, while it cannot be read. */
const MAX_DRAFTS = 3;
const MAX_FOLLOW_UPS = 5;

type Written = Omit<Plan, 'tasks'> & Awaited<ReturnType<typeof tasksOf>> & { commands: string[] };

async function written({ run, workspace }: Context): Promise<Written> {
  const path = workspace.planIn(workspace.cwd) ?? '';
  const isOld = (): boolean => !!run.plan.onlyPlans && statSync(path).mtimeMs < run.createdAt;
  if (!textOf(path).trim() || isOld()) throw new MaestroError('invalid_input', `${path} has not been written.`);
  const plan = await parsePlan(textOf(path), path);
  return { ...plan, ...(await tasksOf(plan, run.plan.setup, rootOf(run.cwd))), commands: commandsOf(plan) };
}

/** A task that has completed stays so, and one that has failed is tried again only if it has been rewritten. */
function merged(fresh: WorkTask[], old: WorkTask[]): WorkTask[] {
  const before = new Map(old.map((task) => [task.id, task]));
  const ids = new Set(fresh.map(({ id }) => id));
  const tasks = fresh.map((task) => {
    const earlier = before.get(task.id);
    const mode = (earlier ?? old[0])?.work.stages[0]?.spec;
    for (const { spec } of task.work.stages) if (spec.kind === mode?.kind) spec.mode = mode.mode;
    // The orchestrator's ticks prove nothing.
    if (earlier?.work.status !== 'completed') {
      task.work.status = 'pending';
      task.work.boxes = task.work.boxes.map(({ offset }) => ({ offset, ticked: false }));
    }
    if (!earlier) return task;
    const staysFailed = earlier.work.status === 'failed' && digestOfTask(earlier) === digestOfTask(task);
    return staysFailed ? { ...earlier, work: { ...earlier.work, boxes: task.work.boxes } } : resumed(task, earlier);
  });
  // What has been done or tried cannot be taken out of the record.
  const dropped = old.filter(({ id, steps, work }) => !ids.has(id) && (steps.length > 0 || work.phase === 'planning'));
  for (const { work } of dropped) work.boxes = [];
  return [...dropped, ...tasks];
}

/** Has the agent write or change the plan, and takes it into the run. Resolves with whether it leaves work to do. */
async function draft(work: TaskWork, prompt: 'planning' | 'follow-up'): Promise<boolean> {
  const { attempt } = work;
  const { context, task } = attempt;
  const { run } = context;
  const { plan } = run;
  const [stage] = task.work.stages;
  let checked: Outcome | undefined;
  for (let drafts = 0; stage && checked?.verdict !== 'passed'; drafts++) {
    if (drafts === MAX_DRAFTS) throw new TaskFailure(`The plan cannot be used: ${checked?.text}`);
    const problem = checked && `The plan cannot be used yet: ${checked.text}`;
    const said = await work.uninterrupted(stage.id, stage.spec, () => ({
      prompts: [prompt, `format-${plan.setup.workflow}`],
      evidence: problem ?? (prompt === 'follow-up' ? summaryOf(run) : undefined),
    }));
    if (said.verdict === 'failed') throw new TaskFailure(`${stage.id}: ${said.text}`);
    checked = await attempt.step('check', () =>
      written(context).then(
        ({ commands }) => ({ verdict: 'passed', mark: JSON.stringify(unapproved(run, commands)) }),
        (error) => (error instanceof MaestroError ? { verdict: 'failed', text: error.message } : Promise.reject(error)),
      ),
    );
  }
  const asked: string[] = JSON.parse(checked?.mark ?? '[]');
  const question = `its agent has written validation commands, which maestro would run as you:\n${asked.map((each) => JSON.stringify(each)).join('\n')}`;
  if (asked.length > 0 && (await attempt.ask(question, ['allow', 'deny'], 'approval')) !== 'allow')
    throw new TaskFailure('Its validation commands were not allowed.');

  const { verdict } = await attempt.step('adopt', async () => {
    const { text, context: about, validation, declaresOrder, guides, tasks, commands, linked } = await written(context);
    if (unapproved(run, commands).some((command) => !asked.includes(command)))
      throw new MaestroError('conflict', 'The plan was given other validation commands after it had been checked.');
    const original = plan.path && textOf(plan.path);
    if (plan.path && original !== text && (!original || !differsBeyondTicks(run, original))) rewrite(plan.path, text);
    if (plan.onlyPlans)
      return {
        verdict: 'passed',
        passes: stage?.id,
        text: `It has ${tasks.filter(({ work }) => work.phase === 'task').length} tasks.`,
      };
    Object.assign(plan, { text, context: about, validation, declaresOrder, guides, linked: linkedTexts(linked) });
    run.tasks = merged(tasks, run.tasks);
    context.save();
    const open = run.tasks.filter(
      (each) => each.work.phase === 'task' && each.work.status === 'pending' && !isBlocked(run, each),
    );
    return open.length > 0
      ? { verdict: 'unfinished', text: `${open.length} tasks are to be done.` }
      : { verdict: 'passed', passes: stage?.id };
  });
  return verdict === 'unfinished';
}

function isBlocked({ tasks, plan }: PlanRun, task: WorkTask): boolean {
  const open = tasks.filter(({ work }) => work.phase === 'task' && work.status !== 'completed');
  if (!plan.declaresOrder && !plan.setup.parallel) return open[0]?.work.status === 'failed';
  return open.some(({ id }) => task.work.dependsOn.includes(id));
}

/** `runTasks` resolves once none of the plan's tasks can get further. */
export async function coordinate(work: TaskWork, runTasks: () => Promise<void>): Promise<void> {
  const { context, task } = work.attempt;
  await work.askAgain();
  // The plan's text says nothing here: it has changed by the time that a restart comes this way again.
  if (!task.work.passed.includes('planning')) await draft(work, 'planning');
  if (context.run.plan.onlyPlans) return;
  for (let round = 0; round < MAX_FOLLOW_UPS; round++) {
    await runTasks();
    if (!(await draft(work, 'follow-up'))) return;
  }
  await runTasks();
  context.workspace.note(
    `The orchestrator was still adding tasks after ${MAX_FOLLOW_UPS} rounds, and was not asked again.`,
  );
}
