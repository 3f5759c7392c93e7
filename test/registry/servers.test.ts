import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { leaksOf, SMALL } from '../../fixtures/servers/index.ts';
import { webService } from '../../fixtures/web-service.ts';
import { runs } from '../sessions/processes/support.ts';
import { newWorld, resourceMatching } from '../support.ts';

const KEY = 'k3y-that-must-not-show';

async function serving(world, answer) {
  const service = await webService(answer);
  world.onClose(service.close);
  return service;
}

test('a server is added, tested, inspected, switched and removed, also under the noun tools', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const tools = (...words) => world.json(['tools', ...words], { env: { API_KEY: KEY } });
  const heard = resourceMatching(mcp, 'maestro://servers', /"small"/);
  const flags = ['--description', 'Small', '--enable=true', '--env', 'API_KEY'];
  expect(await tools('register-stdio', 'small', ...flags, '--', 'node', SMALL, '--stdio')).toMatchObject({
    ...{ status: 'ok', tools: 1, agents: ['all'], args: [SMALL, '--stdio'] },
    env: { API_KEY: '[redacted]' },
  });
  await heard;
  await world.json(['daemon', 'restart']);
  const { server, tools: offered } = await mcp.call('servers_inspect', { name: 'SMALL', tool: 'whoami' });
  const started = JSON.parse(offered[0].description);
  expect([server, started]).toMatchObject(['small 1', { cwd: world.scratch.cwd, keyChars: KEY.length }]);
  await expect.poll(() => runs(started.pid)).toBe(false);
  expect(leaksOf(world, [KEY])).toEqual([]);

  const switched = (tool, agents?) => mcp.call(`servers_${tool}`, { name: 'small', agents });
  expect(await switched('enable', ['Codex, claude'])).toMatchObject({ agents: ['claude', 'codex'] });
  expect(await switched('disable', ['codex'])).toMatchObject({ enabled: true, agents: ['claude'] });
  expect(await switched('disable')).toMatchObject({ enabled: false, agents: ['claude'] });
  await expect(switched('enable', ['shell'])).rejects.toThrow('There is no agent "shell"');
  await expect(mcp.call('servers_disable', { name: 'maestro' })).rejects.toThrow('built in');
  await expect(mcp.call('call', { tool: 'servers_start', arguments: { name: 'small' } })).rejects.toThrow(
    'Only the script',
  );
  await expect(mcp.call('servers_remove', { name: 'small' })).rejects.toMatchObject({ code: 'needs_approval' });

  const again = await world.cli(['servers', 'add', 'small', '--', 'node', SMALL]);
  expect(again).toMatchObject({ code: 1, stderr: expect.stringContaining('--replace') });
  expect(await tools('remove', 'small')).toEqual({ removed: 'small', stopped: 0 });
  expect(await tools('list')).toMatchObject([{ name: 'maestro', origin: 'built-in' }]);
  expect(readdirSync(join(world.scratch.root, 'maestro/secrets'))).toEqual([]);
});

