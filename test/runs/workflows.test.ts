import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { type Json, World } from '../../fixtures/world.ts';

const world = new World();
const { root, home } = world.scratch;
afterAll(() => world.close());

const call = (tool: string, input = {}) => world.json(['call', tool, JSON.stringify(input)]);

let projects = 0;

function project(files: Record<string, string> = {}) {
  const cwd = join(home, `project-${++projects}`);
  mkdirSync(cwd);
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  return { cwd, read: (name = '.maestro/config.json') => readFileSync(join(cwd, name), 'utf8') };
}

const STAGES = ['planning', 'implementation', 'testing'].map((id) => ({ id, executor: 'claude', model: 'opus' }));
const THEIRS = JSON.stringify({ version: 1, stages: STAGES, execution: { mode: 'sequential', maxRepairs: 1 } });

describe('settings', () => {
  test("both plan runners' files load with no complaint", async () => {
    const ini = [
      'ai_provider = copilot\nclaude_command = claude\nclaude_args =\nclaude_error_patterns = No credit, Overloaded',
      'copilot_command = copilot\ncopilot_args = --autopilot --allow-all\ncopilot_error_patterns =\nmax_iterations = 40',
      'max_external_iterations = 0\niteration_delay_ms = 2000\ntask_retry_count = 1\nvalidation_timeout_ms = 0',
      'finalize_enabled = false\nuse_worktree = false\nplans_dir = docs/plans\ndefault_branch =\nvcs_command = git',
      'push_on_complete = false\nport = 8080\nwatch_dirs = a, b',
      ...['task', 'review', 'signal', 'warn', 'error', 'info', 'timestamp'].map((name) => `color_${name} = #123abc`),
    ].join('\n');
    const { cwd } = project({ '.maestro/config': ini, '.maestrun/config.json': THEIRS });
    const { settings, note } = await call('settings_show', { cwd });
    expect(note).toBeUndefined();
    expect(Object.fromEntries(settings.map(({ key, value }: Json) => [key, value]))).toMatchObject({
      stages: STAGES,
      'runs.kind': 'copilot',
      'runs.maxIterations': 40,
      'claude.errorPatterns': ['No credit', 'Overloaded'],
      'copilot.args': '--autopilot --allow-all',
      'colors.timestamp': '#123abc',
    });
  });

  test("config changes a project's workflow in the project, and else the user's defaults", async () => {
    const { cwd, read } = project({ '.maestrun/config.json': THEIRS });
    const set = await world.json(['config', 'execution.maxRepairs', '3'], { cwd });
    expect(set).toMatchObject({ value: 3, savedIn: join(cwd, '.maestro/config.json') });
    expect(read('.maestrun/config.json')).toBe(THEIRS);
    expect(await call('settings_unset', { key: 'execution.maxRepairs', cwd })).toMatchObject({ value: 1 });
    expect(await call('settings_set', { key: 'execution.orchestrator', value: 'plan', cwd })).toMatchObject({
      source: 'project',
    });
    const global = await world.json(['config', 'execution.maxParallel', '2', '--no-project'], { cwd });
    expect(global).toMatchObject({ source: 'user' });
    expect(await call('settings_set', { key: 'execution.maxParallel', value: 3 })).toMatchObject({ source: 'user' });
  });

  test('a workflow is set, changed by the stage and read back, and comments stay', async () => {
    const { cwd, read } = project({ '.maestro/config.json': '{\n  // mine\n}\n', 'prompt.md': 'Build it.' });
    const stages = [...STAGES.slice(0, 2), { id: 'Tests' }, { id: 'custom:Fact check' }];
    await call('workflow_set', { cwd, stages, mode: 'parallel', steps: { 'Fact check': 'Check each claim.' } });
    await Promise.all([
      call('workflow_stage', { cwd, id: 'planning', field: 'effort', value: 'High' }),
      call('workflow_stage', { cwd, id: 'implementation', field: 'executor', value: 'codex' }),
    ]);
    const got = await call('workflow_get', { cwd });
    expect(got.stages).toEqual([
      { ...STAGES[0], effort: 'high' },
      { id: 'implementation', executor: 'codex' },
      { id: 'testing' },
      { id: 'custom:Fact check' },
    ]);
    expect(got).toMatchObject({
      configured: true,
      execution: { mode: 'parallel', maxRepairs: 5 },
      plan: null,
      requirements: join(cwd, 'prompt.md'),
    });
    expect(got.executors).toContainEqual(
      expect.objectContaining({ kind: 'claude', efforts: expect.arrayContaining(['max']) }),
    );
    expect(read()).toMatch(/\/\/ mine.*\n {4}\{ "id": "testing" \},\n/s);
    expect(read('.maestro/steps/fact-check.md')).toBe('Check each claim.\n');
  });

  test.each([
    ['workflow_stage', { id: 'testing', field: 'effort', value: 'ultra' }, /claude has no effort "ultra". It has: low/],
    ['workflow_stage', { id: 'testing', field: 'executor', value: 'shell' }, /no executor "shell"/],
    ['workflow_stage', { id: 'review', field: 'model', value: 'm' }, /no stage "review"/],
    ['workflow_set', { mode: 'parallel', stages: [{ id: 'testing', executor: 'codex', effort: 'huge' }] }, /no effort/],
    ['workflow_set', { stages: [{ id: 'test' }, { id: 'testing' }] }, /twice/],
    ['workflow_set', { mode: 'parallel', steps: { new: 'x', Mine: 'Other.' } }, /mine.md has other instructions/],
    ['settings_set', { key: 'stages', value: '[{"id": "testing", "executor": "nobody"}]' }, /no executor "nobody"/],
    ['settings_set', { key: 'stages', value: [STAGES[0], { id: 'testing', effort: 'none' }] }, /claude has no effort/],
    ['settings_set', { key: 'stages', value: '[{"id": "tesing"}]' }, /each id once: implementation/],
    ['settings_set', { key: 'ai_provider', value: 'nobody', project: true }, /no executor "nobody"/],
  ])('%s %j is refused, and nothing is written', async (tool, input, message) => {
    const { cwd, read } = project({ '.maestro/config.json': THEIRS, '.maestro/steps/mine.md': 'Mine.' });
    await expect(call(tool, { ...input, cwd })).rejects.toThrow(message);
    expect([read(), read('.maestro/steps/mine.md')]).toEqual([THEIRS, 'Mine.']);
    expect(readdirSync(join(cwd, '.maestro/steps'))).toEqual(['mine.md']);
  });

  test('an agent may read a workflow, and by default change neither it nor a template', async () => {
    const [{ cwd }, agent] = [project(), await world.mcp('socket')];
    expect(await agent.call('workflow_get', { cwd })).toMatchObject({ configured: false });
    for (const [tool, input] of Object.entries({
      workflow_set: { cwd, mode: 'parallel' },
      workflow_stage: { cwd, id: 'planning', field: 'model', value: 'm' },
      template_save: { cwd, name: 't' },
      template_apply: { cwd, name: 't' },
      template_import: { file: 't.json' },
      template_export: { name: 't' },
      template_delete: { name: 't' },
    }))
      await expect(agent.call(tool, input), tool).rejects.toThrow(/Agents may not write settings/);
  });
});

