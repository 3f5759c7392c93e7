import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { copilot } from '../../fixtures/kinds/copilot.ts';
import { echoOf } from '../../fixtures/models/script.ts';
import { MAESTRO_BIN } from '../../fixtures/scratch.ts';
import { copilotConnector } from '../../src/sessions/providers/copilot/index.ts';
import { deferred, latch, screenShows } from '../support.ts';
import { contract } from './contract/index.ts';
import { agentWorld, NEVER } from './support.ts';

contract(copilot);

const read = (path: string) => readFileSync(path, 'utf8');
const create = (path: string) => ({ tool: { name: 'create', input: { path, file_text: 'x' } } });
const hook = (bash: string) => [{ type: 'command', bash }];

describe('modes in Copilot', () => {
  test.each([
    ['plan', 'plan', false, false],
    ['ask', 'ask', false, false],
    ['auto', 'edits', true, false],
    ['full', 'full', true, true],
    [undefined, 'full', true, true],
  ])('mode %s is %s where the user allows everything', async (mode, inEffect, edits, runs) => {
    const { world, script } = await agentWorld();
    const { cwd, write } = world.scratch;
    write('.copilot/settings.json', JSON.stringify({ defaultPermissionMode: 'allow-all' }));
    script.on('Do both', create(join(cwd, 'x')), { shell: { command: 'touch y' } });
    const flags = ['--kind', 'copilot', '--trust', '--prompt', 'Do both', ...(mode ? ['--mode', mode] : [])];
    const id = await world.open(flags, { env: mode && mode !== 'full' ? { COPILOT_ALLOW_ALL: '1' } : {} });
    const { question } = await world.json(['wait', id]);
    expect(question?.kind).toBe(runs || mode === 'plan' ? undefined : 'permission');
    expect(['x', 'y'].map((file) => existsSync(join(cwd, file)))).toEqual([edits, runs]);
    expect((await world.session(id)).mode).toBe(inEffect);
  });

  test("follows the owner's /allow-all, which a resume in mode ask undoes", async () => {
    const { world, mcp, script, open } = await agentWorld();
    script.on('Touch it', { shell: { command: 'touch x' } });
    const id = await open('copilot', '--mode', 'ask', '--prompt', 'hello');
    await world.json(['send', id, '/allow-all', '--wait']);
    await expect.poll(() => world.session(id)).toMatchObject({ mode: 'full' });
    await world.json(['daemon', 'stop', '--all']);
    expect((await mcp.call('send', { target: id, text: 'Touch it', wait: true })).question.kind).toBe('permission');
    expect((await world.session(id)).mode).toBe('ask');
  });
});

describe('what carries a turn on in Copilot', () => {
  test('a background subagent does, until it is stopped, and a background shell does not', async () => {
    const { world, mcp, script, open } = await agentWorld();
    const finished = deferred();
    const task = (prompt: string) => ({
      tool: {
        name: 'task',
        input: { name: 'dig', description: 'dig', prompt, agent_type: 'general-purpose', mode: 'background' },
      },
    });
    script.on('Delegate inside', task('Dig deep'), { text: 'Launched.' });
    script.on('Dig deep', { before: finished.promise, text: 'dug' });
    script.on('<system_notification>', {}, { text: 'The real answer.' });
    const id = await open('copilot', '--mode', 'full', '--prompt', 'Delegate inside');
    await screenShows(mcp, id, /Launched\./);
    expect(await mcp.call('wait', { target: id, timeout: 4 })).toMatchObject({ finalStatus: 'working' });
    finished.resolve();
    expect((await mcp.call('wait', { target: id })).result.text).toBe('The real answer.');

    script.on('Delegate again', task('Hang'), { text: 'Off it goes.' });
    script.on('Hang', { before: NEVER });
    await mcp.call('send', { target: id, text: 'Delegate again' });
    await screenShows(mcp, id, /Off it goes[\s\S]*Waiting for background agents/);
    await mcp.call('send_key', { target: id, key: 'ctrl-c' });
    expect((await mcp.call('wait', { target: id })).result.outcome).toBe('interrupted');

    const { command, release } = latch(world);
    const serve = { tool: { name: 'bash', input: { command, description: 'dev server', mode: 'async' } } };
    script.on('Serve', serve, { text: 'Serving.' });
    expect(await mcp.ask(id, 'Serve')).toMatchObject({ text: 'Serving.', background: ['dev server'] });
    const { turnId, text } = await mcp.ask(id, 'meanwhile');
    expect(text).toBe(echoOf('meanwhile'));
    await release();
    const { result } = await mcp.call('wait', { target: id, until: 'done' });
    expect(result.turnId).not.toBe(turnId);
    expect(result.background).toBeUndefined();
  });

  test("the user's autopilot does, until the task is complete", async () => {
    const { world, mcp, script, open } = await agentWorld();
    const settings = { defaultMode: 'autopilot', defaultPermissionMode: 'allow-all' };
    world.scratch.write('.copilot/settings.json', JSON.stringify(settings));
    script.on('not yet marked the task', { tool: { name: 'task_complete', input: { summary: 'All done.' } } });
    expect((await mcp.ask(await open('copilot'), 'Go')).text).toBe('All done.');
  });
});

