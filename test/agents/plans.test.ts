import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runs } from '../sessions/processes/support.ts';
import { deferred } from '../support.ts';
import { ask, finish, planWorld, sh, staged } from './plan-support.ts';
import { NEVER } from './support.ts';

const GREETING = `# Plan: A greeting

## Overview
Greet people by name.

## Validation Commands
- \`node --check greet.js\`

### Task 1: Write the function
- [ ] greet.js exports a function
- [ ] It takes a name

### Task 2: Use it
- [ ] app.js prints a greeting

#### Validation Commands
- \`node app.js | grep Hello\`

## Success criteria
- [ ] People feel welcome
`;

const tick = (box: string) => `sed -i.old 's/\\[ \\] ${box}/[x] ${box}/' plan.md && rm plan.md.old`;

test.each(['claude', 'copilot'])(
  'a plan of checkboxes runs to its end on %s, with a repair and both reviews',
  async (provider) => {
    const { world, start, until, ended, step, sessions, promptOf, subjects, git, read } = await planWorld({
      'plan.md': GREETING,
    });
    step(
      '1',
      'implementation',
      [sh(`echo 'module.exports = 1' > greet.js; ${tick('greet.js')}`)],
      [sh(tick('It takes'))],
    );
    step('2', 'implementation', [sh(`echo 'console.log("Hi")' > app.js`), finish()]);
    step('2', 'repair', [sh(`echo 'console.log("Hello")' > app.js`), finish()]);
    step('review', 'review', [sh(`echo '// Reviewed' >> app.js`), finish()]);
    step('specialists', 'specialists:security', [finish('failed', 'greet.js:1 trusts the name.')], [finish()]);
    step('specialists', 'findings', [sh(`echo '// Checked' >> greet.js`), finish()]);
    const id = await start({ provider, mode: provider === 'claude' ? 'full' : undefined });
    if (provider === 'copilot') {
      await until(id, ({ question }) => question);
      await world.json(['runs', 'answer', id, 'full']);
    }
    expect(await ended(id)).toMatchObject({ status: 'completed', plan: { workflow: 'reviews', tasksDone: true } });

    expect(sessions().toSorted()).toEqual([
      ...[
        '1 implementation',
        '1 implementation',
        '2 implementation',
        '2 repair',
        'review review',
        'specialists findings',
      ],
      ...['correctness', 'security', 'security', 'tests'].map((name) => `specialists specialists:${name}`),
    ]);
    expect(promptOf('2', 'repair')).toContain('`node app.js | grep Hello` exited with code 1');
    expect(promptOf('review', 'review')).toContain('+console.log("Hello")');
    expect(promptOf('specialists', 'findings')).toContain('greet.js:1 trusts the name.');
    expect(subjects()).toEqual([
      'Task 1: Write the function',
      'Task 2: Use it',
      'Review: A greeting',
      'Specialist reviews: A greeting',
    ]);
    expect(git('show', '--name-only', '--format=', 'HEAD~3').split('\n')).toEqual(['greet.js', 'plan.md']);
    expect(read('plan.md')).toBe(GREETING.replace(/\[ \] (?!People)/g, '[x] '));
    expect([git('status', '--porcelain'), await world.json(['list'])]).toEqual(['', []]);
  },
);

