import { stripVTControlCharacters } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { KeyReader } from '../../src/cli/attach/keys.ts';
import { widthOf } from '../../src/cli/grid.ts';
import { Log, linesOf } from '../../src/cli/run/lines.ts';
import { lookFrom } from '../../src/cli/run/look.ts';
import type { Run, Task } from '../../src/cli/run/shapes.ts';
import { firstState, press, refused, resized, sent, updated } from '../../src/cli/run/view/changes.ts';
import { draw } from '../../src/cli/run/view/draw.ts';
import { type Press, Presses } from '../../src/cli/run/view/presses.ts';
import type { State } from '../../src/cli/run/view/state.ts';
import { inRunWords } from '../../src/cli/run/words.ts';
import { verbsOf } from '../../src/cli/verbs.ts';
import type { TaskRow } from '../../src/runs/plans/rows.ts';
import { SEEDED } from '../support.ts';

const KEYS = {
  ...{ up: '\x1b[A', down: '\x1b[B', left: '\x1b[D', home: '\x1b[H', end: '\x1b[F', remove: '\x1b[3~' },
  ...{ pageUp: '\x1b[5~', pageDown: '\x1b[6~', panRight: '\x1b[1;2C', panDown: '\x1b[1;2B', panLeft: '\x1b[1;2D' },
  // The second byte ends the wait for the rest of a sequence.
  ...{ enter: '\r', escape: '\x1b\x00', interrupt: '\x03', rubOut: '\x7f' },
};
const paste = (text: string) => `\x1b[200~${text}\x1b[201~`;
const { paint: uncoloured } = lookFrom(new Map(), false);

const task = (id: string, more: Partial<TaskRow> = {}): Task => ({
  ...{ id, title: `Make ${id}`, phase: 'task', status: 'pending', parent: null, dependsOn: [] },
  ...{ steps: [], repairs: 0, sessionId: null },
  stages: ['implementation', 'testing'].map((id) => ({ id, kind: 'claude', status: 'pending' })),
  ...more,
});

const held = (id: string, text = `Which ${id}?`) =>
  task(id, {
    status: 'needs-input',
    question: { id: `about-${id}`, kind: 'ask', text, to: 'owner', at: 5, hint: 'Use "answer".' },
  });

const run = (plan: Partial<Run['plan']> = {}, more: Partial<Run> = {}): Run => ({
  ...{ id: 'abcd1234', name: 'Work', status: 'running', endedAt: null, report: null, cwd: '/', worktree: null },
  plan: {
    path: null,
    workflow: 'stages',
    parallel: false,
    orchestrator: 'off',
    tasksDone: false,
    counts: {},
    notes: [],
    ...plan,
  },
  ...more,
});

const view = (tasks: Task[], shown = run(), settings: object = {}) =>
  firstState(shown, tasks, { columns: 90, rows: 24 }, lookFrom(new Map(Object.entries(settings)), false));

function typed(state: State, ...chunks: string[]) {
  const presses = new Presses();
  const all: Press[] = [];
  const reader = new KeyReader((keys) => all.push(...keys.flatMap((key) => presses.of(key) ?? [])));
  for (const chunk of chunks) reader.push(Buffer.from(chunk).toString('latin1'));
  reader.stop();
  return all.reduce(press, state);
}

const screen = (state: State) => draw(state, uncoloured).lines.join('\n');

const NESTED = [task('a'), task('b', { parent: 'a' }), task('c', { dependsOn: ['a'] }), task('d')];

test('the tree nests tasks under a main task, and D shows their steps', () => {
  const state = view(NESTED, run({ orchestrator: 'plan' }));
  expect(screen(state)).toContain(
    `› ● Main task: Work  running
  ├─ ○ a. Make a  pending
  │  └─ ○ b. Make b  pending
  ├─ ○ c. Make c  pending · after a
  └─ ○ d. Make d  pending`,
  );
  expect(screen(typed(state, 'D')).match(/○ Tests {2}claude/g)).toHaveLength(4);
});

