import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeEach, expect, test } from 'vitest';
import { MAESTRO_BIN } from '../../fixtures/scratch.ts';
import { Person } from '../../fixtures/viewer.ts';
import { World } from '../../fixtures/world.ts';
import { KEYS } from '../../src/base/settings/table.ts';

const world = new World();
const { root, cwd, write } = world.scratch;
const configFile = join(root, 'maestro/config.json');
const read = (path = configFile) => readFileSync(path, 'utf8');
const failure = (code: number, message: RegExp) => ({ code, stdout: '', stderr: expect.stringMatching(message) });
const access = (level: string) => world.configure({ 'agentAwareness.settingsAccess': level });

afterAll(() => world.close());
beforeEach(() => {
  for (const path of [configFile, join(root, 'maestro/config'), join(cwd, '.maestro'), join(cwd, '.maestrun')])
    rmSync(path, { recursive: true, force: true });
});

test('settings list, set and get work as a script uses them', async () => {
  expect(await world.json(['settings', 'set', 'terminal.fontSize', '14'])).toMatchObject({ savedIn: configFile });
  expect(JSON.parse(read())).toEqual({ 'terminal.fontSize': 14 });
  expect(await world.json(['settings', 'get', 'terminal.fontsize'])).toMatchObject({ value: 14, source: 'user' });
  const catalog = async (...group: string[]) =>
    JSON.parse(read((await world.cli(['settings', 'list', ...group])).stdout.trim()));
  expect(await catalog()).toHaveLength(KEYS.length);
  expect(await catalog('terminal')).toMatchObject([
    {
      key: 'terminal.fontSize',
      label: 'Terminal: font size',
      allowed: 'a number from 6 up to 72',
      value: 14,
      default: 13,
    },
  ]);
  expect(await world.json(['settings', 'unset', 'terminal.fontSize'])).toMatchObject({ value: 13, source: 'default' });
});

test("config shows all four layers, and names the keys of a plan runner's files", async () => {
  write('../maestro/config', 'editor_theme = dark\nlimits.agents = 8\n');
  write('project/.maestrun/config.json', '{"version": 1, "plugins": ["a"], "layout": {"width": 80}}');
  await world.json(['config', 'terminal.fontSize', '15', '--project']);
  expect((await world.json(['config', 'terminal.fontSize', '16'])).note).toContain('.maestro/config.json overrides it');
  const { stdout, stderr } = await world.cli(['config', 'show', '--set', 'limits.depth=2']);
  expect(JSON.parse(stdout).filter(({ source }: { source: string }) => source !== 'default')).toEqual([
    { key: 'terminal.fontSize', value: 15, source: 'project', file: join(cwd, '.maestro/config.json') },
    { key: 'limits.depth', value: 2, source: 'flag', file: null },
    { key: 'limits.agents', value: 8, source: 'user', file: join(root, 'maestro/config') },
  ]);
  expect(stderr).toMatch(/not known.*effect: plugins, layout.width.*not known.*editor_theme/s);
  expect(await world.json(['config'])).toHaveLength(KEYS.length);
  expect(await world.json(['config', 'terminal.fontSize', '--unset', '--project'])).toMatchObject({ value: 16 });
  expect((await world.json(['wait', await world.open(['--prompt', 'echo fine'])])).result.text).toBe('fine');
});

test.each([
  [['settings', 'set', 'outsideAgents.maxMode', 'yolo'], /"outsideAgents.maxMode" cannot be "yolo".* plan, ask, edits/],
  [['config', 'terminal.fontSize', '-3'], /"terminal.fontSize" cannot be "-3": it takes a number from 6 up to 72/],
  [['config', 'limits.childern', '3'], /did you mean "limits.children"/],
  [['config', 'limits.depth', '9', '--project'], /A project may not set "limits.depth"/],
  [['settings', 'list', 'limit'], /no group of settings "limit". Choose from: .*limits/],
  [['--set', 'limits.depth=many', 'list'], /"limits.depth" cannot be "many"/],
  [['--config-dir', 'nowhere', 'list'], /There is no folder .*nowhere/],
  [['--config-dir', '.', 'daemon', 'start'], /set MAESTRO_HOME/],
  [['--reset'], /nothing was reset. Confirm with --yes/],
  [['send', 'api', '--reset'], /send has no flag --reset/],
])('maestro %j is refused, and the file is left as it was', async (args, message) => {
  const text = '{"limits.depth": 3} // mine';
  write('../maestro/config.json', text);
  expect(await world.cli(args)).toMatchObject(failure(2, message));
  expect([read(), existsSync(join(cwd, '.maestro'))]).toEqual([text, false]);
});

test('concurrent sets all land, and the bad ones among them change nothing', async () => {
  write('../maestro/config.json', '{\n  // mine\n}\n');
  const keys = ['limits.depth', 'limits.children', 'limits.agents', 'limits.sessions'];
  const sets = keys.flatMap((key) => ['50', '0'].map((value) => world.cli(['config', key, value])));
  expect((await Promise.all(sets)).map(({ code }) => code)).toEqual(keys.flatMap(() => [0, 2]));
  expect(JSON.parse(read().replace('// mine', ''))).toEqual(Object.fromEntries(keys.map((key) => [key, 50])));
  expect(read()).toContain('// mine');
});

