import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Json, Mcp } from '../../fixtures/world.ts';
import { SHELVES } from '../../src/sessions/model.ts';
import { endOfSnooze } from '../../src/sessions/snoozes.ts';
import { isAlive, latch, newWorld, resourceMatching, SEEDED } from '../support.ts';

async function treeWorld() {
  const world = newWorld();
  const mcp = await world.mcp('stdio');
  const open = async (title: string, more = {}) => (await mcp.call('open', { title, ...more })).id;
  const rows = async (input = {}) => (await mcp.call('list', input)).sessions;
  const titles = async (input = {}) => (await rows(input)).map(({ title }: Json) => title).join(' ');
  const full = async (target: string) => (await rows({ target, full: true }))[0];
  return { world, mcp, open, rows, titles, full };
}

const rowShows = (mcp: Mcp, id: string, pattern: RegExp) => resourceMatching(mcp, `maestro://sessions/${id}`, pattern);

test('each shelf ends a subtree and gives it back in place, to resume when it is used', async () => {
  const { world, mcp, open, titles, full } = await treeWorld();
  const lead = await open('lead');
  const api = await open('api', { parent: lead });
  const tests = await open('tests', { parent: api });
  await mcp.ask(tests, 'mkdir deep && cd deep');
  await mcp.call('job_set', { target: tests, name: 'release' });
  for (const [away, shelf, back] of [
    ['stash', 'stashed', 'unstash'],
    ['archive', 'archived', 'unarchive'],
    ['delete', 'closed', 'reopen'],
  ] as const) {
    await mcp.ask(tests, 'echo last words');
    const { pid } = await full(tests);
    expect(Object.values(await mcp.call(away, { target: 'api' }))).toEqual([[tests, api]]);
    expect(isAlive(pid)).toBe(false);
    if (shelf === 'archived') await world.json(['daemon', 'restart']);
    expect([await titles(), await titles({ [shelf]: true })]).toEqual(['lead', 'api tests']);
    expect((await mcp.call('read', { target: tests })).text).toBe('last words');
    await expect(mcp.ask(tests, 'true')).rejects.toThrow(`"${back}" brings it back`);
    expect(await mcp.call(back, shelf === 'closed' ? {} : { target: 'api' })).toEqual({
      id: api,
      restored: [api, tests],
    });
    expect(await full(api)).toMatchObject({ parentId: lead, status: 'dormant', pid: null });
    expect(await full(tests)).toMatchObject({ parentId: api, job: 'release', shelf: 'live' });
  }
  expect((await mcp.ask(tests, 'basename $PWD')).text).toBe('deep');

  await mcp.call('archive', { target: lead, stash: true });
  const namesake = await open('tests');
  expect((await mcp.call('unstash', { target: 'tests' })).id).toBe(tests);
  expect(await full(tests)).toMatchObject({ parentId: null });
  expect(await titles({ stashed: true })).toBe('lead api');
  await mcp.call('send', { target: namesake, text: 'exit', wait: true });
  await mcp.call('delete', { target: namesake });
  await mcp.call('reopen');
  expect((await mcp.ask(namesake, 'echo again')).text).toBe('again');
});

test('a busy session is deleted only by force, and is erased only by purge or with recovery off', async () => {
  const { world, mcp, open, titles } = await treeWorld();
  const [busy, other] = [await open('secret plan'), await open('other')];
  const state = (path: string) => join(world.scratch.env.MAESTRO_HOME ?? '', path);
  await mcp.call('send', { target: busy, text: latch(world).command });
  await expect(mcp.call('delete', { target: busy })).rejects.toMatchObject({ code: 'busy' });
  const waiting = mcp.call('wait', { target: busy });
  for (const _repeat of [1, 2]) await mcp.call('delete', { target: busy, force: true });
  expect(await waiting).toMatchObject({ gone: true });
  expect(await titles({ closed: true })).toBe('secret plan');

  await expect(mcp.call('delete', { target: 'oth', purge: true })).rejects.toThrow('a whole title');
  const namesake = await open('secret plan');
  await expect(mcp.call('delete', { target: 'secret plan', purge: true })).rejects.toThrow(
    /opened .* deleted 0 min ago/,
  );
  expect(await titles({ closed: true, target: 'secret plan' })).toBe('secret plan');
  await mcp.call('rename', { target: namesake, title: 'secret' });
  expect((await mcp.call('reopen', { target: 'secret' })).id).toBe(namesake);
  await mcp.call('delete', { target: busy, purge: true });
  expect(existsSync(state(`turns/${busy}.jsonl`))).toBe(false);
  expect(readFileSync(state('history.jsonl'), 'utf8')).not.toContain('secret plan');
  world.configure({ 'sessions.recovery': false });
  await mcp.call('delete', { target: other });
  await expect(mcp.call('reopen')).rejects.toMatchObject({ code: 'not_found' });
  await expect(mcp.call('id', { target: other })).rejects.toMatchObject({ code: 'not_found' });
});

