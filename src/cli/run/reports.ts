// A plan's preview and a run's report, as a person reads them.
import { columns, indent, oneLine } from '../grid.ts';
import { table } from '../table.ts';
import { answerCommand, shortId, shortPath } from '../values.ts';
import type { Paint } from './look.ts';
import {
  agentName,
  countsOf,
  type Evidence,
  type Preview,
  plain,
  type Question,
  type Run,
  stageName,
  statusName,
  type Task,
  taskName,
} from './shapes.ts';

export function previewText({ title, workflow, parallel, tasks, afterwards }: Preview, width: number): string {
  const rows = tasks.map(({ id, title, dependsOn, agents, validation, done }) => {
    const models = agents.map(agentName);
    return {
      id,
      task: done ? `${title} (done)` : title,
      after: dependsOn,
      steps: agents.map((agent) => stageName(agent.id)).join(' → '),
      models: new Set(models).size === 1 ? models[0] : models.join(' → '),
      validation,
    };
  });
  const count = `${tasks.length} ${tasks.length === 1 ? 'task' : 'tasks'}`;
  const heading = `${oneLine(title)}: ${count}, ${parallel ? 'parallel' : 'sequential'}, workflow ${workflow}`;
  const then = afterwards.length > 0 && `Afterwards: ${afterwards.join(', ')}`;
  return plain([heading, rows.length > 0 && table(rows, width), then].filter(Boolean).join('\n\n'));
}

const questionText = (question: Question): string =>
  `On hold:\n${indent(question.text)}\nTo answer: ${answerCommand(question) ?? question.hint}`;

function evidenceText({ task, instructions }: Evidence): string {
  const steps = task.steps.map(({ stage, verdict, endedAt, text }) =>
    [`${stageName(stage)}: ${verdict ?? (endedAt ? 'stopped' : 'running')}`, text && indent(text.trimEnd())]
      .filter(Boolean)
      .join('\n'),
  );
  return [`${taskName(task)}: ${statusName(task.status)}`, task.reason, instructions && indent(instructions), ...steps]
    .filter(Boolean)
    .join('\n');
}

/** `runs_get` lists the tasks briefly, and may have one in full. */
type Reported = Run & Partial<Evidence> & { tasks?: Pick<Task, 'id' | 'title' | 'status'>[] };

export function reportText(run: Reported, paint: Paint = (_, text) => text): string {
  const { id, name, status, report, more, question, worktree, plan, endedAt, task, instructions, tasks = [] } = run;
  const heading = `Run ${shortId(id)} ${statusName(status)}: ${oneLine(plain(name))}`;
  const rest = [
    plan.path && `Plan: ${shortPath(plan.path)}`,
    !report && countsOf(run) && `Tasks: ${countsOf(run)}`,
    !report && !task && indent(columns(tasks.map(({ id, title, status }) => [statusName(status), id, oneLine(title)]))),
    worktree && !worktree.removed && `Worktree: ${shortPath(worktree.path)}, on the branch ${worktree.branch}`,
    ...(report ? [] : plan.notes),
    report && `\n${indent(report.trimEnd())}\n`,
    more,
    task && `\n${evidenceText({ task, instructions })}`,
    question && `\n${questionText(question)}`,
    !endedAt && `"maestro runs join ${shortId(id)}" follows it.`,
    endedAt && status !== 'completed' && countsOf(run) && `"maestro runs resume ${shortId(id)}" goes on from here.`,
  ];
  return [paint('signal', heading), plain(rest.filter(Boolean).join('\n')).trimEnd()].join('\n');
}