test('a broken file stops new sessions, leaves the running ones in reach, and is mended by a set', async () => {
  const [mcp, id] = await Promise.all([world.mcp(), world.open()]);
  world.configure({ 'outsideAgents.maxMode': 'edit' });
  const refusal = failure(1, /config.json: "outsideAgents.maxMode" cannot be "edit": it takes one of plan, ask/);
  for (const args of [['open'], ['config'], ['config', 'limits.depth', '2']])
    expect(await world.cli(args)).toMatchObject(refusal);
  expect(read()).toBe('{"outsideAgents.maxMode":"edit"}');
  expect((await mcp.ask(id, 'echo reached')).text).toBe('reached');
  await world.json(['config', 'outsideAgents.maxMode', 'Edits']);
  expect(await mcp.call('settings_get', { key: 'outsideAgents.maxMode' })).toMatchObject({ value: 'edits' });
});

test('--set and --config-dir govern one call, and are text after the verb', async () => {
  const id = await world.open(['--title', '--config-dir']);
  const child = ['open', '--parent', id];
  expect(await world.cli(['--set', 'limits.depth=1', ...child])).toMatchObject(failure(1, /the limit is 1/));
  const dumped = (await world.cli(['--dump-defaults', '../other'])).stdout.trim();
  await world.json(['--config-dir', '../other', 'config', 'limits.depth', '1']);
  expect(await world.cli(['--config-dir=../other', ...child])).toMatchObject(failure(1, /other\/config.json/));
  expect((await world.cli(child)).code).toBe(0);
  expect([(await world.session(id)).title, existsSync(configFile)]).toEqual(['--config-dir', false]);

  const edited = read(dumped);
  expect(await world.cli(['--dump-defaults', '../other'])).toMatchObject(failure(1, /is there already/));
  expect(read(dumped)).toBe(edited);
});

test('--set reaches a call that streams', async () => {
  const id = await world.open(['--prompt', 'echo attached']);
  const person = new Person(world, [process.execPath, MAESTRO_BIN, '--set', 'attach.prefix=ctrl-b', 'attach', id]);
  await person.sees(/attached/);
  person.type('echo $((6 * 7))0\r');
  await person.sees(/420/);
  person.type('\x02d');
  expect(await person.exited()).toBe(0);
});

test('--reset asks on a terminal, and keeps the files as backups', async () => {
  const texts = ['{broken', 'limits.depth = 2'];
  write('../maestro/config.json', '{broken');
  write('../maestro/config', 'limits.depth = 2');
  for (const [answer, code] of [
    ['\r', 1],
    ['y\r', 0],
  ] as const) {
    expect(read()).toBe('{broken');
    const person = new Person(world, [process.execPath, MAESTRO_BIN, '--reset'], { columns: 200 });
    await person.sees(/\[y\/N\]/);
    person.type(answer);
    expect(await person.exited()).toBe(code);
    if (code === 0) expect(person.received.match(/\/\S+\.backup-\S+/g)?.map((path) => read(path))).toEqual(texts);
  }
  expect(await world.json(['config', 'limits.depth'])).toMatchObject({ value: 4 });
  expect(await world.json(['--reset', '--yes'])).toMatchObject({ backups: [] });
});

test('agentAwareness.settingsAccess gates agents, and only the owner lets one gain power', async () => {
  const mcp = await world.mcp('stdio', { toolsets: 'settings' });
  const forbidden = { code: 'forbidden' };
  const fontSize = { key: 'terminal.fontSize', value: 14 };
  expect((await mcp.call('settings_list', { group: 'terminal' })).settings).toMatchObject([{ value: 13 }]);
  await expect(mcp.call('settings_set', fontSize)).rejects.toMatchObject(forbidden);
  access('none');
  for (const tool of ['settings_list', 'settings_show'])
    await expect(mcp.call(tool)).rejects.toThrow(/"agentAwareness.settingsAccess" is none/);

  access('write');
  expect(await mcp.call('settings_set', fontSize)).toMatchObject({ value: 14 });
  await expect(mcp.call('settings_set', { key: fontSize.key })).rejects.toThrow(/"value" is required/);
  const before = read();
  const widen = { key: 'outsideAgents.maxMode', value: 'full' };
  await expect(mcp.call('settings_set', widen)).rejects.toMatchObject({ code: 'needs_approval' });
  await expect(mcp.call('settings_unset', { key: 'agentAwareness.settingsAccess' })).rejects.toMatchObject({
    code: 'needs_approval',
  });
  await expect(mcp.call('with_settings', { tool: 'list', set: ['limits.depth=9'] })).rejects.toMatchObject(forbidden);
  await expect(mcp.call('settings_reset', { yes: true })).rejects.toMatchObject(forbidden);
  expect(read()).toBe(before);

  const { id } = (await world.json(['questions'])).find(({ text }: { text: string }) => text.includes('maxMode'));
  await world.json(['answer', id, 'allow']);
  expect(await mcp.call('settings_set', widen)).toMatchObject({ value: 'full' });
});
