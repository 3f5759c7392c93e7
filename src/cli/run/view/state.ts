// What the live view knows, and what follows from it at once.
import type { Size } from '../../../base/client/viewing.ts';
import type { Layout } from '../look.ts';
import { type Evidence, ownQuestion, type Question, type Run, type Task, type TaskStatus } from '../shapes.ts';
import type { Draft } from './field.ts';

/** The id of the row that stands for the run. No task has it. */
export const MAIN = '';

/** Deeper tasks are drawn at this depth. */
const MAX_GUIDE_CHARS = 24;

export interface Row {
  task: Task;
  /** The tree's lines before the task, and before whatever is shown under it. */
  guide: string;
  under: string;
}

/** It keeps to the question that it was opened on, so that an answer never goes to a later one. */
export interface Field {
  task: string;
  /** Without one, the text is an instruction. */
  question?: Question;
}

export type Effect =
  | { kind: 'answer'; question: string; text: string }
  | { kind: 'instruct'; task: string; text: string }
  | { kind: 'stop' | 'leave' | 'resume' | 'adjust' };

export const MENUS = {
  leave: {
    title: 'Leave this run?',
    items: ['Background: it goes on, and "maestro" shows it again', 'Cancel the run', 'Keep watching'],
  },
  failed: { title: 'The run has failed', items: ['View evidence', 'Adjust configuration', 'Resume', 'Quit'] },
};

export interface State extends Layout {
  run: Run;
  rows: Row[];
  size: Size;
  /** The tab: only the tasks that wait for an answer. */
  heldOnly: boolean;
  selected: string | undefined;
  /** Until the person moves it, the selection goes where the work is. */
  following: boolean;
  /** The first row and column shown of the tree or the flowchart. */
  top: number;
  left: number;
  /** If the selected task's details are open: how many lines they are scrolled back from their end. */
  details?: number;
  evidence?: Evidence;
  screen?: { session: string; text: string };
  field?: Field;
  /** By `draftKey`. Text is kept until it has been sent. */
  drafts: Record<string, Draft>;
  /** The field's text is on its way. */
  sending: boolean;
  menu?: { name: keyof typeof MENUS; index: number };
  remark: string;
  /** What the last key asks for. */
  effect?: Effect;
}

export const draftKey = ({ task, question }: Field): string => (question ? `answer ${question.id}` : `task ${task}`);

export const draftOf = ({ drafts }: State, field: Field): Draft => drafts[draftKey(field)] ?? { before: '', after: '' };

function mainTask(run: Run, question: Question | undefined): Task {
  const status = (run.endedAt ? run.status : question ? 'needs-input' : 'running') as TaskStatus;
  const title = run.plan.orchestrator === 'off' ? run.name : `Main task: ${run.name}`;
  const nothing = { parent: null, dependsOn: [], stages: [], steps: [], repairs: 0, sessionId: null };
  return { ...nothing, id: MAIN, title, phase: 'planning', status, question };
}

/** Each task under its parent. The run has a row too if it has an orchestrator, or a question of its own. */
export function rowsOf(run: Run, tasks: Task[]): Row[] {
  const question = ownQuestion(run, tasks);
  const ids = new Set(tasks.map(({ id }) => id));
  const children = new Map<string, Task[]>();
  for (const task of tasks) {
    const parent = task.parent !== null && ids.has(task.parent) ? task.parent : MAIN;
    if (!children.get(parent)?.push(task)) children.set(parent, [task]);
  }
  const roots = run.plan.orchestrator !== 'off' || question ? [mainTask(run, question)] : (children.get(MAIN) ?? []);
  const due = roots.map((task): Row => ({ task, guide: '', under: '' })).reverse();
  const rows: Row[] = [];
  for (let row = due.pop(); row; row = due.pop()) {
    rows.push(row);
    const lead = row.under.slice(0, MAX_GUIDE_CHARS);
    for (const [index, task] of (children.get(row.task.id) ?? []).toReversed().entries())
      due.push({ task, guide: lead + (index ? '├─ ' : '└─ '), under: lead + (index ? '│  ' : '   ') });
  }
  return rows;
}

export const heldRows = (rows: Row[]): Row[] => rows.filter(({ task }) => task.question);

export const shownRows = ({ rows, heldOnly }: State): Row[] =>
  heldOnly ? heldRows(rows).map(({ task }) => ({ task, guide: '', under: '' })) : rows;

export const selectedTask = ({ rows, selected }: State): Task | undefined =>
  rows.find(({ task }) => task.id === selected)?.task;