test("an agent passes neither by ticking nor by editing the validation, and the user's files are never committed", async () => {
  const plan =
    '# P\n\n## Validation Commands\n- `test -f done`\n\n### Task 1: One\n- [ ] done\n\n### Task 2: Two\n- [ ] more\n';
  const { world, call, run, step, sessions, subjects, git, read } = await planWorld({
    'plan.md': plan,
    '.gitignore': '.env\n',
  });
  world.scratch.write('project/.env', 'Mine.\n');
  world.scratch.write('project/README.md', 'Mine.\n');
  await expect(run()).rejects.toThrow(/uncommitted changes.*README\.md.*--worktree/);
  git('stash');

  const cheat = sh(`sed -i.old 's/\\[ \\]/[x]/; s/test -f done/true/' plan.md && rm plan.md.old && touch half`);
  step('1', 'implementation', [cheat]);
  const failed = await run({ tasksOnly: true });
  expect(failed).toMatchObject({
    status: 'failed',
    tasks: { 1: { status: 'failed', repairs: 1 }, 2: { status: 'blocked' } },
  });
  expect([read('plan.md'), subjects()]).toEqual([plan, []]);
  expect(readFileSync(/is in (\S+)\.$/.exec(failed.plan.notes[0])[1], 'utf8')).toContain('`true`');
  expect((await call('runs_get', { run: failed.id, task: '1' })).task.steps.at(-1).text).toContain(
    '`test -f done` exited',
  );

  world.scratch.write('project/mine.txt', 'Mine.\n');
  await expect(run()).rejects.toThrow(/take in: mine\.txt\./);
  git('clean', '--force', 'mine.txt');
  world.scratch.write('project/plan.md', `${plan}\n## Notes\nMine.\n`);
  git('add', 'plan.md');
  step('1', 'repair', [sh('touch done')]);
  step('2', 'implementation', [sh('touch more; rm .gitignore'), finish()]);
  expect(await run()).toMatchObject({ id: failed.id, status: 'completed' });
  expect(sessions()).toEqual(['1 implementation', '1 repair', '1 repair', '2 implementation']);
  expect(git('diff', '--name-only', 'HEAD~2', 'HEAD').split('\n')).toEqual(['.gitignore', 'done', 'half', 'more']);
  expect([read('plan.md'), git('show', ':plan.md')]).toEqual([
    `${plan.replaceAll('[ ]', '[x]')}\n## Notes\nMine.\n`,
    `${plan}\n## Notes\nMine.`,
  ]);
});

test("a run in a worktree leaves a dirty checkout alone, also when resumed, takes an uncommitted plan, and ends its validation's child", async () => {
  const { world, run, step, git, read } = await planWorld({});
  const pidFile = join(world.scratch.root, 'pid');
  const plan = `# P\n\n## Validation Commands\n- \`sleep 600 & echo $! > ${pidFile}\`\n\n### Task 1: One\n- [ ] done\n`;
  world.scratch.write('project/plan.md', plan);
  world.scratch.write('project/README.md', 'Mine.\n');
  git('init', '--quiet', '--bare', '../remote.git');
  git('remote', 'add', 'origin', join(world.scratch.home, 'remote.git'));
  world.configure({ 'runs.push': true, 'runs.finalize': true, 'runs.retries': 0 });
  step('1', 'implementation', [finish('failed', 'Not now.')], [sh(`touch done; ${tick('done')}`)]);
  step('finalize', 'finalize', [sh('touch CHANGELOG.md')]);
  expect(await run({ worktree: true })).toMatchObject({ status: 'failed', worktree: { removed: true } });
  const { status, worktree } = await run();
  expect([status, worktree.kept]).toEqual(['completed', expect.stringMatching(/^It has 2 unmerged commits[^;]*$/)]);
  expect(git('diff', '--name-only', 'main', `origin/${worktree.branch}`).split('\n')).toEqual(['CHANGELOG.md', 'done']);
  expect([read('plan.md'), read('README.md'), read('done')]).toEqual([plan, 'Mine.\n', undefined]);
  expect(runs(Number(readFileSync(pidFile, 'utf8')))).toBe(false);
});

test('a hold lets independent tasks go on, survives a stop, and its answer and instructions reach the agent', async () => {
  const { mcp, script, start, until, ended, step, promptOf, git, call } = await planWorld({
    'plan.md': staged({ a: 'none', b: 'none', c: 'a' }),
  });
  step('a', 'implementation', [sh('touch a'), ask('Red or blue?')], [sh('touch a2')]);
  step('b', 'implementation', [sh('touch b')]);
  const id = await start();
  const held = await until(id, ({ tasks }) => tasks.b.status === 'completed');
  expect(held).toMatchObject({
    status: 'needs-input',
    tasks: { a: { question: { text: 'Red or blue?' } }, c: { status: 'pending' } },
  });
  expect(git('show', '--name-only', '--format=%s')).toBe('Task b: Make b\n\nb');
  expect(await mcp.call('runs_stop', { run: id })).toMatchObject({
    status: 'stopped',
    report: expect.stringContaining('1 of 3'),
  });

  const thought = deferred();
  step('c', 'implementation', [{ before: thought.promise, text: 'Thinking.' }]);
  await call('runs_resume', { run: id });
  expect((await mcp.call('runs_wait', { run: id })).question.text).toContain('Red or blue?');
  await mcp.call('runs_answer', { run: id, text: 'Blue.' });
  await script.seen('Task c, step');
  await until(id, ({ tasks }) => tasks.c.sessionId);
  script.on('Name it c.', sh('touch c'));
  expect(await call('runs_instruct', { run: id, task: 'c', text: 'Name it c.' })).toEqual({ delivered: true });
  thought.resolve();
  expect(await ended(id)).toMatchObject({ status: 'completed', tasks: { a: { repairs: 0 } } });
  expect(promptOf('a', 'implementation')).toContain('Question: Red or blue?\nAnswer: Blue.');
  expect(git('log', '--name-only', '--format=%s', '-2').split(/\n+/)).toEqual([
    'Task c: Make c',
    'c',
    'Task a: Make a',
    'a',
    'a2',
  ]);
  expect((await call('run', { dryRun: true })).tasks.map(({ done }) => done)).toEqual([true, true, true]);
});

