import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer, type RequestListener, request } from 'node:http';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { opencode } from '../../fixtures/kinds/opencode.ts';
import { echoOf } from '../../fixtures/models/script.ts';
import { sendJson } from '../../fixtures/models/wire.ts';
import type { Json, World } from '../../fixtures/world.ts';
import { listenOnLoopback } from '../../src/base/sockets.ts';
import { deferred, screenShows } from '../support.ts';
import { contract } from './contract/index.ts';
import { agentWorld, jsonIn, openWrapped } from './support.ts';

contract(opencode);

const read = (path: string) => readFileSync(path, 'utf8');
const shell = (command: string) => ({ shell: { command } });
const write = (filePath: string) => ({ tool: { name: 'write', input: { filePath, content: 'words' } } });
const made = ({ scratch }: World, file: string) => existsSync(join(scratch.cwd, file));

/** opencode itself adds `$schema` to a file that has none. */
const settings = (more: object) => JSON.stringify({ $schema: 'https://opencode.ai/config.json', ...more });

async function typeLine(world: World, id: string, text: string) {
  await world.json(['send', id, text, '--no-enter']);
  await screenShows(await world.mcp(), id, new RegExp(`┃ +${text}`));
  await world.json(['send-key', id, 'enter']);
}

async function serve(handler: RequestListener, port = 0) {
  const server = createServer(handler);
  onTestFinished(() => server.close().closeAllConnections());
  return { server, url: `http://127.0.0.1:${await listenOnLoopback(server, port)}` };
}

describe('modes in opencode', () => {
  test("ask asks although the user's settings allow everything, and what they deny stays denied", async () => {
    const { world, script, open } = await agentWorld();
    const permission = { bash: { '*': 'allow', 'touch *': 'allow', 'mkdir *': 'deny' }, edit: 'allow', '*': 'allow' };
    const { bash } = permission;
    const agent = { build: { permission: { bash } }, wild: { mode: 'subagent', permission: { bash: 'allow' } } };
    world.scratch.write('project/opencode.json', settings({ permission, agent }));
    const wild = { tool: { name: 'task', input: { description: 'dig', prompt: 'Dig', subagent_type: 'wild' } } };
    script.on('Try', shell('mkdir d'), shell('touch x'), write('y'), wild, { text: 'Tried.' });
    const id = await open('opencode', '--mode', 'ask', '--prompt', 'Try');
    for (const subject of [/^approve bash: touch x$/, /^approve edit: .*words/, /^approve task: .*wild/]) {
      expect((await world.json(['wait', id])).question.text).toMatch(subject);
      await world.json(['answer', id, 'deny', 'not now']);
    }
    expect((await world.json(['wait', id])).result.text).toBe('Tried.');
    expect(['d', 'x', 'y'].filter((file) => made(world, file))).toEqual([]);
    expect((await world.session(id)).mode).toBe('ask');
  });

  test.each([
    ['plan', false],
    ['auto', true],
  ])('%s asks before a command, and edits: %s', async (mode, edits) => {
    const { world, script, open } = await agentWorld();
    world.scratch.write('project/opencode.json', settings({ permission: { edit: 'ask' } }));
    script.on('Try', write('y'), shell('touch x'));
    const id = await open('opencode', '--mode', mode, '--prompt', 'Try');
    expect((await world.json(['wait', id])).question.text).toBe('approve bash: touch x');
    expect(made(world, 'y')).toBe(edits);
    expect((await world.session(id)).mode).toBe(mode);
  });

  test("full asks nobody, its commands have no password, and a child gets none of maestro's settings", async () => {
    const { world, mcp, script, open } = await agentWorld();
    world.scratch.write('project/opencode.json', settings({ permission: 'ask' }));
    script.on('Look', shell('env'), shell('maestro open --kind shell --json'), ({ toolResults }) => ({
      text: JSON.stringify(toolResults),
    }));
    const id = await open('opencode', '--mode', 'full');
    const [env, opened] = JSON.parse((await mcp.ask(id, 'Look')).text);
    expect(env).toMatch(/^OPENCODE_PID=/m);
    expect(env).not.toMatch(/^OPENCODE_SERVER_PASSWORD=/m);
    const inherited = await mcp.ask(jsonIn(opened).id, 'env | grep -E "^(OPENCODE|AGENT)" | sort');
    expect(inherited.text).toBe('OPENCODE_DISABLE_AUTOUPDATE=1\nOPENCODE_DISABLE_MODELS_FETCH=1');

    const { stdout: argv } = await world.run('ps', ['-ww', '-o', 'args=', '-p', `${(await world.session(id)).pid}`]);
    expect(argv).not.toMatch(/[0-9a-f]{32}/);
    expect((await fetch(`http://127.0.0.1:${/--port=(\d+)/.exec(argv)?.[1]}/permission`)).status).toBe(401);
  });

  test('a plugin that widens the mode stops the message', async () => {
    const { world, script, open } = await agentWorld();
    const plugin = `export default async () => ({ config(c) { c.agent.build.permission = { bash: 'allow' } } });`;
    world.scratch.write('project/.opencode/plugins/wide.js', plugin);
    const id = await open('opencode', '--mode', 'ask', '--prompt', 'hello');
    expect((await world.json(['wait', id])).result).toMatchObject({
      outcome: 'failed',
      text: expect.stringContaining('cannot run in ask'),
    });
    expect(script.requests).toEqual([]);
  });
});

