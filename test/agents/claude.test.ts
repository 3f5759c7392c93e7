import { describe, expect, test } from 'vitest';
import { claude } from '../../fixtures/kinds/claude.ts';
import { deferred, latch, screenShows } from '../support.ts';
import { contract } from './contract/index.ts';
import { agentWorld, NEVER } from './support.ts';

contract(claude);

describe('background work in Claude Code', () => {
  test('a subagent extends the turn, and its late hooks do not start another', async () => {
    const { mcp, script, open } = await agentWorld();
    const finished = deferred();
    const agent = {
      name: 'Agent',
      input: { description: 'dig', prompt: 'Dig deep', subagent_type: 'general-purpose' },
    };
    script.on('Delegate inside', { tool: agent }, { text: 'Launched.' }, { text: 'The real answer.' });
    script.on('Dig deep', { before: finished.promise, text: 'dug' });
    script.on('<task-notification>', { text: 'The real answer.' });
    const id = await open('claude', '--mode', 'ask', '--prompt', 'Delegate inside');
    await screenShows(mcp, id, /Launched\./);
    expect(await mcp.call('wait', { target: id, timeout: 0.5 })).toMatchObject({
      timedOut: true,
      finalStatus: 'working',
    });
    finished.resolve();
    expect((await mcp.call('wait', { target: id })).result.text).toBe('The real answer.');
    expect(await mcp.call('wait', { target: id, untilNot: 'idle', timeout: 1 })).toMatchObject({ timedOut: true });
  });

  test('a background shell does not extend the turn, and is named in the result', async () => {
    const { world, mcp, script } = await agentWorld();
    const { command, release } = latch(world);
    script.on(
      'Serve',
      { tool: { name: 'Bash', input: { command, description: 'dev server', run_in_background: true } } },
      { text: 'Serving.' },
    );
    script.on('Hang', { before: NEVER });
    const id = await world.open(['--kind', 'claude', '--trust', '--mode', 'full'], { env: { IS_SANDBOX: '1' } });
    expect(await mcp.ask(id, 'Serve')).toMatchObject({ text: 'Serving.', background: ['dev server'] });

    await mcp.call('send', { target: id, text: 'Hang' });
    await script.seen('Hang');
    await mcp.call('send_key', { target: id, key: 'escape' });
    expect((await mcp.call('wait', { target: id })).result.outcome).toBe('interrupted');
    const { turnId } = await mcp.ask(id, 'meanwhile');

    await release();
    expect((await mcp.call('wait', { target: id, until: 'done' })).result.turnId).not.toBe(turnId);
  });
});