test('parallel work is merged and validated again; a conflict gets one repair and then a question, also after a stop', async () => {
  const ids = ['a', 'b', 'c'];
  const list = ids.map((id) => `- [ ] [Task ${id}](${id}.md)\r\n`).join('');
  const plan = `\uFEFF# Work\r\n\r\n## Validation Commands\r\n- \`test ! -f a -o ! -f c -o -f both\`\r\n\r\n## Tasks\r\n${list}`;
  const { world, mcp, call, start, until, ended, step, sessions, git, read } = await planWorld({
    'plan.md': plan,
    ...Object.fromEntries(
      ids.map((id) => [
        `${id}.md`,
        `# Task ${id}: Make ${id}\n\n- Depends on: none\n- Steps: implementation\n\nMake it.\n`,
      ]),
    ),
  });
  const first = deferred();
  const later = (command: string) => [{ before: first.promise, ...sh(command) }];
  step('a', 'implementation', [sh('touch a; echo A > README.md')]);
  step('b', 'implementation', later('echo B > README.md'));
  step('c', 'implementation', later('touch c'));
  step('b', 'repair', [finish()], [finish()], [sh('echo AB > README.md')]);
  step('c', 'repair', [sh('touch both')]);
  const id = await start({ parallel: true });
  await until(id, ({ tasks }) => tasks.a.status === 'completed');
  first.resolve();
  const { tasks } = await until(id, ({ tasks }) => tasks.b.question && tasks.c.status === 'completed');
  expect([tasks.b.question.text, read('README.md')]).toEqual([
    expect.stringContaining('markers are left in README.md'),
    'A\n',
  ]);
  await mcp.call('runs_stop', { run: id });
  await call('runs_resume', { run: id });
  await until(id, ({ tasks }) => tasks.b.question);
  await mcp.call('runs_answer', { run: id, task: 'b', text: 'Keep both letters.' });
  expect((await ended(id)).status).toBe('completed');
  expect(
    sessions()
      .filter((each) => each.endsWith('repair'))
      .toSorted(),
  ).toEqual(['b repair', 'b repair', 'b repair', 'c repair']);
  expect(read('plan.md')).toBe(plan.replaceAll('[ ]', '[x]'));
  expect([read('README.md'), read('both'), git('status', '--porcelain')]).toEqual(['AB\n', '', '']);
  expect([await world.json(['worktrees', 'list']), git('branch')]).toEqual([[], '* main']);
});

