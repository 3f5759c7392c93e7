import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Event } from '../../../src/base/events.ts';
import { zoneOf } from '../../../src/base/zones.ts';
import { Calendar } from '../../../src/sessions/timeline/calendar.ts';
import type { Figures } from '../../../src/sessions/timeline/figures.ts';
import { BUSY_SILENCE_MS, Rollup, WAITING_SILENCE_MS } from '../../../src/sessions/timeline/rollup.ts';
import { ACTIVITIES, FleetState } from '../../../src/sessions/timeline/state.ts';
import { SEEDED } from '../../support.ts';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
/** Ten minutes before the day on which New York's clocks go back. */
const START = Date.parse('2026-10-31T23:50-04:00');
const NEW_YORK = new Calendar('America/New_York');

function statsOf(events: Event[], { from = 0, to = Infinity, hidden = '' } = {}) {
  const isAgent = (kind: string) => kind !== 'shell';
  const rollup = new Rollup({ from, to, calendar: NEW_YORK, isAgent, isVisible: (id) => id !== hidden });
  for (const event of events) rollup.add(event);
  return rollup.stats;
}

const at = (minutes: number, type: string, fields = {}) => ({ seq: 0, at: START + minutes * MINUTE, type, ...fields });
const does = (minutes: number, sessionId: string, activity: string, model = 'large') =>
  at(minutes, 'agent.activity', { sessionId, activity, kind: 'claude', model });

test('the figures of a small day are those worked out by hand', () => {
  const events = [
    does(0, 'a', 'working'),
    at(0, 'agent.prompted', { sessionId: 'a' }),
    does(2, 'b', 'working', 'small'),
    does(5, 'a', 'waitingForPerson'),
    at(6, 'turn.ended', { sessionId: 'b', kind: 'claude', model: 'small', outcome: 'failed' }),
    at(6, 'agent.spent', { sessionId: 'b', kind: 'claude', model: 'small', costUsd: 0.25 }),
    does(6, 'b', 'limited', 'small'),
    at(7, 'turn.ended', { sessionId: 'c', kind: 'shell', outcome: 'completed' }),
    at(7, 'turn.ended', { sessionId: 'b', kind: 'claude', outcome: 'dropped' }),
    does(9, 'a', 'working'),
    does(13, 'a', 'resting'),
  ];
  const { total, days } = statsOf(events);
  expect(total).toMatchObject({
    kpis: { agents: 2, turns: 1, failed: 1, commands: 1, prompts: 1, workingMs: 13 * MINUTE, costUsd: 0.25 },
    models: [
      { model: 'large', turns: 0, workingMs: 9 * MINUTE, costUsd: null },
      { model: 'small', turns: 1, workingMs: 4 * MINUTE, costUsd: 0.25 },
    ],
    concurrency: { peak: 2, busyMs: 10 * MINUTE, parallelMs: 3 * MINUTE },
    bottlenecks: { waitingForPersonMs: 4 * MINUTE, limitedMs: 7 * MINUTE },
    leverage: 13,
    parallelism: 1.3,
  });
  expect(days.map(({ date, kpis, leverage }) => [date, kpis.workingMs, leverage])).toEqual([
    ['2026-10-31', 10 * MINUTE, 10],
    ['2026-11-01', 3 * MINUTE, null],
  ]);
  expect(statsOf(events, { hidden: 'b' }).total.kpis).toMatchObject({ turns: 0, workingMs: 9 * MINUTE, costUsd: null });
});

test.each([
  ['a crash', [at(3, 'daemon.alive'), at(5000, 'daemon.started'), at(5001, 'now')], 3 * MINUTE],
  ['a stop', [at(4, 'daemon.stopped'), at(5000, 'daemon.started')], 4 * MINUTE],
  ['sleep', [at(5000, 'daemon.alive'), at(5002, 'now')], BUSY_SILENCE_MS + 2 * MINUTE],
  ['a clock set back', [at(3, 'daemon.alive'), at(-60, 'daemon.alive'), at(-58, 'now')], 5 * MINUTE],
])('%s adds no work', (_name, later, workingMs) => {
  expect(statsOf([does(0, 'a', 'working'), ...later]).total.kpis.workingMs).toBe(workingMs);
});

test('a question that is left for a week counts for a night', () => {
  const { total } = statsOf([does(0, 'a', 'waitingForPerson'), at(7 * 24 * 60, 'now')]);
  expect(total.bottlenecks.waitingForPersonMs).toBe(WAITING_SILENCE_MS);
});

