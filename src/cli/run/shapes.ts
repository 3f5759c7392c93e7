// What the CLI reads of the replies about plan runs, and how it words them.
import { stripVTControlCharacters } from 'node:util';
import { harmless } from '../output.ts';

export type TaskStatus = 'pending' | 'running' | 'needs-input' | 'completed' | 'failed' | 'blocked' | 'stopped';

export type Question = { id: string; sessionId?: string; text: string; options?: string[]; hint: string; at: number };

export type Assignment = { id: string; kind: string; model?: string; effort?: string };

export type Stage = Assignment & { status: 'pending' | 'running' | 'passed' | 'failed' };

export type Step = {
  stage: string;
  verdict: 'passed' | 'failed' | 'unfinished' | 'error' | null;
  sessionId: string | null;
  startedAt: number;
  endedAt: number | null;
  text?: string;
};

export type Task = {
  id: string;
  title: string;
  phase: 'planning' | 'task' | 'review' | 'finalize';
  status: TaskStatus;
  parent: string | null;
  dependsOn: string[];
  stages: Stage[];
  steps: Step[];
  repairs: number;
  sessionId: string | null;
  question?: Question;
  reason?: string;
  commit?: string;
  worktree?: string;
};

export type Run = {
  id: string;
  name: string;
  status: string;
  endedAt: number | null;
  report: string | null;
  more?: string;
  question?: Question;
  cwd: string;
  worktree: { path: string; branch: string; removed: boolean; kept: string | null } | null;
  plan: {
    path: string | null;
    workflow: string;
    parallel: boolean;
    orchestrator: 'off' | 'plan' | 'agent';
    tasksDone: boolean;
    counts: Partial<Record<TaskStatus, number>>;
    notes: string[];
  };
};

export type Preview = {
  /** The workflow's own tasks. */
  afterwards: string[];
  title: string;
  workflow: string;
  parallel: boolean;
  tasks: {
    id: string;
    title: string;
    dependsOn: string[];
    validation: string[];
    done: boolean;
    agents: Assignment[];
  }[];
};

/** `runs_get` for one task. */
export type Evidence = { task: Task; instructions?: string };

/** Without what would act on a terminal, or turn the rest of a row round. */
export const plain = (text: string): string =>
  harmless(stripVTControlCharacters(text))
    .replace(/[\u202a-\u202e\u2066-\u2069]/g, '')
    .replaceAll('\t', '  ');

export function stageName(id: string): string {
  const name = id === 'testing' ? 'tests' : id.replace(/^custom:\s*/i, '');
  return name.charAt(0).toUpperCase() + name.slice(1);
}

export const statusName = (status: string): string => (status === 'needs-input' ? 'on hold' : status);

export const taskName = ({ id, title, phase }: Task): string => (phase === 'task' ? `${id}. ${title}` : title);

export const agentName = ({ kind, model, effort }: Assignment): string =>
  [kind, model, effort].filter(Boolean).join(' ');

export const countsOf = ({ plan }: Run): string =>
  Object.entries(plan.counts)
    .flatMap(([status, count]) => (count ? `${count} ${statusName(status)}` : []))
    .join(', ');

/** The question of the run itself, such as an approval, where no task has it. */
export const ownQuestion = ({ question }: Run, tasks: Task[]): Question | undefined =>
  tasks.some((task) => task.question?.id === question?.id) ? undefined : question;