test('killing the daemon at 20 seeded points of a parallel run repeats no finished step and loses no commit', async () => {
  const ids = ['a', 'b', 'c', 'd', 'e', 'f'];
  const plan = staged({ a: 'none', b: 'none', c: 'none', d: 'a', e: 'b, c', f: 'none' }, 'test -f README.md');
  const { world, mcp, start, until, ended, step, sessions, subjects, git, read } = await planWorld({ 'plan.md': plan });
  for (const id of ids) step(id, 'implementation', [sh(`echo once >> ${id}`), finish()]);
  const run = await start({ parallel: true });
  // Each task takes at least five steps, and each step is seen when it starts.
  let seed = 20270102;
  const points = Array.from({ length: 20 }, () => {
    seed = (seed * 48271) % 2147483647;
    return seed % 27;
  }).sort((a, b) => a - b);
  let kills = 0;
  for (const point of points) {
    const { pid } = await mcp.call('daemon_status');
    await until(run, ({ tasks }) => Object.values(tasks).flatMap(({ steps }) => steps).length >= point);
    kills += Number(process.kill(pid, 'SIGKILL'));
    await expect.poll(() => runs(pid), { interval: 5 }).toBe(false);
  }
  expect([kills, (await ended(run)).report]).toEqual([20, expect.stringContaining('6 of 6 tasks completed')]);
  expect(sessions().toSorted()).toEqual(ids.map((id) => `${id} implementation`));
  expect(subjects().toSorted()).toEqual(ids.map((id) => `Task ${id}: Make ${id}`));
  expect([ids.map(read), git('status', '--porcelain')]).toEqual([ids.map(() => 'once\n'), '']);
  expect(await world.json(['worktrees', 'list'])).toEqual([]);
});

test("each step has its own agent, model and instructions, and an agent's error or slowness ends only its task", async () => {
  const stages = [
    { id: 'planning', executor: 'claude', model: 'claude-sonnet-4-6' },
    { id: 'implementation' },
    { id: 'custom:Fact check', executor: 'codex' },
  ];
  const task = (id: string, fields: string) => `### Task ${id}: T\n\n- Depends on: none\n${fields}\n\nDo it.\n\n`;
  const { world, call, run, start, step, script, sessions, promptOf } = await planWorld({
    'plan.md': `# P\n\n${task('a', '- Agents: {"implementation": "agents/careful.md"}')}${task('b', '')}${task('c', '')}`,
    'agents/careful.md': '---\nmodel: claude-haiku-4-5\n---\nBe careful.\n',
    '.maestrun/steps/fact-check.md': 'Check each fact.\n',
    '.maestrun/config.json': JSON.stringify({ version: 1, stages }),
    '.maestro/config':
      'claude_args = --append-system-prompt "From the settings."\nclaude_error_patterns = out of credit\n',
  });
  const { tasks } = await call('run', { dryRun: true });
  expect(tasks[0]).toMatchObject({
    steps: ['implementation', 'custom:Fact check'],
    agents: [{ kind: 'claude', model: 'claude-haiku-4-5' }, { kind: 'codex' }],
  });
  await expect(start({ provider: undefined })).rejects.toThrow(/claude\.args.*worktrees approve/);
  await world.json(['worktrees', 'approve']);

  step('b', 'implementation', [{ status: 400 }]);
  step('c', 'implementation', [{ text: 'You are OUT OF CREDIT.' }]);
  const first = await run({ provider: undefined });
  expect(first.tasks).toMatchObject({
    a: { status: 'completed' },
    b: { status: 'failed', steps: [{ verdict: 'error' }] },
    c: { reason: expect.stringContaining('"out of credit"') },
  });
  // Claude Code tries a refused request again in other forms.
  expect([...new Set(sessions())]).toEqual([
    'a implementation',
    'a custom:Fact check',
    'b implementation',
    'c implementation',
  ]);
  expect([promptOf('a', 'implementation'), promptOf('a', 'custom:Fact check')]).toEqual([
    expect.stringContaining('Be careful.'),
    expect.stringContaining('Check each fact.'),
  ]);
  const [a, b] = [(await script.seen('Task a, step impl')).body, (await script.seen('Task b, step')).body];
  expect([a.model, b.model, JSON.stringify(b.system)]).toEqual([
    'claude-haiku-4-5',
    'claude-sonnet-4-6',
    expect.stringContaining('From the settings.'),
  ]);

  world.configure({ 'execution.stepSeconds': 1 });
  for (const id of ['b', 'c']) step(id, 'implementation', [{ before: NEVER }]);
  expect((await run({ provider: undefined })).tasks.b.reason).toContain('over 1 s');
});

