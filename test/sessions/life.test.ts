import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isAlive, latch, newWorld, underWay } from '../support.ts';

test('a retried open or send with the same key acts once, across a restart too', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const request = { prompt: 'echo first >>log', key: 'open-1' };
  const [first, twin] = await Promise.all([mcp.call('open', request), mcp.call('open', request)]);
  const message = { target: first.id, text: 'echo second >>log', key: 'send-1' };
  const { turnId } = await mcp.call('send', message);
  await world.json(['daemon', 'restart']);

  const other = await world.mcp();
  expect([twin, await other.call('open', request)]).toEqual([first, first]);
  expect(await other.call('send', { ...message, wait: true })).toMatchObject({ turnId, matched: true });
  await expect(other.call('send', { ...message, text: 'echo other' })).rejects.toThrow(/key was used before/);
  expect((await other.ask(first.id, 'cat log')).text).toBe('first\nsecond');
  expect(await world.json(['list'])).toHaveLength(1);
});

test("a session gets its opener's environment and folder, never the daemon starter's, and none of it reaches the disk", async () => {
  const world = newWorld();
  await world.json(['daemon', 'start'], { env: { OF_THE_STARTER: 'starter-secret' } });
  const env = { OF_THE_OPENER: 'opener-secret', TMUX: '/tmp/elsewhere' };
  const id = await world.open(['--prompt', 'echo "$OF_THE_STARTER|$TMUX|$PWD|$(echo $OF_THE_OPENER | tr a-z A-Z)"'], {
    env,
    cwd: world.scratch.home,
  });
  expect((await world.json(['wait', id])).result.text).toBe(`||${world.scratch.home}|OPENER-SECRET`);
  const folder = world.scratch.env.MAESTRO_HOME ?? '';
  const files = readdirSync(folder, { recursive: true }).map((name) => join(folder, String(name)));
  for (const file of files.filter((path) => statSync(path).isFile()))
    expect(readFileSync(file, 'latin1'), file).not.toMatch(/(opener|starter)-secret/);
});

test("an HTTP caller's session gets a login shell's environment", async () => {
  const world = newWorld();
  await world.json(['daemon', 'start'], { env: { OF_THE_STARTER: 'yes' } });
  world.scratch.write('.profile', 'echo chatter\nexport FROM_LOGIN=yes\n');
  world.scratch.write('.zprofile', 'export FROM_LOGIN=yes\n');
  world.scratch.write('.config/fish/config.fish', 'set -gx FROM_LOGIN yes\n');
  const mcp = await world.mcp('http');
  const { id } = await mcp.call('open');
  expect((await mcp.ask(id, 'echo "$FROM_LOGIN|$OF_THE_STARTER|$PWD"')).text).toBe(`yes||${world.scratch.home}`);
});

test('child, sibling and parent place a session, and archive takes a subtree, children first', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const root = await world.open();
  const child = (await mcp.ask(root, 'maestro open --child')).text;
  const sibling = (await mcp.ask(child, 'maestro open --sibling')).text;
  const grandchild = await world.open(['--parent', child, '--prompt', latch(world).command]);
  const sessions = await world.json(['list', '--full']);
  expect(sessions).toMatchObject([{ parentId: null }, { parentId: root }, { parentId: child }, { parentId: root }]);

  await expect(mcp.call('archive', { target: root })).rejects.toMatchObject({ code: 'busy' });
  const { reply } = await underWay(mcp, 'wait', { target: grandchild });
  expect(await mcp.call('archive', { target: root, force: true, cascade: true })).toEqual({
    archived: [grandchild, child, sibling, root],
  });
  expect(await reply).toMatchObject({ matched: false, gone: true });
  for (const { pid } of sessions) expect(isAlive(pid)).toBe(false);
  await world.json(['daemon', 'restart']);
  expect(await world.json(['list', '--archived', '--limit', '1'])).toMatchObject([{ id: root }]);
});

