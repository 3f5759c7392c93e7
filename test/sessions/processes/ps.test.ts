import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { CATALOG } from '../../../src/tools/catalog.ts';
import { newWorld, screenShows } from '../../support.ts';
import { exitShell, openShell, SETSID, start } from './support.ts';

const UNMEASURED = { cpu: null, rssMb: null, adopted: null, floor: false, measured: false };

test('ps puts the busiest first, and says why it has no figure for the last', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const [exited, stashed, archived, idle, busy] = await Promise.all(
    ['exited', 'stashed', 'archived', 'idle', 'busy'].map((title) => openShell(mcp, { title })),
  );
  await exitShell(mcp, String(exited));
  await mcp.call('stash', { target: stashed });
  await mcp.call('archive', { target: archived });
  const first = await world.json(['ps', '--instant']);
  expect(first.slice(0, 2)).toMatchObject([0, 1].map(() => ({ cpu: null, measured: true, reason: null })));

  const churning = await openShell(mcp, { title: 'churning' });
  await start(world, mcp, String(busy), `${SETSID} %`, { stay: 'while :; do :; done' });
  await start(world, mcp, churning, '% &', { stay: 'while :; do sleep 0.01; done' });
  const reply = await mcp.call('ps');
  expect(CATALOG.get('ps')?.output.parse(reply)).toEqual(reply);
  const rows = Object.fromEntries(reply.sessions.map((row: { title: string }) => [row.title, row]));
  expect(Object.keys(rows).slice(3)).toEqual(['exited', 'stashed']);
  expect(rows).toMatchObject({
    busy: { id: busy, floor: expect.any(Boolean), adopted: null, measured: true },
    churning: { cpu: expect.any(Number), floor: true },
    idle: { id: idle, floor: false },
    exited: { ...UNMEASURED, reason: 'exited' },
    stashed: { ...UNMEASURED, reason: 'dormant' },
  });
  const cpu = reply.sessions.slice(0, 3).map((row: { cpu: number }) => row.cpu);
  expect(cpu).toEqual(cpu.toSorted((a: number, b: number) => b - a));
  expect(rows.busy.cpu).toBeGreaterThan(rows.idle.cpu);
  expect(rows.busy.rssMb).toBeGreaterThan(rows.idle.rssMb);
});

test('a build daemon is split among the sessions that are connected to it', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const serve = `const server = net.createServer((client) => client.on('error', () => {}).write('building'));
    server.listen(0, '127.0.0.1', () => console.log(String(server.address().port)))`;
  const daemon = spawn(process.execPath, ['-e', serve, 'org.gradle.launcher.daemon.bootstrap.GradleDaemon']);
  onTestFinished(() => void daemon.kill());
  const port = Number(await once(daemon.stdout, 'data'));
  const [one, two, bystander] = await Promise.all([openShell(mcp), openShell(mcp), openShell(mcp)]);
  async function build(target: string) {
    await mcp.call('send', { target, text: `node -e "net.connect(${port}, '127.0.0.1').pipe(process.stdout)"` });
    await screenShows(mcp, target, /building/);
    const { sessions } = await mcp.call('ps');
    return [one, two, bystander].map((id) => sessions.find((row: { id: string }) => row.id === id));
  }

  const [alone] = await build(one);
  expect(alone.adopted).toMatchObject({ daemons: ['gradle'], cpu: expect.any(Number) });
  expect(alone.rssMb).toBeGreaterThan(alone.adopted.rssMb);
  const [first, second, third] = await build(two);
  expect(first.adopted.rssMb).toBe(second.adopted.rssMb);
  expect(first.adopted.rssMb / alone.adopted.rssMb).toBeCloseTo(0.5, 1);
  expect(third.adopted).toBeNull();
});
