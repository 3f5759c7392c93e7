import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { TestAgent } from '../../../fixtures/kinds/agent.ts';
import { echoOf } from '../../../fixtures/models/script.ts';
import { resourceMatching } from '../../support.ts';
import { agentWorld, jsonIn, readDialog, type SharedAgent, sharedAgent } from '../support.ts';

const touch = (file: string) => ({ shell: { command: `touch ${file}`, escalate: true } });

async function callsMaestro(agent: SharedAgent, mode: string) {
  const { world, script, id } = await agent();
  script.on(
    'Report back',
    { maestro: { name: 'list', input: { full: true } } },
    { maestro: { name: 'finish', input: { outcome: 'failed', summary: 'No luck.' } } },
    ({ toolResults }) => ({ text: jsonIn(toolResults[0]).sessions[0].mode }),
  );
  expect((await world.json(['send', id, 'Report back', '--wait'])).result).toMatchObject({
    outcome: 'failed',
    text: mode,
    report: { summary: 'No luck.' },
  });
}

export function questionContract({ kind, asksForTrust, interrupt }: TestAgent) {
  describe('in mode plan', () => {
    const agent = sharedAgent(kind, '--mode', 'plan');

    test('calls maestro unasked from its first turn, as itself', () => callsMaestro(agent, 'plan'));
  });

  describe('in mode ask', () => {
    const agent = sharedAgent(kind, '--mode', 'ask');

    test('calls maestro unasked from its first turn, as itself', () => callsMaestro(agent, 'ask'));

    test('runs nothing when a permission is refused, by answer or in the terminal, and the model hears the reason', async () => {
      const { world, mcp, script, id } = await agent();
      script.on('Touch it', touch('x'));
      await world.json(['send', id, 'Touch it', '--wait']);
      await world.json(['answer', id, 'deny', 'use', 'mkdir']);
      expect(await world.json(['wait', id])).toMatchObject({ matched: true });
      expect(JSON.stringify(script.requests.at(-1)?.body)).toContain('use mkdir');

      await world.json(['send', id, 'Touch it again', '--wait']);
      await resourceMatching(mcp, `maestro://sessions/${id}/screen`, /\b(Yes|Allow|Approve)\b/);
      await readDialog();
      await world.json(['send-key', id, interrupt[0] ?? '']);
      await resourceMatching(mcp, 'maestro://questions', /"questions":\[\]/);
      expect((await mcp.ask(id, 'next')).text).toBe(echoOf('next'));
      expect(existsSync(join(world.scratch.cwd, 'x'))).toBe(false);
    });

    test('holds even a forced message behind a permission dialog, which only the owner answers, each time', async () => {
      const { world, mcp, script, id } = await agent();
      const made = (file: string) => existsSync(join(world.scratch.cwd, file));
      script.on('Touch them', touch('x'), touch('y'), { text: 'Touched.' });
      const asked = await mcp.call('send', { target: id, text: 'Touch them', wait: true });
      const question = {
        sessionId: id,
        kind: 'permission',
        text: expect.stringContaining('touch x'),
        options: ['allow', 'deny'],
      };
      expect(asked).toMatchObject({ matched: false, finalStatus: 'needs-input', question });

      expect(await mcp.call('send', { target: id, text: 'yes', force: true })).toMatchObject({
        delivered: false,
        queued: 1,
      });
      await expect(mcp.call('send_key', { target: id, key: 'enter' })).rejects.toMatchObject({ code: 'forbidden' });
      await expect(mcp.call('answer', { target: id, text: 'allow' })).rejects.toMatchObject({ code: 'forbidden' });
      // Told once, an agent that waits again blocks.
      expect(await mcp.call('wait', { target: id, timeout: 1.5 })).toMatchObject({
        timedOut: true,
        finalStatus: 'needs-input',
      });
      expect(made('x')).toBe(false);
      expect(await world.json(['parked', id, '--drop'])).toEqual({ dropped: 1 });

      await world.json(['daemon', 'restart']);
      expect(await world.json(['questions'])).toMatchObject([{ ...question, id: asked.question.id }]);
      await world.json(['answer', asked.question.id.slice(0, 8), 'allow']);
      expect((await world.json(['wait', id])).question.text).toContain('touch y');
      expect([made('x'), made('y')]).toEqual([true, false]);
      await world.json(['answer', id, 'Yes']);
      expect((await mcp.call('wait', { target: id })).result).toMatchObject({ turnId: asked.turnId, text: 'Touched.' });
      expect(await world.json(['questions'])).toEqual([]);
    });

    test('has its own question answered by an option or by free text, and never by a message', async () => {
      const { mcp, script, id } = await agent();
      const questions = [{ question: 'Which colour?', options: ['Red', 'Blue'] }];
      script.on('Ask me', { questions }, ({ toolResults }) => ({ text: toolResults[0] }));
      for (const [given, heard] of [
        ['2', 'Blue'],
        ['a shade of green', 'a shade of green'],
      ]) {
        const asked = await mcp.call('send', { target: id, text: 'Ask me', wait: true });
        expect(asked.question).toMatchObject({ kind: 'question', text: 'Which colour?', options: ['Red', 'Blue'] });
        expect(await mcp.call('send', { target: id, text: 'Red', force: true })).toMatchObject({ delivered: false });
        await mcp.call('parked', { target: id, drop: true });
        expect(await mcp.call('answer', { target: id, text: given })).toMatchObject({ answer: heard });
        const { text } = (await mcp.call('wait', { target: id, turn: asked.turnId })).result;
        expect(text).toContain(heard);
        expect(text).not.toContain('Red');
      }
    });

    test("needs input for a subagent's request for permission", async () => {
      const { world, mcp, script, id } = await agent();
      script.on('Delegate inside', { subagent: 'Dig deep' }, { text: 'Launched.' });
      script.on('Dig deep', touch('z'), { text: 'Dug.' });
      await mcp.call('send', { target: id, text: 'Delegate inside' });
      await resourceMatching(mcp, 'maestro://questions', /touch z/);
      expect(await world.session(id)).toMatchObject({ status: 'needs-input', question: { kind: 'permission' } });
      await world.json(['answer', id, 'allow']);
      await script.seen('Dig deep', 1);
      expect(existsSync(join(world.scratch.cwd, 'z'))).toBe(true);
      expect(await mcp.call('wait', { target: id })).toMatchObject({ matched: true });
    });
  });

  if (!asksForTrust) return;

  test('holds the first prompt behind the trust dialog, which an outside agent cannot skip', async () => {
    const { world, mcp, script } = await agentWorld();
    world.scratch.write('project/AGENTS.md', 'Notes.');
    const refused = await mcp.call('open', { kind, prompt: 'never mind', trust: true });
    expect(refused.note).toContain('Only the owner');
    expect(await mcp.call('wait', { target: refused.id })).toMatchObject({
      finalStatus: 'needs-input',
      question: { kind: 'trust' },
    });
    await mcp.call('send', { target: refused.id, text: 'yes', force: true });
    expect(await mcp.call('wait', { target: refused.id, timeout: 1 })).toMatchObject({ timedOut: true });
    await world.json(['parked', refused.id, '--drop']);
    await world.json(['answer', refused.id, 'deny']);
    await mcp.call('archive', { target: refused.id, force: true });
    expect(script.requests).toEqual([]);

    const { id } = await mcp.call('open', { kind, prompt: 'hello there' });
    expect((await mcp.call('wait', { target: id })).question.kind).toBe('trust');
    await world.json(['answer', id, 'allow']);
    expect((await mcp.call('wait', { target: id })).result.text).toBe(echoOf('hello there'));
  });
}
