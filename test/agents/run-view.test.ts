import { expect, test } from 'vitest';
import { MAESTRO_BIN } from '../../fixtures/scratch.ts';
import { Person } from '../../fixtures/viewer.ts';
import type { World } from '../../fixtures/world.ts';
import { deferred } from '../support.ts';
import { ask, finish, planWorld, sh, staged } from './plan-support.ts';
import { NEVER } from './support.ts';

const FULL = ['--provider', 'claude', '--mode', 'full'];
const [ENTER, ESCAPE, DOWN, CTRL_C] = ['\r', '\x1b', '\x1b[B', '\x03'];

function maestro(world: World, ...args: string[]) {
  const person = new Person(world, [process.execPath, MAESTRO_BIN, ...args], { rows: 70 });
  /** Types each text, and waits for what only it brings to the screen. */
  async function goes(...steps: [keys: string, shown: RegExp][]) {
    for (const [keys, shown] of steps) {
      person.type(keys);
      await person.sees(shown);
    }
  }
  return Object.assign(person, { goes });
}

const isRestored = ({ terminal }: Person) =>
  terminal.buffer.active.type === 'normal' && !terminal.modes.bracketedPasteMode && terminal.modes.wraparoundMode;

test('a person follows a run, answers its hold, leaves, joins again, instructs a task and cancels', async () => {
  const { world, script, step, call } = await planWorld({ 'plan.md': staged({ a: 'none', b: 'a' }) });
  const working = deferred();
  step('a', 'implementation', [ask('Which colour?'), finish('completed', 'Painted as told.')]);
  step('b', 'implementation', [{ ...sh('true'), before: working.promise }, { before: NEVER }]);
  script.on('Mind the gap', { before: NEVER });

  const first = maestro(world, 'plan.md', ...FULL);
  await first.sees(/On hold.*\n.*Which colour\?/);
  await first.goes(
    ['f', /a\. Make a +┃───→│ ○ b\. Make b/],
    ['v', /Flowchart, vertical.*Make a.*↓.*Make b/s],
    ['d', /│ ○ Implementation/],
    ['f', /○ Implementation {2}claude/],
    ['h', /\[Pending inputs 1\]/],
    [ENTER, /Which colour\?.*\n╰─+╯\n╭─ Your answer/],
    ['dark ', /│ dark/],
    [ESCAPE, /\[Pending inputs 1\]/],
    ['h', /\[All 2\]/],
    ['i', /│ dark/],
  );
  first.paste('青\nor blue');
  await first.sees(/│ dark 青.*\n│ or blue/);
  await first.goes([ENTER, /✓ a\. Make a {2}completed/]);
  expect((await script.seen('Task a,', 1)).toolResults[0]).toContain('dark 青\\nor blue');
  await first.goes([CTRL_C, /› Background/], [ENTER, /It goes on in the background/]);
  expect([await first.exited(), isRestored(first)]).toEqual([0, true]);

  const closed = maestro(world);
  await closed.sees(/b\. Make b {2}running/);
  await closed.pty.stop();

  const again = maestro(world);
  await again.sees(/› ● b\. Make b/);
  await script.seen('Task b,');
  await again.goes(
    [ENTER, /Live output of session.*Claude Code/s],
    ['i', /Instructions for this task/],
    [`Mind the gap${ENTER}`, /The instructions were sent/],
  );
  working.resolve();
  await expect.poll(() => JSON.stringify(script.requests).includes('Mind the gap')).toBe(true);
  await again.goes(['\x1b[A', /Implementation: passed.*\n {2}Painted as told\./]);
  again.resize(30, 8);
  await again.goes([CTRL_C, /│ › Background.* │\n│ {3}Cancel the run/], [DOWN, /› Cancel the run/]);
  again.type(ENTER);
  expect([await again.exited(), isRestored(again)]).toEqual([1, true]);
  expect(again.history).toMatch(/Run \w+ stopped: Work/);
  expect((await call('runs_current')).run.status).toBe('stopped');
});

test('after a failure, a person reads the evidence, allows a repair and resumes', async () => {
  const { world, step, read } = await planWorld({
    'plan.md': staged({ a: 'none' }, 'cat made.txt'),
    '.maestro/config.json': '{"execution": {"maxRepairs": 0}}',
  });
  step('a', 'implementation', [finish()]);
  step('a', 'repair', [sh('echo made > made.txt'), finish()]);
  const person = maestro(world, 'run', ...FULL);
  await person.sees(/› View evidence/);
  await person.goes(
    [ENTER, /Validation: failed.*made\.txt: No such file/s],
    [ESCAPE, /› View evidence/],
    ['a', /What next \[1\]:$/],
    [`repair${ENTER}`, /0 for none \[0\]:$/],
    [`1${ENTER}`, /Repairs for each task: 1\..*What next \[1\]:$/s],
    [ENTER, /› View evidence/],
    ['r', /ALL_TASKS_DONE\nRun \w+ completed: Work/],
  );
  expect([await person.exited(), isRestored(person), read('made.txt')]).toEqual([0, true, 'made\n']);
});