describe('templates', () => {
  test('carry a workflow and its steps to another project, and nothing else', async () => {
    const config = {
      stages: [{ id: 'custom:Lint', command: 'x' }],
      runs: { mode: 'full' },
      execution: { maxRepairs: 2 },
    };
    const from = project({
      '.maestro/config.json': JSON.stringify(config),
      '.maestrun/steps/lint.md': '\uFEFFLint.\r\n',
    });
    const file = join(root, 'team.json');
    await world.json(['template', 'save', 'Team'], { cwd: from.cwd });
    await call('template_export', { name: 'team', file });
    expect(readFileSync(file, 'utf8')).not.toMatch(/command|full/);
    await expect(call('template_export', { name: 'team', file })).rejects.toThrow(/is there already/);
    await call('template_delete', { name: 'team' });
    await expect(call('template_apply', { name: 'team' })).rejects.toThrow(/no template "team"/);

    writeFileSync(file, `\uFEFF${readFileSync(file, 'utf8').replaceAll('\n', '\r\n')}`);
    await call('template_import', { file });
    expect((await call('template_list')).templates).toMatchObject([{ name: 'team' }]);
    const { cwd, read } = project({ '.maestro/config.json': '{"runs.plansDir": "p"}' });
    const applied = await call('template_apply', { name: 'team', cwd });
    expect(applied).toMatchObject({ stages: [{ id: 'custom:Lint' }], execution: { maxRepairs: 2 } });
    expect([JSON.parse(read())['runs.plansDir'], read('.maestro/steps/lint.md')]).toEqual(['p', 'Lint.\n']);
    expect(await call('template_apply', { name: 'team', cwd })).toEqual(applied);

    await call('workflow_set', { cwd, maxRepairs: 0 });
    await expect(call('template_save', { name: 'team', cwd })).rejects.toThrow(/--replace/);
    await call('template_save', { name: 'team', cwd, replace: true });
    expect((await call('template_apply', { name: 'team', cwd: from.cwd })).execution.maxRepairs).toBe(0);
  });

  test.each([
    [{ runs: { mode: 'full' } }, /cannot carry "runs"/],
    [{ stages: [{ id: 'testing', command: 'x' }] }, /cannot carry "stages.0.command"/],
    [{ name: '../up' }, /use up to 60 letters/],
    [{ format: 2 }, /newer maestro/],
    [{ format: undefined }, /not valid JSON that/],
  ])('a file with %j is not imported', async (more, message) => {
    const { cwd } = project({ 't.json': JSON.stringify({ format: 1, name: 'bad', stages: [], ...more }) });
    await expect(call('template_import', { file: join(cwd, 't.json') })).rejects.toThrow(message);
  });

  test('steps are neither read nor written through a link out of the project', async () => {
    const elsewhere = project({ 'private.md': 'Private.' });
    const { cwd } = project({ '.maestro/config.json': THEIRS });
    symlinkSync(elsewhere.cwd, join(cwd, '.maestro/steps'));
    await expect(call('template_save', { name: 'leak', cwd })).rejects.toThrow(/leads out of the project/);
    await expect(call('workflow_set', { cwd, steps: { new: 'x' } })).rejects.toThrow(/leads out of the project/);
  });
});

