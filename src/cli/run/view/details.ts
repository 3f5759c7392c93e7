// One task in full. What is newest comes last: the evidence, the live output, the question.
import { folded } from '../../grid.ts';
import { shortId, shortPath } from '../../values.ts';
import type { Tone } from '../look.ts';
import { agentName, countsOf, plain, type Step, stageName, type Task } from '../shapes.ts';
import type { Sheet, Span } from './canvas.ts';
import { marked, stageSpan } from './marks.ts';
import { MAIN, type State, selectedTask } from './state.ts';

const INDENT = 2;

const fold = (text: string, width: number, tone?: Tone): Span[][] =>
  folded(plain(text).trimEnd(), Math.max(width - INDENT, 2)).map((line) => [[' '.repeat(INDENT) + line, tone]]);

/** Evidence can be long, and the live output beside it changes ten times a second. */
const foldedSteps = new WeakMap<Step, { width: number; lines: Span[][] }>();

function stepLines(task: Task, step: Step, width: number): Span[][] {
  const { stage, verdict, startedAt, endedAt, text } = step;
  let known = foldedSteps.get(step);
  if (known?.width !== width) known = { width, lines: text ? fold(text, width) : [] };
  foldedSteps.set(step, known);
  const status = endedAt === null ? 'running' : verdict === 'passed' ? 'passed' : verdict ? 'failed' : 'stopped';
  const time = endedAt === null ? '' : `, ${Math.round((endedAt - startedAt) / 1000)} s`;
  return [[marked(task, `${stageName(stage)}: ${verdict ?? status}${time}`, status)], ...known.lines];
}

function sectionsOf(state: State, task: Task, width: number): [heading: string, lines: Span[][]][] {
  const { run, screen } = state;
  const text = (value?: string | null | false, tone?: Tone): Span[][] => (value ? fold(value, width, tone) : []);
  if (task.id === MAIN)
    return [
      ['Tasks', text(countsOf(run))],
      ['Notes', text(run.plan.notes.join('\n'))],
      ['Report', text(run.report)],
    ];
  const evidence = state.evidence?.task.id === task.id ? state.evidence : undefined;
  const output = !task.question && screen?.session === task.sessionId ? screen.text : '';
  const facts = [
    task.dependsOn.length > 0 && `After ${task.dependsOn.join(', ')}`,
    task.commit && `Commit ${shortId(task.commit)}`,
    task.worktree && `Worktree ${shortPath(task.worktree)}`,
  ];
  return [
    ['Task', text([evidence?.instructions?.trim(), ...facts].filter(Boolean).join('\n'))],
    ['Stages', task.stages.map((stage) => [stageSpan(task, stage), [`  ${agentName(stage)}`, 'info']])],
    ['Evidence', (evidence?.task ?? task).steps.flatMap((step) => stepLines(task, step, width))],
    ['Why', text(!task.question && task.reason, 'error')],
    [
      `Live output of session ${shortId(task.sessionId)}`,
      // A line with no word in it is a rule or a gap of the agent's own layout.
      output.split('\n').flatMap((line) => text(/[\p{L}\p{N}]/u.test(line) && line.replace(/(?<=\S) {3,}/g, '  '))),
    ],
  ];
}

function holdLines({ field }: State, task: Task, width: number): Span[][] {
  const question = field?.question ?? task.question;
  if (!question) return [];
  const { text, options, hint } = question;
  return [
    ...(task.reason && task.reason !== text ? fold(task.reason, width, 'hold') : []),
    ...fold(text, width),
    ...(options ? fold(`Options: ${options.join(', ')}`, width, 'info') : []),
    ...(hint.includes('answer"') ? [] : fold(hint, width, 'info')),
  ];
}

export function detailsSheet(state: State): Sheet {
  const width = state.size.columns;
  const task = selectedTask(state);
  const lines = (task ? sectionsOf(state, task, width) : []).flatMap(([heading, body]): Span[][] =>
    body.length > 0 ? [[[heading, 'bold']], ...body, []] : [],
  );
  const hold = task ? holdLines(state, task, width - INDENT) : [];
  const border = { x: 0, y: lines.length, width, height: hold.length > 0 ? hold.length + 2 : 0 };
  return {
    width,
    height: lines.length + border.height,
    draw(canvas) {
      for (const [y, line] of lines.entries()) canvas.put(0, y, line);
      if (hold.length === 0) return;
      for (const [index, line] of hold.entries()) canvas.put(0, border.y + 1 + index, line);
      canvas.box(border, 'hold');
      canvas.put(2, border.y, [[' On hold ', 'hold']], width - 4);
    },
  };
}
