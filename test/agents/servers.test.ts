import { randomUUID } from 'node:crypto';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ElicitRequestSchema, ListRootsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { describe, expect, test } from 'vitest';
import { TEST_AGENTS } from '../../fixtures/kinds/index.ts';
import type { Scratch } from '../../fixtures/scratch.ts';
import { behindOAuth, browse, EVERYTHING, leaksOf, SMALL, serveEverything } from '../../fixtures/servers/index.ts';
import { standIns } from '../../fixtures/stand-in.ts';
import { deliver, exportAtLogin } from '../../fixtures/triggers.ts';
import { webService } from '../../fixtures/web-service.ts';
import { helpersFor } from '../automations/support.ts';
import { runs } from '../sessions/processes/support.ts';
import { agentWorld, jsonIn } from './support.ts';

const echo = (server: string) => ({ maestro: { server, name: 'echo', input: { message: `by ${server}` } } });
const whoami = (server: string) => ({ maestro: { server, name: 'whoami', input: {} } });

/** The user's and the project's own settings have other servers under two of the names. */
function takeNames({ home, write }: Scratch, kind: string) {
  const url = 'http://127.0.0.1:9/mcp';
  appendFileSync(join(home, '.codex/config.toml'), `\n[mcp_servers.small]\nurl = "${url}"\n`);
  write('project/.codex/config.toml', `[mcp_servers.local]\nurl = "${url}"\n`);
  const mcpServers = { small: { type: 'http', url } };
  write('.claude/.claude.json', JSON.stringify({ hasCompletedOnboarding: true, mcpServers }));
  write('project/opencode.json', JSON.stringify({ mcp: { small: { type: 'remote', url } } }));
  for (const file of ['.kimi-code/mcp.json', '.copilot/mcp-config.json']) write(file, JSON.stringify({ mcpServers }));
  // Kimi Code alone prefers this one, and Claude Code would ask about it.
  if (kind !== 'kimi') write('project/.mcp.json', JSON.stringify({ mcpServers }));
  write('.claude/settings.json', JSON.stringify({ enableAllProjectMcpServers: true }));
}

async function start() {
  const agents = await agentWorld();
  const { world, mcp, script } = agents;
  return {
    ...agents,
    add: (name: string, ...words: string[]) => world.json(['servers', 'add', name, ...words]),
    open: (kind: string) => world.open(['--kind', kind, '--trust', '--mode', 'full'], { env: { IS_SANDBOX: '1' } }),
    /** What the tools gave the model. */
    async calls(id: string, ...steps: object[]) {
      const marker = `Call ${randomUUID()}`;
      script.on(marker, ...steps);
      expect(await mcp.ask(id, marker)).toMatchObject({ outcome: 'completed' });
      return (await script.seen(marker, steps.length)).toolResults;
    },
  };
}

