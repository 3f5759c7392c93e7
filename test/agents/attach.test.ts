import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { echoOf } from '../../fixtures/models/script.ts';
import { attach } from '../../fixtures/viewer.ts';
import { resourceMatching } from '../support.ts';
import { agentWorld, NEVER, readDialog } from './support.ts';

describe.each(['claude', 'codex'])('a person attached to %s', (kind) => {
  test('closes the question by answering its permission dialog', async () => {
    const { world, mcp, script, open } = await agentWorld();
    script.on('Touch it', { shell: { command: 'touch x', escalate: true } }, { text: 'Touched.' });
    const id = await open(kind, '--mode', 'ask');
    const asked = await mcp.call('send', { target: id, text: 'Touch it', wait: true });
    expect(asked.question.kind).toBe('permission');
    const person = await attach(world, id);
    await person.sees(/1\. Yes/);
    await readDialog();
    person.type('1');
    await resourceMatching(mcp, 'maestro://questions', /"questions":\[\]/);
    expect((await mcp.call('wait', { target: id })).result).toMatchObject({ turnId: asked.turnId, text: 'Touched.' });
    expect(existsSync(join(world.scratch.cwd, 'x'))).toBe(true);
    expect((await mcp.ask(id, 'next')).text).toBe(echoOf('next'));
  });

  test('keeps a draft typed during a turn through its interrupt and the next message', async () => {
    const { world, mcp, script, open } = await agentWorld();
    script.on('Hang', { before: NEVER });
    const id = await open(kind);
    const person = await attach(world, id);
    await mcp.call('send', { target: id, text: 'Hang' });
    await script.seen('Hang');
    await person.spell('zqx');
    await mcp.call('send_key', { target: id, key: 'escape' });
    expect((await mcp.call('wait', { target: id })).result.outcome).toBe('interrupted');
    expect(await mcp.call('send', { target: id, text: 'next' })).toMatchObject({ delivered: false, parked: true });
    await person.sees(/1 parked behind your draft/);
    person.type('\r');
    await script.seen('next');
    expect(script.requests.map(({ prompt }) => prompt)).toEqual(['Hang', 'zqx', 'next']);
  });

  test('does not hinder messages with a small terminal, or by resizing it', async () => {
    const { world, mcp, open } = await agentWorld();
    const id = await open(kind);
    const person = await attach(world, id, { columns: 40, rows: 12 });
    const long = `one ${'long '.repeat(60)}\nmessage`;
    expect((await mcp.ask(id, long)).text).toBe(echoOf(long));
    for (const [columns, rows] of [
      [200, 60],
      [30, 10],
      [80, 24],
    ] as const) {
      person.resize(columns, rows);
      expect((await mcp.ask(id, `at ${columns}`)).text).toBe(echoOf(`at ${columns}`));
      await person.sees(new RegExp(`echo: at ${columns}`));
    }
    await person.pty.stop();
    expect((await mcp.ask(id, 'alone')).text).toBe(echoOf('alone'));
  });
});

test("Claude Code's dim suggestion is no draft, though a person has typed there", async () => {
  const { world, mcp, script } = await agentWorld();
  script.on('[SUGGESTION MODE', { text: 'run the tests' });
  const env = { CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION: '1' };
  const id = await world.open(['--kind', 'claude', '--trust'], { env });
  const person = await attach(world, id);
  await mcp.ask(id, 'first');
  await person.spell('zqx');
  person.type('\r');
  await person.sees(/echo: zqx.*run the tests/s);
  const sent = await mcp.call('send', { target: id, text: 'third', wait: true });
  expect(sent).toMatchObject({ parked: false, result: { text: echoOf('third') } });
});

test('a person stays attached through a swap, and types to the new agent', async () => {
  const { world, mcp, script, open } = await agentWorld();
  const id = await open('claude', '--prompt', 'hello');
  await mcp.call('wait', { target: id });
  const person = await attach(world, id);
  await world.json(['swap', id, '--to', 'codex']);
  await mcp.call('wait', { target: id });
  await person.sees(/^›/m);
  person.paste('zqx');
  person.type('\r');
  await script.seen('zqx');
  await person.sees(/echo: zqx/);
});
