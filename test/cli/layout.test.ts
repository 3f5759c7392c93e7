import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAESTRO_BIN } from '../../fixtures/scratch.ts';
import { newEmulator, Person } from '../../fixtures/viewer.ts';
import { MaestroError } from '../../src/base/errors.ts';
import { forPeople } from '../../src/cli/layout.ts';
import { respell } from '../../src/cli/spelling.ts';
import { findVerb, verbsOf } from '../../src/cli/verbs.ts';
import { cardOf } from '../../src/tools/cards.ts';
import { CATALOG } from '../../src/tools/catalog.ts';
import { newWorld, SEEDED, underWay } from '../support.ts';

const plain = (width: number) => ({ width, paint: (_colour: unknown, text: string) => text });

const row = (id: string, more = {}) => ({
  ...{ id: id.repeat(12), parentId: null, title: id, kind: 'claude', status: 'idle', cwd: '/x', projectRoot: '/api' },
  ...more,
});

test('the tree goes by project and parent, with the snoozed, the stashed and those who need you apart', () => {
  const under = (parent: string) => ({ parentId: parent.repeat(12), projectRoot: '/elsewhere' });
  const sessions = [
    row('a', { job: 'code', state: 'review', branch: 'fix', dirty: true, contextTokens: 84, contextWindow: 200 }),
    row('b', { ...under('a'), status: 'needs-input' }),
    row('c', under('b')),
    row('d', under('a')),
    row('e', { projectRoot: '/web' }),
    row('f', { snoozedUntil: new Date(2030, 0, 2, 9).getTime() }),
  ];
  const asked = { sessionId: 'b'.repeat(12), to: 'owner', kind: 'permission', hint: 'with "maestro answer".' };
  const questions = [
    { ...asked, id: '1'.repeat(12), text: 'Bash\nrm -r build', options: ['allow', 'deny'] },
    { ...asked, id: '2'.repeat(12), text: 'For its parent', to: 'a'.repeat(12) },
    { ...asked, id: '3'.repeat(12), text: 'Sign in', kind: 'auth', hint: 'with "maestro attach".' },
  ];
  expect(forPeople({ sessions, stashed: [row('g')], questions }, 'tree', '', plain(80))).toBe(`/api
  aaaaaaaa  a      idle         claude   42%  code: review  fix*
  bbbbbbbb  ├ b    needs-input  claude
  cccccccc  │ └ c  idle         claude
  dddddddd  └ d    idle         claude

/web
  eeeeeeee  e      idle         claude

Snoozed (next wakes 2030-01-02 09:00)
  ffffffff  f      idle         claude

Stashed
  gggggggg  g      idle         claude

Needs you
  bbbbbbbb  b: permission: Bash rm -r build
    maestro answer 11111111 <allow | deny>
  bbbbbbbb  b: auth: Sign in
    maestro attach bbbbbbbb`);
});

