import { describe, expect, test } from 'vitest';
import { echoOf } from '../../fixtures/models/script.ts';
import { deferred, underWay } from '../support.ts';
import { agentWorld, KINDS, NEVER } from './support.ts';

describe.each(KINDS)('%s', (kind) => {
  test('keeps its pid and its turn when the daemon is killed', async () => {
    const { world, mcp, script, open } = await agentWorld();
    const answered = deferred();
    script.on('Take your time', { text: 'Worth the wait.', before: answered.promise });
    const id = await open(kind, '--prompt', 'Take your time');
    await script.seen('Take your time');
    const { pid } = await world.session(id);
    const { turnId } = await mcp.call('send', { target: id, text: 'queued behind it' });
    const waiting = await underWay(mcp, 'wait', { target: id });

    process.kill((await world.json(['daemon', 'status'])).pid, 'SIGKILL');
    answered.resolve();
    expect(await waiting.reply).toMatchObject({ matched: true, result: { turnId, text: echoOf('queued behind it') } });
    expect((await world.session(id)).pid).toBe(pid);
    expect(script.requests.map(({ prompt }) => prompt)).toEqual(['Take your time', 'queued behind it']);
  });

  test('finishes a turn while no daemon runs', async () => {
    const { world, script, open } = await agentWorld();
    const answered = deferred();
    script.on('Take your time', { text: 'Worth the wait.', before: answered.promise });
    const id = await open(kind, '--prompt', 'Take your time');
    await script.seen('Take your time');
    await world.json(['daemon', 'stop']);
    answered.resolve();
    expect((await world.json(['wait', id])).result.text).toBe('Worth the wait.');
  });

  test('is dormant when the host is killed, and the next send resumes its conversation', async () => {
    const { world, mcp, script, open } = await agentWorld();
    script.on('Hang', { before: NEVER });
    const id = await open(kind, '--mode', 'auto');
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
    expect(after).toMatchObject({ mode: 'auto', agent: { agentSessionId: before.agent.agentSessionId } });
    expect(after.pid).not.toBe(before.pid);
  });

  test('starts afresh after a stop if it had never been prompted', async () => {
    const { world, mcp, open } = await agentWorld();
    const id = await open(kind);
    await mcp.call('wait', { target: id });
    await world.json(['daemon', 'stop', '--all']);
    expect((await mcp.ask(id, 'hello')).text).toBe(echoOf('hello'));
  });
});
