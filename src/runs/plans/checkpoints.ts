// .maestrun/run.json: which tasks have completed, for the workflow whose plans do not say so with boxes.
import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import * as z from 'zod';
import { replaceFile } from '../../base/files.ts';
import { readJson } from '../../base/lines.ts';
import { assertKnownFormat } from '../../base/store.ts';
import type { PlanRun, WorkTask } from '../model.ts';
import { digestOfTask, passedStages } from './tasks.ts';
import { workflowNamed } from './workflows.ts';
import { rootOf } from './workspace.ts';

const FORMAT = 1;
const FILE_MODE = 0o644;

const taskSchema = z.object({
  status: z.string(),
  digest: z.string(),
  stages: z.array(z.string()),
  commit: z.string().optional(),
});

const fileSchema = z.object({
  maestro: z.int(),
  /** By path from the project's root, and then by id. */
  plans: z.record(z.string(), z.object({ run: z.string(), tasks: z.record(z.string(), taskSchema) })),
});

const fileOf = (root: string): string => join(root, '.maestrun/run.json');

/** Undefined if the file is another program's. */
function read(root: string): z.infer<typeof fileSchema> | undefined {
  const path = fileOf(root);
  const file = existsSync(path) ? fileSchema.safeParse(readJson(path)).data : { maestro: FORMAT, plans: {} };
  if (file) assertKnownFormat(path, file.maestro, FORMAT);
  return file;
}

/** Marks those that have completed, and have not been rewritten since. */
export function applyCheckpoints(root: string, path: string, tasks: WorkTask[]): void {
  const done = new Map(Object.entries(read(root)?.plans[relative(root, path)]?.tasks ?? {}));
  for (const task of tasks) {
    const { status, digest, commit } = done.get(task.id) ?? {};
    if (status === 'completed' && digest === digestOfTask(task)) Object.assign(task.work, { status, commit });
  }
}

/** The work of a run in a worktree is not in the project until somebody merges it. */
export function writeCheckpoints({ id, cwd, worktree, plan, tasks }: PlanRun): void {
  const root = rootOf(cwd);
  const file =
    plan.path && !worktree && !plan.onlyPlans && !workflowNamed(plan.setup.workflow).judgedByBoxes && read(root);
  if (!file || !plan.path) return;
  const states = tasks
    .filter(({ work }) => work.phase === 'task')
    .map((task) => [
      task.id,
      { status: task.work.status, digest: digestOfTask(task), stages: passedStages(task), commit: task.work.commit },
    ]);
  file.plans[relative(root, plan.path)] = { run: id, tasks: Object.fromEntries(states) };
  const ignore = join(dirname(fileOf(root)), '.gitignore');
  if (!existsSync(ignore)) replaceFile(ignore, '/run.json*\n/.gitignore\n', FILE_MODE);
  replaceFile(fileOf(root), `${JSON.stringify(file, undefined, 2)}\n`, FILE_MODE);
}