test('the flowchart shows stages or nested tasks, in either direction', () => {
  const flat = typed(view([task('a'), task('b')]), 'f');
  expect(screen(flat)).toMatch(/a\. Make a +┃───→│ ○ Implementation +│───→│ ○ Tests/);
  expect(screen(flat)).not.toContain('Make b');
  expect(screen(typed(flat, 'd'))).toContain('Make b');
  expect(screen(typed(flat, 'v'))).toMatch(/Make a.*↓.*Implementation.*↓.*Tests/s);

  const nested = view(NESTED, run({ orchestrator: 'plan' }), { 'view.layout': 'flowchart' });
  expect(screen(nested)).toMatch(/Main task.*─┬──│ ○ a\. Make a +│─┬──│ ○ b\. Make b/);
  expect(screen(nested)).toMatch(/╰─→│ ○ c\. Make c.*after a.*╰──│ ○ d\. Make d/s);
  expect(screen(typed(nested, 'd'))).toContain('○ Implementation → ○ Tests');
  expect(screen(typed(nested, 'v'))).toMatch(/├─+╮.*Make a.*Make d.*↓.*Make b.*Make c/s);
  const narrow = resized(nested, { columns: 40, rows: 24 });
  expect(screen(narrow)).not.toContain('Make b');
  expect(screen(typed(narrow, KEYS.panRight.repeat(4)))).toContain('Make b');
});