test('a countdown outlasts a restart, and is called off by a restore or by new work', async () => {
  const { world, mcp, open, full } = await treeWorld();
  const [kept, working, closing] = [await open('kept'), await open('working'), await open('closing')];
  world.configure({ 'sessions.closeCountdownSeconds': 3600 });
  expect(await mcp.call('archive', { target: kept })).toEqual({ archived: [], closesAt: expect.any(Number) });
  await mcp.call('unarchive', { target: kept });
  expect(await full(kept)).toMatchObject({ closesAt: null, pid: expect.any(Number) });
  await mcp.call('archive', { target: working });
  await mcp.call('send', { target: working, text: latch(world).command });
  expect(await full(working)).toMatchObject({ closesAt: null, status: 'working' });
  expect(await mcp.call('archive', { target: kept, instant: true })).toEqual({ archived: [kept] });

  world.configure({ 'sessions.closeCountdownSeconds': 0.5 });
  await mcp.call('stash', { target: closing });
  await world.json(['daemon', 'restart']);
  expect(await mcp.call('wait', { target: closing, until: 'review' })).toMatchObject({ gone: true });
  expect(await full(closing)).toMatchObject({ shelf: 'stashed' });
});

test('move reorders and re-parents, within the limits', async () => {
  const { world, mcp, open, titles, full } = await treeWorld();
  const [a] = [await open('a1'), await open('b1'), await open('c1')];
  const moved = async (target: string, how: object) => mcp.call('move', { target, ...how }).then(() => titles());
  expect(await moved('c1', { direction: 'up' })).toBe('a1 c1 b1');
  expect(await moved('a1', { direction: 'up' })).toBe('a1 c1 b1');
  expect(await moved('a1', { direction: 'down' })).toBe('c1 a1 b1');
  expect(await moved('b1', { before: 'c1' })).toBe('b1 c1 a1');
  expect(await moved('b1', { childOf: 'a1' })).toBe('c1 a1 b1');
  expect(await moved('c1', { after: 'b1' })).toBe('a1 b1 c1');
  expect(await full('c1')).toMatchObject({ parentId: a });
  await expect(moved('a1', { childOf: 'c1' })).rejects.toThrow('which is below it');
  world.configure({ limits: { depth: 2 } });
  await expect(moved('b1', { childOf: 'c1' })).rejects.toMatchObject({ code: 'limit_exceeded' });
  expect(await moved('b1', { promote: true })).toBe('a1 c1 b1');
  await expect(moved('b1', {})).rejects.toThrow('give one of');

  const elsewhere = join(world.scratch.home, 'elsewhere');
  mkdirSync(elsewhere);
  await moved('b1', { project: '~/elsewhere' });
  expect(await full('b1')).toMatchObject({ projectRoot: elsewhere, cwd: world.scratch.cwd });
  expect((await mcp.call('move_project', { dir: elsewhere, first: true })).projects).toEqual([
    elsewhere,
    world.scratch.cwd,
  ]);
  await world.json(['daemon', 'restart']);
  expect(await titles()).toBe('b1 a1 c1');
});

test('no sequence of tree and shelf verbs loses a session or makes a cycle', async () => {
  const { world, mcp, open, rows } = await treeWorld();
  const ids = await Promise.all([...'abcdef'].map((title) => open(title)));
  const id = fc.constantFrom(...ids);
  const verb = (name: string[], input = {}) => fc.tuple(fc.constantFrom(...name), fc.record({ target: id, ...input }));
  const yes = fc.constant(true);
  const step = fc.oneof(
    verb(['archive', 'stash', 'delete']),
    { weight: 3, arbitrary: verb(['unarchive', 'unstash', 'reopen']) },
    { weight: 4, arbitrary: verb(['move'], { childOf: id }) },
    verb(['move'], { before: id }),
    verb(['move'], { after: id }),
    fc.oneof(verb(['move'], { promote: yes }), verb(['move'], { newWindow: yes })),
    verb(['move'], { direction: fc.constantFrom('up', 'down') }),
  );
  const everything = () => Promise.all(SHELVES.map((shelf) => rows(shelf === 'live' ? {} : { [shelf]: true })));
  let deepest = 0;
  for (const [index, steps] of fc
    .sample(fc.array(step, { minLength: 2, maxLength: 2 }), { ...SEEDED, numRuns: 150 })
    .entries()) {
    // Two at a time, so that they overlap as well.
    for (const outcome of await Promise.allSettled(steps.map(([name, input]) => mcp.call(name, input))))
      if (outcome.status === 'rejected')
        expect(outcome.reason.code).toMatch(/invalid_input|session_gone|limit_exceeded/);
    const shelves = await everything();
    expect(
      shelves
        .flat()
        .map(({ id }) => id)
        .sort(),
      `step ${index}`,
    ).toEqual(ids.toSorted());
    const levels = new Map<string | null, number>([[null, 0]]);
    // A parent is listed before its children, which no cycle allows.
    for (const row of shelves[0]) levels.set(row.id, (levels.get(row.parentId) ?? NaN) + 1);
    deepest = Math.max(deepest, ...levels.values());
  }
  expect(deepest).toBe(4);
  const before = (await everything()).flat().map(({ id, parentId, windowId }) => [id, parentId, windowId]);
  await world.json(['daemon', 'restart']);
  expect((await everything()).flat().map(({ id, parentId, windowId }) => [id, parentId, windowId])).toEqual(before);
});