describe.each(TEST_AGENTS)('$name', ({ kind }) => {
  test('calls servers that were registered once, on all three transports and from its first turn', async () => {
    const { world, script, add, open, calls } = await start();
    const [key, token] = [randomUUID(), randomUUID()];
    const [web, old] = await Promise.all([serveEverything(world, 'streamableHttp'), serveEverything(world, 'sse')]);
    const added = await Promise.all([
      add('local', '--', EVERYTHING, 'stdio'),
      add('web', '--url', web, '--token', token),
      add('old', '--url', old, '--header', `X-Key: ${token}`),
    ]);
    expect(added.map(({ transport, status }) => `${transport} ${status}`)).toEqual([
      'stdio ok',
      'streamable-http ok',
      'sse ok',
    ]);
    const odd = `$HOME {env:HOME} 'quoted' "twice"`;
    await add('small', '--no-test', '--env', `API_KEY=${key}`, '--env', 'GREETING=${LANG}', '--', 'node', SMALL, odd);
    await add('other', '--no-test', '--agents', kind === 'claude' ? 'codex' : 'claude', '--', 'node', SMALL);
    await add('broken', '--no-test', '--', 'false');
    takeNames(world.scratch, kind);

    const id = await open(kind);
    const suffix = kind === 'codex' ? '_session' : '';
    const steps = [echo(`local${suffix}`), echo('web'), echo('old'), whoami(`small${suffix}`)];
    const [local, byWeb, byOld, small] = await calls(id, ...steps);
    expect([local, byWeb, byOld]).toEqual(
      ['local', 'web', 'old'].map((name) => expect.stringContaining(`Echo: by ${name}`)),
    );
    const started = jsonIn(small);
    expect(started).toEqual({
      args: [odd],
      cwd: world.scratch.cwd,
      pid: expect.any(Number),
      GREETING: world.scratch.env.LANG,
      keyChars: key.length,
    });
    expect(leaksOf(world, [key, token])).toEqual([]);
    expect(JSON.stringify(script.requests)).not.toMatch(new RegExp(`${key}|${token}|other[_-]+whoami`));

    await world.json(['daemon', 'restart']);
    expect(await calls(id, echo('web'), echo('old'))).toEqual([
      expect.stringContaining('Echo: by web'),
      expect.stringContaining('Echo: by old'),
    ]);
    expect(await world.json(['servers', 'remove', 'small'])).toEqual({ removed: 'small', stopped: 1 });
    expect(runs(started.pid)).toBe(false);
  });
});

test('the gateway carries requests both ways, and answers a call that cannot be finished', async () => {
  const { world, add, open, calls } = await start();
  const key = randomUUID();
  const odd = await webService(({ pathname }, response) => {
    if (pathname !== '/dies') response.writeHead(404).end(`Cannot POST ${pathname}`);
    else response.writeHead(200, { 'content-type': 'text/event-stream' }).write('data: {', () => response.destroy());
  });
  world.onClose(odd.close);
  const [web, old] = await Promise.all([serveEverything(world, 'streamableHttp'), serveEverything(world, 'sse')]);
  const id = await open('claude');
  await calls(id, { shell: { command: 'echo $MAESTRO_TOKEN > token' } });
  const urls = { web, old, dies: `${odd.url}/dies`, quotes: `${odd.url}/1${key}/mcp` };
  const stdin = JSON.stringify(Object.fromEntries(Object.entries(urls).map(([name, url]) => [name, { url }])));
  await world.json(['servers', 'import', '-'], { stdin });

  // As that session, with a client whose every step can be seen.
  const { url } = await world.json(['daemon', 'status']);
  const headers = { authorization: `Bearer ${readFileSync(join(world.scratch.cwd, 'token'), 'utf8').trim()}` };
  async function connect(name: string) {
    const client = new Client({ name: 'test', version: '1' }, { capabilities: { roots: {}, elicitation: {} } });
    client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [] }));
    client.setRequestHandler(ElicitRequestSchema, () => ({ action: 'decline' }));
    world.onClose(() => client.close());
    await client.connect(
      new StreamableHTTPClientTransport(new URL(`/servers/${name}`, url), { requestInit: { headers } }),
    );
    return client;
  }
  await expect(connect('dies')).rejects.toThrow('broke off');
  await expect(connect('quotes')).rejects.toThrow('Cannot POST /[redacted]/mcp');

  const clients = await Promise.all(['web', 'old'].map(connect));
  /** Resolves once the call has reported progress. */
  const longCall = (client: Client) =>
    new Promise<{ outcome: Promise<unknown> }>((resolve) => {
      const request = { name: 'trigger-long-running-operation', arguments: { duration: 600, steps: 6000 } };
      const outcome = client.callTool(request, undefined, { onprogress: () => resolve({ outcome }) }).catch(String);
    });
  const cut = await Promise.all(clients.map(longCall));
  await add('web', '--no-test', '--url', web);
  await world.json(['daemon', 'restart']);
  for (const { outcome } of cut) expect(await outcome).toContain('restarting');

  for (const client of clients)
    expect(JSON.stringify(await client.callTool({ name: 'trigger-elicitation-request', arguments: {} }))).toContain(
      'declined',
    );
  const { outcome } = await longCall(clients[0]);
  await world.json(['servers', 'disable', 'web']);
  expect(await outcome).toContain('switched off');
});