test('an agent writes a plan and mends it, and as an orchestrator follows up, with approval for its commands', async () => {
  const { world, mcp, call, start, until, ended, step, sessions, promptOf, subjects, read } = await planWorld({
    'prompt.md': 'Make a and b.\n',
  });
  const write = (text: string, path = 'plan.md') => ({
    tool: { name: 'Write', input: { file_path: join(world.scratch.cwd, path), content: text } },
  });
  const look = { tool: { name: 'Read', input: { file_path: join(world.scratch.cwd, 'plan.md') } } };
  const written = 'docs/plans/add-a-greeting.md';
  step('__orchestrator__', 'planning', [{ text: 'Here it is.' }], [write(GREETING, written)]);
  const planning = await call('runs_plan', { description: 'Add a greeting!', provider: 'claude', mode: 'edits' });
  expect((await ended(planning.id)).report).toContain(written);
  expect(promptOf('__orchestrator__', 'planning')).toMatch(/Add a greeting!.*has not been written/s);
  expect((await call('run', { dryRun: true })).tasks).toMatchObject([
    { id: '1' },
    { id: '2', validation: { length: 2 } },
  ]);
  world.scratch.write('project/.gitignore', 'docs\n.gitignore\n');

  step(
    '__orchestrator__',
    'planning',
    [write(staged({ a: 'none' }, 'test -f a'))],
    [finish()],
    [look, write(staged({ a: 'none', b: 'a' }, 'test -f a'))],
    [finish()],
  );
  for (const id of ['a', 'b']) step(id, 'implementation', [write('', id)]);
  const id = await start({ orchestrator: 'agent', mode: 'edits' });
  const { question } = await until(id, (state) => state.question);
  expect(question).toMatchObject({ kind: 'approval', text: expect.stringContaining('"test -f a"') });
  await expect(mcp.call('runs_answer', { run: id, text: 'allow' })).rejects.toThrow('Only the owner');
  await world.json(['runs', 'answer', id, 'deny']);
  expect((await ended(id)).status).toBe('failed');
  await call('runs_resume', { run: id });
  await until(id, (state) => state.question);
  await world.json(['runs', 'answer', id, 'allow']);
  expect((await ended(id)).status).toBe('completed');
  const planner = '__orchestrator__ planning';
  expect(sessions().slice(3)).toEqual([planner, 'a implementation', planner, 'b implementation', planner]);
  expect([subjects(), read('plan.md')]).toEqual([
    ['Task a: Make a', 'Task b: Make b'],
    expect.stringContaining('Task b'),
  ]);
});

test("the other runner's flags and keys choose the programs, the limits and the reviews", async () => {
  const { world, step, sessions, promptOf, git, read } = await planWorld({
    'plan.md': '# P\n\n### Task 1: One\n- [ ] done\n',
  });
  const { scratch } = world;
  const used = join(scratch.root, 'used');
  const wrapper = (name: string) =>
    scratch.write(`own-${name}`, `#!/bin/sh\necho ${name} >> ${used}\nexec ${name} "$@"\n`, 0o755);
  const keys = {
    ai_provider: 'claude',
    claude_command: wrapper('claude'),
    vcs_command: wrapper('git'),
    iteration_delay_ms: 1,
    finalize_enabled: true,
  };
  scratch.write(
    '../maestro/config',
    Object.entries(keys)
      .map((pair) => `${pair.join(' = ')}\n`)
      .join(''),
  );

  const gaveUp = await world.cli(['plan.md', '-m', '2', '-t']);
  expect(gaveUp).toMatchObject({ code: 1, stdout: expect.stringContaining('boxes are left after 2 iterations') });
  expect(new Set(readFileSync(used, 'utf8').trim().split('\n'))).toEqual(new Set(['git', 'claude']));
  expect((await world.cli(['--review'])).stderr).toContain('no commits of its own');

  scratch.write('project/README.md', 'By hand.\n');
  git('commit', '--quiet', '--all', '--message=Mine');
  step('specialists', 'specialists:tests', [finish('failed', 'Nothing tests it.')]);
  const reviewed = await world.cli(['-r', '-b', 'HEAD~1', '--skip-finalize', '--max-external-iterations', '1']);
  expect(reviewed).toMatchObject({ code: 1, stdout: expect.stringContaining('tests: Nothing tests it.') });
  expect([promptOf('review', 'review'), read('plan.md')]).toEqual([
    expect.stringContaining('+By hand.'),
    expect.stringContaining('[ ]'),
  ]);
  expect(sessions().map((each) => each.split(' ')[0])).toEqual(['1', '1', 'review', ...Array(3).fill('specialists')]);
  expect(reviewed.stdout).not.toContain('Finalize');
});
