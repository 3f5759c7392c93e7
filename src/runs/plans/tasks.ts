// Makes a run's tasks from a plan, and carries over what an earlier attempt has done.
import { createHash } from 'node:crypto';
import { existsSync, realpathSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { MaestroError } from '../../base/errors.ts';
import { isInside } from '../../base/workspaces.ts';
import { readAgentFile } from '../markdown/agent-file.ts';
import type { Plan, PlanTask } from '../markdown/plan.ts';
import { readText } from '../markdown/source.ts';
import type { WorkTask } from '../model.ts';
import { stepFileOf } from '../setup/step-files.ts';
import { type Assignment, ORCHESTRATOR, type Setup, type Stage, type Work } from './model.ts';
import { specFor, TASK_STAGES } from './setup.ts';
import { laterId, workflowNamed } from './workflows.ts';

const taskOf = (id: string, title: string, work: Pick<Work, 'phase' | 'stages'> & Partial<Work>): WorkTask => ({
  id,
  title,
  steps: [],
  work: {
    instructions: '',
    status: 'pending',
    from: 0,
    boxes: [],
    dependsOn: [],
    validation: [],
    passed: [],
    told: [],
    ...work,
  },
});

/** Tells whether a task is still the one that was done. */
export const digestOfTask = ({ title, work }: WorkTask): string =>
  createHash('sha256')
    .update(JSON.stringify([title, work.instructions.replace(/\[[xX]\]/g, '[ ]'), work.validation]))
    .digest('hex')
    .slice(0, 16);

/** Reads each file of instructions once. */
class Guides {
  readonly texts: Record<string, string> = {};
  readonly #root: string;
  readonly #agents = new Map<string, Assignment>();
  readonly #steps = new Map<string, string[]>();

  constructor(root: string) {
    this.#root = root;
  }

  ofStep(id: string): string[] {
    if (!this.#steps.has(id)) {
      const file = stepFileOf(this.#root, id);
      const path = file && relative(this.#root, file);
      if (path) this.texts[path] = readText(this.#inside(path, `The step ${id}`), path).trim();
      this.#steps.set(id, path ? [path] : []);
    }
    return this.#steps.get(id) ?? [];
  }

  async ofAgent(path: string, at: string): Promise<Assignment> {
    if (!this.#agents.has(path)) {
      const {
        instructions,
        kind: executor,
        model,
        effort,
      } = await readAgentFile(this.#inside(path, `${at}: the agent`));
      this.texts[path] = instructions;
      this.#agents.set(path, { executor, model, effort });
    }
    return this.#agents.get(path) ?? {};
  }

  /** Its text goes to a model, so a plan must not be able to name just any file. */
  #inside(path: string, who: string): string {
    const whole = resolve(this.#root, path);
    if (existsSync(whole) && isInside(realpathSync(whole), this.#root)) return whole;
    throw new MaestroError('invalid_input', `${who} has the file ${path}, which is not in ${this.#root}.`);
  }
}

async function stagesOf({ steps, agents = {}, at }: PlanTask, setup: Setup, guides: Guides): Promise<Stage[]> {
  const known = new Set([...TASK_STAGES, ...setup.steps]);
  const stages: Stage[] = [];
  for (const id of steps ?? setup.steps) {
    if (!known.has(id) && !/^custom:/i.test(id))
      throw new MaestroError(
        'invalid_input',
        `${at}: there is no step "${id}". Use ${[...known].join(', ')} or custom:Name.`,
      );
    const [, file] = Object.entries(agents).find(([step]) => step.toLowerCase() === id.toLowerCase()) ?? [];
    const own = file ? await guides.ofAgent(file, at) : undefined;
    stages.push({ id, spec: specFor(setup, id, own), guides: [...guides.ofStep(id), ...(file ? [file] : [])] });
  }
  return stages;
}

export const plannerOf = (setup: Setup, title: string): WorkTask =>
  taskOf(ORCHESTRATOR, title, {
    phase: 'planning',
    stages: [{ id: 'planning', spec: specFor(setup, 'planning'), guides: [] }],
  });

/** The plan's own tasks, and then the workflow's. `root` is the project's folder. */
export async function tasksOf(
  plan: Pick<Plan, 'tasks'>,
  setup: Setup,
  root: string,
): Promise<{ tasks: WorkTask[]; guides: Record<string, string> }> {
  const { judgedByBoxes, afterwards } = workflowNamed(setup.workflow);
  const guides = new Guides(root);
  const tasks: WorkTask[] = [];
  for (const task of plan.tasks) {
    const { id, title, instructions, boxes, dependsOn, parent, target, validation } = task;
    const status = judgedByBoxes && boxes.length > 0 && boxes.every(({ ticked }) => ticked) ? 'completed' : 'pending';
    const stages = await stagesOf(task, setup, guides);
    tasks.push(
      taskOf(id, title, { phase: 'task', instructions, boxes, dependsOn, parent, target, validation, stages, status }),
    );
  }
  const taken = new Set(tasks.map(({ id }) => id));
  for (const later of afterwards.filter(({ phase }) => setup.afterwards.includes(phase))) {
    const stages = [{ id: later.stage, spec: specFor(setup, later.stage), guides: guides.ofStep(later.stage) }];
    tasks.push(taskOf(laterId(later, taken), later.title, { phase: later.phase, stages }));
  }
  return { tasks, guides: guides.texts };
}

/** The stages that have passed, in this attempt or an earlier one. */
export const passedStages = ({ steps, work }: WorkTask): string[] => [
  ...new Set([...work.passed, ...steps.slice(work.from).flatMap(({ passes }) => passes ?? [])]),
];

/** Its files, its history and its finished stages stay. Its repairs start from none. */
export function resumed(fresh: WorkTask, old: WorkTask): WorkTask {
  const { told, unanswered, place, commit, status } = old.work;
  const isSame = digestOfTask(fresh) === digestOfTask(old);
  const carried = { told, unanswered, place, commit, from: old.steps.length, passed: isSame ? passedStages(old) : [] };
  return { ...fresh, steps: old.steps, work: { ...fresh.work, ...carried, ...(status === 'completed' && { status }) } };
}

/** The tasks of a resumed run. With `ticksCount`, a person who has taken a task's ticks out wants it done again. */
export function carriedOver(fresh: WorkTask[], old: WorkTask[], ticksCount: boolean): WorkTask[] {
  const before = new Map(old.map((task) => [task.id, task]));
  const startOver = (work: Work): Work =>
    Object.assign(work, { status: 'pending', passed: [], place: undefined, commit: undefined, unanswered: undefined });
  const tasks = fresh.map((task) => {
    const earlier = before.get(task.id);
    if (!earlier) return task;
    const next = resumed(task, earlier);
    const { status, boxes } = task.work;
    const isUndone = (ticksCount && boxes.length > 0) || digestOfTask(task) !== digestOfTask(earlier);
    // The work of its finished stages has gone with its worktree.
    const isLost = next.work.place && !existsSync(next.work.place.cwd);
    if (status === 'pending' && earlier.work.status === 'completed' && isUndone) startOver(next.work);
    if (next.work.status === 'pending' && isLost) Object.assign(next.work, { passed: [], place: undefined });
    return next;
  });
  // What has been reviewed is reviewed again once more has been done.
  if (tasks.some(({ work }) => work.phase === 'task' && work.status === 'pending'))
    for (const { work } of tasks)
      if ((work.phase === 'review' || work.phase === 'finalize') && work.status === 'completed') startOver(work);
  return tasks;
}
