import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MAESTRO_BIN } from '../../fixtures/scratch.ts';
import { Person } from '../../fixtures/viewer.ts';
import { newWorld } from '../support.ts';

const PLAN = '# Plan: Hello\n\n### Task 1: Greet\n- [ ] It greets\n';

test("a plan's preview needs no verb, and takes its flags in any place", async () => {
  const world = newWorld();
  world.scratch.write('project/plan.md', PLAN);
  world.scratch.write('other/config.json', '{"ai_provider": "codex"}');
  const preview = await world.json(['plan.md', '-t', '--config-dir', '../other', '-m', '3', '--no-color', '--dry-run']);
  expect(preview).toMatchObject({ tasks: [{ id: '1', title: 'Greet', agents: [{ kind: 'codex' }] }], afterwards: [] });
  const person = new Person(world, [process.execPath, MAESTRO_BIN, '--dry-run']);
  expect(await person.exited()).toBe(0);
  expect(person.screen).toMatch(/^Hello: 1 task.*\n1 +Greet.*Afterwards: Review/s);

  expect((await world.cli(['__complete', 'fish', 'plan.md', '-m', '3', '--ba'])).stdout).toMatch(
    /--base-ref.*--background/s,
  );
  expect((await world.cli(['--plan-tips'])).stdout).toMatch(/^Tips\n.*validation/is);
  expect(await world.cli(['--status'])).toMatchObject({ code: 1, stderr: expect.stringContaining('No plan has') });
  expect(await world.cli(['-r', '-t'])).toMatchObject({ code: 2, stderr: expect.stringContaining('--tasks-only') });
});

test('without a terminal, flags set a workflow up, and what must be asked is an error', async () => {
  const world = newWorld();
  const refusal = async (...args: string[]) => {
    const { code, stderr } = await world.cli(args);
    return `${code} ${stderr}`;
  };
  expect(await refusal('start')).toMatch(/^2 .*no terminal.*--yes/);
  expect(await refusal('init', '--template')).toMatch(/^1 .*no saved workflow/);
  const agent = { executor: 'claude', model: 'sonnet' };
  expect(await world.json(['init', '--provider', 'Claude', '--model', 'sonnet'])).toMatchObject({
    stages: ['planning', 'implementation', 'testing'].map((id) => ({ id, ...agent })),
    execution: { mode: 'sequential', orchestrator: 'off' },
  });
  const { stages } = await world.json(['config', 'stages', 'planning', 'effort', 'high']);
  expect(stages[0]).toEqual({ id: 'planning', ...agent, effort: 'high' });
  await world.json(['template', 'save', 'mine']);

  expect(await refusal('init', '--workflow', 'orchestrator')).toMatch(/^2 .*no prompt\.md/s);
  world.scratch.write('project/plan.md', PLAN);
  expect(await refusal('init', '--requirements', 'x.md')).toMatch(/^2 .*--replace/s);
  expect(await world.json(['init', '--workflow', 'orchestrator', '--parallel'])).toMatchObject({
    stages,
    execution: { mode: 'parallel', orchestrator: 'plan' },
  });
  expect(await refusal('init', '--template')).toMatch(/^2 .*--template with one of mine/);
  expect((await world.json(['init', '--template', 'mine'])).execution.mode).toBe('sequential');
});

test('init --advanced adds a custom step and parallel tasks, and Ctrl+C saves nothing', async () => {
  const world = newWorld();
  const read = (name: string) => readFileSync(join(world.scratch.cwd, '.maestro', name), 'utf8');
  await world.json(['init', '--provider', 'claude']);
  async function answering(answers: string[]) {
    const person = new Person(world, [process.execPath, MAESTRO_BIN, 'init', '--advanced']);
    for (const [index, answer] of answers.entries()) {
      // Each prompt starts by asking for marked pastes.
      await person.until(() => person.received.split('\x1b[?2004h').length > index + 1);
      person.type(answer);
    }
    return person.exited();
  }
  const before = read('config.json');
  expect([await answering(['remove\r', 'tests\r', '\x03']), read('config.json')]).toEqual([1, before]);
  const lines = ['add', '', 'Docs', 'Write the manual.', '99', 'before t', 'exec', 'par', '', 'save'];
  expect(await answering(lines.map((line) => `${line}\r`))).toBe(0);
  const { stages, execution } = await world.json(['workflow', 'get']);
  expect(stages.map(({ id }) => id)).toEqual(['planning', 'implementation', 'custom:Docs', 'testing']);
  expect([execution.mode, read('steps/docs.md').trim()]).toEqual(['parallel', 'Write the manual.']);
});