test('a session cannot wait for itself, and archives itself after its turn', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const id = await world.open();
  expect(await mcp.ask(id, 'maestro wait $MAESTRO_SESSION_ID')).toMatchObject({
    exitCode: 2,
    text: expect.stringContaining('itself'),
  });
  expect((await mcp.ask(id, 'maestro archive $MAESTRO_SESSION_ID >/dev/null; echo last words')).text).toBe(
    'last words',
  );
  expect(await world.json(['list'])).toEqual([]);
});

test('wait takes the first of several sessions, or all of them', async () => {
  const world = newWorld();
  const [one, two] = [latch(world, 'one'), latch(world, 'two')];
  const ids = [
    await world.open(['--prompt', `${one.command}; echo 1`]),
    await world.open(['--prompt', `${two.command}; echo 2`]),
  ];
  const all = world.json(['wait', ...ids, '--all']);
  await two.release();
  const first = await world.json(['wait', ...ids]);
  expect(first).toMatchObject({
    matched: true,
    sessions: [
      { id: ids[0], matched: false },
      { matched: true, result: { text: '2' } },
    ],
  });
  expect(first.sessions[0].result).toBeUndefined();
  await one.release();
  expect(await all).toMatchObject({ matched: true, sessions: [{ result: { text: '1' } }, { result: { text: '2' } }] });
});

test('long text comes to an agent in pages that join up, and to the CLI whole', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const id = await world.open();
  const expected = Array.from({ length: 20_000 }, (_, index) => `${index + 1}🎉`).join('\n');
  let page = await mcp.ask(id, `seq 20000 | sed 's/$/🎉/'`);
  expect(page.more).toContain(`"cursor":${page.cursor}`);
  let { text } = page;
  while (page.cursor) {
    page = await mcp.call('read', { target: id, cursor: page.cursor });
    text += page.text;
  }
  expect(text).toBe(expected);
  expect((await world.cli(['read', id])).stdout).toBe(`${expected}\n`);
  expect((await world.cli(['read', id, '--view', 'scrollback'])).stdout).toContain('\n19500🎉\n');
});

test('a start-up that stalls becomes a question with the screen, and holds the first message', async () => {
  const world = newWorld();
  world.configure({ 'sessions.startupSeconds': 1 });
  for (const rc of ['.bashrc', '.zshrc']) world.scratch.write(rc, `printf 'Update now? [Y/n] '; read answer\n`);
  const id = await world.open(['--prompt', 'echo "[$answer]"']);
  expect(await world.json(['wait', id])).toMatchObject({
    finalStatus: 'needs-input',
    question: { kind: 'screen', text: 'Update now? [Y/n]' },
  });
  const mcp = await world.mcp();
  await mcp.call('wait', { target: id });
  for (const key of ['n', 'enter']) await world.json(['send-key', id, key]);
  expect((await mcp.call('wait', { target: id })).result.text).toBe('[n]');
});

test('a program that exits at once fails its first turn with what it printed', async () => {
  const world = newWorld();
  for (const rc of ['.bashrc', '.zshrc']) world.scratch.write(rc, 'echo no licence; exit 9\n');
  const id = await world.open(['--prompt', 'true']);
  expect(await world.json(['wait', id])).toMatchObject({
    gone: true,
    result: { outcome: 'failed', text: expect.stringMatching(/code 9.*no licence/s) },
  });
});

test('each limit refuses, and names its setting', async () => {
  const world = newWorld();
  world.configure({ limits: { depth: 2, children: 1, sessions: 3, queuedMessages: 1 } });
  const refusal = (key: string) => ({ code: 1, stderr: expect.stringContaining(`raise "limits.${key}"`) });
  const root = await world.open();
  const child = await world.open(['--parent', root]);
  expect(await world.cli(['open', '--parent', child])).toMatchObject(refusal('depth'));
  expect(await world.cli(['open', '--parent', root])).toMatchObject(refusal('children'));
  for (const rc of ['.bashrc', '.zshrc']) world.scratch.write(rc, 'read never\n');
  const stalled = await world.open(['--prompt', 'true']);
  expect(await world.cli(['send', stalled, 'true'])).toMatchObject(refusal('queuedMessages'));
  expect(await world.cli(['open'])).toMatchObject(refusal('sessions'));
});