test('start guides a person from nothing to a finished run', async () => {
  const { world, script, step, read, subjects } = await planWorld({});
  world.configure({ 'sessions.startupSeconds': 60, 'runs.mode': 'full' });
  world.scratch.write('draft.md', staged({ a: 'none' }));
  script.on('step planning:', sh('cp ../draft.md plan.md'), finish());
  step('a', 'implementation', [sh('echo a > a.txt'), finish()]);
  const person = maestro(world, 'start');
  await person.sees(/Executor \[1\]:$/);
  await person.goes(
    [`claude${ENTER}`, /any id \[1\]:$/],
    [`sonnet${ENTER}`, /Workflow \[1\]:$/],
    [ENTER, /Planning +claude +sonnet.*Tests +claude +sonnet.*Use these settings\? \[Y\/n\]$/s],
    [ENTER, /Requirements.*\[prompt\.md\]:$/],
  );
  person.paste('Make a file.\n\nCall it a.');
  await person.goes(
    [ENTER, /Make a +- +Implementation +claude sonnet.*Run these tasks\? \[Y\/n\]$/s],
    [ENTER, /Run \w+ completed: Work/],
  );
  expect(await person.exited()).toBe(0);
  expect((await script.seen('step planning:')).prompt).toContain('Make a file.\n\nCall it a.');
  expect([read('a.txt'), subjects().length]).toEqual(['a\n', 1]);
});

test('--plan lets the person answer the planner, and shows the preview', async () => {
  const { world, script, read } = await planWorld({});
  world.scratch.write('draft.md', '# Plan: Hello\n\n### Task 1: Greet\n- [ ] It greets\n');
  script.on('step planning:', ask('In which language?'), sh('cp ../draft.md hello.md'), finish());
  const person = maestro(world, '--plan', 'Add a greeting', '--output', 'hello.md', ...FULL);
  await person.sees(/In which language\?/);
  await person.goes([ENTER, /Your answer/], [`Welsh${ENTER}`, /Hello: 1 task.*Greet.*The plan is in hello\.md/s]);
  expect(await person.exited()).toBe(0);
  expect((await script.seen('step planning:', 1)).toolResults[0]).toContain('Welsh');
  expect(read('hello.md')).toContain('It greets');
});

test('piped, a run prints lines, waits at a hold, shows what failed and exits 1', async () => {
  const { world, step } = await planWorld({ 'plan.md': staged({ a: 'none', b: 'a' }, 'echo broken; false') });
  step('a', 'implementation', [ask('Shall I?'), finish()]);
  const command = `"$0" "$1" plan.md --set execution.maxRepairs=0 ${FULL.join(' ')}; echo "exit $?"`;
  const person = new Person(world, ['sh', '-c', `(${command}) | cat`, process.execPath, MAESTRO_BIN]);
  await person.sees(/is on hold\n {2}Shall I\?\n {2}To answer: maestro answer \w+ <text>/);
  await world.json(['answer', /maestro answer (\w+)/.exec(person.screen)?.[1] ?? '', 'yes']);
  await person.exited();
  expect(person.received).not.toContain('\x1b');
  expect(person.history).toMatch(
    /\] Task a \(Make a\): implementation passed.*validation failed.*\n {2}broken\n.*Task b \(Make b\) blocked.*Run \w+ failed.*exit 1$/s,
  );
  expect(person.history).not.toContain('ALL_TASKS_DONE');
  const status = await world.cli(['--status']);
  expect([status.code, JSON.parse(status.stdout).status]).toEqual([1, 'failed']);
});

test('piped, ALL_TASKS_DONE comes before the reviews, in the colour of the settings', async () => {
  const { world, step } = await planWorld({
    'plan.md': '# Plan: Hello\n\n### Task 1: Greet\n- [ ] It greets\n',
    '.maestro/config': 'color_signal = #010203\n',
  });
  step('1', 'implementation', [sh('echo hello > hello.txt'), finish()]);
  step('review', 'review', [{ before: NEVER }]);
  const command = `FORCE_COLOR=1 "$0" "$1" plan.md ${FULL.join(' ')} | cat`;
  const person = new Person(world, ['sh', '-c', command, process.execPath, MAESTRO_BIN]);
  await person.sees(/completed, commit \w+\n\[.*\] ALL_TASKS_DONE\n\[.*\] Review: review started/);
  expect(person.received).toContain('\x1b[38;2;1;2;3mALL_TASKS_DONE');
  person.type(CTRL_C);
  await person.sees(/Run \w+ goes on/);
  expect((await world.json(['run', '--background'])).status).toBe('running');
});

test('a sample runs in a folder of its own, with the chosen model', async () => {
  const { world, script } = await planWorld({});
  script.on('Task ', { before: NEVER });
  const run = await world.json([
    'sample',
    '--provider',
    'claude',
    '--model',
    'sonnet',
    '--folder',
    '../try',
    '--background',
  ]);
  expect(run.cwd).toBe(`${world.scratch.home}/try`);
  expect((await script.seen('step implementation:')).body.model).toContain('sonnet');
});
