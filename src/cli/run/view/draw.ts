// The whole screen of the live view: a heading, the body, a field or a menu, and the keys.
import { folded } from '../../grid.ts';
import { ALL_TASKS_DONE } from '../lines.ts';
import type { Paint } from '../look.ts';
import { plain, statusName, taskName } from '../shapes.ts';
import { Canvas, type Sheet, type Span } from './canvas.ts';
import { detailsSheet } from './details.ts';
import { type FieldLines, linesOfDraft } from './field.ts';
import { flowchartSheet } from './flowchart.ts';
import { marked, progressOf, stageFlow, toneOf } from './marks.ts';
import { draftOf, heldRows, MAIN, MENUS, type State, selectedTask } from './state.ts';
import { treeSheet } from './tree.ts';

export interface Picture {
  lines: string[];
  cursor?: { x: number; y: number };
}

/** A box at the bottom. */
interface Panel extends Partial<Pick<FieldLines, 'cursor'>> {
  title: Span;
  lines: Span[][];
}

/** With fewer rows, only the body and the panel are shown. */
const MIN_ROWS_FOR_ALL = 10;
const MAX_FIELD_LINES = 5;
const MAX_REMARK_LINES = 3;

export const sheetOf = (state: State): Sheet =>
  (state.details !== undefined ? detailsSheet : state.layout === 'tree' ? treeSheet : flowchartSheet)(state);

function headingOf(state: State): Span[][] {
  const { run, rows, heldOnly, layout, direction } = state;
  const tasks = rows.filter(({ task }) => task.id !== MAIN);
  const done = tasks.filter(({ task }) => task.status === 'completed').length;
  const held = heldRows(rows).length;
  const task = selectedTask(state);
  const title: Span[] = [
    [`${statusName(run.status)} · ${done}/${tasks.length} done · `, run.status === 'failed' ? 'error' : 'info'],
    [run.name, 'bold'],
    [run.plan.tasksDone ? `  ${ALL_TASKS_DONE}` : '', 'signal'],
  ];
  if (state.details !== undefined && task)
    return [title, [marked(task, ''), [taskName(task), 'bold'], [`  ${progressOf(task)}`, toneOf(task)]], []];
  const tab = (text: string, isOpen: boolean, tone?: 'hold'): Span =>
    isOpen ? [`[${text}]`, 'bold'] : [` ${text} `, tone];
  const tabs: Span[] = [
    tab(`All ${tasks.length}`, !heldOnly),
    [' '],
    tab(`Pending inputs ${held}`, heldOnly, held > 0 ? 'hold' : undefined),
    [layout === 'flowchart' ? `  Flowchart, ${direction}` : '', 'info'],
  ];
  return [title, tabs, []];
}

function keysOf({ menu, field, details, layout, run }: State): string {
  if (menu) return '↑↓ choose · Enter confirm · Esc back';
  if (field)
    return `Enter send · Esc ${field.question ? 'leave it pending' : 'back'} · Ctrl+J new line · PgUp/PgDn scroll`;
  if (details !== undefined) return 'Esc back · ↑↓ task · PgUp/PgDn scroll · I instruct · Ctrl+C leave';
  const leave = run.endedAt ? 'Esc menu' : 'Ctrl+C leave';
  if (layout === 'flowchart') return `Enter details · F tree · V direction · D steps · Shift+arrows pan · ${leave}`;
  return `Enter details · F flowchart · D steps · H pending · I instruct · ${leave}`;
}

function footOf(state: State): Span[][] {
  const { remark, run, size, details, layout } = state;
  const task = details === undefined && layout === 'tree' ? selectedTask(state) : undefined;
  const message = remark || (run.plan.notes.at(-1) ?? '');
  const said = message ? folded(plain(message), Math.max(size.columns, 2)).slice(0, MAX_REMARK_LINES) : [];
  return [
    ...(task ? [stageFlow(task)] : []),
    ...said.map((line): Span[] => [[line, 'warn']]),
    [[keysOf(state), 'timestamp']],
  ];
}

function panelOf(state: State, room: number): Panel | undefined {
  const { menu, field, size, sending } = state;
  const height = Math.max(room - 2, 1);
  if (menu) {
    const { title, items } = MENUS[menu.name];
    const lines = items.map((item, index): Span[] =>
      index === menu.index ? [[`› ${item}`, 'selected']] : [[`  ${item}`]],
    );
    const first = Math.max(menu.index - height + 1, 0);
    return { title: [title, menu.name === 'failed' ? 'error' : 'warn'], lines: lines.slice(first, first + height) };
  }
  if (!field) return undefined;
  const most = Math.max(Math.min(MAX_FIELD_LINES, Math.floor(height / 2)), 1);
  const { lines, cursor } = linesOfDraft(draftOf(state, field), Math.max(size.columns - 4, 2), most);
  const title = sending ? 'Sending' : field.question ? 'Your answer' : 'Instructions for this task';
  return { title: [title, field.question ? 'hold' : 'info'], lines: lines.map((line) => [[line]]), cursor };
}

interface Parts {
  heading: Span[][];
  panel?: Panel;
  foot: Span[][];
  /** The rows that are left for the body. */
  room: number;
}

export function partsOf(state: State): Parts {
  const { rows } = state.size;
  const [heading, foot] = rows >= MIN_ROWS_FOR_ALL ? [headingOf(state), footOf(state)] : [[], []];
  const left = rows - heading.length - foot.length;
  const panel = panelOf(state, left);
  return { heading, panel, foot, room: Math.max(left - (panel ? panel.lines.length + 2 : 0), 0) };
}

export function draw(state: State, paint: Paint): Picture {
  const { columns: width, rows } = state.size;
  const { heading, panel, foot, room } = partsOf(state);
  const strip = (lines: Span[][]): string[] => {
    const canvas = new Canvas({ x: 0, y: 0, width, height: lines.length });
    for (const [y, line] of lines.entries()) canvas.put(0, y, line);
    return canvas.lines(paint);
  };
  const sheet = sheetOf(state);
  const { details } = state;
  // The field comes right under its question.
  const height = details !== undefined && !state.menu ? Math.min(room, sheet.height) : room;
  const from =
    details === undefined ? { x: state.left, y: state.top } : { x: 0, y: Math.max(sheet.height - room - details, 0) };
  const body = new Canvas({ ...from, width, height });
  sheet.draw(body);
  const lines = [...strip(heading), ...body.lines(paint)];
  let cursor: Picture['cursor'];
  if (panel) {
    const border = rows < panel.lines.length + 2 ? 0 : 1;
    const box = new Canvas({ x: 0, y: 1 - border, width, height: panel.lines.length + 2 * border });
    box.box({ x: 0, y: 0, width, height: panel.lines.length + 2 }, panel.title[1]);
    box.put(2, 0, [[` ${panel.title[0]} `, panel.title[1]]], width - 4);
    for (const [index, line] of panel.lines.entries()) box.put(2, index + 1, line, width - 4);
    cursor = panel.cursor && { x: Math.min(panel.cursor.x + 2, width - 1), y: lines.length + border + panel.cursor.y };
    lines.push(...box.lines(paint));
  }
  while (lines.length < rows - foot.length) lines.push('');
  return { lines: [...lines, ...strip(foot)], cursor };
}