test('a held task has an orange border, and its answer field comes right under the question', () => {
  const state = view([task('a'), held('b')]);
  expect(draw(state, lookFrom(new Map(), true).paint).lines.join('\n')).toMatch(/\x1b\[38;5;208m╭─ On hold/);
  expect(screen(typed(state, KEYS.enter))).toMatch(/│ Which b\? +│\n╰─+╯\n╭─ Your answer/);
  expect(typed(state, 'I').field).toEqual(typed(state, KEYS.enter).field);
});

test('an answer can be edited and pasted into, survives Esc and a refusal, and then the next hold is selected', () => {
  const tasks = [held('a'), task('b'), held('c')];
  const left = typed(view(tasks), 'h', KEYS.enter, 'xblu日👩‍👩‍👧', KEYS.rubOut, KEYS.left, 'e ', KEYS.escape);
  expect(left).toMatchObject({ field: undefined, effect: undefined, heldOnly: true });
  expect(screen(left)).not.toContain('Make b');
  const pasted = paste('\rf\x03');
  const sending = typed(
    left,
    KEYS.enter,
    KEYS.home,
    KEYS.remove,
    KEYS.end,
    pasted.slice(0, -3),
    pasted.slice(-3),
    '\r',
  );
  const effect = { kind: 'answer', question: 'about-a', text: 'blue 日\nf\x03' };
  expect(sending.effect).toEqual(effect);
  expect(typed(sending, KEYS.enter).effect).toBeUndefined();
  expect(typed(refused(sending, 'No.'), KEYS.enter).effect).toEqual(effect);
  expect(sent(sending)).toMatchObject({ selected: 'c', heldOnly: true, field: undefined, details: undefined });
});

test('an answer goes to the question that was shown, though another has taken its place', () => {
  const typing = typed(view([held('a')]), KEYS.enter, 'allow');
  const later = updated(typing, run(), [{ ...held('z', 'Delete it all?'), id: 'a' }]);
  expect(screen(later)).toContain('Which a?');
  expect(typed(later, KEYS.enter).effect).toMatchObject({ question: 'about-a' });
});

test('Ctrl+C offers background or cancel, and a failure offers evidence, configuration and resuming', () => {
  const asked = typed(view([task('a')]), KEYS.interrupt);
  expect(asked.effect).toBeUndefined();
  const effectOf = (state: State, ...keys: string[]) => typed(state, ...keys).effect?.kind;
  expect(effectOf(asked, KEYS.enter)).toBe('leave');
  expect(effectOf(asked, KEYS.interrupt)).toBe('leave');
  expect(effectOf(asked, KEYS.down, KEYS.enter)).toBe('stop');
  expect(effectOf(asked, paste('c'))).toBeUndefined();

  const tasks = [task('a'), task('b', { status: 'failed', reason: 'It broke.' })];
  const failed = view(tasks, run({}, { status: 'failed', endedAt: 1 }));
  expect(screen(typed(failed, KEYS.enter))).toMatch(/Why\n {2}It broke\./);
  expect(effectOf(failed, KEYS.enter, KEYS.escape, 'a')).toBe('adjust');
  expect(effectOf(failed, KEYS.down, KEYS.down, KEYS.enter)).toBe('resume');
});

test('a chain of 2,000 tasks scrolls, and the selection stays in sight', () => {
  const state = view(Array.from({ length: 2000 }, (_, at) => task(`${at}`, { dependsOn: at ? [`${at - 1}`] : [] })));
  expect(screen(typed(state, KEYS.pageDown))).toMatch(/\n\n {2}○ 18\. Make 18/);
  expect(screen(typed(state, KEYS.end))).toContain('› ○ 1999. Make 1999');
  expect(screen(typed(state, KEYS.end, 'f'))).toContain('┃ ○ 1999. Make 1999');
});

test('no keys at any size draw outside the terminal, or let a text act on it', () => {
  const odd = '日本語 \x1b[2J\x1b]0;x\x07\x9b1m\u202e👩‍👩‍👧 e\u0301\r\n\t'.repeat(3);
  const steps = [{ stage: odd, verdict: 'failed' as const, sessionId: null, startedAt: 0, endedAt: 1, text: odd }];
  const tasks = [held('日', odd), task('b', { title: odd, parent: '日', reason: odd, steps }), ...NESTED.slice(2)];
  const size = fc.record({ columns: fc.integer({ min: 1, max: 50 }), rows: fc.integer({ min: 1, max: 16 }) });
  const key = fc.constantFrom(...Object.values(KEYS), ...'fvdhi日', paste(odd));
  const { paint } = lookFrom(new Map([['colors.task', '#102030']]), true);
  fc.assert(
    fc.property(size, fc.array(fc.oneof(key, key, key, size)), fc.boolean(), (first, events, hasMain) => {
      const shown = run({ orchestrator: hasMain ? 'plan' : 'off', notes: [odd] }, { name: odd });
      let state = firstState(shown, tasks, first, lookFrom(new Map(), false));
      for (const event of events) state = typeof event === 'string' ? typed(state, event) : resized(state, event);
      const { lines, cursor = { x: 0, y: 0 } } = draw(state, paint);
      const { columns, rows } = state.size;
      expect(lines).toHaveLength(rows);
      expect(lines.join('').replace(/\x1b\[[\d;]+m/g, '')).not.toMatch(/[\p{Cc}\u202e]/u);
      expect(Math.max(...lines.map((line) => widthOf(stripVTControlCharacters(line))))).toBeLessThanOrEqual(columns);
      expect(cursor.x < columns && cursor.y < rows).toBe(true);
    }),
    { ...SEEDED, numRuns: 150 },
  );
});

test('lines tell each step once, and ALL_TASKS_DONE before a review that one update brings with it', () => {
  const step = (stage: string, startedAt: number, endedAt: number | null) =>
    ({ stage, startedAt, endedAt, verdict: endedAt ? 'passed' : null, sessionId: null }) as const;
  const tasks = [
    task('review', { phase: 'review', title: 'Review', steps: [step('review', 30, null)] }),
    task('a', { status: 'completed', steps: [step('implementation', 1, 2), step('testing', 11, 30)] }),
  ];
  const log = new Log({ since: 10 });
  const update = { run: run({ tasksDone: true }), tasks, changed: tasks };
  expect(log.entriesFor(update, 40).map(({ text }) => text)).toEqual([
    'Task a (Make a): testing started',
    'Task a (Make a): testing passed (0.0 s)',
    'Task a (Make a) completed',
    'ALL_TASKS_DONE',
    'Review: review started',
  ]);
  expect(log.entriesFor(update, 50)).toEqual([]);
  expect(linesOf({ at: 0, tone: 'task', text: 'a\nb', body: 'ALL_TASKS_DONE\x1b[2J' }, uncoloured)).toMatch(
    /^\[[\d :-]+\] a b\n {2}ALL_TASKS_DONE$/,
  );
});

test('a plan or a flag of run needs no verb', () => {
  const fields = ['plan', 'review'].map((name) => ({
    name,
    type: 'string' as const,
    required: false,
    description: '',
  }));
  const verbs = verbsOf([{ name: 'run', verb: 'run', toolset: 'runs', summary: '', fields, replyFields: [], cli: {} }]);
  const words = (line: string) => inRunWords(verbs, line.split(' ')).join(' ');
  expect(['Plan.MD -r', '--json docs/x', '-r', '--plan x -d', 'list -r', 'init --template'].map(words)).toEqual([
    ...['run Plan.MD -r', 'run --json docs/x', 'run -r', 'plan --description x -d', 'list -r', 'init --template='],
  ]);
  for (const line of ['plan.md --serve', '--replay', 'run -p 80']) expect(() => words(line)).toThrow(/web dashboard/);
});