test('a failed test names its cause and no secret, and credentials stay with their origin', async () => {
  const world = newWorld();
  const elsewhere = await serving(world, () => ({}));
  const { url, requests } = await serving(world, ({ pathname }, response) => {
    if (pathname === '/silent') return;
    if (pathname === '/moved') response.writeHead(307, { location: elsewhere.url });
    else response.writeHead(pathname === '/locked' ? 401 : 400);
    response.end(`bad key ${KEY}`);
  });
  const env = { API_KEY: KEY };
  const remote = (path) => ({ url: url + path, headers: { 'X-Key': KEY } });
  const servers = {
    crashes: { command: 'sh', args: ['-c', 'echo "no good: $API_KEY" >&2; exit 3'], env },
    lacks: { command: 'sh', env: { A: '${NOT_SET}' } },
    locked: remote('/locked'),
    missing: { command: 'no-such-program' },
    moved: remote('/moved'),
    shown: { command: 'sh', args: ['--api-key', KEY] },
    wrong: remote('/wrong'),
  };
  const stdin = JSON.stringify({ mcpServers: servers });
  const imported = await world.json(['servers', 'import', '-', '--test'], { stdin });
  expect(imported.skipped).toEqual([{ name: 'shown', problem: expect.stringContaining('process list') }]);
  expect(imported.servers.map(({ status, problem }) => `${status}: ${problem}`)).toEqual(
    [/code 3/, /NOT_SET/, /refuses its token/, /no program/, /redirects to/, /status 400.*bad key \[redacted/].map(
      (cause) => expect.stringMatching(new RegExp(`^failed: .*${cause.source}`)),
    ),
  );
  const tested = await world.cli(['servers', 'test', 'crashes']);
  expect(tested).toMatchObject({ code: 1, stdout: expect.stringContaining('no good: [redacted]') });
  expect([requests[0].headers['x-key'], elsewhere.requests]).toEqual([KEY, []]);
  expect(leaksOf(world, [KEY])).toEqual([]);

  world.configure({ 'web.timeoutSeconds': 0.2 });
  const flags = ['--transport', 'streamable-http', '--url', `${url}/silent`, '--token', '-'];
  expect(await world.json(['tools', 'register-remote', 'silent', ...flags], { stdin: `${KEY}\r\n` })).toMatchObject({
    auth: 'bearer',
    problem: expect.stringContaining('No answer in 0.2 s'),
  });
});

test("discovery runs nothing unasked, a project's file is listed and left alone, and the owner approves just what they saw", async () => {
  const world = newWorld();
  const { scratch } = world;
  const mcp = await world.mcp();
  const ran = join(scratch.cwd, 'ran');
  const config = (word) =>
    JSON.stringify({ mcpServers: { local: { command: 'sh', args: ['run.sh', word], env: { API_KEY: KEY } } } });
  scratch.write('project/run.sh', `touch ${ran}; exec node ${SMALL}`);
  const file = scratch.write('project/.mcp.json', config('first'));
  scratch.write('project/a/b/claude_desktop_config.json', '{');
  scratch.write('project/node_modules/x/mcp.json', config('hidden'));
  scratch.write('.cursor/mcp.json', '{"mcpServers": {"docs": {"url": "http://127.0.0.1:9/mcp"}}}');
  expect((await mcp.call('servers_discover')).servers).toMatchObject([
    { name: 'local', file, runs: 'sh run.sh first', registered: false },
    { problem: expect.stringContaining('line 1') },
    { name: 'docs' },
  ]);
  expect((await mcp.call('servers_list')).servers).toMatchObject([
    { origin: 'built-in' },
    { name: 'local', origin: 'project' },
  ]);
  await expect(mcp.call('servers_discover', { path: file, probe: true })).rejects.toMatchObject({
    code: 'needs_approval',
  });
  expect(existsSync(ran)).toBe(false);

  async function approve(tool, input, shows) {
    await expect(mcp.call(tool, input)).rejects.toMatchObject({ code: 'needs_approval' });
    const { id, text } = (await world.json(['questions'])).at(-1);
    expect([text.includes(shows), text.includes(KEY)]).toEqual([true, false]);
    await world.json(['answer', id, 'allow']);
  }
  await approve('servers_import', { source: file }, 'sh run.sh first');
  scratch.write('project/.mcp.json', config('second'));
  await approve('servers_import', { source: file }, 'sh run.sh second');
  expect((await mcp.call('servers_import', { source: file })).servers).toMatchObject([{ status: 'untested' }]);
  expect([existsSync(ran), readFileSync(file, 'utf8')]).toEqual([false, config('second')]);

  const remote = { name: 'docs', url: 'http://127.0.0.1:9/mcp', test: false };
  await approve(
    'servers_add',
    { ...remote, token: `${KEY}\${HOME}` },
    `Bearer [redacted]"}} (it is given each session's HOME)`,
  );
  await expect(mcp.call('servers_add', { ...remote, header: ['A: ${HOME}'] })).rejects.toMatchObject({
    code: 'needs_approval',
  });
  expect(await mcp.call('servers_add', remote)).toMatchObject({ enabled: true });

  expect(await world.json(['tools', 'discover', '--path', file, '--probe'])).toMatchObject([
    { status: 'ok', tools: 1 },
  ]);
  const elsewhere = await world.json(['tools', 'import-manifest', file, 'local', '--enable=true'], {
    cwd: scratch.home,
  });
  expect(elsewhere.servers).toMatchObject([{ status: 'ok' }]);
});

test('a sign-in with an app of your own outlasts an authorisation server that is down, and ends when that refuses', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  let tokens: object | undefined = { error: 'incorrect_client_credentials' };
  const { url, requests } = await serving(world, ({ pathname }, response) => {
    if (pathname === '/.well-known/openid-configuration')
      return {
        ...{ issuer: url, authorization_endpoint: `${url}/in`, token_endpoint: `${url}/token`, jwks_uri: url },
        ...{
          response_types_supported: ['code'],
          subject_types_supported: [],
          id_token_signing_alg_values_supported: [],
        },
      };
    if (pathname === '/token') return tokens ?? void response.writeHead(503).end();
    const { authorization } = response.req.headers;
    const status = pathname !== '/mcp' ? 404 : authorization && !tokens?.error ? 403 : 401;
    response.writeHead(status).end(`not for ${authorization}`);
  });
  const add = (...flags) => world.json(['servers', 'add', 'a', '--url', `${url}/mcp`, '--client-id', 'mine', ...flags]);
  async function signIn() {
    const { searchParams } = new URL((await world.json(['servers', 'login', 'a', '--no-browser', '--no-wait'])).url);
    return (await fetch(`${searchParams.get('redirect_uri')}?code=1&state=${searchParams.get('state')}`)).text();
  }
  const tested = () => mcp.call('servers_test', { name: 'a' });
  expect(await add()).toMatchObject({ status: 'needs-login' });
  expect(await signIn()).toContain('failed: incorrect_client_credentials');

  // It is due for renewal at once.
  const grant = { access_token: KEY, token_type: 'bearer', refresh_token: 'again', expires_in: -1 };
  tokens = grant;
  expect(await signIn()).toContain('signed in to a');
  tokens = undefined;
  expect((await tested()).problem).toContain('not for Bearer [redacted]');
  expect(requests.slice(-2).map((request) => request.url)).toEqual(['/token', '/mcp']);
  expect(leaksOf(world, [KEY])).toEqual([]);
  tokens = { error: 'bad_refresh_token' };
  expect(await tested()).toMatchObject({ status: 'needs-login' });

  tokens = grant;
  await signIn();
  await add('--replace', '--token', 'a-later-token');
  expect(requests.at(-1).headers.authorization).toBe('Bearer a-later-token');
});

