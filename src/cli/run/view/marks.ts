// How a task and its stages are marked, in the tree, the flowchart and the details alike.
import { phaseTone, type Tone } from '../look.ts';
import { type Stage, stageName, statusName, type Task, type TaskStatus } from '../shapes.ts';
import type { Span } from './canvas.ts';

type Status = TaskStatus | Stage['status'];

/** Without a tone, it has that of its task's phase. */
const MARKS: Record<Status, [mark: string, tone?: Tone]> = {
  pending: ['○', 'timestamp'],
  running: ['●'],
  'needs-input': ['?', 'hold'],
  completed: ['✓'],
  passed: ['✓'],
  failed: ['✗', 'error'],
  blocked: ['⊘', 'warn'],
  stopped: ['■', 'warn'],
};

export const toneOf = (task: Task, status: Status = task.status): Tone => MARKS[status][1] ?? phaseTone(task);

export const marked = (task: Task, text: string, status: Status = task.status): Span => [
  `${MARKS[status][0]} ${text}`,
  toneOf(task, status),
];

export const stageSpan = (task: Task, { id, status }: Stage): Span =>
  marked(task, stageName(id), status === 'running' && task.question ? 'needs-input' : status);

export const stageFlow = (task: Task): Span[] =>
  task.stages.flatMap((stage, index): Span[] => [[index ? ' → ' : '', 'timestamp'], stageSpan(task, stage)]);

export function progressOf({ status, steps, repairs }: Task): string {
  const step = steps.at(-1);
  return [statusName(status), step?.endedAt === null && stageName(step.stage), repairs > 0 && `repair ${repairs}`]
    .filter(Boolean)
    .join(' · ');
}
