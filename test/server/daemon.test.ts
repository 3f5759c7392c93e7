import { appendFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { watch } from 'chokidar';
import { describe, expect, onTestFinished, test } from 'vitest';
import type { World } from '../../fixtures/world.ts';
import { isAlive, latch, newWorld, resourceMatching, underWay } from '../support.ts';

const status = (world: World) => world.json(['daemon', 'status']);
const startsIn = (logFile: string) => readFileSync(logFile, 'utf8').match(/maestro-daemon\S+ started/g)?.length;

test('15 clients that start together get one daemon, also after a crash', async () => {
  const world = newWorld();
  for (const round of [1, 2]) {
    const replies = await Promise.all(Array.from({ length: 15 }, () => world.json(['daemon', 'start'])));
    expect(new Set(replies.map(({ pid }) => pid)).size).toBe(1);
    expect(startsIn(replies[0].logFile)).toBe(round);
    process.kill(replies[0].pid, 'SIGKILL');
  }
});

test('stop leaves sessions running, restart keeps the URL and token, and stop --all ends everything', async () => {
  const world = newWorld();
  const id = await world.open(['--prompt', 'KEPT=yes']);
  await world.json(['wait', id]);
  const { pid } = await world.session(id);
  const first = await status(world);
  const token = readFileSync(first.tokenFile, 'utf8');

  expect(await world.json(['daemon', 'stop'])).toEqual({ stopped: true });
  expect(await status(world)).toMatchObject({ running: false });
  expect(isAlive(pid)).toBe(true);

  const second = await world.json(['daemon', 'start']);
  const third = await world.json(['daemon', 'restart']);
  expect(third).toMatchObject({ url: first.url, hostPid: first.hostPid });
  expect(third.pid).not.toBe(second.pid);
  expect(readFileSync(third.tokenFile, 'utf8')).toBe(token);
  expect((await world.json(['send', id, 'echo $KEPT', '--wait'])).result.text).toBe('yes');
  expect((await world.cli(['daemon', 'logs', '--lines', '1'])).stdout).toMatch(/^\S+ maestro-daemon\S+ started.*\n$/);

  await world.json(['daemon', 'stop']);
  await world.json(['daemon', 'stop', '--all']);
  expect(isAlive(pid)).toBe(false);
  expect(await world.json(['list'])).toMatchObject([{ id, status: 'dormant' }]);
});

test('after kill -9 the daemon comes back with no client asking, and holds no terminal open', async () => {
  const world = newWorld();
  const { command, release } = latch(world);
  const id = await world.open(['--prompt', `${command}; echo survived`]);
  await world.json(['wait', id, '--until', 'working']);
  const { pid, hostPid, logFile } = await status(world);

  const watcher = watch(logFile);
  onTestFinished(() => watcher.close());
  const back = new Promise((resolve) => watcher.on('all', () => startsIn(logFile) === 2 && resolve(true)));
  await new Promise((resolve) => watcher.once('ready', () => resolve(true)));
  process.kill(pid, 'SIGKILL');
  await back;
  await release();
  expect((await world.json(['wait', id])).result.text).toBe('survived');

  // The command ends, and closes the FIFO, only if the host's death hangs its terminal up.
  const witness = latch(world, 'witness').command.slice('cat '.length);
  await world.json([
    'send',
    id,
    `sh -c 'trap "echo hung up >${witness}; exit" HUP; while read line; do :; done; echo hung up >${witness}'`,
  ]);
  process.kill(hostPid, 'SIGKILL');
  expect((await world.run('cat', [witness])).stdout).toContain('hung up');
});

test('a waiting CLI carries on across a crash and a restart, and is told of a stop', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const { command, release } = latch(world);
  const id = await world.open();
  const sending = world.json(['send', id, `${command}; echo once >>count; cat count`, '--wait']);
  await mcp.call('wait', { target: id, until: 'working' });
  process.kill((await status(world)).pid, 'SIGKILL');
  await world.json(['daemon', 'restart']);
  await release();
  expect(await sending).toMatchObject({ matched: true, delivered: true, result: { text: 'once' } });
  expect((await mcp.ask(id, 'cat count')).text).toBe('once');

  const { reply } = await underWay(mcp, 'send', { target: id, text: command, wait: true });
  await world.json(['daemon', 'stop']);
  expect(await reply).toMatchObject({
    error: { code: 'daemon_unavailable', message: expect.stringContaining('was stopped') },
  });
  expect(await status(world)).toMatchObject({ running: false });
});

describe.each(['stdio', 'http'] as const)('a client on %s', (transport) => {
  test('gets the result of a call that was under way in a crash, and its next call works', async () => {
    const world = newWorld();
    const mcp = await world.mcp(transport);
    const { command, release } = latch(world);
    const id = await world.open();
    const { reply } = await underWay(mcp, 'send', { target: id, text: `${command}; echo through`, wait: true });
    process.kill((await status(world)).pid, 'SIGKILL');
    await release();
    expect(await reply).toMatchObject({ turnId: expect.any(String), matched: true, result: { text: 'through' } });
    await world.json(['daemon', 'restart']);
    expect((await mcp.ask(id, 'echo again')).text).toBe('again');
  });

  test('keeps its subscriptions across a restart', async () => {
    const world = newWorld();
    const mcp = await world.mcp(transport);
    await mcp.client.subscribeResource({ uri: 'maestro://sessions' });
    const heard = resourceMatching(mcp, 'maestro://sessions', /newcomer/);
    await world.json(['list']);
    await world.json(['daemon', 'restart']);
    await world.open(['--title', 'newcomer']);
    expect(await heard).toContain('newcomer');
  });
});

