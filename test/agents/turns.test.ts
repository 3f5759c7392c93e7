import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { echoOf } from '../../fixtures/models/script.ts';
import { deferred, latch, screenShows } from '../support.ts';
import { agentWorld, KINDS, NEVER } from './support.ts';

function longPrompt(kilobytes: number) {
  const lines = [`prompt of ${kilobytes} KB`];
  for (let bytes = 0; bytes < kilobytes * 1024; bytes += Buffer.byteLength(lines.at(-1) ?? '')) {
    lines.push(`line ${lines.length}: naïve 日本語 🎉 ${'word '.repeat(lines.length % 40)}end`);
  }
  return lines.join('\n');
}

describe.each(KINDS)('%s', (kind) => {
  test('takes three messages in a row as three turns, and leaves nothing in the composer', async () => {
    const { mcp, script, open } = await agentWorld();
    const id = await open(kind);
    const texts = ['first message', `second\n${'long '.repeat(100)}message`, 'third message'];
    const sent = await Promise.all(texts.map((text) => mcp.call('send', { target: id, text })));
    expect((await mcp.call('wait', { target: id })).result).toMatchObject({
      turnId: sent[2].turnId,
      text: echoOf('third message'),
    });
    expect(script.requests.map(({ prompt }) => prompt)).toEqual(texts);
    for (const [index, { turnId }] of sent.entries()) {
      expect((await mcp.call('read', { target: id, turn: turnId })).text).toBe(echoOf(texts[index] ?? ''));
    }
    await screenShows(mcp, id, /─\n(❯|› Ask Codex to do anything)\s*\n─/);
  });

  test('gets prompts of 2, 7 and 200 KB whole and once when three open together', async () => {
    const { world, script } = await agentWorld();
    const prompts = [2, 7, 200].map(longPrompt);
    const ids = await Promise.all(
      prompts.map((stdin) => world.open(['--kind', kind, '--trust', '--prompt', '-'], { stdin })),
    );
    expect(await world.json(['wait', ...ids, '--all'])).toMatchObject({ matched: true });
    const received = script.requests.map(({ prompt }) => prompt).sort((a, b) => a.length - b.length);
    expect(received).toEqual(prompts);
  });

  test('never gives the previous answer in 100 rounds of send, wait and read', async () => {
    const { mcp, open } = await agentWorld();
    const id = await open(kind);
    for (let round = 0; round < 100; round++) {
      const token = randomUUID();
      const { turnId, delivered } = await mcp.call('send', { target: id, text: token });
      expect(delivered).toBe(true);
      expect((await mcp.call('wait', { target: id })).result).toMatchObject({ turnId, text: echoOf(token) });
      expect((await mcp.call('read', { target: id })).text).toBe(echoOf(token));
    }
  });

  test('gets text as text, whatever it starts or ends with', async () => {
    const { world, mcp, script, open } = await agentWorld();
    const id = await open(kind);
    const image = world.scratch.write('project/picture.png', 'not really');
    const texts = [
      '!touch x',
      '/clear',
      '/nosuch thing',
      '- a list',
      '--help',
      'exit',
      '?',
      'ends with \\',
      'see @pic',
      image,
      '$skill',
    ];
    for (const text of texts) {
      expect((await mcp.ask(id, text)).outcome).toBe('completed');
      expect(script.requests.at(-1)?.prompt.replace('[message] ', '')).toBe(text);
    }
    await mcp.ask(id, 'a\x1b[201~\r!touch x\x03');
    expect(script.requests.at(-1)?.prompt).toBe('a[201~\n!touch x');
    expect(existsSync(join(world.scratch.cwd, 'x'))).toBe(false);
  });

  test('stays working while a reply falls silent for five seconds', async () => {
    const { mcp, script, open } = await agentWorld();
    const [silent, resumed] = [deferred(), deferred()];
    const halfway = () => {
      silent.resolve();
      return resumed.promise;
    };
    script.on('Pause', { text: 'First half, second half.', halfway });
    const id = await open(kind, '--prompt', 'Pause');
    await silent.promise;
    expect(await mcp.call('wait', { target: id, untilNot: 'working', timeout: 5 })).toMatchObject({
      timedOut: true,
      finalStatus: 'working',
    });
    resumed.resolve();
    expect((await mcp.call('wait', { target: id })).result.text).toBe('First half, second half.');
  });

  test.each(['escape', 'ctrl-c'])(
    'ends a turn as interrupted on %s, and the next message goes out alone',
    async (key) => {
      const { mcp, script, open } = await agentWorld();
      script.on('Hang', { before: NEVER });
      const id = await open(kind);
      const { turnId } = await mcp.call('send', { target: id, text: `Hang\n${'for a long time\n'.repeat(300)}please` });
      await script.seen('Hang');
      expect(await mcp.call('send', { target: id, text: 'next' })).toMatchObject({ delivered: false, queued: 1 });
      await mcp.call('send_key', { target: id, key });
      expect((await mcp.call('wait', { target: id, turn: turnId })).result.outcome).toBe('interrupted');
      expect(await mcp.call('wait', { target: id })).toMatchObject({ matched: true, result: { text: echoOf('next') } });
    },
  );

  test('ends a turn as failed on an API error, and takes the next', async () => {
    const { mcp, script, open } = await agentWorld();
    const id = await open(kind);
    for (const status of [400, 500, 401]) {
      script.on(`Fail with ${status}`, { status });
      expect(await mcp.ask(id, `Fail with ${status}`)).toMatchObject({
        outcome: 'failed',
        text: expect.stringMatching(/scripted failure|high demand/),
      });
      expect((await mcp.ask(id, 'and now?')).text).toBe(echoOf('and now?'));
    }
  });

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

  test('takes no message once it has exited', async () => {
    const { world, mcp, open } = await agentWorld();
    const id = await open(kind);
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