test.each([
  ['America/New_York', '2026-11-01T12:00Z', '2026-11-01', '2026-11-01T04:00Z', 25],
  [':Europe/Paris', '2027-03-28T12:00Z', '2027-03-28', '2027-03-27T23:00Z', 23],
  ['/usr/share/zoneinfo/America/Santiago', '2025-09-07T12:00Z', '2025-09-07', '2025-09-07T04:00Z', 23],
  ['Asia/Kathmandu', '2027-01-01T18:15Z', '2027-01-02', '2027-01-01T18:15Z', 24],
  ['JST-9', '2027-01-01T15:00Z', '2027-01-02', '2027-01-01T15:00Z', 24],
  ['UTC0', '2027-01-01T15:00Z', '2027-01-01', '2027-01-01T00:00Z', 24],
  ['', '2027-01-01T15:00Z', '2027-01-01', '2027-01-01T00:00Z', 24],
])('with TZ=%s, %s is in the day %s', (tz, instant, date, start, hours) => {
  const from = Date.parse(start);
  expect(new Calendar(zoneOf(undefined, { TZ: tz })).dayOf(Date.parse(instant))).toEqual({
    date,
    from,
    to: from + hours * HOUR,
  });
});

const sessionId = fc.constantFrom('a', 'b', 'c');
const named = { sessionId, kind: fc.constantFrom('claude', 'codex'), model: fc.constantFrom('large', undefined) };
const activity = fc.record({
  ...named,
  type: fc.constant('agent.activity'),
  activity: fc.constantFrom('resting', 'working', ...ACTIVITIES),
});
const other = fc.record({
  ...named,
  type: fc.constantFrom('turn.ended', 'agent.prompted', 'daemon.alive', 'daemon.started', 'daemon.stopped'),
  outcome: fc.constantFrom('completed', 'failed', 'dropped'),
});
const step = fc.oneof({ arbitrary: fc.nat(8 * MINUTE), weight: 6 }, fc.integer({ min: -2 * HOUR, max: 30 * HOUR }));
const histories = fc.array(fc.tuple(step, fc.oneof(activity, activity, other)), { size: 'medium' }).map((steps) => {
  let time = START;
  return steps.map(([ms, fields], seq): Event => {
    time += ms;
    return { seq, at: time, ...fields };
  });
});

/** The figures that add up. */
const amountsOf = ({ kpis, bottlenecks, concurrency }: Figures) =>
  [kpis.turns, kpis.prompts, concurrency.busyMs, concurrency.parallelMs, ...Object.values(bottlenecks)].map(Number);
const sumOf = (parts: Figures[]) =>
  amountsOf(statsOf([]).total).map((_, index) => parts.reduce((sum, part) => sum + (amountsOf(part)[index] ?? 0), 0));

test('splitting at midnight, or at any instant, loses and adds nothing', () => {
  fc.assert(
    fc.property(histories, fc.nat(), fc.integer({ min: -MINUTE, max: MINUTE }), (events, near, offset) => {
      const cut = (events[near % events.length]?.at ?? START) + offset;
      const { total, days } = statsOf(events);
      expect(sumOf(days)).toEqual(amountsOf(total));
      expect(sumOf([statsOf(events, { to: cut }).total, statsOf(events, { from: cut }).total])).toEqual(
        amountsOf(total),
      );
      expect(Math.min(...amountsOf(total))).toBeGreaterThanOrEqual(0);
      expect(total.models.reduce((sum, { workingMs }) => sum + workingMs, 0)).toBe(total.kpis.workingMs);
    }),
    SEEDED,
  );
});

test('what an event carries stands for all the events before it', () => {
  fc.assert(
    fc.property(histories, fc.nat(), (events, where) => {
      const before = events.slice(0, where % (events.length + 1));
      const state = new FleetState();
      for (const event of before) state.apply(event);
      const carried = JSON.parse(JSON.stringify(state.carried));
      const after = events.slice(before.length).map((event, index) => (index ? event : { ...event, carried }));
      expect(sumOf([statsOf(before).total, statsOf(after).total])).toEqual(amountsOf(statsOf(events).total));
    }),
    SEEDED,
  );
});

test('a quiet turn is no turn', () => {
  const agent = { sessionId: 'a', kind: 'codex' };
  const { total } = statsOf([
    at(0, 'agent.activity', { ...agent, activity: 'working' }),
    at(1, 'turn.ended', { ...agent, outcome: 'completed', quiet: true }),
  ]);
  expect(total).toMatchObject({
    kpis: { turns: 0, completed: 0, commands: 0, workingMs: MINUTE },
    models: [{ turns: 0 }],
  });
});
