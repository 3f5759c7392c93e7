import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { until } from '../base/listeners.ts';
import { asPlanRun, isPlanRun, nameOf, type PlanRun, RUN_STATUSES, type Run, type WorkTask } from '../runs/model.ts';
import { taskRowSchema } from '../runs/plans/rows.ts';
import { needsPerson, questionOf, taskRow } from '../runs/plans/views.ts';
import { runDetailSchema, runRowSchema } from '../runs/rows.ts';
import { stated } from '../sessions/views.ts';
import { automationName, timeoutSeconds } from './fields.ts';
import { moreOf, rowsOf } from './paging.ts';
import { answer } from './questions.ts';
import { type Call, defineTool } from './tool.ts';
import { deadlineOf, secondsLeft, waitReply } from './wait.ts';

const DEFAULT_LIMIT = 50;

export const aboutRuns = { toolset: 'runs', access: 'full' } as const;

export const runName = z.string().trim().min(1).describe("A run's id, or its start.");
export const taskName = z.string().trim().min(1).describe("A task's id in the plan.");

const briefTaskSchema = taskRowSchema
  .pick({ id: true, title: true, status: true, repairs: true, commit: true })
  .extend({ steps: z.array(z.string()) });

const detailSchema = runDetailSchema.extend({
  tasks: z.array(briefTaskSchema).optional().describe('Of a plan. Where they are too many, those that need attention.'),
  cursor: z.int().optional(),
  more: z.string().optional(),
});

function briefTasks(run: PlanRun, call: Call): z.infer<typeof briefTaskSchema>[] {
  const brief = (task: WorkTask): z.infer<typeof briefTaskSchema> => {
    const { id, title, status, repairs, commit, steps } = taskRow(call, run, task);
    return { id, title, status, repairs, commit, steps: steps.map(({ stage }) => stage) };
  };
  const all = rowsOf(run.tasks, brief, call.pageChars / 2);
  if (all.cursor === undefined) return all.rows;
  const notable = run.tasks.filter(({ work }) => ['running', 'failed', 'stopped'].includes(work.status));
  return rowsOf(notable, brief, call.pageChars / 2).rows;
}

export const runWaitSchema = z.object({
  ...detailSchema.shape,
  ...waitReply.pick({ matched: true, timedOut: true, pending: true, next: true }).shape,
});

export async function detailOf(found: Run, call: Call, cursor?: number): Promise<z.input<typeof detailSchema>> {
  const detail = call.runs.detailOf(found);
  const page = detail.report ? call.page(detail.report, { cursor }) : undefined;
  return {
    ...detail,
    tasks: isPlanRun(found) ? briefTasks(found, call) : undefined,
    question: detail.question && (await stated(detail.question, call.tree.liveById(detail.question.sessionId))),
    ...(page && { report: page.text, cursor: page.cursor, more: moreOf('runs_get', { run: found.id }, page) }),
  };
}

/** Until it has ended, or needs a person. */
export async function waitForRun(
  id: string,
  timeout: number | undefined,
  call: Call,
): Promise<z.input<typeof runWaitSchema>> {
  const { runs, tree, signal } = call;
  const found = runs.find(id);
  const deadline = deadlineOf(call, timeout);
  call.continueWith({ tool: 'runs_wait', arguments: { run: found.id, timeout } });
  const isOver = (): boolean => {
    const status = runs.statusOf(found);
    call.progress(`${found.name}: ${status}`);
    return status !== 'queued' && status !== 'running';
  };
  const patience = Math.min(deadline, call.answerBy) - Date.now();
  const over = await until([runs.engine.changed, tree.changed], isOver, patience, signal);
  signal.throwIfAborted();
  const pending = !over && call.answerBy < deadline;
  return {
    ...(await detailOf(found, call)),
    matched: found.endedAt !== undefined,
    timedOut: !over && !pending,
    ...(pending && {
      pending,
      next: { tool: 'runs_wait', arguments: { run: found.id, timeout: secondsLeft(deadline) } },
    }),
  };
}

const list = defineTool({
  ...aboutRuns,
  name: 'runs_list',
  summary: 'List runs: the open ones and then the ended ones, newest first.',
  effect: 'read',
  input: z.strictObject({
    automation: automationName.optional().describe("Only this automation's. A deleted one goes by its id."),
    status: z.enum(RUN_STATUSES).optional(),
    limit: z.int().min(1).optional().describe(`Default ${DEFAULT_LIMIT}.`),
    cursor: z.int().min(0).optional(),
  }),
  output: z.object({ runs: z.array(runRowSchema), cursor: z.int().optional(), more: z.string().optional() }),
  cli: { verb: 'runs list', print: 'runs', examples: ['runs list --status failed', 'runs list --automation nightly'] },
  run(request, { runs, automations, pageChars }) {
    const { automation, status, limit = DEFAULT_LIMIT, cursor: from = 0 } = request;
    const automationId = automation && (runs.automationIdFrom(automation) ?? automations.find(automation).id);
    const ids: string[] = [];
    for (const id of runs.matching({ automationId, status })) if (ids.push(id) > from + limit) break;
    const page = rowsOf(ids.slice(0, from + limit), (id) => runs.rowOf(runs.find(id)), pageChars, from);
    const cursor = page.cursor ?? (ids.length > from + limit ? from + limit : undefined);
    return { runs: page.rows, cursor, more: moreOf('runs_list', request, { cursor }) };
  },
});

