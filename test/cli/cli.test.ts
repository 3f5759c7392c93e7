import { mkdirSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { MAESTRO_BIN } from '../../fixtures/scratch.ts';
import { World } from '../../fixtures/world.ts';
import { verbsOf } from '../../src/cli/verbs.ts';
import { cardOf } from '../../src/tools/cards.ts';
import { CATALOG } from '../../src/tools/catalog.ts';
import { latch, newWorld } from '../support.ts';

test('open, send, wait, read, list, id and archive work as a script uses them', async () => {
  const world = newWorld();
  const opened = await world.cli(['open', '--title', 'api tests']);
  expect(opened.stdout).toMatch(/^[0-9a-f-]{36}\n$/);
  const id = opened.stdout.trim();
  expect((await world.cli(['id', 'API'])).stdout).toBe(`${id}\n`);
  expect(await world.json(['send', id.slice(0, 6), 'echo hello'])).toMatchObject({ parked: false, queued: 0 });
  expect(await world.json(['wait', id, '--until', 'idle'])).toMatchObject({
    matched: true,
    timedOut: false,
    finalStatus: 'done',
  });
  expect((await world.cli(['read', 'api tests'])).stdout).toBe('hello\n');
  expect(await world.json(['list'])).toMatchObject([
    { id, title: 'api tests', kind: 'shell', status: 'idle', cwd: world.scratch.cwd, parentId: null },
  ]);
  expect(await world.json(['archive', id])).toEqual({ archived: [id] });
  expect(await world.json(['list'])).toEqual([]);
  expect(await world.json(['list', '--archived'])).toMatchObject([{ id }]);
  expect((await world.cli(['read', id])).stdout).toBe('hello\n');
});

test('a wait that does not match prints its JSON and exits 3', async () => {
  const world = newWorld();
  const id = await world.open(['--prompt', latch(world).command]);
  const { code, stdout } = await world.cli(['wait', id, '--timeout', '0.1']);
  expect([code, JSON.parse(stdout)]).toMatchObject([3, { matched: false, timedOut: true }]);
});

test('on a terminal, lists are tables and escape sequences in text do nothing', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const id = await world.open(['--title', 'red\x1b[31m title']);
  const { text } = await mcp.ask(id, 'maestro list');
  expect(text.split('\n')).toEqual([
    expect.stringMatching(/^ID +TITLE +KIND +STATUS +CWD\b/),
    expect.stringMatching(new RegExp(`^${id.slice(0, 8)} +red\\[31m title +shell +working`)),
  ]);
});

test('every verb has help, which needs no daemon', async () => {
  const world = newWorld();
  const help = async (...args: string[]) => (await world.cli(args)).stdout;
  const [overview, all] = [await help('help'), await help('help', '--all')];
  expect(overview).toMatch(/^Everyday\n {2}open .*^Daemon and set-up\n.*^ {2}daemon install /ms);
  for (const { verb, summary } of verbsOf([...CATALOG.values()].map(cardOf))) {
    expect(overview).toContain(`  ${verb} `);
    expect(all).toContain(summary);
  }
  for (const args of [
    ['help', 'daemon', 'logs'],
    ['daemon', 'logs', '--help'],
  ])
    expect(await help(...args)).toMatch(/^maestro daemon logs .*--lines/s);
  expect(await help('daemon')).toMatch(/^ {2}daemon /);
  expect(await world.json(['daemon', 'status'])).toMatchObject({ running: false });
});

test('runs through a symlink', async () => {
  const world = newWorld();
  const link = join(world.scratch.root, 'linked');
  symlinkSync(MAESTRO_BIN, link);
  expect(await world.run(link, ['list'])).toMatchObject({ code: 0, stdout: '[]\n' });
});

test('without MAESTRO_HOME, keeps its state in the XDG folders, private to the user, however long the path', async () => {
  const world = newWorld();
  const state = join(world.scratch.root, 'a long and awkward $folder name '.repeat(4));
  mkdirSync(state);
  const options = { env: { MAESTRO_HOME: undefined, XDG_STATE_HOME: state } };
  try {
    const id = await world.open(['--prompt', 'env -u XDG_STATE_HOME maestro id $MAESTRO_SESSION_ID'], options);
    expect((await world.json(['wait', id], options)).result.text).toBe(id);
    const { socket, configFile } = await world.json(['daemon', 'status'], options);
    expect(configFile).toBe(join(world.scratch.home, '.config/maestro/config.json'));
    const files = readdirSync(state, { recursive: true }).map((name) => join(state, String(name)));
    for (const path of [socket, ...files]) expect(statSync(path).mode & 0o077, path).toBe(0);
  } finally {
    await world.cli(['daemon', 'stop', '--all'], options);
  }
});

