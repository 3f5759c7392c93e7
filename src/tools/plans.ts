// The tools for plans and their runs.
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { until } from '../base/listeners.ts';
import { asPlanRun } from '../runs/model.ts';
import { choicesSchema } from '../runs/plans/model.ts';
import { previewTaskSchema, taskRowSchema } from '../runs/plans/rows.ts';
import { taskRow } from '../runs/plans/views.ts';
import { runDetailSchema } from '../runs/rows.ts';
import { pathNamed } from '../sessions/caller.ts';
import { stated } from '../sessions/views.ts';
import { callKey, flag, folderOf, oneOf, timeoutSeconds } from './fields.ts';
import { moreOf, rowsOf } from './paging.ts';
import { aboutRuns, detailOf, runName, runWaitSchema, taskName, waitForRun } from './runs.ts';
import { type Call, defineTool, type Tool } from './tool.ts';
import { deadlineOf } from './wait.ts';

const cwd = z.string().min(1).optional().describe("The project's folder. Default: yours.");
const waiting = { wait: flag('Until it ends or needs input.'), timeout: timeoutSeconds };

function reply(
  id: string,
  request: { wait?: boolean; timeout?: number },
  call: Call,
): Promise<Partial<z.input<typeof runWaitSchema>>> {
  return request.wait ? waitForRun(id, request.timeout, call) : detailOf(call.runs.find(id), call);
}

const run = defineTool({
  ...aboutRuns,
  name: 'run',
  summary: 'Start, resume or join the run of a Markdown plan: each task in a fresh session, validated and committed.',
  effect: 'write',
  repeatable: true,
  input: z
    .strictObject({
      plan: z.string().min(1).optional().describe("Its file. Default: the unfinished run's, else plan.md."),
      cwd,
      dryRun: flag('Only give its tasks.'),
      ...choicesSchema.shape,
      fresh: flag('Resume no earlier run.'),
      ...waiting,
      key: callKey,
      cursor: z.int().min(0).optional(),
    })
    .check(oneOf('review', 'tasksOnly')),
  output: runWaitSchema.partial().extend({
    title: z.string().optional(),
    workflow: z.string().optional(),
    parallel: z.boolean().optional(),
    tasks: z.union([z.array(previewTaskSchema), runWaitSchema.shape.tasks.unwrap()]).optional(),
    afterwards: z.array(z.string()).optional().describe("In a dry run: the workflow's own tasks."),
  }),
  cli: { positionals: ['plan'], examples: ['run docs/plans/greeting.md', 'run --dry-run', 'run --review -b main'] },
  async run(request, call) {
    if (!request.dryRun) return reply(await call.plans.start(call.caller, request, call.key()?.name), request, call);
    const { tasks, ...preview } = await call.plans.preview(call.caller, request);
    const { rows, cursor } = rowsOf(tasks, (task) => task, call.pageChars, request.cursor);
    return { ...preview, tasks: rows, cursor, more: moreOf('run', request, { cursor }) };
  },
});

const write = defineTool({
  ...aboutRuns,
  name: 'runs_plan',
  summary: 'Have an agent write a plan from a description or a file of requirements. It runs no task.',
  effect: 'write',
  repeatable: true,
  input: z
    .strictObject({
      description: z.string().trim().min(1).optional(),
      file: z.string().min(1).optional().describe('Default prompt.md.'),
      output: z.string().min(1).optional().describe('Default: plan.md, or a new file in docs/plans for checkboxes.'),
      replace: flag('Write over a plan that is there. A copy is kept.'),
      cwd,
      ...choicesSchema.pick({ workflow: true, provider: true, model: true, effort: true, mode: true }).shape,
      ...waiting,
    })
    .check(oneOf('description', 'file')),
  output: runWaitSchema.partial(),
  cli: { verb: 'plan', positionals: ['description'], joinsWords: true, stdin: ['description'] },
  run: async (request, call) => reply(await call.plans.write(call.caller, request, call.key()?.name), request, call),
});

const resume = defineTool({
  ...aboutRuns,
  name: 'runs_resume',
  summary: "Go on with a plan's run that failed or was stopped. Finished steps stay finished.",
  effect: 'write',
  repeatable: true,
  input: z.strictObject({ run: runName, ...waiting }),
  output: runWaitSchema.partial(),
  cli: { verb: 'runs resume', positionals: ['run'] },
  run: async (request, call) =>
    reply(await call.plans.resume(call.caller, asPlanRun(call.runs.find(request.run))), request, call),
});

const instruct = defineTool({
  ...aboutRuns,
  name: 'runs_instruct',
  summary: 'Give a task further instructions: its working agent, and its later steps.',
  effect: 'write',
  input: z.strictObject({ run: runName, task: taskName, text: z.string() }),
  output: z.object({ delivered: z.boolean().describe('False if no agent is working on it now.') }),
  cli: { verb: 'runs instruct', positionals: ['run', 'task', 'text'], joinsWords: true, stdin: ['text'] },
  async run({ run, task, text }, { plans, runs, caller }) {
    const found = asPlanRun(runs.find(run));
    return { delivered: await plans.instruct(caller, found, plans.taskIn(found, task), text) };
  },
});

const current = defineTool({
  ...aboutRuns,
  toolset: 'workflows',
  name: 'runs_current',
  summary: "Give a project's open run of a plan, else its latest.",
  effect: 'read',
  input: z.strictObject({ cwd, plan: z.string().min(1).optional() }),
  output: z.object({ run: runWaitSchema.partial().nullable() }),
  cli: { hidden: true },
  async run(request, call) {
    const folder = await folderOf(request.cwd ?? '.', call);
    const path =
      request.plan && pathNamed(request.plan, { ...call.caller, cwd: folder }, await call.caller.environment());
    const found = call.plans.current(folder, path);
    return { run: found ? await detailOf(found, call) : null };
  },
});

const follow = defineTool({
  ...aboutRuns,
  toolset: 'workflows',
  name: 'runs_follow',
  summary: "Wait until a plan's run has changed, and get the tasks that have.",
  effect: 'read',
  input: z.strictObject({
    run: runName,
    cursor: z.string().optional().describe('From the last reply.'),
    timeout: timeoutSeconds,
  }),
  output: runDetailSchema.extend({
    tasks: z.array(taskRowSchema),
    whole: z.boolean().describe('These are all of its tasks.'),
    cursor: z.string(),
  }),
  cli: { hidden: true },
  async run(request, call) {
    const { runs, signal, tree } = call;
    const { revisions, changed } = runs.engine;
    const run = asPlanRun(runs.find(request.run));
    call.continueWith({ tool: 'runs_follow', arguments: request });
    const patience = Math.min(deadlineOf(call, request.timeout), call.answerBy) - Date.now();
    await until(
      [changed],
      () => run.endedAt !== undefined || revisions.cursorOf(run) !== request.cursor,
      patience,
      signal,
    );
    if (signal.aborted) throw new MaestroError('interrupted', 'The call was cancelled.');
    const { tasks, whole } = revisions.since(run, request.cursor);
    const [cursor, detail] = [revisions.cursorOf(run), runs.detailOf(run)];
    const rows = tasks.map((task) => taskRow(call, run, task));
    for (const row of rows) row.question &&= await stated(row.question, tree.liveById(row.question.sessionId));
    return { ...detail, tasks: rows, whole, cursor };
  },
});

export const PLAN_TOOLS: Tool[] = [run, write, resume, instruct, current, follow];
