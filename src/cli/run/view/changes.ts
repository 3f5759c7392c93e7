// How the live view changes, with a key or with news of the run. Every function here is pure.
import type { Size } from '../../../base/client/viewing.ts';
import type { Layout } from '../look.ts';
import type { Run, Task } from '../shapes.ts';
import { partsOf, sheetOf } from './draw.ts';
import { edited } from './field.ts';
import type { Press } from './presses.ts';
import {
  draftKey,
  draftOf,
  type Effect,
  type Field,
  MAIN,
  MENUS,
  rowsOf,
  type State,
  selectedTask,
  shownRows,
} from './state.ts';

type Change = (state: State) => State;

const PAN = { columns: 12, rows: 3 };

const within = (value: number, most: number): number => Math.max(Math.min(value, most), 0);

/** Keeps what is scrolled within what there is. With `reveal`, the selected task comes into sight. */
function settled(state: State, reveal = false): State {
  const { room } = partsOf(state);
  const { width, height, selection } = sheetOf(state);
  if (state.details !== undefined) return { ...state, details: within(state.details, height - room) };
  let { top, left } = state;
  if (reveal && selection) {
    top = Math.min(Math.max(top, selection.y + selection.height - room), selection.y);
    left = Math.min(Math.max(left, selection.x + selection.width - state.size.columns), selection.x);
  }
  return { ...state, top: within(top, height - room), left: within(left, width - state.size.columns) };
}

const changed =
  (change: (state: State) => Partial<State>): Change =>
  (state) =>
    settled({ ...state, ...change(state) }, true);

const answerField = (task: Task | undefined): Field | undefined =>
  task?.question && { task: task.id, question: task.question };

const opened = (task: Task | undefined): Partial<State> =>
  task ? { selected: task.id, details: 0, field: answerField(task), following: false } : {};

const CLOSED = { details: undefined, field: undefined };

const moved = (by: number): Change =>
  changed((state) => {
    const rows = shownRows(state);
    const task = rows[within(rows.findIndex(({ task }) => task.id === state.selected) + by, rows.length - 1)]?.task;
    return state.details === undefined ? { selected: task?.id, following: false } : opened(task);
  });

const panned =
  (right: number, down: number): Change =>
  (state) =>
    settled(
      state.details === undefined
        ? { ...state, left: state.left + right, top: state.top + down, following: false }
        : { ...state, details: state.details - down },
    );

const paged =
  (direction: 1 | -1): Change =>
  (state) =>
    panned(0, direction * Math.max(partsOf(state).room - 1, 1))(state);

/** The selection stays in the tab. */
function inTab(state: State): State {
  const rows = shownRows(state);
  if (state.details !== undefined || rows.some(({ task }) => task.id === state.selected)) return state;
  return { ...state, selected: rows[0]?.task.id };
}

const instruct = changed((state) => {
  const task = selectedTask(state);
  if (task?.question) return opened(task);
  if (task && task.id !== MAIN && ['pending', 'running', 'needs-input'].includes(task.status))
    return { ...opened(task), field: { task: task.id } };
  return { remark: 'Instructions go to a task that has not ended. Select one.' };
});

const back = changed(({ details, run, heldOnly }) => ({
  ...CLOSED,
  heldOnly: heldOnly && details !== undefined,
  menu: run.endedAt ? { name: 'failed', index: 0 } : undefined,
}));

const leave: Change = (state) =>
  state.run.endedAt || state.menu
    ? { ...state, effect: { kind: 'leave' } }
    : settled({ ...state, menu: { name: 'leave', index: 0 } });

/** These work while typing too. */
const MOVES: Record<string, Change> = {
  up: moved(-1),
  down: moved(1),
  'page-up': paged(-1),
  'page-down': paged(1),
  'shift-up': panned(0, -PAN.rows),
  'shift-down': panned(0, PAN.rows),
  'shift-left': panned(-PAN.columns, 0),
  'shift-right': panned(PAN.columns, 0),
  escape: (state) => inTab(back(state)),
};

const COMMANDS: Record<string, Change> = {
  ...MOVES,
  home: moved(-Infinity),
  end: moved(Infinity),
  enter: changed((state) => opened(selectedTask(state))),
  i: instruct,
  q: leave,
  f: changed(({ layout }) => ({ ...CLOSED, layout: layout === 'tree' ? 'flowchart' : 'tree', top: 0, left: 0 })),
  v: changed(({ direction }) => ({ direction: direction === 'vertical' ? 'horizontal' : 'vertical', top: 0, left: 0 })),
  d: changed(({ steps }) => ({ steps: !steps })),
  h: changed((state) => inTab({ ...state, ...CLOSED, heldOnly: !state.heldOnly })),
};

