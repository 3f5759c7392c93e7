import { appendFileSync, mkdirSync, readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { standIns } from '../../fixtures/stand-in.ts';
import { type Mcp, World } from '../../fixtures/world.ts';
import { redactForSharing } from '../../src/base/redact.ts';

const world = new World();
const logFile = join(world.scratch.root, 'maestro/daemon.log');
let mcp: Mcp;

beforeAll(async () => {
  mcp = await world.mcp();
});
afterAll(() => world.close());

describe('docs', () => {
  test('with no question it lists the topics and the other ways to look things up', async () => {
    expect((await world.cli(['docs'])).stdout).toMatch(/rights +Rights: .*timeline +Timeline: .*maestro help <verb>/s);
    expect((await mcp.call('docs', { query: 'Desktop' })).text).toBe(readFileSync('docs/desktop.md', 'utf8'));
  });

  test.each([
    ['how do I turn off notifications?', /^## desktop: Notifications\n.*notifications.desktop false/s],
    ['how do I restore a closed tab', /^## tree: .*restore.*reopen/s],
    ['how do I kill a session', /^## tree: Close a session/],
    ['kill leftover processes', /^## processes: /],
    ['open the project in my editor', /^## desktop: Reveal/],
    ['What does leverage mean', /^## timeline: Daily stats/],
    ['what happens when the daemon crashes', /^## sessions: Crashes and restarts/m],
    ['why is my mesage parked', /^## sessions: Parked messages/],
  ])('%j finds its section', async (query, section) => {
    expect((await mcp.call('docs', { query })).text).toMatch(section);
  });

  test('words need no quotes, and a question with no answer says so', async () => {
    expect((await world.cli(['docs', 'report', 'a', 'bug'])).stdout).toMatch(/^## timeline: Reporting a bug/);
    await expect(mcp.call('docs', { query: 'how do I xyzzy (' })).rejects.toMatchObject({ code: 'not_found' });
  });
});

test('a mark is one line of the log, and at level debug has the terminal, which a report leaves out', async () => {
  const { id } = await mcp.call('open', { title: 'private title' });
  await mcp.ask(id, 'echo private-output');
  const marks = () => readFileSync(logFile, 'utf8').match(/render-mark .*/g) ?? [];
  const note = 'two\nlines\r\x1b[2J\u2028\x9b "quoted"';
  const { at } = await world.json(['render-mark', '--note', note]);
  expect(marks().map((line) => JSON.parse(line.slice(12)))).toEqual([{ at, note }]);
  expect(marks()[0]).toMatch(/^[ -~]+$/);
  expect(readFileSync(logFile, 'utf8')).not.toContain(' event ');

  world.configure({ 'logging.level': 'debug' });
  await mcp.ask(id, 'true');
  expect(await mcp.call('render_mark', { target: id })).toMatchObject({ detail: true, logFile });
  expect(marks()[1]).toMatch(new RegExp(`${id}.*"size":{"columns":\\d+,"rows":\\d+}.*private-output`));
  expect(readFileSync(logFile, 'utf8')).toMatch(/ event {.*"turn.ended"/);
  world.configure({});

  appendFileSync(logFile, `failed in ${world.scratch.cwd} on ${hostname()} as quentin with hunter2-value\n`);
  appendFileSync(logFile, `Session ${id.slice(0, 8)} "private title" is gone.\n`);
  const env = { USER: 'quentin', SERVICE_PASSWORD: 'hunter2-value', COLOUR: 'mauve' };
  const { stdout } = await world.cli(['report', '--type', 'bug', '--text', '-'], { env, stdin: 'It hung.\r\nTwice.' });
  expect(stdout).toMatch(/^# Bug report\n\n## Description\n\nIt hung.\nTwice.\n\n## Environment\n\n- maestro \d/);
  expect(stdout).toContain(`| ${id.slice(0, 8)} | shell | idle |`);
  expect(stdout).toMatch(/^ {4}.*render-mark/m);
  expect(stdout).toContain('    failed in ~/project on [host] as [user] with [redacted]');
  expect(stdout).not.toMatch(/private|mauve/);
});

test('feedback, the default, has the description and the environment alone', async () => {
  const { text } = await mcp.call('report', { text: 'would love vertical split panes' });
  expect(text.match(/^#.*/gm)).toEqual(['# Feedback', '## Description', '## Environment']);
  await expect(mcp.call('report', { text: ' ' })).rejects.toThrow(/"text" is empty/);
});

test.each([
  [`with sk-ant-${'a1'.repeat(20)}, ghp_${'B2'.repeat(18)}.`, 'with [redacted], [redacted].'],
  ['Authorization: Bearer abc.def-12345', 'Authorization: Bearer [redacted]'],
  ['git clone https://me:pw@example.com/x', 'git clone https://[redacted]@example.com/x'],
  ['DB_PASSWORD=short {"apiKey": "x y"', 'DB_PASSWORD=[redacted] {"apiKey": "[redacted]"'],
  ['-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----!', '[redacted]!'],
  ['mail a.b@example.com', 'mail [email]'],
  ['/home/al/x /home/alice -home-al-x Al, also', '~/x /home/alice -home-[user]-x [user], also'],
  ['the token: expired, key: enter, task-0123456789abcdef0123', undefined],
])('%j is redacted for sharing', (text, expected = text) => {
  const names: [string, string][] = [
    ['al', '[user]'],
    ['/home/al', '~'],
  ];
  expect(redactForSharing(text, {}, names)).toBe(expected);
});

test("reveal hands the folder to the owner's program as one argument", async () => {
  const { env, runs } = standIns(world.scratch, 'xdg-open', 'open', 'xdg-terminal-exec', 'code', 'zed', 'mine');
  const cwd = join(world.scratch.home, '-a $(touch x); \'b\' "$&" {path}');
  mkdirSync(cwd);
  const { id } = await mcp.call('open', { cwd });
  let count = 0;
  const reveal = async (place: string, more = {}) => {
    expect(await world.json(['reveal', id, place], { env: { ...env, ...more } })).toMatchObject({ path: cwd });
    return (await runs(({ length }) => length > count))[count++];
  };
  const failure = async (place: string, more = {}) =>
    (await world.cli(['reveal', id, place], { env: { ...env, ...more } })).stderr;

  const finder = await reveal('finder', { MINE: 'yes', MAESTRO_SESSION_ID: id });
  expect(finder).toMatchObject({ name: expect.stringMatching(/open$/), args: [cwd], env: { MINE: 'yes' } });
  expect(finder?.env.MAESTRO_SESSION_ID).toBeUndefined();
  expect(await reveal('terminal')).toMatchObject({ cwd });
  expect(await reveal('editor', { EDITOR: 'vim' })).toMatchObject({ name: 'code', args: [cwd] });
  expect(await reveal('editor', { VISUAL: 'zed --wait' })).toMatchObject({ name: 'zed', args: [cwd] });
  expect(await failure('editor', { DISPLAY: undefined, SSH_CONNECTION: 'x' })).toMatch(/There is no display/);
  expect(await failure('editor', { PATH: '/nowhere' })).toMatch(/None of these programs.*"reveal.editor"/);

  world.configure({ reveal: { editor: ['mine', '--in={path}', '-n'], finder: ['nosuch'], terminal: ['false'] } });
  expect(await reveal('editor', { DISPLAY: undefined })).toMatchObject({ name: 'mine', args: [`--in=${cwd}`, '-n'] });
  expect(await failure('finder')).toMatch(/no program "nosuch".*"reveal.finder"/);
  expect(await failure('terminal')).toMatch(/false ended with code 1/);
  await expect(mcp.call('reveal', { target: id, place: 'editor' })).rejects.toMatchObject({ code: 'forbidden' });
  expect(await runs(() => true)).toHaveLength(count);
});
