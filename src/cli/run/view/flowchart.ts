// The flowcharts: a task's stages, or the tasks with their subtasks and dependencies.
import type { Tone } from '../look.ts';
import { agentName, type Task, taskName } from '../shapes.ts';
import { type Canvas, type Rect, type Sheet, type Span, widthOfSpans } from './canvas.ts';
import { marked, progressOf, stageFlow, stageSpan, toneOf } from './marks.ts';
import { MAIN, type State, shownRows } from './state.ts';

interface Box {
  lines: Span[][];
  tone: Tone;
  task?: string;
  place: Rect;
  /** The boxes that it has lines to. */
  next: Box[];
  /** The line to it is an arrow, since it comes after the box at the other end. A subtask's is plain. */
  follows: boolean;
}

const TEXT_WIDTH = 20;
const MAX_FLOW_WIDTH = 120;
/** Border and padding. */
const MARGIN = { width: 4, height: 2 };
/** Between a box and the next, for the line. */
const LINK = { horizontal: 4, vertical: 2 };
/** How far along a box's side its lines meet it. */
const PORT = { horizontal: 1, vertical: 3 };

const GLYPHS = {
  horizontal: { along: '─', across: '│', first: '┬', middle: '├', last: '╰', arrow: '→' },
  vertical: { along: '│', across: '─', first: '├', middle: '┬', last: '╮', arrow: '↓' },
};

function boxOf(lines: Span[][], tone: Tone, width = TEXT_WIDTH): Box {
  const place = { x: 0, y: 0, width: width + MARGIN.width, height: lines.length + MARGIN.height };
  return { lines, tone, place, next: [], follows: false };
}

function taskBox(task: Task, flow: Span[][] = []): Box {
  const lines: Span[][] = [[marked(task, ''), [taskName(task), 'bold']], [[progressOf(task), toneOf(task)]]];
  if (task.question) lines.push([[task.question.text]]);
  if (task.dependsOn.length > 0) lines.push([[`after ${task.dependsOn.join(', ')}`, 'info']]);
  const width = Math.min(Math.max(TEXT_WIDTH, ...flow.map(widthOfSpans)), MAX_FLOW_WIDTH);
  return { ...boxOf([...lines, ...flow], toneOf(task), width), task: task.id };
}

function stageChain(task: Task): Box {
  const head = taskBox(task);
  let last = head;
  for (const stage of task.stages) {
    const span = stageSpan(task, stage);
    const box = { ...boxOf([[span], [[agentName(stage), 'info']]], span[1] ?? 'info'), follows: true };
    last.next.push(box);
    last = box;
  }
  return head;
}

function flowInside(task: Task, { steps, direction }: State): Span[][] {
  if (!steps || task.stages.length === 0) return [];
  if (direction === 'horizontal') return [stageFlow(task)];
  return task.stages.flatMap((stage): Span[][] => [[['↓', 'timestamp']], [stageSpan(task, stage)]]).slice(1);
}

/** A task hangs from the last earlier sibling that it depends on, else from its parent. Its box names the others. */
function nestedChart(tasks: Task[], state: State): Box[] {
  const known = new Map<string, { box: Box; task: Task; order: number }>();
  const roots: Box[] = [];
  for (const [order, task] of tasks.entries()) {
    const [before] = task.dependsOn
      .flatMap((id) => known.get(id) ?? [])
      .filter((other) => other.task.parent === task.parent)
      .sort((one, other) => other.order - one.order);
    const box = { ...taskBox(task, flowInside(task, state)), follows: before !== undefined };
    ((before ?? known.get(task.parent ?? MAIN))?.box.next ?? roots).push(box);
    known.set(task.id, { box, task, order });
  }
  return roots;
}

function chartOf(state: State): Box[] {
  const tasks = shownRows(state).map(({ task }) => task);
  const hasShape = ({ id, parent, dependsOn, phase }: Task): boolean =>
    id === MAIN || (phase === 'task' && (parent !== null || dependsOn.length > 0));
  if (tasks.some(hasShape)) return nestedChart(tasks, state);
  return tasks.filter(({ id }) => state.steps || id === state.selected).map(stageChain);
}

/** Each box starts level with the first one that it leads to. Gives them all. */
function layOut(roots: Box[], direction: State['direction']): Box[] {
  const [along, across, length, breadth] =
    direction === 'horizontal' ? (['x', 'y', 'width', 'height'] as const) : (['y', 'x', 'height', 'width'] as const);
  const gap = direction === 'horizontal' ? 0 : 1;
  const due = roots.toReversed().map((box) => ({ box, depth: 0 }));
  const levels: Box[][] = [];
  let [lane, end] = [0, 0];
  for (let item = due.pop(); item; item = due.pop()) {
    const { box, depth } = item;
    if (!levels[depth]?.push(box)) levels[depth] = [box];
    box.place[across] = lane;
    end = Math.max(end, lane + box.place[breadth] + gap);
    if (box.next.length === 0) lane = end;
    for (const next of box.next.toReversed()) due.push({ box: next, depth: depth + 1 });
  }
  let start = 0;
  for (const level of levels) {
    for (const { place } of level) place[along] = start;
    start += level.reduce((most, { place }) => Math.max(most, place[length]), 0) + LINK[direction];
  }
  return levels.flat();
}

function drawLinks(canvas: Canvas, { place, next }: Box, direction: State['direction']): void {
  const glyphs = GLYPHS[direction];
  const isWide = direction === 'horizontal';
  const alongOf = ({ x, y }: Rect): number => (isWide ? x : y);
  const portOf = ({ x, y }: Rect): number => (isWide ? y : x) + PORT[direction];
  const fill = (glyph: string, along: number, across: number, length = 1, breadth = 1): void =>
    canvas.fill(
      isWide
        ? { x: along, y: across, width: length, height: breadth }
        : { x: across, y: along, width: breadth, height: length },
      glyph,
      'timestamp',
    );
  const last = next.at(-1);
  if (!last) return;
  const [from, to] = [alongOf(place) + (isWide ? place.width : place.height), alongOf(last.place)];
  const fork = to - (isWide ? 3 : 2);
  fill(glyphs.along, from, portOf(place), fork - from + 1);
  if (next.length > 1) fill(glyphs.across, fork, portOf(place), 1, portOf(last.place) - portOf(place));
  for (const [index, box] of next.entries()) {
    const port = portOf(box.place);
    fill(glyphs.along, fork + 1, port, to - fork - 1);
    if (box.follows) fill(glyphs.arrow, to - 1, port);
    if (next.length > 1) fill(box === last ? glyphs.last : index ? glyphs.middle : glyphs.first, fork, port);
  }
}

export function flowchartSheet(state: State): Sheet {
  const boxes = layOut(chartOf(state), state.direction);
  const selected = boxes.find(({ task }) => task !== undefined && task === state.selected);
  return {
    width: boxes.reduce((most, { place }) => Math.max(most, place.x + place.width), 0),
    height: boxes.reduce((most, { place }) => Math.max(most, place.y + place.height), 0),
    selection: selected?.place,
    draw(canvas) {
      for (const box of boxes) {
        const { place, lines, tone } = box;
        drawLinks(canvas, box, state.direction);
        if (!canvas.shows(place)) continue;
        canvas.box(place, tone, box === selected);
        for (const [index, line] of lines.entries())
          canvas.put(place.x + 2, place.y + 1 + index, line, place.width - MARGIN.width);
      }
    },
  };
}
