import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { TestAgent } from '../../../fixtures/kinds/agent.ts';
import { echoOf } from '../../../fixtures/models/script.ts';
import { deferred, underWay } from '../../support.ts';
import { NEVER, sharedAgent } from '../support.ts';

export function lifeContract({ kind, reportsCost }: TestAgent) {
  describe('in one process', () => {
    const agent = sharedAgent(kind);

    // First, since the title comes from the first prompt.
    test('is listed with its title, model, context and cost', async () => {
      const { world, mcp, script, id } = await agent();
      const prompt = 'Find out why the build is slow and fix it';
      await mcp.call('send', { target: id, text: prompt });
      await mcp.call('wait', { target: id });
      // Agents write these to files of their own, a moment after the turn.
      await expect
        .poll(() => world.session(id))
        .toMatchObject({
          title: expect.stringMatching(`^(Scripted title|${prompt})$`),
          model: expect.stringContaining(String(script.requests[0]?.body.model)),
          contextTokens: expect.toBeOneOf([1200, 1230]),
          costUsd: reportsCost ? expect.toSatisfy((cost) => cost > 0) : null,
        });
    });

    test('keeps its pid and its turn when the daemon is killed', async () => {
      const { world, mcp, script, id } = await agent();
      const answered = deferred();
      script.on('Take your time', { text: 'Worth the wait.', before: answered.promise });
      await mcp.call('send', { target: id, text: 'Take your time' });
      await script.seen('Take your time');
      const { pid } = await world.session(id);
      const { turnId } = await mcp.call('send', { target: id, text: 'queued behind it' });
      const waiting = await underWay(mcp, 'wait', { target: id });

      process.kill((await world.json(['daemon', 'status'])).pid, 'SIGKILL');
      answered.resolve();
      expect(await waiting.reply).toMatchObject({
        matched: true,
        result: { turnId, text: echoOf('queued behind it') },
      });
      expect((await world.session(id)).pid).toBe(pid);
      expect(script.requests.map(({ prompt }) => prompt)).toEqual(['Take your time', 'queued behind it']);
    });

    test('finishes a turn while no daemon runs', async () => {
      const { world, mcp, script, id } = await agent();
      const answered = deferred();
      script.on('Take your time', { text: 'Worth the wait.', before: answered.promise });
      await mcp.call('send', { target: id, text: 'Take your time' });
      await script.seen('Take your time');
      await world.json(['daemon', 'stop']);
      answered.resolve();
      expect((await world.json(['wait', id])).result.text).toBe('Worth the wait.');
    });

    test('compacts, with the instructions or saying that it takes none, and then gets the follow-up', async () => {
      const { world, mcp, script, id } = await agent();
      for (const round of [1, 2, 3]) await mcp.ask(id, `round ${round} ${'padding '.repeat(300)}`);
      const reply = await world.json(['compact', id, 'keep', 'the', 'zebra', '--then-send', 'carry on']);
      expect(reply).toMatchObject({ compacted: true, sentFollowup: true, timedOut: false });
      expect((await mcp.call('wait', { target: id })).result).toMatchObject({
        turnId: reply.turnId,
        text: echoOf('carry on'),
      });
      expect(script.compactions).toHaveLength(1);
      expect(JSON.stringify(script.compactions).includes('keep the zebra')).toBe(reply.note === undefined);
      expect(script.requests.filter(({ prompt }) => /zebra|compact/.test(prompt))).toEqual([]);
    });

    // Last, since it ends the agent.
    test('takes no message once it has exited', async () => {
      const { world, mcp, id } = await agent();
      await mcp.call('wait', { target: id });
      process.kill((await world.session(id)).pid, 'SIGTERM');
      await mcp.call('wait', { target: id, until: 'exited' });
      expect(await world.cli(['send', id, 'touch x'])).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('exited'),
      });
      expect(existsSync(join(world.scratch.cwd, 'x'))).toBe(false);
    });
  });

  describe('from one process to the next', () => {
    const agent = sharedAgent(kind, '--mode', 'edits');

    test('starts afresh after a stop if it had never been prompted', async () => {
      const { world, mcp, id } = await agent();
      await mcp.call('wait', { target: id });
      await world.json(['daemon', 'stop', '--all']);
      expect((await mcp.ask(id, 'hello')).text).toBe(echoOf('hello'));
    });

    test('is dormant when the host is killed, and the next send resumes its conversation', async () => {
      const { world, mcp, script, id } = await agent();
      script.on('Hang', { before: NEVER });
      await mcp.ask(id, 'Remember the word zebra');
      await mcp.call('send', { target: id, text: 'Hang' });
      await script.seen('Hang');
      const before = await world.session(id);

      process.kill((await world.json(['daemon', 'status'])).hostPid, 'SIGKILL');
      expect(await mcp.call('wait', { target: id })).toMatchObject({
        matched: false,
        finalStatus: 'dormant',
        result: { outcome: 'interrupted' },
      });
      expect((await mcp.ask(id, 'Which word?')).text).toBe(echoOf('Which word?'));
      expect(JSON.stringify((await script.seen('Which word?')).body)).toContain('echo: Remember the word zebra');
      const after = await world.session(id);
      expect(after).toMatchObject({ mode: 'edits', agent: { agentSessionId: before.agent.agentSessionId } });
      expect(after.pid).not.toBe(before.pid);
    });

    // Last, since it archives the session.
    test('starts afresh on a swap, and a swap with resume brings the conversation back', async () => {
      const { world, mcp, script, id, open } = await agent();
      await mcp.ask(id, 'Remember the word zebra');
      const { previous } = await world.json(['swap', id]);
      await mcp.ask(id, 'afresh');
      expect(JSON.stringify((await script.seen('afresh')).body)).not.toContain('echo: Remember');
      await mcp.call('archive', { target: id });

      // Another session knows the conversation by its id alone.
      const other = await open(kind);
      expect(await world.json(['swap', other, '--resume', previous])).toMatchObject({
        swapped: true,
        finalStatus: 'idle',
      });
      expect((await mcp.ask(other, 'Which word?')).text).toBe(echoOf('Which word?'));
      expect(JSON.stringify((await script.seen('Which word?')).body)).toContain('echo: Remember the word zebra');
      expect((await world.session(other)).agent.agentSessionId).toBe(previous);

      const unknown = previous.replace(/[0-9a-z]{4}$/i, 'aaaa');
      expect(await world.cli(['swap', other, '--resume', unknown])).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(`nothing was swapped|resume ${previous}`),
      });
    });
  });
}
