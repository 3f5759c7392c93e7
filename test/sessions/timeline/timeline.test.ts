import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventLogOf, writeEvents } from '../../../fixtures/events.ts';
import type { Json } from '../../../fixtures/world.ts';
import { DAY_MS } from '../../../src/base/events.ts';
import { timelineView } from '../../../src/cli/timeline-view.ts';
import { CATALOG } from '../../../src/tools/catalog.ts';
import { newWorld } from '../../support.ts';

const HOUR = 3_600_000;
const MARCH = Date.parse('2025-03-01T00:00Z');

test('timeline gives the events of a range, in pages, and counts what has just happened', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const { id } = await mcp.call('open');
  await mcp.ask(id, 'echo hello');
  await world.json(['daemon', 'restart']);
  const { events, stats } = await world.json(['timeline', '--stats']);
  expect(events.map(({ type }: Json) => type).join(' ')).toMatch(
    /^daemon.started session.opened .*turn.ended .*daemon.stopped daemon.started/,
  );
  expect(JSON.stringify(events)).not.toMatch(/hello|carried/);
  expect(stats.total.kpis).toMatchObject({ opened: 1, commands: 1, turns: 0, workingMs: 0, costUsd: null });

  const [from, to] = [events[1].at, events.at(-1).at];
  const paged = [];
  for (let page: Json = { cursor: 0 }; page.cursor !== undefined; paged.push(...page.events))
    page = await mcp.call('timeline', { from, to, limit: 3, cursor: page.cursor });
  expect(paged).toEqual(events.filter(({ at }: Json) => from <= at && at < to));

  await expect(mcp.call('timeline', { from: 1721000000 })).rejects.toThrow(/looks like seconds/);
  expect((await world.cli(['timeline', '--from', '2027-01-04'])).stderr).toMatch(/epoch milliseconds/i);
  await expect(mcp.call('timeline', { from: '2027-01-04' })).rejects.toThrow(/epoch milliseconds/);
  await expect(mcp.call('timeline', { from: to, to: from })).rejects.toThrow(/is after "to"/);
  await expect(mcp.call('timeline', { stats: true, tz: 'Mars/Base' })).rejects.toThrow(/"Mars\/Base" is no time zone/);
});

test("a day's figures come from that day's files, in the caller's time zone", async () => {
  const world = newWorld();
  const turns = writeEvents(world.scratch, { from: MARCH, days: 70, eventsPerDay: 96 });
  const past = eventLogOf(world.scratch);
  // An agent waits from late on one day into the next, on which nothing is written.
  const late = MARCH + 100 * DAY_MS - HOUR;
  past.append('daemon.started', {}, late);
  past.append('agent.activity', { sessionId: 'a', activity: 'limited', kind: 'codex' }, late);
  past.append('daemon.stopped', {}, late + 3 * DAY_MS);
  // Then the clock is set back by months.
  past.append('session.opened', { sessionId: 'b' }, MARCH + 8.5 * DAY_MS);
  const folder = join(world.scratch.root, 'maestro/events');
  const mcp = await world.mcp();

  const first = await mcp.call('timeline', { from: MARCH, stats: true, tz: 'UTC' });
  expect(CATALOG.get('timeline')?.output.parse(first)).toEqual(first);
  expect(JSON.stringify(first).length).toBeLessThan(31_000);
  expect(first.stats.total.kpis.turns).toBe(70 * turns);
  const second = await mcp.call('timeline', JSON.parse(/{.*}/.exec(first.stats.more)?.[0] ?? ''));
  expect(second.stats.days[0].from).toBe(first.stats.days.at(-1).to);

  const brief = await mcp.call('timeline', { from: MARCH, to: MARCH + DAY_MS, stats: true, tz: 'UTC' });
  expect(JSON.stringify(brief.events).length).toBeLessThan(3100);
  expect(brief.cursor).toBe(brief.events.at(-1).seq);

  const silent = await mcp.call('timeline', { from: late + 2 * HOUR, to: late + 4 * HOUR, stats: true, tz: 'UTC' });
  expect(silent).toMatchObject({ events: [], stats: { total: { bottlenecks: { limitedMs: 2 * HOUR } } } });

  // A read of any other file would now be refused.
  for (const name of readdirSync(folder).filter((each) => /_2025-0[34]/.test(each) && !/03-(09|10|11)/.test(each)))
    writeFileSync(join(folder, name), '{"format":99}\n');
  const [from, to] = [Date.parse('2025-03-09T00:00-05:00'), Date.parse('2025-03-10T00:00-04:00')];
  const reply = await world.json(['timeline', '--from', `${from}`, '--to', `${to}`, '--stats'], {
    env: { TZ: 'America/New_York' },
  });
  expect(reply.stats.days).toMatchObject([{ date: '2025-03-09', from, to, kpis: { turns: 23, opened: 1 } }]);
  expect(reply.stats.days[0]).toEqual(expect.objectContaining(reply.stats.total));
  expect(timelineView(reply)).toMatch(/^DAY +TURNS +COMMANDS +WORKING.*\n2025-03-09 +23 +0 +14h46m /);
});
