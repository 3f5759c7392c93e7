import { describe, expect, test } from 'vitest';
import { claude } from '../../fixtures/kinds/claude.ts';
import { echoOf } from '../../fixtures/models/script.ts';
import { deferred, latch, resourceMatching, screenShows } from '../support.ts';
import { contract } from './contract/index.ts';
import { agentWorld, NEVER } from './support.ts';

contract(claude);

test('a forced message that races a question never becomes its answer', async () => {
  const { mcp, script, open } = await agentWorld();
  const id = await open('claude', '--mode', 'ask');
  const questions = [{ question: 'Which colour?', options: ['Red', 'Blue'] }];
  for (let round = 0; round < 8; round++) {
    const asked = deferred();
    script.on(`Ask ${round}`, { questions, before: asked.promise });
    await mcp.call('send', { target: id, text: `Ask ${round}` });
    await script.seen(`Ask ${round}`);
    asked.resolve();
    // Each call puts the message a little later.
    for (let calls = 0; calls < round ** 3; calls++) await mcp.client.ping();
    await mcp.call('send', { target: id, text: `forced ${round}`, force: true });
    // A message that gets in first makes Claude Code drop the question.
    if ((await mcp.call('wait', { target: id })).question) await mcp.call('answer', { target: id, text: 'Blue' });
    expect(await mcp.call('wait', { target: id })).toMatchObject({ matched: true });
    expect(JSON.stringify(script.requests.at(-1)?.body)).toContain(`forced ${round}`);
  }
  const answers = JSON.stringify(script.requests.at(-1)?.body).match(/Which colour\?\\"=\\"\w+/g);
  expect(new Set(answers?.map((answer) => answer.replace(/.*"/, '')))).toEqual(new Set(['Blue']));
});

test("an answer meant for a subagent's request never goes to the main agent's", async () => {
  const { world, mcp, script, open } = await agentWorld();
  const asked = deferred();
  script.on('Delegate inside', { subagent: 'Dig deep' }, { shell: { command: 'touch main' }, before: asked.promise });
  script.on('Dig deep', { shell: { command: 'touch sub' } });
  const id = await open('claude', '--mode', 'ask', '--prompt', 'Delegate inside');
  const { question } = await world.json(['wait', id]);
  asked.resolve();
  await resourceMatching(mcp, 'maestro://questions', /touch main/);
  expect((await world.cli(['answer', question.id, 'allow'])).stderr).toContain('no longer open');
});

test('a draft that a person has stashed is not cleared away after an interrupt', async () => {
  const { world, mcp, script, open } = await agentWorld();
  script.on('Hang', { before: NEVER });
  const id = await open('claude');
  await mcp.call('wait', { target: id });
  for (const key of ['z', 'q', 'ctrl-s']) await world.json(['send-key', id, key]);
  await screenShows(mcp, id, /draft stashed/);
  await mcp.call('send', { target: id, text: 'Hang' });
  await screenShows(mcp, id, /❯.zq/);
  await world.json(['send-key', id, 'escape']);
  await mcp.call('wait', { target: id });
  expect(await mcp.call('send', { target: id, text: 'next' })).toMatchObject({ parked: true });
});

test('a question of several parts takes one line for each', async () => {
  const { world, script, open } = await agentWorld();
  const questions = [
    { question: 'Which colour?', options: ['Red', 'Blue'] },
    { question: 'Which size?', options: ['Small', 'Large'] },
  ];
  script.on('Ask twice', { questions }, ({ toolResults }) => ({ text: toolResults[0] }));
  for (const kind of ['claude', 'codex']) {
    const id = await open(kind, '--mode', 'ask', '--prompt', 'Ask twice');
    expect((await world.json(['wait', id])).question.text).toBe(
      '1. Which colour? (Red, Blue)\n2. Which size? (Small, Large)',
    );
    expect(await world.cli(['answer', id, 'red'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('2 parts'),
    });
    await world.json(['answer', id, '-'], { stdin: 'red\r\n\r\nhuge\r\n' });
    const { text } = (await world.json(['wait', id])).result;
    for (const reply of ['Red', 'huge']) expect(text).toContain(reply);
  }
});

test("a message that the user's hook blocks fails, and the next goes out alone", async () => {
  const { world, mcp, open } = await agentWorld();
  const hooks = [{ hooks: [{ type: 'command', command: 'if grep -q hunter2; then exit 2; fi' }] }];
  world.scratch.write('.claude/settings.json', JSON.stringify({ hooks: { UserPromptSubmit: hooks } }));
  const id = await open('claude');
  await mcp.ask(id, 'hello');
  expect(await mcp.ask(id, 'it is hunter2')).toMatchObject({
    outcome: 'failed',
    text: expect.stringContaining('blocked'),
  });
  expect((await mcp.ask(id, 'next')).text).toBe(echoOf('next'));
});

test("the user's own status line still shows", async () => {
  const { world, mcp, open } = await agentWorld();
  const statusLine = { type: 'command', command: `echo "mine $(grep -c '"model"')"` };
  world.scratch.write('.claude/settings.json', `\uFEFF${JSON.stringify({ statusLine })}`);
  expect(await screenShows(mcp, await open('claude'), /mine \d/)).toContain('mine 1');
});

test('a message of very many lines arrives whole', async () => {
  const { mcp, script, open } = await agentWorld();
  const lines = Array.from({ length: 60_000 }, (_, index) => `n${index}`);
  await mcp.ask(await open('claude'), lines.join('\n'));
  expect(script.requests[0]?.prompt.match(/^n\d+$/gm)).toEqual(lines);
});

test('compacting a conversation that is too short says so, and the next message goes out alone', async () => {
  const { world, mcp, open } = await agentWorld();
  const id = await open('claude');
  const { code, stdout } = await world.cli(['compact', id]);
  expect([code, JSON.parse(stdout)]).toMatchObject([
    3,
    { compacted: false, reason: expect.stringContaining('too short') },
  ]);
  expect((await mcp.ask(id, 'next')).text).toBe(echoOf('next'));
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
