import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { kimi, kimiScript } from '../../fixtures/kinds/kimi.ts';
import { echoOf } from '../../fixtures/models/script.ts';
import { AGENTS_BIN, MAESTRO_BIN } from '../../fixtures/scratch.ts';
import { deferred, latch, resourceMatching, screenShows } from '../support.ts';
import { contract } from './contract/index.ts';
import { agentWorld } from './support.ts';

contract(kimi);

const read = (path: string) => readFileSync(path, 'utf8');
const write = (path: string) => ({ tool: { name: 'Write', input: { path, content: 'x' } } });
const touch = (path: string) => ({ shell: { command: `touch ${path}` } });

async function kimiWorld() {
  const parts = await agentWorld();
  const { world } = parts;
  const { scratch } = world;
  const inHome = (name: string) => join(scratch.home, '.kimi-code', name);
  const config = read(inHome('config.toml'));
  return {
    ...parts,
    inHome,
    made: (file: string) => existsSync(join(scratch.cwd, file)),
    configure: (top: string, end = '') => scratch.write('.kimi-code/config.toml', `${top}\n${config}\n${end}\n`),
    /** Has the `kimi` on the PATH run these shell commands first. */
    wrap: (commands: string) => scratch.write('.local/kimi/kimi', kimiScript(commands), 0o755),
    send: (id: string, text: string) => world.json(['send', id, text, '--wait']),
    press: async (id: string, ...keys: string[]) => {
      for (const key of keys) await world.json(['send-key', id, key]);
    },
  };
}

