import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PROJECT_ROOT } from '../../fixtures/scratch.ts';
import { ask, finish, planWorld, sh } from './plan-support.ts';

const write = (file: string, text: string) => [sh(`echo '${text}' > ${file}`)];

const CLAMP = 'export const clamp = (value, min, max) => Math.min(Math.max(value, min), max);';
const IMPORTS = 'import { add } from "./add.mjs"; import { clamp } from "./clamp.mjs";';

/** Starts a sample, whose model does what each task says. */
async function sample(name: string) {
  const plans = await planWorld({});
  const { call, step, start } = plans;
  const tests = (task: string, file: string, of: string) =>
    step(task, 'testing', write(`${file}.test.mjs`, `import "./${of}.mjs";`));
  step('add', 'implementation', write('add.mjs', 'export const add = (a, b) => a + b;'));
  step('clamp', 'implementation', write('clamp.mjs', CLAMP));
  step(
    'score',
    'implementation',
    write('score.mjs', `${IMPORTS} export const score = (a, b) => clamp(add(a, b), 0, 100);`),
  );
  for (const each of ['add', 'clamp', 'score']) tests(each, each, each);
  tests('clamp-tests', 'clamp', 'clamp');
  tests('score-tests', 'score-bounds', 'score');
  const { run } = await call('sample_create', { name, provider: 'claude' });
  return { ...plans, begin: () => start(run) };
}

const statusesOf = ({ tasks }) => Object.values(tasks).map(({ id, status }) => `${id} ${status}`);

const NESTED = [
  ...['add implementation', 'add testing', 'add review', 'clamp implementation', 'clamp review', 'clamp-tests testing'],
  ...['score implementation', 'score testing', 'score review', 'score-tests testing', 'final-review review'],
];

test('the simple sample has two tasks and four stages', async () => {
  const { begin, ended, sessions } = await sample('simple');
  expect(statusesOf(await ended(await begin()))).toEqual(['add completed', 'clamp completed']);
  expect(sessions()).toEqual(['add implementation', 'add testing', 'clamp implementation', 'clamp testing']);
});

test('the advanced sample has a hold, a repair and a failure, and completes its other four tasks', async () => {
  const { mcp, begin, until, ended, step, sessions } = await sample('advanced');
  step('clamp', 'implementation', write('clamp.mjs', 'export const clamp = (value, min) => Math.max(value, min);'));
  step('clamp', 'testing', [finish('failed', 'It has no upper bound.')], [finish()]);
  step('clamp', 'repair', write('clamp.mjs', CLAMP));
  step('approval', 'implementation', [ask('Type continue.'), ...write('approval.txt', 'continue')]);
  for (const stage of ['implementation', 'repair']) step('failure', stage, [finish('failed', 'On purpose.')]);
  const run = await begin();
  const held = await until(
    run,
    ({ plan, question }) => question && plan.counts.completed === 2 && plan.counts.failed === 1,
  );
  expect(held.tasks).toMatchObject({ approval: { status: 'needs-input' }, score: { status: 'pending' } });
  await mcp.call('runs_answer', { run, text: 'continue' });
  const last = await ended(run);
  expect([last.status, ...statusesOf(last)]).toEqual([
    'failed',
    'add completed',
    'clamp completed',
    'approval completed',
    'failure failed',
    'score completed',
  ]);
  expect(
    sessions()
      .filter((each) => /^(clamp|failure)/.test(each))
      .toSorted(),
  ).toEqual([
    ...['clamp implementation', 'clamp repair', 'clamp testing', 'clamp testing'],
    ...['failure implementation', 'failure repair'],
  ]);
});

test('the sample orchestrator-plan has six nested tasks and eleven stages', async () => {
  const { begin, ended, sessions } = await sample('orchestrator-plan');
  expect(await ended(await begin())).toMatchObject({
    status: 'completed',
    plan: { orchestrator: 'plan', counts: { completed: 6 } },
  });
  expect(sessions()).toEqual(NESTED);
});

test('the sample orchestrator-agent takes those and two calls to coordinate', async () => {
  const { begin, ended, step, sessions } = await sample('orchestrator-agent');
  const plan = readFileSync(join(PROJECT_ROOT, 'src/runs/samples/files/orchestrator-plan/plan.md'), 'utf8');
  step('__orchestrator__', 'planning', [sh(`cat > plan.md <<'END'\n${plan}END`)], [finish()]);
  expect(await ended(await begin())).toMatchObject({ status: 'completed', plan: { counts: { completed: 6 } } });
  expect(sessions()).toEqual(['__orchestrator__ planning', ...NESTED, '__orchestrator__ planning']);
});