const get = defineTool({
  ...aboutRuns,
  name: 'runs_get',
  summary: "Give a run's report or why it failed, its question, and what became of its worktree.",
  effect: 'read',
  input: z.strictObject({
    run: runName,
    task: taskName.optional().describe("Give this task's steps with their evidence."),
    cursor: z.int().min(0).optional(),
  }),
  output: detailSchema.extend({ task: taskRowSchema.optional(), instructions: z.string().optional() }),
  cli: { verb: 'runs get', positionals: ['run', 'task'] },
  async run({ run, task: name, cursor }, call) {
    const found = call.runs.find(run);
    const detail = await detailOf(found, call, cursor);
    if (name === undefined) return detail;
    const task = call.plans.taskIn(asPlanRun(found), name);
    const row = taskRow(call, asPlanRun(found), task, true);
    // The newest evidence matters most.
    let room = call.pageChars / 2;
    for (const step of row.steps.toReversed()) {
      step.text = room > 0 ? step.text : undefined;
      room -= step.text?.length ?? 0;
    }
    return {
      ...detail,
      tasks: undefined,
      task: row,
      instructions: call.page(task.work.instructions, { share: 0.25 }).text,
    };
  },
});

const wait = defineTool({
  ...aboutRuns,
  name: 'runs_wait',
  summary: 'Wait until a run has ended, and get its report. Returns early if it needs input.',
  effect: 'read',
  input: z.strictObject({ run: runName, timeout: timeoutSeconds }),
  output: runWaitSchema,
  cli: { verb: 'runs wait', positionals: ['run'] },
  run: ({ run, timeout }, call) => waitForRun(run, timeout, call),
});

const answerRun = defineTool({
  ...aboutRuns,
  name: 'runs_answer',
  summary: 'Answer the question that a run is waiting on.',
  effect: 'write',
  input: z.strictObject({
    run: runName,
    text: z.string().describe('allow, deny, an option or free text.'),
    task: taskName.optional().describe('Needed where several tasks are on hold.'),
  }),
  output: answer.output,
  cli: { verb: 'runs answer', positionals: ['run', 'text'], joinsWords: true, stdin: ['text'] },
  run({ run, text, task }, call) {
    const { runs, plans, invoke } = call;
    const found = runs.find(run);
    const held = isPlanRun(found) ? found.tasks.filter((each) => needsPerson(call, found, each)) : [];
    if (!task && held.length > 1)
      throw new MaestroError(
        'ambiguous_target',
        `Tasks ${held.map(({ id }) => id).join(', ')} are on hold. Name one with "task".`,
      );
    const question = task
      ? questionOf(call, asPlanRun(found), plans.taskIn(asPlanRun(found), task))
      : runs.questionOf(found);
    if (!question) throw new MaestroError('not_found', `Run ${nameOf(found)} has no open question.`);
    return invoke(answer, { target: question.id, text });
  },
});

const stop = defineTool({
  ...aboutRuns,
  name: 'runs_stop',
  summary: 'Stop a run. A worktree that holds work is kept.',
  effect: 'destroy',
  repeatable: true,
  input: z.strictObject({ run: runName }),
  output: detailSchema,
  cli: { verb: 'runs stop', positionals: ['run'] },
  async run({ run }, call) {
    const found = call.runs.find(run);
    await call.runs.engine.stop(found, { status: 'stopped', report: 'It was stopped.' });
    return detailOf(found, call);
  },
});

const open = defineTool({
  ...aboutRuns,
  name: 'runs_open',
  summary: "Give a run's session. That of an ended run is restored, so that its conversation can go on.",
  effect: 'write',
  repeatable: true,
  input: z.strictObject({ run: runName }),
  output: z.object({ id: z.string().describe("The session's.") }),
  cli: { verb: 'runs open', positionals: ['run'], print: 'id' },
  run: async ({ run }, { runs, caller }) => ({ id: (await runs.sessionOf(caller, runs.find(run))).id }),
});

const remove = defineTool({
  ...aboutRuns,
  name: 'runs_delete',
  summary: 'Delete an ended run with its session, and its worktree and branch if they have nothing to lose.',
  effect: 'destroy',
  input: z.strictObject({
    run: runName,
    discard: z.string().optional().describe('Its branch, to lose the work there.'),
  }),
  output: z.object({ deleted: z.string() }),
  cli: { verb: 'runs delete', positionals: ['run'] },
  async run({ run, discard }, { runs, retention, caller }) {
    const found = runs.find(run);
    await retention.delete(caller, found, discard);
    return { deleted: found.id };
  },
});

export const RUN_TOOLS = [list, get, wait, answerRun, stop, open, remove];
