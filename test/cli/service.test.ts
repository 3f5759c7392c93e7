import { once } from 'node:events';
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ServiceManager } from '../../fixtures/service-manager.ts';
import { listenOnLoopback } from '../../src/base/sockets.ts';
import { latch, newWorld, underWay } from '../support.ts';

test('the unit takes a running daemon over, and sessions outlive whatever happens to it', async () => {
  const world = newWorld();
  const manager = await new ServiceManager(world).listen();
  const { command, release } = latch(world);
  const id = await world.open(['--prompt', `${command}; echo survived`]);
  const mcp = await world.mcp('stdio', { toolsets: 'all' });
  const { hostPid } = await mcp.call('daemon_status');
  const expectManaged = async (starts: number) => {
    const { pid, hostPid: host } = await mcp.call('daemon_status');
    expect([pid, host, manager.starts]).toEqual([manager.daemon?.pid, hostPid, starts]);
  };

  const waiting = await underWay(mcp, 'wait', { target: id });
  expect(await world.json(['daemon', 'install'])).toMatchObject({ started: true, unit: { enabled: true } });
  await expectManaged(1);

  // The manager, the host and the waiting client all want a new daemon now.
  const crashed = manager.daemon;
  crashed?.kill('SIGKILL');
  if (crashed) await once(crashed, 'exit');
  await expectManaged(2);
  await release();
  expect(await waiting.reply).toMatchObject({ result: { text: 'survived' } });

  await manager.stop();
  expect(await world.json(['status'])).toMatchObject({
    running: false,
    warnings: [expect.stringMatching(/no daemon/)],
  });
  await expectManaged(3);

  await world.json(['daemon', 'stop']);
  expect(await world.json(['daemon', 'status'])).toMatchObject({ running: false, unit: { enabled: true } });
  const { pid, unit } = await world.json(['daemon', 'start', '--verbose']);
  expect(unit.pid).toBe(pid);
  await expectManaged(4);
  await mcp.ask(id, 'true');
  expect((await world.cli(['daemon', 'logs', '--lines', '50'])).stdout).toMatch(/started, version.*turn\.ended/s);

  expect(await world.json(['daemon', 'uninstall'])).toMatchObject({ removed: unit.file });
  expect([existsSync(unit.file), manager.file, manager.daemon]).toEqual([false, undefined, undefined]);
  expect((await mcp.ask(id, 'echo still')).text).toBe('still');
  expect(await world.json(['daemon', 'status'])).toMatchObject({ running: true, hostPid, unit: null });
});

test("the other system's manager runs a home with an awkward path, and a failure to start gives its reason", async () => {
  const world = newWorld();
  const home = join(world.scratch.root, `a %h $HOME "b" <c&d> \\`);
  world.scratch.env.MAESTRO_HOME = home;
  const manager = await new ServiceManager(world, process.platform === 'darwin' ? 'linux' : 'darwin').listen();
  expect(await world.json(['daemon', 'install'])).toMatchObject({ started: true });
  expect(await world.json(['daemon', 'status'])).toMatchObject({
    pid: manager.daemon?.pid,
    configFile: join(home, 'config.json'),
  });

  const other = createServer();
  onTestFinished(() => void other.close());
  writeFileSync(join(home, 'config.json'), JSON.stringify({ 'http.port': await listenOnLoopback(other, 0) }));
  expect(await world.cli(['daemon', 'restart'])).toMatchObject({ code: 1, stderr: expect.stringMatching(/is in use/) });
  writeFileSync(join(home, 'config.json'), '');
  await world.json(['daemon', 'start']);
  await world.json(['daemon', 'uninstall']);
  expect(manager.file).toBeUndefined();
});

test('with no bus, each home gets a unit and the commands, and nobody else’s file is touched', async () => {
  const world = newWorld();
  new ServiceManager(world, 'linux');
  const usual = await world.json(['daemon', 'install'], { env: { MAESTRO_HOME: undefined } });
  const file = join(world.scratch.home, '.config/systemd/user/maestro.service');
  expect(usual).toMatchObject({
    started: false,
    unit: { file, state: 'unreachable' },
    commands: ['systemctl --user daemon-reload', `systemctl --user enable --now ${file}`],
  });
  const { unit } = await world.json(['daemon', 'install']);
  expect(basename(unit.file)).toMatch(/^maestro-\w{8}\.service$/);
  expect(await world.json(['daemon', 'start'])).toMatchObject({ running: true, unit: { state: 'unreachable' } });

  for (const spoil of [() => appendFileSync(unit.file, 'Nice=5\n'), () => writeFileSync(unit.file, '[Unit]\n')]) {
    spoil();
    const text = readFileSync(unit.file, 'utf8');
    for (const verb of ['install', 'uninstall'])
      expect(await world.cli(['daemon', verb])).toMatchObject({ code: 1, stderr: expect.stringMatching(/left alone/) });
    expect(readFileSync(unit.file, 'utf8')).toBe(text);
  }
});