describe('samples', () => {
  const create = (name: string) =>
    call('sample_create', { name, provider: 'claude', effort: 'low', folder: join(root, name) });
  const WORKERS = { add: 3, clamp: 2, 'clamp-tests': 1, score: 3, 'score-tests': 1, 'final-review': 1 };

  test.each([
    ['simple', { add: 2, clamp: 2 }, { mode: 'sequential', maxRepairs: 0 }],
    ['advanced', { add: 2, clamp: 2, approval: 1, failure: 1, score: 2 }, { mode: 'parallel', maxRepairs: 1 }],
    ['orchestrator-plan', WORKERS, { mode: 'sequential', orchestrator: 'plan', maxRepairs: 0 }],
  ])('%s is a clean repository with its tasks and steps', async (name, steps, execution) => {
    const { cwd, run } = await create(name);
    const { tasks } = await call('run', { ...run, dryRun: true });
    const own = tasks.filter(({ id }: Json) => id !== '__orchestrator__');
    expect(Object.fromEntries(own.map(({ id, steps }: Json) => [id, steps.length]))).toEqual(steps);
    expect(own[0].agents[0]).toMatchObject({ kind: 'claude', effort: 'low' });
    expect(JSON.parse(readFileSync(join(cwd, '.maestro/config.json'), 'utf8'))).toMatchObject({ execution });
    const git = await world.run('sh', ['-c', 'git status --porcelain; git rev-list --count HEAD'], { cwd });
    expect(git.stdout).toBe('1\n');
  });

  test('orchestrator-agent has requirements and no plan, and its checks tell right from wrong', async () => {
    const { cwd, run } = await create('orchestrator-agent');
    expect(existsSync(join(cwd, 'plan.md'))).toBe(false);
    expect(readFileSync(run.requirements, 'utf8').match(/^- \*\*/gm)).toHaveLength(11);
    writeFileSync(join(cwd, 'add.mjs'), 'export const add = (a, b) => a + b;');
    writeFileSync(join(cwd, 'clamp.mjs'), 'export const clamp = (value, min) => Math.max(value, min);');
    expect(await world.run('node', ['check.mjs', 'add', 'clamp'], { cwd })).toMatchObject({
      code: 1,
      stdout: 'add: passed\n',
      stderr: expect.stringContaining('must be 10'),
    });
  });

  test('a sample never goes into a folder that is in use, nor into the repository round it', async () => {
    await call('sample_create', { provider: 'claude', folder: 'inside' });
    expect((await world.run('git', ['status', '--porcelain', '--branch'])).stdout).toBe(
      '## No commits yet on main\n?? inside/\n',
    );
    const { cwd } = project({ 'mine.txt': 'Mine.' });
    await expect(call('sample_create', { provider: 'claude', folder: cwd })).rejects.toThrow(/not empty/);
    expect(readdirSync(cwd)).toEqual(['mine.txt']);
  });
});