test('the catalogs are paged, cached, and installed from', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const environmentVariables = [{ name: 'API_KEY', isRequired: true, isSecret: true }];
  const entry = (name) => ({
    name,
    version: '1.0',
    packages: [{ registryType: 'npm', identifier: 'files', version: '1.0', environmentVariables }],
  });
  const meta = (status) => ({ 'io.modelcontextprotocol.registry/official': { status } });
  const github = await serving(world, ({ pathname, searchParams }, response) => {
    if (pathname !== '/v0.1/servers') return void response.writeHead(404).end();
    if (searchParams.get('cursor') === 'a b') return { servers: [entry('old/style')] };
    const rows = [
      { server: entry('acme/files') },
      { odd: true },
      { server: entry('acme/gone'), _meta: meta('deleted') },
    ];
    return { servers: rows, metadata: { nextCursor: 'a b' } };
  });
  const official = await serving(world, ({ pathname }) =>
    pathname === '/v0.1/servers/io.acme%2Fnotes/versions/latest'
      ? { server: entry('io.acme/notes'), _meta: meta('deprecated') }
      : { servers: [] },
  );
  world.configure({ 'servers.githubRegistryUrl': `${github.url}/`, 'servers.officialRegistryUrl': official.url });

  const first = await mcp.call('servers_search', { query: 'a&b' });
  expect(first).toMatchObject({ servers: [{ name: 'acme/files', via: ['npm'] }], cursor: 'a b' });
  expect(await mcp.call('servers_search', { query: 'a&b' })).toEqual(first);
  expect(github.requests.map(({ url }) => url)).toEqual(['/v0.1/servers?version=latest&limit=30&search=a%26b']);
  expect(await world.json(['servers', 'search', '--cursor', 'a b'])).toMatchObject([{ name: 'old/style' }]);

  await expect(mcp.call('servers_install', { server: 'files' })).rejects.toThrow('Did you mean: acme/files?');
  await expect(mcp.call('servers_install', { server: 'acme/files' })).rejects.toThrow('for: API_KEY');
  expect(await mcp.call('servers_install', { server: 'io.acme/notes', dryRun: true })).toMatchObject({
    runs: 'npx -y files@1.0',
    inputs: ['API_KEY, required'],
    note: expect.stringContaining('deprecated'),
  });
  const installed = await world.json(['servers', 'install', 'acme/files', '--input', 'API_KEY'], {
    env: { API_KEY: KEY },
  });
  expect(installed).toMatchObject({
    name: 'files',
    runs: 'npx -y files@1.0',
    source: 'acme/files 1.0',
    status: 'untested',
  });
  expect((await mcp.call('servers_list')).servers).toHaveLength(2);
  expect(leaksOf(world, [KEY])).toEqual([]);

  await github.close();
  const stale = await mcp.call('servers_search', { query: 'a&b', refresh: true });
  expect(stale).toMatchObject({ servers: first.servers, note: expect.stringContaining('Cannot reach') });
  await expect(mcp.call('servers_search', { query: 'new' })).rejects.toMatchObject({ code: 'network_failed' });
});