const asking = (kind: Exclude<Effect['kind'], 'answer' | 'instruct'>, remark = ''): Change =>
  changed(() => ({ effect: { kind }, menu: undefined, remark }));

const closeMenu = changed(() => ({ menu: undefined }));

const showEvidence = changed(({ rows }) => {
  const failed = rows.find(({ task }) => task.id !== MAIN && task.status === 'failed') ?? rows[0];
  return { menu: undefined, heldOnly: false, ...opened(failed?.task) };
});

/** In the order of each menu's items. */
const CHOICES: Record<keyof typeof MENUS, Change[]> = {
  leave: [asking('leave'), asking('stop', 'Stopping the run.'), closeMenu],
  failed: [showEvidence, asking('adjust'), asking('resume'), asking('leave')],
};

function inMenu(state: State, { name, index }: NonNullable<State['menu']>, key: string): State {
  const { items } = MENUS[name];
  if (key === 'escape') return closeMenu(state);
  if (key === 'up' || key === 'down')
    return { ...state, menu: { name, index: within(index + (key === 'up' ? -1 : 1), items.length - 1) } };
  const chosen = key === 'enter' ? index : items.findIndex((item) => item.charAt(0).toLowerCase() === key);
  return CHOICES[name][chosen]?.(state) ?? state;
}

function inField(state: State, field: Field, key: Press): State {
  const draft = draftOf(state, field);
  const move = key.text === undefined && MOVES[key.name];
  if (move) return move(state);
  if (key.name !== 'enter') return { ...state, drafts: { ...state.drafts, [draftKey(field)]: edited(draft, key) } };
  const text = (draft.before + draft.after).trim();
  if (!text) return state;
  const { task, question } = field;
  const effect: Effect = question ? { kind: 'answer', question: question.id, text } : { kind: 'instruct', task, text };
  return { ...state, sending: true, effect };
}

export function press(before: State, key: Press): State {
  const state = { ...before, effect: undefined, remark: '' };
  if (key.name === 'ctrl-c') return leave(state);
  if (state.menu) return inMenu(state, state.menu, key.name);
  if (state.sending) return state;
  if (state.field) return inField(state, state.field, key);
  return COMMANDS[key.name]?.(state) ?? state;
}

/** The field's text has been taken. After an answer, the next task that needs one is selected. */
export function sent(state: State): State {
  const { field } = state;
  if (!field) return { ...state, sending: false };
  const { [draftKey(field)]: _, ...drafts } = state.drafts;
  const done = { ...state, drafts, field: undefined, sending: false };
  if (!field.question) return settled({ ...done, remark: 'The instructions were sent.' });
  const at = state.rows.findIndex(({ task }) => task.id === field.task);
  const next = [...state.rows.slice(at + 1), ...state.rows.slice(0, at + 1)].find(
    ({ task: { question } }) => question && question.id !== field.question?.id,
  );
  const selected = next?.task.id ?? state.selected;
  return settled(inTab({ ...done, ...CLOSED, selected, following: !next, remark: 'The answer was saved.' }), true);
}

export const refused = (state: State, remark: string): State => settled({ ...state, sending: false, remark });

export const resized = (state: State, size: Size): State => settled({ ...state, size }, true);

function busiest(state: State): string | undefined {
  const tasks = shownRows(state).map(({ task }) => task);
  const running = tasks.filter(({ id, status }) => id !== MAIN && status === 'running');
  const held = tasks.filter(({ status }) => status === 'needs-input');
  const busy = [held, running.filter(({ phase }) => phase !== 'planning')].find(({ length }) => length > 0) ?? running;
  return (busy.find(({ id }) => id === state.selected) ?? busy[0])?.id;
}

export function updated(before: State, run: Run, tasks: Task[]): State {
  let state: State = { ...before, run, rows: rowsOf(run, tasks) };
  if (!state.field && !selectedTask(state)) state = { ...state, ...CLOSED };
  if (state.following) state.selected = busiest(state) ?? state.selected;
  if (run.endedAt) state = { ...state, ...CLOSED, heldOnly: false, menu: { name: 'failed', index: 0 } };
  state = inTab(state);
  return settled(state, state.following || state.selected !== before.selected);
}

export function firstState(run: Run, tasks: Task[], size: Size, { layout, direction, steps }: Layout): State {
  const blank = { rows: [], heldOnly: false, selected: undefined, following: true, top: 0, left: 0, drafts: {} };
  return updated({ ...blank, run, size, layout, direction, steps, sending: false, remark: '' }, run, tasks);
}
