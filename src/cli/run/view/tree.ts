// The tasks as a tree, one under another.
import { cut, oneLine, widthOf } from '../../grid.ts';
import { agentName, plain, type Task, taskName } from '../shapes.ts';
import type { Canvas, Rect, Sheet, Span } from './canvas.ts';
import { marked, progressOf, stageSpan, toneOf } from './marks.ts';
import { type Row, type State, shownRows } from './state.ts';

const CURSOR_WIDTH = 2;
const BORDERS = 2;
/** The share of a row that the title keeps, however much there is to say after it. */
const TITLE_SHARE = 0.6;

const holdLines = ({ question, reason }: Task): string[] =>
  question ? [...(reason && reason !== question.text ? [reason] : []), question.text] : [];

function heightOf({ task }: Row, { steps }: State): number {
  return 1 + (steps ? task.stages.length : 0) + (task.question ? holdLines(task).length + BORDERS : 0);
}

function drawRow(canvas: Canvas, { task, guide, under }: Row, place: Rect, state: State): void {
  const isSelected = task.id === state.selected;
  const x = CURSOR_WIDTH + guide.length;
  const room = place.width - x;
  const title = cut(oneLine(plain(taskName(task))), Math.max(Math.floor(room * TITLE_SHARE), room - 32, 1));
  const waits = task.status === 'pending' && task.dependsOn.length > 0 && `after ${task.dependsOn.join(', ')}`;
  const why = !task.question && (task.reason || waits);
  canvas.put(0, place.y, [
    [isSelected ? '› ' : '  ', 'bold'],
    [guide, 'timestamp'],
    marked(task, ''),
    [title, isSelected ? 'selected' : undefined],
    [`  ${progressOf(task)}`, toneOf(task)],
    [why ? ` · ${oneLine(why)}` : '', 'info'],
  ]);
  let y = place.y + 1;
  for (let line = y; line < place.y + place.height; line++) canvas.put(CURSOR_WIDTH, line, [[under, 'timestamp']]);
  const inner = CURSOR_WIDTH + widthOf(under) + 2;
  for (const stage of state.steps ? task.stages : [])
    canvas.put(inner + 2, y++, [stageSpan(task, stage), [`  ${agentName(stage)}`, 'timestamp']]);
  const lines = holdLines(task);
  if (lines.length === 0) return;
  const width = place.width - inner;
  canvas.box({ x: inner, y, width, height: lines.length + BORDERS }, 'hold');
  canvas.put(inner + 2, y, [[' On hold ', 'hold']], width - 4);
  for (const line of lines) canvas.put(inner + 2, ++y, [[oneLine(line)] satisfies Span], width - 4);
}

export function treeSheet(state: State): Sheet {
  const width = state.size.columns;
  let height = 0;
  const placed = shownRows(state).map((row) => {
    const place = { x: 0, y: height, width, height: heightOf(row, state) };
    height += place.height;
    return { row, place };
  });
  return {
    width,
    height,
    selection: placed.find(({ row }) => row.task.id === state.selected)?.place,
    draw(canvas) {
      if (placed.length === 0)
        canvas.put(2, 0, [[state.heldOnly ? 'No task needs an answer.' : 'No task yet.', 'info']]);
      for (const { row, place } of placed) if (canvas.shows(place)) drawRow(canvas, row, place, state);
    },
  };
}