test('titles, labels and links are kept as given, and bad ones are refused', async () => {
  const { world, mcp, open, full } = await treeWorld();
  const [target, other] = [await open('first'), await open('other')];
  const call = (name: string, input = {}) => mcp.call(name, { target, ...input });
  expect(await call('rename', { title: 'api\ntests' })).toEqual({ title: 'api tests', pinned: true });
  expect(await call('rename', { title: 'Shell' })).toEqual({ title: 'shell', pinned: false });
  const { pillColor } = await call('job_set', { name: 'release' });
  expect(await mcp.call('job_set', { target: other, name: 'release' })).toMatchObject({ pillColor });
  expect(await call('pill_color', { color: '#FFF' })).toMatchObject({ pillColor: '#fff' });
  expect(await call('pill_color', { clear: true })).toMatchObject({ pillColor });
  await expect(call('color', { color: 'red; x' })).rejects.toThrow('#3fb87f');
  await expect(call('color')).rejects.toThrow('give one of');
  await call('color', { color: '#3fb87f' });
  await call('state_set', { text: 'code review' });
  expect(
    [await call('card'), await call('card'), await call('card', { compact: true })].map(({ compact }) => compact),
  ).toEqual([true, false, true]);

  await world.json(['link-set', target, 'ticket', 'https://example.com/1', 'docs', 'http://example.com']);
  await call('link_add', { name: 'ticket', url: 'https://example.com/2' });
  await expect(call('link_add', { name: 'x', url: 'javascript:alert(1)' })).rejects.toThrow('http or https');
  await expect(call('link_set', { pairs: ['alone'] })).rejects.toThrow('no URL');
  await expect(call('link_rm', { name: 'none' })).rejects.toThrow('It has: ticket, docs');
  await call('link_rm', { name: 'docs' });
  await world.json(['daemon', 'restart']);
  const links = [{ name: 'ticket', url: 'https://example.com/2' }];
  expect(await full(target)).toMatchObject({
    job: 'release',
    state: 'code review',
    color: '#3fb87f',
    compact: true,
    links,
  });
  expect(await world.json(['link-set', target])).toEqual([]);
});

test('a snooze outlasts focus and a restart, and ends with the session unread', async () => {
  const { world, mcp, open, full } = await treeWorld();
  const target = await open('sleepy');
  const { snoozedUntil } = await mcp.call('snooze', { target, for: '1h30m' });
  await mcp.call('focus', { target });
  expect(await full(target)).toMatchObject({ snoozedUntil });
  expect(await mcp.call('snooze', { target, clear: true })).toEqual({ snoozedUntil: null });
  await mcp.call('wait', { target });
  await mcp.call('snooze', { target, for: '0.5s' });
  await world.json(['daemon', 'restart']);
  await rowShows(mcp, target, /"status":"done".*"snoozedUntil":null/);
  await mcp.call('focus', { target });
  expect(await full(target)).toMatchObject({ status: 'idle', unread: false });
});

test("a snooze's length is read whole or refused, and tomorrow is 9:00 in the caller's zone", async () => {
  const part = fc.tuple(fc.integer({ min: 1, max: 99 }), fc.constantFrom(['m', 60] as const, ['H', 3600] as const));
  await fc.assert(
    fc.asyncProperty(fc.array(part, { minLength: 1, maxLength: 3 }), fc.constantFrom('', ' '), async (parts, gap) => {
      const text = parts.map(([amount, [unit]]) => amount + unit).join(gap);
      expect(await endOfSnooze(text, 0)).toBe(parts.reduce((sum, [amount, [, unit]]) => sum + amount * unit * 1000, 0));
      await expect(endOfSnooze(`${text}5`, 0)).rejects.toThrow('1h30m');
    }),
    SEEDED,
  );
  for (const text of ['', '0m', '-5m', '400d', 'soon']) await expect(endOfSnooze(text, 0)).rejects.toThrow('tomorrow');
  const eveOfSummerTime = Date.parse('2027-03-13T20:00-05:00');
  expect(await endOfSnooze('Tomorrow', eveOfSummerTime, { TZ: '/usr/share/zoneinfo/America/New_York' })).toBe(
    Date.parse('2027-03-14T09:00-04:00'),
  );
});