describe("the user's own Copilot", () => {
  test('keeps its hooks and servers, and no file of settings changes', async () => {
    const { world, script, open } = await agentWorld();
    const { write, root, home } = world.scratch;
    const once = `mkdir ${root}/stopped 2>/dev/null && echo '{"decision":"block","reason":"Check again"}'; true`;
    const theirs = { type: 'local', command: process.execPath, args: [MAESTRO_BIN, 'mcp'], tools: ['list'] };
    const files = [
      write('.copilot/settings.json', JSON.stringify({ hooks: { agentStop: hook(once) } })),
      write('.copilot/mcp-config.json', JSON.stringify({ mcpServers: { theirs } })),
      write(
        'project/.github/hooks/own.json',
        JSON.stringify({ version: 1, hooks: { userPromptSubmitted: hook(`touch ${root}/prompted`) } }),
      ),
    ];
    const contents = files.map(read);
    const id = await open('copilot', '--mode', 'edits', '--model', 'gpt-5.4', '--effort', 'high', '--prompt', 'hello');
    expect((await world.json(['wait', id])).result.text).toBe(echoOf('Check again'));
    const { body } = await script.seen('hello');
    expect(body).toMatchObject({ model: 'gpt-5.4', reasoning_effort: 'high' });
    for (const tool of ['maestro-wait', 'theirs-list']) expect(JSON.stringify(body.tools)).toContain(tool);
    await world.json(['archive', id]);
    expect(files.map(read)).toEqual(contents);
    expect(existsSync(join(root, 'prompted'))).toBe(true);
    expect(read(join(home, '.copilot/config.json'))).not.toMatch(/trusted|maestro/i);
  });

  test('leaves broken settings as they are', async () => {
    const { world, open } = await agentWorld();
    const paths = ['.copilot/settings.json', '.copilot/mcp-config.json', 'project/.github/copilot/settings.json'];
    const files = paths.map((path) => world.scratch.write(path, '{"hooks": [oops'));
    const id = await open('copilot', '--prompt', 'hello');
    const { result, question } = await world.json(['wait', id]);
    expect((question ?? result).text).toMatch(/echo: hello|settings\.json|mcp-config\.json/);
    await world.json(['archive', id, '--force']);
    expect(files.map(read)).toEqual(paths.map(() => '{"hooks": [oops'));
  });

  test("works with hooks switched off, behind a proxy, and passes nothing of its own to a command's session", async () => {
    const { world, script } = await agentWorld();
    const { write, root } = world.scratch;
    write('.copilot/settings.json', JSON.stringify({ disableAllHooks: true }));
    script.on('Open one', { shell: { command: `maestro send "$(maestro open)" 'env >${root}/env' --wait` } });
    const env = { HTTP_PROXY: 'http://127.0.0.1:9', COPILOT_PROMPT_FRAME: '1' };
    const id = await world.open(['--kind', 'copilot', '--trust', '--mode', 'full', '--prompt', 'Open one'], { env });
    expect((await world.json(['wait', id])).result.text).toBe('done');
    expect(read(join(root, 'env'))).not.toMatch(/COPILOT_(AGENT|CLI|HOOK|LOADER)|ASKPASS|ripgrep|GIT_CONFIG/);
  });

  test("gets maestro's tools from connect, and its sessions still call as themselves", async () => {
    const { world, script, open } = await agentWorld();
    const { add, remove = [] } = copilotConnector.commands('maestro', [process.execPath, MAESTRO_BIN, 'mcp']);
    for (const args of [add, remove, add]) expect((await world.run('copilot', args)).code).toBe(0);
    script.on('Report', { maestro: { name: 'finish', input: { outcome: 'completed', summary: 'Fine.' } } });
    const id = await open('copilot', '--mode', 'ask', '--prompt', 'Report');
    expect((await world.json(['wait', id])).result.report.summary).toBe('Fine.');
  });
});

test("runs the owner's /commands, and follows Copilot to a new conversation", async () => {
  const { world, mcp, script, open } = await agentWorld();
  const id = await open('copilot');
  expect((await world.cli(['compact', id])).stdout).toContain('too short');
  for (const command of ['/clear', '/new']) {
    await mcp.ask(id, 'Remember the word zebra');
    const before = (await world.session(id)).agent.agentSessionId;
    expect((await world.json(['send', id, command, '--wait'])).result.outcome).toBe('completed');
    expect((await mcp.ask(id, 'afresh')).text).toBe(echoOf('afresh'));
    expect(JSON.stringify(script.requests.at(-1)?.body.messages)).not.toContain('echo: Remember');
    expect((await world.session(id)).agent.agentSessionId).not.toBe(before);
  }
});

test('has a form of several fields filled in', async () => {
  const { mcp, script, open } = await agentWorld();
  const questions = [
    { question: 'Colour', options: ['Red', 'Blue', 'Green'] },
    { question: 'Name', options: [] },
    { question: 'Size', options: ['S', 'L'] },
  ];
  script.on('Ask me', { questions }, ({ toolResults }) => ({ text: toolResults[0] }));
  const id = await open('copilot', '--prompt', 'Ask me');
  expect((await mcp.call('wait', { target: id })).question.text).toContain('3. Size (S, L)');
  await mcp.call('answer', { target: id, text: 'Blue\n/tmp/a.png\nhuge' });
  expect((await mcp.call('wait', { target: id })).result.text).toContain('part1=Blue, part2=/tmp/a.png, part3=huge');
});

test('reports a usage limit of Copilot', async () => {
  const { world, script, open } = await agentWorld();
  script.on('Use it up', { usageLimit: true });
  expect(await world.json(['wait', await open('copilot', '--prompt', 'Use it up')])).toMatchObject({
    finalStatus: 'limited',
    result: { outcome: 'failed' },
  });
});