test('no turn is lost, doubled or swapped while the daemon is killed again and again', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const id = await world.open();
  const numbers = Array.from({ length: 120 }, (_, index) => index);
  for (const number of numbers) {
    const { pid } = number % 30 === 15 ? await mcp.call('daemon_status') : { pid: 0 };
    const asked = mcp.ask(id, `echo ${number} | tee -a seen`);
    if (pid) setTimeout(() => process.kill(pid, 'SIGKILL'), number / 50);
    expect((await asked).text).toBe(String(number));
  }
  expect((await mcp.ask(id, 'cat seen')).text).toBe(numbers.join('\n'));
});

test('when the host is killed, open turns are interrupted and the next send wakes the shell where it was', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const id = await world.open();
  await mcp.ask(id, 'cd ..');
  await mcp.call('send', { target: id, text: latch(world).command });
  process.kill((await status(world)).hostPid, 'SIGKILL');
  expect(await mcp.call('wait', { target: id })).toMatchObject({
    matched: false,
    finalStatus: 'dormant',
    result: { outcome: 'interrupted' },
  });
  const woken = await world.json(['send', id, 'echo $WAKER $PWD', '--wait'], { env: { WAKER: 'me' } });
  expect(woken.result.text).toBe(`me ${world.scratch.home}`);
});

describe('damaged state', () => {
  async function stoppedWithASession() {
    const world = newWorld();
    const id = await world.open(['--title', 'precious', '--prompt', 'echo kept']);
    await world.json(['wait', id]);
    const folder = dirname((await status(world)).logFile);
    await world.json(['daemon', 'stop']);
    return { world, id, folder };
  }

  test.each(['{"format":1,"da', '', '{"format":1,"data":[{"id":5}]}'])(
    'a state file holding %j is set aside and restored',
    async (damage) => {
      const { world, id, folder } = await stoppedWithASession();
      writeFileSync(join(folder, 'sessions.json'), damage);
      expect((await world.json(['send', 'precious', 'echo $MAESTRO_SESSION_ID', '--wait'])).result.text).toBe(id);
      const aside = readdirSync(folder).filter((name) => name.startsWith('sessions.json.unreadable'));
      expect(aside.map((name) => readFileSync(join(folder, name), 'utf8'))).toEqual([damage]);
      expect((await status(world)).warnings).toEqual([
        expect.stringContaining(aside[0] ?? ''),
        expect.stringContaining('Restored'),
      ]);
    },
  );

  test('with its copy damaged too, the terminals are left running', async () => {
    const { world, folder } = await stoppedWithASession();
    for (const name of ['sessions.json', 'sessions.json.copy']) writeFileSync(join(folder, name), 'oops');
    expect((await world.json(['daemon', 'start'])).warnings).toContainEqual(
      expect.stringContaining('was left running'),
    );
  });

  test('a torn line in a log loses nothing before or after it', async () => {
    const { world, id, folder } = await stoppedWithASession();
    for (const file of [`turns/${id}.jsonl`, `events/${readdirSync(join(folder, 'events')).at(-1)}`])
      appendFileSync(join(folder, file), '{"turns":[{"id":"to');
    expect((await world.cli(['read', id])).stdout).toBe('kept\n');
    await world.json(['send', id, 'echo later', '--wait']);
    await world.json(['daemon', 'restart']);
    expect((await world.cli(['read', id])).stdout).toBe('later\n');
  });

  test("a later release's file is refused and left alone", async () => {
    const { world, folder } = await stoppedWithASession();
    const file = join(folder, 'sessions.json');
    const [ours, newer] = [readFileSync(file, 'utf8'), '{"format":99,"data":{}}'];
    writeFileSync(file, newer);
    expect(await world.cli(['list'])).toMatchObject({ code: 1, stderr: expect.stringContaining('Upgrade maestro') });
    expect(readFileSync(file, 'utf8')).toBe(newer);
    writeFileSync(file, ours);
  });
});

test('a mistake in the settings is a warning, and leaves sessions within reach', async () => {
  const world = newWorld();
  const id = await world.open();
  world.scratch.write('../maestro/config.json', '{"limits": {"depth": 2}, "limits": {"depth": 3}}');
  expect((await world.json(['daemon', 'restart'])).warnings).toEqual([
    expect.stringContaining('"limits.depth" is set twice'),
  ]);
  expect(await world.json(['list'])).toMatchObject([{ id }]);
  expect(await world.json(['daemon', 'stop', '--all'])).toEqual({ stopped: true });
});

test('a program whose turns file is ruined is left running', async () => {
  const world = newWorld();
  const id = await world.open();
  const { pid } = await world.session(id);
  await world.json(['daemon', 'stop']);
  world.scratch.write(`../maestro/turns/${id}.jsonl`, 'garbage\n');
  expect((await world.json(['daemon', 'start'])).warnings.join()).toContain('left running');
  expect(isAlive(pid)).toBe(true);
});

test('a repeated send delivers the message that a crash left unsent', async () => {
  const world = newWorld();
  world.scratch.write('.bashrc', '[ -e ~/ready ] || read');
  world.scratch.write('.zshrc', '[ -e ~/ready ] || read');
  const id = await world.open();
  const send = ['send', id, 'echo once', '--key', 'k', '--wait'];
  await world.json([...send, '--timeout', '0.1']);
  process.kill((await world.json(['daemon', 'status'])).hostPid, 'SIGKILL');
  await world.json(['wait', id]);
  world.scratch.write('ready', '');
  const { result } = await world.json(send);
  expect(result.text).toBe('once');
  expect((await world.json(send)).turnId).toBe(result.turnId);
});

test('a key does not stand for the same open in another folder', async () => {
  const world = newWorld();
  await world.open(['--key', 'k']);
  expect((await world.cli(['open', '--key', 'k'], { cwd: world.scratch.home })).stderr).toContain('other arguments');
});
