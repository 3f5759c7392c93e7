import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { echoOf } from '../../fixtures/models/script.ts';
import { screenShows } from '../support.ts';
import { agentWorld, KINDS } from './support.ts';

describe.each(KINDS)('%s', (kind) => {
  test('holds messages behind a permission dialog, which only the owner answers', async () => {
    const { world, mcp, script, open } = await agentWorld();
    const file = join(world.scratch.cwd, 'x');
    script.on('Touch it', { shell: { command: 'touch x', escalate: true } }, { text: 'Touched.' });
    const id = await open(kind, '--mode', 'ask');
    const asked = await mcp.call('send', { target: id, text: 'Touch it', wait: true });
    expect(asked).toMatchObject({
      matched: false,
      finalStatus: 'needs-input',
      question: { kind: 'permission', text: 'approve Bash: touch x' },
    });

    expect(await mcp.call('send', { target: id, text: 'yes' })).toMatchObject({ delivered: false, queued: 1 });
    await expect(mcp.call('send_key', { target: id, key: 'enter' })).rejects.toMatchObject({ code: 'forbidden' });
    // Told once, an agent that waits again blocks.
    expect(await mcp.call('wait', { target: id, timeout: 1.5 })).toMatchObject({
      timedOut: true,
      finalStatus: 'needs-input',
    });
    expect(existsSync(file)).toBe(false);

    await screenShows(mcp, id, /1\. Yes/);
    await world.json(['send-key', id, 'enter']);
    expect((await mcp.call('wait', { target: id })).result.text).toBe(echoOf('yes'));
    expect((await mcp.call('read', { target: id, turn: asked.turnId })).text).toBe('Touched.');
    expect(existsSync(file)).toBe(true);
  });

  test('holds the first prompt behind the trust dialog, which an outside agent cannot skip', async () => {
    const { world, mcp, script } = await agentWorld();
    world.scratch.write('project/AGENTS.md', 'Notes.');
    const { id, note } = await mcp.call('open', { kind, prompt: 'hello there', trust: true });
    expect(note).toContain('Only the owner');
    expect(await mcp.call('wait', { target: id })).toMatchObject({
      finalStatus: 'needs-input',
      question: { kind: 'trust' },
    });
    expect(await mcp.call('wait', { target: id, timeout: 1 })).toMatchObject({ timedOut: true });
    expect(script.requests).toEqual([]);

    if (kind === 'claude') {
      await world.json(['send-key', id, 'down']);
      await screenShows(mcp, id, /❯ (\d\. )?Yes/);
    }
    await world.json(['send-key', id, 'enter']);
    expect((await mcp.call('wait', { target: id })).result.text).toBe(echoOf('hello there'));
  });

  test('holds messages behind a menu that reports no status', async () => {
    const { world, mcp, open } = await agentWorld();
    const id = await open(kind, '--prompt', 'hello');
    await world.json(['wait', id]);
    await world.json(['send', id, '/status']);
    const { turnId } = await mcp.call('send', { target: id, text: 'after the menu' });
    expect(await mcp.call('wait', { target: id })).toMatchObject({
      question: { kind: 'screen', text: expect.stringMatching(/status/i) },
    });
    await world.json(['send-key', id, 'escape']);
    expect((await mcp.call('wait', { target: id })).result).toMatchObject({ turnId, text: echoOf('after the menu') });
  });

  test('parks a message behind text in the composer', async () => {
    const { world, mcp, open } = await agentWorld();
    const id = await open(kind);
    await mcp.call('wait', { target: id });
    await world.json(['send-key', id, 'q']);
    await screenShows(mcp, id, /^[❯›]\sq/m);
    expect(await mcp.call('send', { target: id, text: 'later' })).toMatchObject({
      delivered: false,
      parked: true,
      queued: 1,
    });
    expect(await mcp.call('wait', { target: id })).toMatchObject({
      matched: false,
      reason: expect.stringContaining('parked'),
    });
    await world.json(['send-key', id, 'backspace']);
    expect((await mcp.call('wait', { target: id })).result.text).toBe(echoOf('later'));
  });
});

test('a start-up screen that reports nothing becomes a question with its text', async () => {
  const { world, script, open } = await agentWorld();
  world.configure({ 'sessions.startupSeconds': 3 });
  world.scratch.write('.claude/.claude.json', '{"hasCompletedOnboarding":true}');
  const env = { ANTHROPIC_AUTH_TOKEN: undefined, ANTHROPIC_API_KEY: 'sk-ant-made-up-0123456789-0123456789' };
  const claude = await world.open(['--kind', 'claude', '--trust', '--prompt', 'hello'], { env });
  world.scratch.write('.codex/config.toml', '');
  const codex = await open('codex', '--prompt', 'hello');
  const question = (text: RegExp) => ({ finalStatus: 'needs-input', question: { text: expect.stringMatching(text) } });
  expect(await world.json(['wait', claude])).toMatchObject(question(/custom API key/));
  expect(await world.json(['wait', codex])).toMatchObject(question(/Sign in/));
  expect(script.requests).toEqual([]);
});
