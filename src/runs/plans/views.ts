// Describes a plan's run and its tasks.
import type * as z from 'zod';
import type { Question } from '../../sessions/model.ts';
import { OWNER, shown } from '../../sessions/questions.ts';
import type { Session } from '../../sessions/session.ts';
import type { SessionsOptions } from '../../sessions/sessions.ts';
import type { PlanRun, Step, WorkTask } from '../model.ts';
import { needsInput } from '../steps.ts';
import type { Stage } from './model.ts';
import type { planRowSchema, previewTaskSchema, TaskRow } from './rows.ts';
import { passedStages } from './tasks.ts';

const MAX_REASON_CHARS = 2000;
const MAX_COMPLETED_NAMED = 50;
/** Steps that only help the engine to find its way, and that went as expected. */
const INTERNAL = ['changes', 'conflicts', 'wait'];

export const questionKeyOf = ({ id }: PlanRun, step: Step): string => `run:${id}:${step.id}`;

const openSteps = ({ steps, work }: WorkTask): Step[] =>
  work.status === 'running' ? steps.filter(({ verdict }) => !verdict) : [];

/** Those of the steps that are under way. */
export const sessionsOf = ({ tree }: SessionsOptions, task: WorkTask): Session[] =>
  openSteps(task).flatMap(({ sessionId }) => tree.liveById(sessionId) ?? []);

export function questionOf(parts: SessionsOptions, run: PlanRun, task: WorkTask): Question | undefined {
  const asking = openSteps(task).find(({ stage }) => stage === 'question');
  const own = asking && parts.questions.open.find(({ key }) => key === questionKeyOf(run, asking));
  if (own) return shown(own);
  const sessions = sessionsOf(parts, task).flatMap((session) => parts.tree.subtree(session));
  const unheld = sessions
    .flatMap(({ id }) => parts.questions.of(id))
    .find(({ to, kind }) => to === OWNER && kind === 'ask');
  return sessions.find(({ question }) => question?.to === OWNER)?.question ?? (unheld && shown(unheld));
}

/** Whether it waits for a person, or for another task to make room. */
export const isHeld = (parts: SessionsOptions, run: PlanRun, task: WorkTask): boolean =>
  needsPerson(parts, run, task) || openSteps(task).some(({ stage }) => stage === 'wait');

export const needsPerson = (parts: SessionsOptions, run: PlanRun, task: WorkTask): boolean =>
  task.work.status === 'running' &&
  (sessionsOf(parts, task).some((session) => needsInput(parts, session)) ||
    (openSteps(task).some(({ stage }) => stage === 'question') && questionOf(parts, run, task) !== undefined));

const assignmentOf = ({
  id,
  spec: { kind, model, effort },
}: Stage): z.infer<typeof previewTaskSchema>['agents'][number] => ({ id, kind, model, effort });

export function previewOf({ id, title, work }: WorkTask, validation: string[]): z.infer<typeof previewTaskSchema> {
  const { dependsOn, parent, stages, status } = work;
  return {
    ...{
      id,
      title,
      dependsOn,
      steps: stages.map((stage) => stage.id),
      validation: [...validation, ...work.validation],
    },
    ...{ parent, done: status === 'completed', agents: stages.map(assignmentOf) },
  };
}

export function taskRow(parts: SessionsOptions, run: PlanRun, task: WorkTask, withText = false): TaskRow {
  const { id, title, steps, work } = task;
  const { phase, parent = null, dependsOn, target, commit, place, from } = work;
  const held = needsPerson(parts, run, task);
  const passed = passedStages(task);
  const current = work.stages.find((stage) => !passed.includes(stage.id));
  const stageStatus = (stage: Stage): TaskRow['stages'][number]['status'] => {
    if (work.status === 'completed' || passed.includes(stage.id)) return 'passed';
    return stage === current && (work.status === 'running' || work.status === 'failed') ? work.status : 'pending';
  };
  const question = held ? questionOf(parts, run, task) : undefined;
  return {
    ...{ id, title, phase, status: held ? 'needs-input' : work.status, parent, dependsOn, target },
    stages: work.stages.map((stage) => ({ ...assignmentOf(stage), status: stageStatus(stage) })),
    steps: steps
      .filter(({ stage = '' }) => !INTERNAL.includes(stage))
      .map(({ stage = '', verdict = null, sessionId = null, startedAt = 0, endedAt = null, text }) => ({
        ...{ stage, verdict, sessionId, startedAt, endedAt },
        ...(withText && { text }),
      })),
    repairs: steps.slice(from).filter(({ stage }) => stage === 'repair').length,
    sessionId: sessionsOf(parts, task).at(-1)?.id ?? null,
    question,
    reason:
      held && !question
        ? 'Its agent was interrupted, and waits for instructions.'
        : work.reason?.slice(0, MAX_REASON_CHARS),
    commit,
    worktree: place?.apart && work.status !== 'completed' && parts.worktrees.holding(place.cwd) ? place.cwd : undefined,
  };
}

export function planRow(parts: SessionsOptions, run: PlanRun): z.infer<typeof planRowSchema> {
  const { path = null, setup, notes } = run.plan;
  const own = run.tasks.filter(({ work }) => work.phase === 'task');
  const counts: z.infer<typeof planRowSchema>['counts'] = {};
  for (const task of own) {
    const status = needsPerson(parts, run, task) ? 'needs-input' : task.work.status;
    counts[status] = (counts[status] ?? 0) + 1;
  }
  const isPlanned = run.tasks.every(({ work }) => work.phase !== 'planning' || work.status === 'completed');
  const tasksDone = isPlanned && own.length > 0 && counts.completed === own.length;
  return {
    path,
    workflow: setup.workflow,
    parallel: setup.parallel,
    orchestrator: setup.orchestrator,
    tasksDone,
    counts,
    notes,
  };
}

export function summaryOf({ tasks, plan }: PlanRun): string {
  const own = tasks.filter(({ work }) => work.phase === 'task');
  const completed = own.filter(({ work }) => work.status === 'completed').length;
  const named = tasks.filter(({ work }) =>
    work.phase === 'planning'
      ? work.status === 'failed'
      : work.status !== 'pending' && (work.status !== 'completed' || completed <= MAX_COMPLETED_NAMED),
  );
  const lines = named.map(({ id, title, work: { phase, status, commit, reason } }) =>
    [
      `${phase === 'task' ? `Task ${id} "${title}"` : title}: ${status}${commit ? ` as ${commit.slice(0, 8)}` : ''}.`,
      reason,
    ]
      .filter(Boolean)
      .join(' '),
  );
  const isWritten = plan.onlyPlans && tasks[0]?.work.status === 'completed';
  const heading = isWritten
    ? `The plan is in ${plan.path}.`
    : own.length > 0 && `${completed} of ${own.length} tasks completed.`;
  return [heading, ...lines, ...plan.notes].filter(Boolean).join('\n');
}
