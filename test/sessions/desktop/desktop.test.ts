import { expect, test } from 'vitest';
import { fileOnce, standIns } from '../../../fixtures/stand-in.ts';
import { platformOf } from '../../../src/sessions/desktop/platforms.ts';
import { newWorld, underWay } from '../../support.ts';

test("a question to the owner is told once, on the session's desktop, unless it is snoozed, and fifteen make no storm", async () => {
  const world = newWorld();
  world.configure({ 'notifications.gapSeconds': 0 });
  const { env, runs } = standIns(world.scratch, 'notify-send', 'osascript');
  const id = await world.open(['--title=-api', '--prompt', 'maestro ask "Which database?"'], { env });
  const [first] = await runs(({ length }) => length > 0);
  expect(first?.args.slice(-3)).toEqual(['--', 'maestro: -api', 'Needs you. Which database?']);
  expect(first?.env).toMatchObject({ DISPLAY: env.DISPLAY });

  const { logFile } = await world.json(['daemon', 'restart']);
  const mcp = await world.mcp();
  const asks = Array.from({ length: 15 }, (_, number) => underWay(mcp, 'ask', { text: `May I ${number}?` }));
  const toldOf = (shown: { args: string[] }[]) =>
    shown.reduce((sum, { args }) => sum + Number(/(\d+) things/.exec(args.at(-2) ?? '')?.[1] ?? 1), 0);
  const later = (await runs((all) => toldOf(all) >= 16)).slice(1);
  expect(toldOf(later)).toBe(15);
  expect(later.length).toBeLessThan(4);
  expect(JSON.stringify(later.map(({ args }) => args))).not.toContain('Which database');
  for (const { reply } of await Promise.all(asks)) reply.catch(() => {});

  const askAgain = async () => {
    await mcp.call('answer', { target: id, text: 'Postgres' });
    await mcp.call('wait', { target: id });
    await mcp.call('send', { target: id, text: 'maestro ask "And now?"', wait: true });
  };
  await mcp.call('snooze', { target: id, for: '1h' });
  await askAgain();
  // Its notification comes no earlier than the snoozed session's would.
  const other = await world.open([], { env });
  await mcp.call('snooze', { target: other, for: '0.01s' });
  const last = (await runs((all) => toldOf(all) > 16)).slice(1 + later.length);
  expect(last.map(({ args }) => args.slice(-2))).toEqual([['maestro: shell', 'Its snooze is over.']]);

  world.configure({ 'notifications.desktop': false, 'logging.level': 'debug' });
  await mcp.call('snooze', { target: id, clear: true });
  await askAgain();
  await fileOnce(logFile, (text) => text.includes('due: 1, but they are turned off'));
  expect(await runs(() => true)).toHaveLength(2 + later.length);
});

test('text stays text, and where there is no desktop there is no command', () => {
  const text = '-u <b>&"\\n';
  const [linux, darwin] = [platformOf('linux'), platformOf('darwin')];
  expect(linux.notification({ WAYLAND_DISPLAY: 'w' }, 't', text)?.slice(-3)).toEqual([
    '--',
    't',
    '-u &lt;b&gt;&amp;"\\\\n',
  ]);
  expect(darwin.notification({}, 't', text)?.filter((word) => word.includes('<b>'))).toEqual([text]);
  expect(linux.notification({}, 't', text)).toBeUndefined();
  expect(darwin.notification({ SSH_CONNECTION: 'x' }, 't', text)).toBeUndefined();
  expect(darwin.openers('finder', {}, '/work/Tool.app')).toEqual([['open', '-R', '{path}']]);
});
