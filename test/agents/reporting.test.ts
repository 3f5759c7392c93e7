// Claude Code and Codex, beyond the contract.
import { describe, expect, test } from 'vitest';
import { echoOf } from '../../fixtures/models/script.ts';
import { screenShows } from '../support.ts';
import { agentWorld } from './support.ts';

describe.each(['claude', 'codex'] as const)('%s', (kind) => {
  test('reports a usage limit', async () => {
    const { world, script } = await agentWorld();
    script.on('Use it up', { usageLimit: true });
    const subscriber = { ANTHROPIC_AUTH_TOKEN: undefined, CLAUDE_CODE_OAUTH_TOKEN: 'sk-ant-oat01-made-up' };
    const id = await world.open(['--kind', kind, '--trust', '--prompt', 'Use it up'], { env: subscriber });
    expect(await world.json(['wait', id])).toMatchObject({
      matched: false,
      finalStatus: 'limited',
      reason: expect.stringContaining('limit'),
      result: { outcome: 'failed' },
    });
  });

  test('starts with the model, effort and mode that were asked for', async () => {
    const { world, script, open } = await agentWorld();
    const model = { claude: 'claude-sonnet-4-6', codex: 'gpt-6.3-astra' }[kind];
    for (const mode of ['plan', 'ask', 'edits', 'auto']) {
      const id = await open(kind, '--model', model, '--effort', 'high', '--mode', mode, '--prompt', `in ${mode}`);
      await world.json(['wait', id]);
      const { body } = await script.seen(`in ${mode}`);
      expect(body.model).toBe(model);
      expect(body.output_config ?? body.reasoning).toMatchObject({ effort: 'high' });
      expect(await world.session(id)).toMatchObject({ model, mode, agent: { agentSessionId: expect.any(String) } });
    }
  });

  test("runs the owner's /command as a command", async () => {
    const { world, mcp, script, open } = await agentWorld();
    const id = await open(kind, '--prompt', 'Remember the word zebra');
    for (const command of ['/compact', '/clear']) {
      expect((await world.json(['send', id, command, '--wait'])).result).toMatchObject({
        outcome: 'completed',
        text: '',
      });
    }
    await world.json(['send', id, '/nosuch', '--wait']);
    expect((await mcp.ask(id, 'afresh')).text).toBe(echoOf('afresh'));
    expect(JSON.stringify(script.requests.at(-1)?.body)).not.toContain('zebra');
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
});

test('a start-up screen that reports nothing becomes a question with its text', async () => {
  const { world, mcp, script, open } = await agentWorld();
  world.configure({ 'sessions.startupSeconds': 1 });
  world.scratch.write('.claude/.claude.json', '{"hasCompletedOnboarding":true}');
  const env = { ANTHROPIC_AUTH_TOKEN: undefined, ANTHROPIC_API_KEY: 'sk-ant-made-up-0123456789-0123456789' };
  const claude = await world.open(['--kind', 'claude', '--trust', '--prompt', 'hello'], { env });
  world.scratch.write('.codex/config.toml', '');
  const codex = await open('codex', '--prompt', 'hello');
  const question = (text: RegExp) => ({ finalStatus: 'needs-input', question: { text: expect.stringMatching(text) } });
  await screenShows(mcp, claude, /custom API key/);
  await screenShows(mcp, codex, /Sign in/);
  expect(await world.json(['wait', claude])).toMatchObject(question(/custom API key/));
  expect(await world.json(['wait', codex])).toMatchObject(question(/Sign in/));
  expect(script.requests).toEqual([]);
});