test("a webhook's session gets no servers", async () => {
  const { world, mcp, script, add } = await start();
  exportAtLogin(world.scratch, {});
  const { commit, ended } = helpersFor(world, mcp, { 'sessions.startupSeconds': 60 });
  commit();
  await add('small', '--no-test', '--', 'node', SMALL);
  // Unlike Claude Code, it waits for its servers before its first turn.
  const hook = await world.json(['automations', 'create', '--name=a', '--prompt=Look.', '--kind=codex', '--webhook']);
  expect(await ended((await deliver(hook, 'a stranger')).body.runId)).toMatchObject({ status: 'completed' });
  expect(JSON.stringify((await script.seen('a stranger')).body)).not.toMatch(/mcp__small|whoami/);
});

test('an OAuth sign-in reaches a running agent, is renewed as it expires, and says when it is over', async () => {
  const { world, mcp, add, open, calls } = await start();
  const { url, control } = await behindOAuth(world, await serveEverything(world, 'streamableHttp'));
  expect(await add('guarded', '--url', url)).toMatchObject({ status: 'needs-login', auth: 'none' });

  const desktop = standIns(world.scratch, 'xdg-open', 'open');
  const login = world.cli(['servers', 'login', 'guarded'], { env: { ...desktop.env, BROWSER: undefined } });
  const [opened] = await desktop.runs(({ length }) => length > 0);
  expect(await browse(opened.args[0])).toContain('signed in to guarded');
  const { stdout, stderr } = await login;
  expect(JSON.parse(stdout)).toMatchObject({ signedIn: true, ok: true, server: expect.stringContaining('everything') });
  expect(stderr).toContain(opened.args[0]);

  const id = await open('claude');
  const answers = [expect.stringContaining('Echo: by guarded')];
  expect(await calls(id, echo('guarded'))).toEqual(answers);
  await control({ ahead: 4000 });
  await world.json(['daemon', 'restart']);
  const tests = [1, 2, 3].map(() => world.json(['servers', 'test', 'guarded']));
  expect(await calls(id, echo('guarded'))).toEqual(answers);
  expect((await Promise.all(tests)).map(({ ok }) => ok)).toEqual([true, true, true]);
  const { renewals, tokens } = await control({ ahead: 100_000 });
  expect(renewals).toBe(1);
  expect(leaksOf(world, tokens)).toEqual([]);

  expect(await calls(id, echo('guarded'))).toEqual([expect.stringContaining('maestro servers login guarded')]);
  expect((await world.json(['servers', 'list']))[1]).toMatchObject({ name: 'guarded', status: 'needs-login' });
  const again = await world.json(['servers', 'login', 'guarded', '--no-browser', '--no-wait']);
  const stdin = await browse(again.url, /\/callback\?/);
  const forged = await world.cli(['servers', 'login', 'guarded', '--redirect', stdin.replace('state=', 'state=x')]);
  expect(forged).toMatchObject({ code: 2, stderr: expect.stringContaining('not the address') });
  expect(await world.json(['servers', 'login', 'guarded', '--redirect', '-'], { stdin })).toMatchObject({ ok: true });
  expect(await calls(id, echo('guarded'))).toEqual(answers);

  // A token whose time is nearly up is renewed before the server has to refuse it.
  await control({ ahead: 104_000, life: 2 });
  await world.json(['servers', 'test', 'guarded']);
  const before = await control({ life: 3600, ahead: 103_000 });
  await expect
    .poll(async () => (await mcp.call('servers_test', { name: 'guarded' })).ok && (await control()).renewals)
    .toBeGreaterThan(before.renewals);
  expect((await control()).refusals).toBe(before.refusals);

  expect(await world.json(['servers', 'logout', 'guarded'])).toMatchObject({ status: 'needs-login', auth: 'none' });
  expect((await world.cli(['servers', 'test', 'guarded'])).code).toBe(1);
});