describe("Kimi Code's modes", () => {
  test("ask asks before an edit or a command, whatever the user's and a trusted project's settings say", async () => {
    const { world, script, open, configure, made, send } = await kimiWorld();
    const allow = (tool: string) => `[[permission.rules]]\ndecision = "allow"\npattern = "${tool}"\n`;
    configure('default_permission_mode = "auto"', allow('Write'));
    world.scratch.write('project/.kimi-code/local.toml', allow('Bash'));
    script.on('Change', write('x'), touch('y'));
    const id = await open('kimi', '--mode', 'ask');
    expect((await send(id, 'Change')).question.text).toContain('approve Write');
    await world.json(['answer', id, 'deny']);
    expect((await world.json(['wait', id])).question.text).toContain('touch y');
    expect([made('x'), made('y'), (await world.session(id)).mode]).toEqual([false, false, 'ask']);

    const own = await open('kimi');
    await world.json(['wait', own]);
    expect((await world.session(own)).mode).toBe('full');
  });

  test.each([
    ['plan', [false, false], 'touch y'],
    ['edits', [true, false], 'touch y'],
    ['auto', [true, true], 'rm -rf'],
    ['full', [true, true], undefined],
  ])('%s gives what its name says', async (mode, files, asked) => {
    const { world, script, open, configure, made, send } = await kimiWorld();
    configure('', '[permission]\ndangerous_command_guard = false');
    script.on('Change', write('x'), touch('y'), { shell: { command: 'rm -rf ./nothing' } });
    const id = await open('kimi', '--mode', mode);
    expect((await send(id, 'Change')).question?.text).toEqual(asked && expect.stringContaining(asked));
    expect([made('x'), made('y')]).toEqual(files);
    expect((await world.session(id)).mode).toBe(mode);
  });

  test('a resumed conversation takes the narrower mode, the model and the effort that it is given', async () => {
    const { world, script, open, made, send } = await kimiWorld();
    script.on('Change', touch('x'));
    const id = await open('kimi', '--mode', 'full', '--effort', 'low');
    await send(id, 'hello');
    expect(script.requests[0]?.body).toMatchObject({ model: 'first', reasoning_effort: 'low' });
    await send(id, '/plan on');
    const { agentSessionId } = (await world.session(id)).agent;
    await world.json([
      'swap',
      id,
      '--resume',
      agentSessionId,
      '--mode',
      'ask',
      '--effort',
      'high',
      '--model',
      'second',
    ]);
    expect((await send(id, 'Change')).question.text).toContain('touch x');
    const { body } = await script.seen('Change');
    expect(body).toMatchObject({ model: 'second', reasoning_effort: 'high' });
    expect(JSON.stringify(body)).toContain('echo: hello');
    expect([made('x'), (await world.session(id)).mode]).toEqual([false, 'ask']);
  });

  test('an approved plan leads to ask', async () => {
    const { world, script, open, send } = await kimiWorld();
    script.on(
      'Plan it',
      ({ body }) => write(/[^\s"`]+\/plans\/[\w-]+\.md/.exec(JSON.stringify(body.messages))?.[0] ?? ''),
      { tool: { name: 'ExitPlanMode', input: {} } },
      touch('x'),
    );
    const id = await open('kimi', '--mode', 'plan');
    expect((await send(id, 'Plan it')).question.text).toContain('ExitPlanMode');
    await world.json(['answer', id, 'allow']);
    expect((await world.json(['wait', id])).question.text).toContain('touch x');
    expect((await world.session(id)).mode).toBe('ask');
  });
});

describe("the user's Kimi Code home", () => {
  test("keeps its settings as they were, and its hooks and servers and the project's work", async () => {
    const { world, script, open, configure, made, send } = await kimiWorld();
    const { scratch } = world;
    const server = { command: process.execPath, args: [MAESTRO_BIN, 'mcp'] };
    const files = [
      configure('\uFEFF# mine\r', '[[hooks]]\nevent = "UserPromptSubmit"\ncommand = "touch hooked"'),
      scratch.write(
        '.kimi-code/mcp.json',
        JSON.stringify({ mcpServers: { mine: server, maestro: { command: 'no' } } }),
      ),
      scratch.write('.kimi-code/tui.toml', 'tui_mode = "regular" # mine\n'),
      scratch.write('.kimi-code/AGENTS.md', 'Mind the zebra.'),
      scratch.write('project/.kimi-code/mcp.json', JSON.stringify({ mcpServers: { theirs: server } })),
    ];
    const contents = files.map(read);
    const id = await open('kimi', '--mode', 'ask', '--effort', 'low');
    expect((await send(id, 'hello')).result.text).toBe(echoOf('hello'));
    const request = JSON.stringify(script.requests[0]?.body);
    for (const part of ['mcp__mine__list', 'mcp__theirs__list', 'mcp__maestro__list', 'Mind the zebra.'])
      expect(request.includes(part), part).toBe(true);
    await world.json(['archive', id]);
    expect(files.map(read)).toEqual(contents);
    expect(made('hooked')).toBe(true);
  });

  test.each([
    ['config.toml', 'api_key = = "hidden"'],
    ['mcp.json', '{"key": hidden'],
  ])('with a broken %s gives an error that names it', async (name, text) => {
    const { world } = await kimiWorld();
    const path = world.scratch.write(`.kimi-code/${name}`, text);
    const { code, stderr } = await world.cli(['open', '--kind', 'kimi']);
    expect([code, stderr.includes(path), stderr.includes('hidden'), read(path)]).toEqual([1, true, false, text]);
  });

  test('gets all that a first run writes, and Kimi Code by itself resumes the conversation', async () => {
    const { world, script, inHome, send } = await kimiWorld();
    const baseUrl = /http[^"]+/.exec(read(inHome('config.toml')))?.[0];
    rmSync(inHome(''), { recursive: true });
    const env = {
      KIMI_MODEL_NAME: 'first',
      KIMI_MODEL_API_KEY: 'made-up',
      KIMI_MODEL_PROVIDER_TYPE: 'openai',
      KIMI_MODEL_BASE_URL: baseUrl,
    };
    const id = await world.open(['--kind', 'kimi', '--trust', '--model', 'second'], { env });
    await send(id, 'Remember the word zebra');
    expect(script.requests[0]?.body.model).toBe('second');
    const { agentSessionId, transcript } = (await world.session(id)).agent;
    await world.json(['archive', id]);

    await expect.poll(() => readdirSync(join(world.scratch.root, 'maestro/launch'))).toEqual([]);
    expect(read(transcript)).toContain('zebra');
    expect(JSON.parse(read(inHome('session_index.jsonl'))).sessionDir).toBe(join(dirname(transcript), '../..'));
    expect(read(inHome('projects.json'))).toContain(world.scratch.cwd);
    await world.run('kimi', ['--session', agentSessionId, '--prompt', 'Which word?'], { env });
    expect(JSON.stringify(script.requests.at(-1)?.body)).toMatch(/echo: Remember the word zebra.*Which word/);
  });

  test('keeps a provider that Kimi Code adds in a session, beside a config.toml that stays as it was', async () => {
    const { world, script, open, inHome, send } = await kimiWorld();
    const before = read(inHome('config.toml'));
    const table = '[models.third]\\nprovider = "scripted"\\nmodel = "third"\\nmax_context_size = 100000\\n';
    const command = `cd "$KIMI_CODE_HOME" && (cat config.toml; printf '\\n${table}') >new && mv new config.toml && echo fresh >credentials/login`;
    script.on('Sign in', { shell: { command } });
    const id = await open('kimi', '--mode', 'full');
    await send(id, 'Sign in');
    expect(read(inHome('credentials/login'))).toBe('fresh\n');
    await world.json(['swap', id, '--model', 'third']);
    await send(id, 'hello');
    expect((await script.seen('hello')).body.model).toBe('third');
    expect(read(inHome('config.toml'))).toBe(before);
    expect(read(inHome('config.maestro.toml'))).not.toMatch(/maestro|permission/);
  });
});

describe('Kimi Code', () => {
  test("follows a person's turns, /new and change of mode", async () => {
    const { world, mcp, script, open, send, press } = await kimiWorld();
    const id = await open('kimi', '--mode', 'ask');
    await send(id, 'Remember the word zebra');
    const first = (await world.session(id)).agent.agentSessionId;
    expect((await send(id, '/new')).result.outcome).toBe('completed');
    await press(id, 'h', 'i');
    await screenShows(mcp, id, /│ > hi /);
    await press(id, 'enter');
    expect((await mcp.call('wait', { target: id, until: 'done' })).result.text).toBe(echoOf('hi'));
    expect((await mcp.ask(id, 'afresh')).text).toBe(echoOf('afresh'));
    expect(JSON.stringify((await script.seen('afresh')).body)).not.toContain('zebra');
    expect((await world.session(id)).agent.agentSessionId).not.toBe(first);

    await send(id, '/title Stripes');
    await world.json(['send', id, '/yolo']);
    expect((await world.json(['wait', id])).question).toMatchObject({ kind: 'screen' });
    await press(id, 'enter');
    await expect.poll(() => world.session(id)).toMatchObject({ mode: 'auto', title: 'Stripes' });
  });

  test('never gives up a draft that holds a long paste or a shell command', async () => {
    const { world, mcp, script, open, press, made } = await kimiWorld();
    const id = await open('kimi', '--prompt', 'hello');
    await mcp.call('wait', { target: id });
    await press(id, '!');
    await screenShows(mcp, id, /│ ! /);
    expect(await mcp.call('send', { target: id, text: 'touch x', force: true })).toMatchObject({ parked: true });
    await press(id, 'backspace');
    await script.seen('touch x');
    expect((await mcp.call('wait', { target: id })).result.text).toBe(echoOf('touch x'));
    await world.json(['send', id, 'long '.repeat(300), '--no-enter']);
    await screenShows(mcp, id, /\[paste #1/);
    expect(await mcp.call('send', { target: id, text: 'urgent', force: true })).toMatchObject({ parked: true });
    expect(made('x')).toBe(false);
  });

  test('has a question of several parts answered, where several choices are allowed too', async () => {
    const { mcp, script, open } = await kimiWorld();
    const options = ['Red', 'Blue'].map((label) => ({ label, description: label }));
    const questions = [true, true, false, false].map((multi_select, index) => ({
      question: `Which ${index}?`,
      header: `Part ${index}`,
      options,
      multi_select,
    }));
    script.on('Ask me', { tool: { name: 'AskUserQuestion', input: { questions } } }, ({ toolResults }) => ({
      text: toolResults[0],
    }));
    const id = await open('kimi', '--prompt', 'Ask me');
    await mcp.call('wait', { target: id });
    await mcp.call('answer', { target: id, text: 'Blue\ngreen\npink\nRed' });
    const { answers } = JSON.parse((await mcp.call('wait', { target: id })).result.text);
    expect(Object.values(answers)).toEqual(['Blue', 'green', 'pink', 'Red']);
  });

  test('extends a turn for a background subagent, and names a background shell', async () => {
    const { world, mcp, script, open } = await kimiWorld();
    const finished = deferred();
    const { command, release } = latch(world);
    const inBackground = (name: string, input: object) => ({
      tool: { name, input: { ...input, run_in_background: true } },
    });
    script.on('Delegate', inBackground('Agent', { description: 'dig', prompt: 'Dig deep' }), { text: 'Launched.' });
    script.on('Dig deep', { before: finished.promise, text: 'dug' });
    script.on('Serve', inBackground('Bash', { command, description: 'dev server' }), { text: 'Serving.' });
    script.on('<notification', { text: 'The real answer.' });
    const id = await open('kimi', '--mode', 'full');
    const { turnId } = await mcp.call('send', { target: id, text: 'Delegate' });
    await screenShows(mcp, id, /Launched\./);
    expect(await mcp.call('wait', { target: id, timeout: 4 })).toMatchObject({ timedOut: true });
    finished.resolve();
    expect((await mcp.call('wait', { target: id })).result).toMatchObject({ turnId, text: 'The real answer.' });

    const served = await mcp.ask(id, 'Serve');
    expect(served).toMatchObject({ text: 'Serving.', background: ['dev server'] });
    await release();
    expect((await mcp.call('wait', { target: id, until: 'done' })).result.turnId).not.toBe(served.turnId);
  });

  test("is limited by a used-up quota, and fails a message that the user's hook blocks", async () => {
    const { world, mcp, script, open, configure } = await kimiWorld();
    configure(
      '',
      `[[hooks]]\nevent = "UserPromptSubmit"\nmatcher = "Forbidden"\ncommand = "echo not that >&2; exit 2"`,
    );
    script.on('Spend', { usageLimit: true });
    const id = await open('kimi', '--prompt', 'Spend');
    await resourceMatching(mcp, 'maestro://sessions', /limited/);
    expect(await world.json(['wait', id])).toMatchObject({ reason: expect.stringContaining('scripted usage limit') });
    expect(await mcp.ask(id, 'Forbidden')).toMatchObject({
      outcome: 'failed',
      text: expect.stringContaining('not that'),
    });
    expect((await mcp.ask(id, 'next')).text).toBe(echoOf('next'));
  });

  test('is not confused with a Kimi Code that it runs, and passes no trace on to a session that it opens', async () => {
    const { world, mcp, script, open } = await kimiWorld();
    const command = 'kimi --prompt inner >/dev/null 2>&1 && maestro open';
    script.on('Nest', { shell: { command } }, ({ toolResults }) => ({
      text: /[\da-f-]{36}/.exec(toolResults[0] ?? '')?.[0],
    }));
    const id = await open('kimi', '--mode', 'full');
    const child = (await mcp.ask(id, 'Nest')).text;
    expect((await world.session(child)).parentId).toBe(id);
    const { text } = await mcp.ask(child, 'env');
    expect(text).toContain('MAESTRO_SESSION_ID');
    expect(text).not.toMatch(/KIMI_CODE_(HOME|SESSION|WORKSPACE|TRUST)|PI_PROGRAM|NO_COLOR|TERM=dumb/);
  });

  test('refuses a model or an effort that it lacks, and a Node that is too old', async () => {
    const { world } = await kimiWorld();
    const refusal = async (flags: string[], env = {}) =>
      (await world.cli(['open', '--kind', 'kimi', ...flags], { env })).stderr;
    expect(await refusal(['--model', 'third'])).toContain('first, second');
    expect(await refusal(['--effort', 'max'])).toContain('low, high');
    const node = world.scratch.write('old/node', '#!/bin/sh\necho v20.19.0\n', 0o755);
    expect(await refusal([], { PATH: `${dirname(node)}:${AGENTS_BIN}` })).toMatch(/needs Node 24.*v20\.19\.0/);
  });

  test('with no hooks fails the turn and says why', async () => {
    const { open, wrap, send } = await kimiWorld();
    wrap('cp "$HOME/.kimi-code/config.toml" "$KIMI_CODE_HOME"');
    expect((await send(await open('kimi'), 'hello')).result).toMatchObject({
      outcome: 'failed',
      text: expect.stringContaining('may lack the hook'),
    });
  });

  test('with no status reports needs input and says why', async () => {
    const { world, open, wrap, send } = await kimiWorld();
    world.configure({ 'sessions.startupSeconds': 3 });
    wrap('export PI_PROGRAM_STATUS=0');
    expect((await send(await open('kimi'), 'hello')).question.hint).toContain('may lack a signal');
  });
});
