import { mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { latch, newWorld } from '../../support.ts';
import { exitShell, lingerer, openShell, runs, SETSID, start } from './support.ts';

const pidsOf = (rows: { pid: number }[]) => rows.map(({ pid }) => pid).sort();

test('a sweep ends what has leaked, and --session and --worktree reach into running sessions', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const [gone, live] = await Promise.all([openShell(mcp), openShell(mcp, { title: 'live' })]);
  const folder = join(world.scratch.cwd, 'wörk tree');
  for (const path of [join(folder, 'deep'), `${folder}-2`]) mkdirSync(path, { recursive: true });
  const leaked = await start(world, mcp, gone, `${SETSID} %`);
  const inside = await start(world, mcp, live, `${SETSID} %`, { prepare: `cd '${folder}/deep'` });
  const beside = await start(world, mcp, live, `${SETSID} %`, { prepare: `cd '${folder}-2'` });
  const job = await start(world, mcp, live, 'env -i % &');
  const stranger = lingerer(world, { prepare: `cd '${folder}'` });
  await world.run('sh', ['-c', `${stranger.path} &`]);
  const strangers = await stranger.pid();
  await mcp.ask(live, `cd '${folder}'`);
  await exitShell(mcp, gone);

  expect(await world.json(['reap', '--dry-run'])).toEqual([
    { pid: leaked, sessionId: gone, outcome: 'found', command: 'sleep 600' },
  ]);
  expect(runs(leaked)).toBe(true);
  expect(await world.json(['reap'])).toMatchObject([{ pid: leaked, outcome: 'terminated', command: 'sleep 600' }]);
  expect([leaked, inside, beside, job].map(runs)).toEqual([false, true, true, true]);

  symlinkSync(world.scratch.cwd, join(world.scratch.home, 'link'));
  rmSync(folder, { recursive: true });
  expect(pidsOf(await world.json(['reap', '--worktree', '~/link/wörk tree/']))).toEqual([inside]);
  expect(pidsOf(await world.json(['reap', '--session', 'live']))).toEqual([beside, job].sort());
  expect([inside, beside, job, strangers].map(runs)).toEqual([false, false, false, true]);
  expect((await mcp.ask(live, 'echo alive')).text).toMatch(/^alive$/m);

  await expect(mcp.call('reap', { session: live, worktree: '.' })).rejects.toThrow(/only one of session, worktree/);
  await expect(mcp.call('reap', { session: 'nobody' })).rejects.toMatchObject({ code: 'not_found' });
  await expect(mcp.call('reap', { worktree: stranger.path })).rejects.toThrow(/is not a folder/);
});

test('reap spares its caller, the ancestors and the pipeline, even where those have leaked', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const id = await openShell(mcp);
  const server = await start(world, mcp, id, `${SETSID} %`);
  const { text } = await mcp.ask(id, `sh -c 'maestro reap --session $MAESTRO_SESSION_ID | cat; true'`);
  expect(pidsOf(JSON.parse(text))).toEqual([server]);

  const other = await start(world, mcp, id, `${SETSID} %`);
  const [gate, reply] = [latch(world), join(world.scratch.root, 'reply')];
  const script = lingerer(world, { prepare: `${gate.command}; maestro reap >${reply}` });
  await mcp.ask(id, `${SETSID} ${script.path}`);
  await exitShell(mcp, id);
  await gate.release();
  expect(runs(await script.pid())).toBe(true);
  expect(pidsOf(JSON.parse(readFileSync(reply, 'utf8')))).toEqual([other]);
});
