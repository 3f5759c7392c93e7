import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { newWorld } from '../../support.ts';
import { exitShell, openShell, runs, SETSID, start } from './support.ts';

test('archive ends all that a subtree has started, however it hid, and nothing of another session', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const [root, other] = await Promise.all([openShell(mcp), openShell(mcp)]);
  const child = await openShell(mcp, { parent: root });
  const saved = join(world.scratch.root, 'saved');
  const deaf = { prepare: `trap '' HUP` };
  const pids = {
    setsid: await start(world, mcp, root, `${SETSID} %`),
    nohup: await start(world, mcp, root, 'nohup % >/dev/null &'),
    doubleFork: await start(world, mcp, child, '( % & )', deaf),
    noMarkInTheTree: await start(world, mcp, child, `env -i sh -c 'trap : HUP; % & wait' &`, deaf),
    noMarkOnTheTerminal: await start(world, mcp, child, '( env -i % & )', deaf),
    noMarkBelowAMark: await start(world, mcp, child, `${SETSID} sh -c 'env -i % & wait'`),
    ignoresTerm: await start(world, mcp, root, `${SETSID} %`, { prepare: `trap '' TERM` }),
    suspended: await start(world, mcp, root, `${SETSID} %`, {
      prepare: `trap 'echo >${saved}; exit' TERM`,
      stay: 'sleep 600 & wait',
    }),
  };
  process.kill(pids.suspended, 'SIGSTOP');
  const others = await start(world, mcp, other, `${SETSID} %`);

  await mcp.call('archive', { target: root });
  expect(Object.entries(pids).filter(([, pid]) => runs(pid))).toEqual([]);
  expect(existsSync(saved)).toBe(true);
  expect(runs(others)).toBe(true);
});

test('what outlives a program that exits runs on, until any way of closing its session', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  for (const close of [['archive'], ['stash'], ['delete']]) {
    const id = await openShell(mcp);
    const pid = await start(world, mcp, id, `${SETSID} %`);
    await exitShell(mcp, id);
    expect(runs(pid)).toBe(true);
    await world.json([...close, id]);
    expect(runs(pid), close[0]).toBe(false);
  }

  const [id, doubted] = await Promise.all([openShell(mcp), openShell(mcp)]);
  const spared = await start(world, mcp, doubted, `${SETSID} %`);
  world.configure({ 'processes.kep': ['sleep'] });
  await mcp.call('archive', { target: doubted });
  await expect(mcp.call('call', { tool: 'reap' })).rejects.toMatchObject({ code: 'invalid_settings' });
  expect((await mcp.call('daemon_status')).warnings.join()).toMatch(/left running/);
  expect(runs(spared)).toBe(true);

  world.configure({ 'processes.keep': ['Tail'] });
  const server = await start(world, mcp, id, `${SETSID} %`);
  const unmarked = await start(world, mcp, id, `env -u MAESTRO_MARK ${SETSID} %`);
  const kept = await start(world, mcp, id, `${SETSID} bash -c 'exec -a tail bash -c "%; true"'`);
  await world.json(['daemon', 'stop', '--all']);
  expect([spared, server, unmarked, kept].map(runs)).toEqual([false, false, true, true]);
});

test('daemons that were started in a session survive it, with their sessions and what those left', async () => {
  const [world, nested] = [newWorld(), newWorld()];
  const mcp = await world.mcp();
  const id = await openShell(mcp);
  await mcp.ask(id, `MAESTRO_HOME=${nested.scratch.env.MAESTRO_HOME} maestro daemon start`);
  const inner = await nested.mcp();
  const innerId = await openShell(inner);
  const leftover = await start(nested, inner, innerId, `${SETSID} %`);
  await mcp.ask(id, 'maestro daemon restart');
  const services = async () =>
    (await Promise.all([mcp, inner].map((each) => each.call('daemon_status')))).flatMap(({ pid, hostPid }) => [
      pid,
      hostPid,
    ]);
  const before = await services();

  expect(await world.json(['reap', '--session', id])).toEqual([]);
  await mcp.call('archive', { target: id });
  expect(await world.json(['reap'])).toEqual([]);
  expect(await services()).toEqual(before);
  expect(runs(leftover)).toBe(true);
  expect((await inner.ask(innerId, 'echo here')).text).toBe('here');
});
