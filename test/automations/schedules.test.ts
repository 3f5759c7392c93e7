import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createScratch } from '../../fixtures/scratch.ts';
import { checkedSchedule, nextSlot, summaryOf } from '../../src/automations/cron.ts';
import type { Automation } from '../../src/automations/model.ts';
import { Scheduler } from '../../src/automations/scheduler.ts';
import { resourceMatching, SEEDED } from '../support.ts';
import { automationWorld } from './support.ts';

const MINUTE = 60_000;
const NEW_YORK = 'America/New_York';

/** A scheduler under a scripted clock, on a host in yet another zone. */
function clockwork(cron: string, start: string) {
  const { root, remove } = createScratch();
  vi.stubEnv('TZ', 'Asia/Tokyo');
  vi.useFakeTimers({ now: Date.parse(start), toFake: ['Date', 'setTimeout', 'clearTimeout'] });
  onTestFinished(() => {
    vi.useRealTimers();
    vi.unstubAllEnvs();
    remove();
  });
  const automation = { trigger: { type: 'schedule', cron, tz: NEW_YORK }, since: Date.now() } as Automation;
  const log: string[] = [];
  let scheduler: Scheduler | undefined;
  const restart = () => {
    scheduler?.follow([]);
    scheduler = new Scheduler(join(root, 'schedules.json'), {
      due: (_automation, slot) => log.push(new Date(slot).toISOString()),
      missed: (_automation, { count }) => log.push(`missed ${count}`),
    });
    scheduler.follow([automation]);
  };
  restart();
  return { log, restart, pass: (minutes: number) => vi.advanceTimersByTime(minutes * MINUTE) };
}

test.each([
  ['30 1 * * *', '2027-11-07', '2027-11-07T05:30:00.000Z'],
  ['30 2 * * *', '2027-03-14', '2027-03-14T07:00:00.000Z'],
])('%s in New York runs once on %s, when the clocks change, however often the daemon restarts', (cron, day, slot) => {
  const { log, restart, pass } = clockwork(cron, `${day}T04:00Z`);
  for (let minutes = 0; minutes < 6 * 60; minutes += 5) {
    pass(5);
    restart();
  }
  expect(log).toEqual([slot]);
});

test('slots that pass during a sleep are counted and not run, and a clock that steps back repeats none', () => {
  const { log, restart, pass } = clockwork('0 * * * *', '2027-06-01T10:30Z');
  vi.setSystemTime(Date.parse('2027-06-01T13:20Z'));
  pass(41);
  expect(log).toEqual(['missed 3', '2027-06-01T14:00:00.000Z']);
  vi.setSystemTime(Date.parse('2027-06-01T13:50Z'));
  restart();
  pass(71);
  expect(log.slice(2)).toEqual(['2027-06-01T15:00:00.000Z']);
});

test('the next slot is the same from any instant since the last one', () => {
  const changes = ['2027-03-14T07:00Z', '2027-11-07T06:00Z', '2027-10-02T15:30Z', '2027-04-03T15:00Z'].map(Date.parse);
  const cron = fc.constantFrom('30 1 * * *', '30 2 * * *', '0 * * * *', '*/20 * * * *', '15 1,2 * * *', '*/30 1 * * *');
  const tz = fc.constantFrom(NEW_YORK, 'Australia/Lord_Howe');
  fc.assert(
    fc.property(
      cron,
      tz,
      fc.constantFrom(...changes),
      fc.integer({ min: -150, max: 150 }),
      fc.nat(150),
      (cron, tz, change, minutes, more) => {
        const from = change + minutes * MINUTE;
        const slot = nextSlot({ cron, tz }, from) ?? NaN;
        expect(slot).toBeGreaterThan(from);
        expect(nextSlot({ cron, tz }, Math.min(from + more * MINUTE, slot - 1))).toBe(slot);
      },
    ),
    SEEDED,
  );
});

test('a schedule is said in words, also where either of two days is enough', () => {
  expect(summaryOf(checkedSchedule(' Weekdays ', 'UTC'))).toBe('At 09:00, Monday through Friday (UTC)');
  expect(summaryOf({ cron: '0 9 1 * MON' })).toBe('At 09:00, on day 1 of the month; and also at 09:00, only on Monday');
});

test('a schedule is checked and previewed; a missed slot is recorded, and a restart runs a slot once', async () => {
  const { world, mcp, create, state, runs } = await automationWorld();
  for (const [bad, cause] of [
    [{ cron: '61 * * * *' }, /61/],
    [{ cron: '0 0 30 2 *' }, /never run/],
    [{ cron: '* * * * * *' }, /five fields/],
    [{ cron: 'daily', tz: 'UTC+2' }, /no time zone/],
    [{ cron: 'daily', tz: 'Mars/Olympus' }, /"Mars\/Olympus" is no time zone/],
  ] as const)
    await expect(create('bad', 'true', bad)).rejects.toThrow(cause);
  expect((await mcp.call('automations_list')).automations).toEqual([]);
  const preview = await mcp.call('automations_preview', {
    cron: 'weekdays',
    tz: 'europe/paris',
    from: '2027-03-26T12:00:00Z',
    count: 1,
  });
  expect(preview).toMatchObject({
    tz: 'Europe/Paris',
    next: [{ at: Date.parse('2027-03-29T07:00Z'), inZone: '2027-03-29 09:00 CEST' }],
  });

  // Its slots of this hour are the present minute and the two that are 20 and 40 minutes back.
  const minute = new Date().getUTCMinutes() % 20;
  const cron = `${minute},${minute + 20},${minute + 40} * * * *`;
  await create('tick', 'echo "$OF_THE_LOGIN"', { cron, tz: 'UTC' });
  expect(await mcp.call('automations_pause', { automation: 'tick' })).toMatchObject({ paused: true, nextRunAt: null });
  expect((await mcp.call('automations_resume', { automation: 'tick' })).nextRunAt).toBeGreaterThan(Date.now());
  await world.json(['daemon', 'stop']);
  const stored = readFileSync(state('automations.json'), 'utf8');
  writeFileSync(state('automations.json'), stored.replace(/"since":\d+/, `"since":${Date.now() - 50 * MINUTE}`));
  await resourceMatching(mcp, 'maestro://runs', /completed/);

  // As after a crash between starting the run and noting that the slot is done.
  await world.json(['daemon', 'stop']);
  writeFileSync(state('schedules.json'), JSON.stringify({ format: 1, data: { upTo: 0 } }));
  await expect
    .poll(async () => (await mcp.call('automations_get', { automation: 'tick' })).nextRunAt)
    .toBeGreaterThan(Date.now());
  const reports = await Promise.all((await runs()).map(({ id }) => mcp.call('runs_get', { run: id })));
  expect(reports).toMatchObject([
    { status: 'completed', trigger: 'schedule', report: 'yes' },
    { status: 'skipped', report: expect.stringMatching(/^2 slots from .* were missed/) },
  ]);
});