test('no line of a tree or a table wraps on a real terminal, whatever the text and the width', async () => {
  const text = fc.string({
    unit: fc.constantFrom('a', ' ', '\n', '漢', 'カ', 'ｱ', '한', 'Ａ', '🚀', 'e\u0301'),
    maxLength: 80,
    size: 'max',
  });
  const rows = fc.array(fc.record({ title: text, job: text, projectRoot: text }), { minLength: 1, maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(rows, fc.integer({ min: 20, max: 140 }), async (fields, width) => {
      const sessions = fields.map((more, index) => row(String(index), more));
      const tree = forPeople({ sessions, stashed: [], questions: [] }, 'tree', '', plain(width));
      const lines = `${tree}\n${forPeople(sessions, 'list', 'sessions', plain(width))}`.split('\n');
      const terminal = newEmulator(width, lines.length + 1);
      await new Promise<void>((resolve) => terminal.write(lines.join('\r\n'), resolve));
      expect(terminal.buffer.active.cursorY).toBe(lines.length - 1);
    }),
    { ...SEEDED, numRuns: 60 },
  );
});

test('a table spreads nested fields, and makes room by leaving out empty columns, and then becomes blocks', () => {
  const items = [
    { name: 'work', usage: { fiveHour: 0.123456 }, tags: ['a', 'b'], none: null },
    { name: 'home', usage: null, tags: [], none: null, reason: 'dormant' },
  ];
  expect(forPeople(items, '', '', plain(80))).toBe(`NAME  USAGE.FIVE-HOUR  TAGS  NONE  REASON
work  0.123            a, b  -     -
home  -                -     -     dormant`);
  expect(forPeople(items, '', '', plain(30))).toMatch(/^NAME +work\n.*a, b\n\nNAME +home\nREASON +dormant$/s);
});

test('a table wraps what it has to say, and keeps the end of a folder', () => {
  const items = [{ cwd: '/a/long/way/down/to/api', did: 'asked for the login state, but not for the usage' }];
  expect(forPeople(items, '', '', plain(41))).toBe(`CWD              DID
…ay/down/to/api  asked for the login
                 state, but not for the
                 usage`);
});

const at = new Date(2030, 0, 2, 15, 3, 4).getTime();

test('the tree shows the focus, reviews, countdowns, lost folders, warnings, and who is below the snoozed', () => {
  const sessions = [
    row('a', { status: 'review', statusReason: 'ready to merge' }),
    row('b', { closesAt: at, cwd: '/gone' }),
    row('c', { snoozedUntil: at, parentId: 'a'.repeat(12) }),
    row('d', { parentId: 'c'.repeat(12) }),
  ];
  const more = { focus: 'b'.repeat(12), missingFolders: ['/gone'], warnings: ['config.json is broken.'] };
  expect(forPeople({ sessions, stashed: [], questions: [], ...more }, 'tree', '', plain(80))).toBe(`/api
  aaaaaaaa  a    review  claude
> bbbbbbbb  b    idle    claude
            ↳ closes at 2030-01-02 15:03:04
            ↳ its folder is gone: /gone

Snoozed (next wakes 2030-01-02 15:03)
  cccccccc  c    idle    claude
            ↳ child of a
  dddddddd  └ d  idle    claude
            ↳ not snoozed itself

Warnings
  config.json is broken.

Needs you
  aaaaaaaa  a: review: ready to merge
    maestro attach aaaaaaaa`);
});

test('list has only the columns that say something', () => {
  const headings = (...rows: object[]) => {
    const all = rows.map((more) => ({ id: 'a', status: 'dormant', parentId: null, windowId: 'main', ...more }));
    return forPeople(all, 'list', 'sessions', plain(80)).split('\n')[0]?.split(/ +/);
  };
  expect(headings({}, {})).toEqual(['ID', 'STATUS']);
  expect(headings({}, { parentId: 'a', windowId: 'b' })).toEqual(['ID', 'STATUS', 'PARENT', 'WINDOW']);
  expect(headings({ shelvedAt: at })).toEqual(['ID', 'SHELVED-AT']);
});

test.each([
  ['timeline', { events: [{ at, type: 'x' }] }, '2030-01-02 15:03:04'],
  ['archive', { archived: [], afterTurn: true }, 'will close when this turn or command has ended.'],
  ['stash', { stashed: [], closesAt: at }, 'will close at 2030-01-02 15:03:04.'],
])('%s says when, as a person reads it', (verb, reply, words) => {
  expect(forPeople(reply, verb, '', plain(200))).toContain(words);
});

test('bare maestro says how to start, then shows the tree: in colour, without, and as JSON', async () => {
  const world = newWorld();
  const look = async (env = {}) => {
    const person = new Person(world, [process.execPath, MAESTRO_BIN], { columns: 60, env });
    expect(await person.exited()).toBe(0);
    return person;
  };
  expect((await look()).screen).toMatch(/^No sessions.*maestro open/s);
  const mcp = await world.mcp('stdio', { toolsets: 'all' });
  const { id: parent } = await mcp.call('open', { title: '漢字\x1b]2;x\x07'.repeat(20) });
  const { id: child } = await mcp.call('open', { title: 'child', parent });
  await mcp.call('job_set', { target: child, name: 'code' });
  await mcp.call('snooze', { target: (await mcp.call('open', { title: 'later' })).id, for: '1h' });
  await mcp.call('stash', { target: (await mcp.call('open', { title: 'aside' })).id });
  await underWay(mcp, 'ask', { text: 'Ship \x1b[2Jit?', options: ['yes', 'no'] }).then(
    ({ reply }) => void reply.catch(() => {}),
  );
  const { screen, received } = await look();
  expect(screen.split('\n')).toEqual([
    '~/project',
    expect.stringMatching(RegExp(`^  ${parent.slice(0, 8)}  漢字.*… +\\w+ +shell`)),
    expect.stringMatching(RegExp(`^  ${child.slice(0, 8)}  └ child +\\w+ +shell +code`)),
    '',
    expect.stringMatching(/^Snoozed/),
    expect.stringMatching(/ later /),
    '',
    'Stashed',
    expect.stringMatching(/ aside /),
    '',
    'Needs you',
    expect.stringMatching(/ask: Ship .*it\?$/),
    expect.stringMatching(/^ {4}maestro answer \w{8} <yes \| no>$/),
  ]);
  expect(received).toContain('\x1b[1m');
  expect((await look({ NO_COLOR: '1' })).received).not.toContain('\x1b');
  expect(await world.json([])).toMatchObject({
    sessions: [{ id: parent }, { id: child }, { title: 'later' }],
    stashed: [{ title: 'aside' }],
    questions: [{}],
    missingFolders: [],
    warnings: [],
  });
});

test.each([
  ['send', {}, 'To press Enter, use "send_key".', 'To press Enter, use "send-key".'],
  ['send-key', {}, 'send_key: "key" is required.', 'send-key: "key" is required.'],
  ['swap', {}, 'swap: give only one of handoffAuto, resume.', 'swap: give only one of --handoff-auto, --resume.'],
  ['send', { target: 'send_key' }, 'No session has the id or title "send_key".'],
  ['send', {}, 'It matches "fix send_key now" in /src/send_key and send_key.ts.'],
  ['archive', {}, '"merge" it, "force" it or "discard" it.', '"merge" it, --force it or --discard it.'],
  ['archive', {}, 'Work is under way in 3f2a91c0 "force".'],
  ['archive', { target: 'force' }, 'No session has the id or title "force".'],
  ['call', { tool: 'swap' }, 'Use "send_key".'],
])('an error of %s is in the spelling of the CLI (%#)', (verb, input, message, expected = message) => {
  const verbs = verbsOf([...CATALOG.values()].map(cardOf));
  const error = new MaestroError('invalid_input', message);
  expect(respell(error, findVerb(verbs, [verb]).card, verbs, input).message).toBe(expected);
});