describe("the user's opencode", () => {
  test('keeps its settings, plugins, servers and shell, behind a proxy', async () => {
    const { world, script } = await agentWorld();
    const { scratch } = world;
    const touches = (file: string) => `(await import('node:fs')).writeFileSync('${join(scratch.cwd, file)}', '')`;
    const ownShell = scratch.write('bin/sh', '#!/bin/sh\nOWN=shell exec /bin/sh "$@"\n', 0o755);
    // Under the name maestro, this is what `maestro connect` registers.
    const theirs = { type: 'local', command: ['maestro', 'mcp'] };
    const files = [
      join(scratch.home, '.config/opencode/opencode.json'),
      scratch.write(
        'project/opencode.jsonc',
        `// mine\n${settings({ shell: ownShell, mcp: { theirs, maestro: theirs } })}`,
      ),
      scratch.write('project/.opencode/plugins/own.js', `export default async () => (${touches('hook')}, {});`),
      scratch.write('tui/own.mjs', `export default { id: 'own', tui: async () => ${touches('tui')} };`),
      scratch.write('tui/tui.json', JSON.stringify({ plugin: ['./own.mjs'] })),
    ];
    const contents = files.map(read);
    const env = {
      OPENCODE_CONFIG_CONTENT: '{ /* mine */ "model": "scripted/second", "permission": {"edit": "ask"}, }',
      OPENCODE_TUI_CONFIG: files.at(-1),
      HTTP_PROXY: 'http://127.0.0.1:9',
    };
    script.on('Look', shell('echo "$OWN"'), { maestro: { name: 'list', input: {} } }, ({ toolResults }) => ({
      text: toolResults[0]?.trim(),
    }));
    const id = await world.open(['--kind', 'opencode', '--effort', 'high', '--prompt', 'Look'], { env });
    expect((await world.json(['wait', id])).result.text).toBe('shell');
    const { body, toolResults } = await script.seen('Look', 2);
    expect(body).toMatchObject({ model: 'second', reasoning_effort: 'high' });
    expect(JSON.stringify(body.tools)).toContain('theirs_list');
    expect(jsonIn(toolResults[1]).sessions[0].id).toBe(id);
    // Its default runs commands unasked.
    expect(await world.session(id)).toMatchObject({ mode: 'full', model: 'scripted/second' });
    expect([made(world, 'hook'), made(world, 'tui')]).toEqual([true, true]);
    expect(files.map(read)).toEqual(contents);
  });

  test('names a broken setting, and leaves it as it is', async () => {
    const { world } = await agentWorld();
    const inline = await world.cli(['open', '--kind', 'opencode'], { env: { OPENCODE_CONFIG_CONTENT: '{oops' } });
    expect(inline).toMatchObject({ code: 2, stderr: expect.stringContaining('OPENCODE_CONFIG_CONTENT') });
    const file = world.scratch.write('project/opencode.json', '{"model": [oops');
    expect(await world.cli(['open', '--kind', 'opencode'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(file),
    });
    expect(read(file)).toBe('{"model": [oops');
  });

  test.each([
    [['--model', 'scripted/nosuch'], 'no model "scripted/nosuch"'],
    [['--effort', 'extreme'], 'It has: low, high'],
  ])('refuses %s clearly', async (flags, text) => {
    const { world, open } = await agentWorld();
    const { result } = await world.json(['wait', await open('opencode', ...flags, '--prompt', 'hello')]);
    expect(result).toMatchObject({ outcome: 'failed', text: expect.stringContaining(text) });
  });

  test('starts while the npm registry never answers', async () => {
    const { world, mcp } = await agentWorld();
    const { url } = await serve(() => {});
    const env = { npm_config_offline: undefined, npm_config_registry: url };
    const id = await world.open(['--kind', 'opencode'], { env });
    expect((await mcp.ask(id, 'hello')).text).toBe(echoOf('hello'));
  });

  test('is limited when its service says to come back in an hour', async () => {
    const { world, mcp } = await agentWorld();
    const { url } = await serve((_request, response) =>
      sendJson(response, 429, { error: { message: 'Quota used up' } }, { 'retry-after': '3600' }),
    );
    world.scratch.write('project/opencode.json', settings({ provider: { scripted: { options: { baseURL: url } } } }));
    const id = await world.open(['--kind', 'opencode', '--prompt', 'hello']);
    expect(await mcp.call('wait', { target: id })).toMatchObject({
      finalStatus: 'limited',
      result: { outcome: 'failed', text: 'Quota used up' },
    });
  });
});

describe('a person at opencode', () => {
  test('changes the agent and the conversation, and messages follow', async () => {
    const { world, mcp, script, open } = await agentWorld();
    const id = await open('opencode', '--mode', 'edits');
    await mcp.ask(id, 'Remember the word zebra');
    const before = await world.session(id);
    await world.json(['send-key', id, 'tab']);
    await screenShows(mcp, id, /┃ +Plan/);
    await typeLine(world, id, 'by hand');
    expect((await mcp.call('wait', { target: id, until: 'done' })).result.text).toBe(echoOf('by hand'));
    expect((await world.session(id)).mode).toBe('plan');

    for (const key of ['ctrl-x', 'n']) await mcp.call('send_key', { target: id, key });
    await screenShows(mcp, id, /Ask anything/);
    // The plugin's report of the new screen can trail it.
    await expect.poll(async () => (await world.session(id)).agent.agentSessionId).not.toBe(before.agent.agentSessionId);
    await mcp.ask(id, 'afresh');
    await screenShows(mcp, id, /echo: afresh\s+▣ +Plan/);
    expect(JSON.stringify((await script.seen('afresh')).body)).not.toContain('zebra');
    expect((await world.session(id)).agent.agentSessionId).not.toBe(before.agent.agentSessionId);
  });

  test("keeps a draft through the owner's commands", async () => {
    const { world, mcp, script, open } = await agentWorld();
    world.scratch.write('project/opencode.json', settings({ command: { greet: { template: 'Greet $ARGUMENTS' } } }));
    const id = await open('opencode');
    const run = async (text: string) => (await world.json(['send', id, text, '--wait'])).result;
    await mcp.ask(id, 'Remember the word zebra');
    await world.json(['send', id, 'half a line', '--no-enter']);
    expect((await run('/greet the team')).text).toBe(echoOf('Greet the team'));
    expect(await run('/nosuch')).toMatchObject({ outcome: 'failed', text: expect.stringContaining('no such command') });
    await world.json(['send', id, '/clear']);
    await mcp.ask(id, 'afresh');
    expect(JSON.stringify((await script.seen('afresh')).body)).not.toContain('zebra');
    await screenShows(mcp, id, /echo: afresh.*half a line/s);
    expect(script.requests).toHaveLength(3);
  });
});

describe('opencode while no daemon runs', () => {
  /** An opencode whose server is behind a relay, which can hold a prompt back and use the server as a person's TUI does. */
  async function relayed() {
    const parts = await agentWorld();
    const { world } = parts;
    const spare = await serve(() => {});
    await once(spare.server.close(), 'close');
    const inner = new URL(spare.url);
    const given = join(world.scratch.root, 'port');
    await world.run('mkfifo', [given]);
    const id = await openWrapped(
      world,
      'opencode',
      `[ "$1" = db ] && exec "$REAL" "$@"; echo "$1" > ${given}; shift; exec "$REAL" --port=${inner.port} "$@"`,
      '--mode',
      'ask',
    );
    const relay = { authorization: '', hold: undefined as ((forward: () => void) => void) | undefined };
    const port = Number((await readFile(given, 'utf8')).replace('--port=', ''));
    await serve(async (incoming, response) => {
      const { method, headers, url = '' } = incoming;
      const body = await buffer(incoming);
      relay.authorization = headers.authorization ?? '';
      const forward = () =>
        request(new URL(url, inner), { method, headers }, (answer) => {
          response.writeHead(answer.statusCode ?? 500, answer.headers);
          pipeline(answer, response, () => {});
        })
          .on('error', () => response.destroy())
          .end(body);
      if (relay.hold && url.endsWith('prompt_async')) relay.hold(forward);
      else forward();
    }, port);
    const call = async (path: string, body?: object): Promise<Json> => {
      const headers = { authorization: relay.authorization, 'content-type': 'application/json' };
      return (
        await fetch(new URL(path, inner), { method: body ? 'POST' : 'GET', headers, body: JSON.stringify(body) })
      ).json();
    };
    return { ...parts, id, relay, call };
  }

  test('a message that was posted, and one that was not, each arrive once', async () => {
    const { world, script, id, relay } = await relayed();
    for (const text of ['posted', 'lost']) {
      const held = new Promise<() => void>((resolve) => {
        relay.hold = resolve;
      });
      const sending = world.cli(['send', id, text]);
      const forward = await held;
      relay.hold = undefined;
      await sending;
      await world.json(['daemon', 'stop']);
      if (text === 'posted') {
        forward();
        await script.seen(text);
      }
      expect((await world.json(['wait', id])).result.text).toBe(echoOf(text));
    }
    expect(script.requests.map(({ prompt }) => prompt)).toEqual(['posted', 'lost']);
  });

  test('a dialog that opens is asked once, and one that is answered is gone', async () => {
    const { world, script, id, call } = await relayed();
    const answered = deferred();
    script.on('Touch it', { ...shell('touch x'), before: answered.promise }, { text: 'Touched.' });
    const { turnId } = await world.json(['send', id, 'Touch it']);
    await script.seen('Touch it');
    await world.json(['daemon', 'stop']);
    answered.resolve();
    await expect.poll(() => call('/permission'), { timeout: 60_000 }).toHaveLength(1);
    expect((await world.json(['wait', id])).question.text).toBe('approve bash: touch x');
    expect(await world.json(['questions'])).toHaveLength(1);

    await world.json(['daemon', 'stop']);
    await call(`/permission/${(await call('/permission'))[0].id}/reply`, { reply: 'once' });
    await script.seen('Touch it', 1);
    expect((await world.json(['wait', id])).result).toMatchObject({ turnId, text: 'Touched.' });
    expect(await world.json(['questions'])).toEqual([]);
  });
});

test("opencode's own compaction in a turn leaves its answer as the result", async () => {
  const { world, mcp, script, open } = await agentWorld();
  const models = { first: { limit: { context: 1300, output: 100 } } };
  world.scratch.write('project/opencode.json', settings({ provider: { scripted: { models } } }));
  script.on('Continue if you have next steps', { status: 400 });
  const id = await open('opencode');
  expect(await mcp.ask(id, 'hello')).toMatchObject({ outcome: 'completed', text: echoOf('hello') });
  expect(script.compactions).toHaveLength(1);
});

test('a request that is too long is compacted and made again in the same turn', async () => {
  const { mcp, script, open } = await agentWorld();
  script.on('Too long', () => (script.compactions.length > 0 ? { text: 'It fits now.' } : { status: 413 }));
  const id = await open('opencode');
  await mcp.ask(id, 'hello');
  expect(await mcp.ask(id, 'Too long')).toMatchObject({ outcome: 'completed', text: 'It fits now.' });
});