describe('bad input', () => {
  const world = new World();
  afterAll(() => world.close());

  test.each([
    [['frobnicate'], 2, 'There is no verb "frobnicate"'],
    [['stsh'], 2, 'Did you mean: stash?'],
    [['completions', 'tcsh'], 2, 'Choose from: bash, zsh, fish'],
    [['swap', 'x', '--include', 'y'], 2, 'include needs --handoff-auto'],
    [['daemon', 'dance'], 2, 'daemon start'],
    [['open', '--kind', 'gemini'], 2, 'there is no kind "gemini" (choose from: shell, claude, codex, '],
    [['open', '--kind', 'claude'], 1, 'There is no program "claude" on your PATH'],
    [['open', '--cwd', 'no/such/folder'], 2, 'no/such/folder does not exist'],
    [['open', '--cwd', '/dev/null'], 2, 'is not a folder'],
    [['open', '--colour', 'red'], 2, 'open has no flag --colour. Its flags are: --kind'],
    [['open', '--title'], 2, '--title needs a value'],
    [['open', '--title', '--trust'], 2, '--title needs a value'],
    [['open', '--title', 'a', '--title', 'b'], 2, 'more than once'],
    [['open', '--model', 'opus'], 2, 'A shell has no model'],
    [['open', '--child', '--sibling'], 2, 'only one of --child, --sibling'],
    [['open', 'claude'], 2, 'no use for "claude"'],
    [['list', '--limit', 'abc'], 2, 'limit must be a number'],
    [['send', 'nobody'], 2, 'send needs <text>'],
    [['send', 'nobody', 'hello'], 1, 'No session has the id or title "nobody"'],
    [['send', '', 'hello'], 2, '"target"'],
    [['wait'], 2, 'needs "target"'],
    [['call', 'list', '{oops'], 2, 'must be a JSON object'],
  ])('maestro %j exits %i and says why', async (args, code, message) => {
    const path = { PATH: join(world.scratch.root, 'nothing') };
    const result = await world.cli(args, { env: args.includes('claude') ? path : {} });
    expect(result).toMatchObject({ code, stdout: '', stderr: expect.stringContaining(message) });
    expect(await world.json(['list'])).toEqual([]);
  });
});

test('an ambiguous target lists the candidates and acts on none', async () => {
  const world = newWorld();
  const ids = [await world.open(['--title', 'api tests']), await world.open(['--title', 'api docs'])];
  const { code, stderr } = await world.cli(['archive', 'api']);
  expect(code).toBe(1);
  expect(stderr).toContain(
    `"api" matches 2 sessions: ${ids[0]?.slice(0, 8)} "api tests", ${ids[1]?.slice(0, 8)} "api docs"`,
  );
  expect(await world.json(['list'])).toHaveLength(2);
});

test('text that starts with a dash is text', async () => {
  const world = newWorld();
  const id = await world.open(['--title', '- a title', '--prompt', `sh -c 'stty -echo; echo on; head -n 4'`]);
  await world.json(['wait', id, '--until', 'working']);
  for (const args of [['- fix the bug'], ['--verbose is broken'], ['--', '--wait']])
    await world.json(['send', '- a title', ...args]);
  const { result } = await world.json(['send', id, '-', '--wait'], { stdin: '\uFEFF-from stdin\r\n' });
  expect(result.text).toMatch(/- fix the bug\n--verbose is broken\n--wait\n-from stdin$/);
});

test('a 2 MiB message is refused, and the session carries on', async () => {
  const world = newWorld();
  const id = await world.open();
  const refusal = { code: 1, stderr: expect.stringContaining('has 2097152 bytes, and the limit is 1048576') };
  const stdin = 'x'.repeat(2 * 1024 * 1024);
  expect(await world.cli(['send', id, '-'], { stdin })).toMatchObject(refusal);
  expect(await world.cli(['open', '--prompt', '-'], { stdin })).toMatchObject(refusal);
  expect(await world.json(['list'])).toHaveLength(1);
  expect((await world.json(['send', id, 'echo fine', '--wait'])).result.text).toBe('fine');
});

test('a flush that a draft holds back exits 3', async () => {
  const world = newWorld();
  const mcp = await world.mcp('stdio', { toolsets: 'all' });
  const target = await world.open();
  await mcp.ask(target, 'true');
  await mcp.call('send_key', { target, key: 'x' });
  expect(await mcp.call('send', { target, text: 'echo hi' })).toMatchObject({ parked: true });
  const { code, stdout } = await world.cli(['parked', target, '--flush']);
  expect([code, JSON.parse(stdout)]).toEqual([3, { flushed: 0, held: 'no-kill-ring' }]);
  expect(await world.cli(['parked', target, '--drop'])).toMatchObject({ code: 0 });
});
