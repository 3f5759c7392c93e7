// One day's figures in a short history against the same day in a history of a million events.

import { writeEvents } from '../fixtures/events.ts';
import { World } from '../fixtures/world.ts';
import { DAY_MS } from '../src/base/events.ts';
import { compared, expectText, medians, type Row, type Trial, timed } from './measure.ts';

const EVENTS_PER_DAY = 2800;
const LONG_DAYS = 365;
const SHORT_DAYS = 3;

export async function timelineRows(): Promise<Row[]> {
  const today = Date.now() - (Date.now() % DAY_MS);
  const [short, long] = [new World(), new World()];
  const turnsIn = async (world: World, days: number): Promise<Trial> => {
    const turnsPerDay = writeEvents(world.scratch, {
      from: today - days * DAY_MS,
      days,
      eventsPerDay: EVENTS_PER_DAY,
    });
    const mcp = await world.mcp();
    const from = today - Math.ceil(days / 2) * DAY_MS;
    const input = { from, to: from + DAY_MS, stats: true, tz: 'UTC' };
    return () =>
      timed(async () =>
        expectText(String((await mcp.call('timeline', input)).stats.total.kpis.turns), `${turnsPerDay}`),
      );
  };
  try {
    const [inLong, inShort] = await medians(41, 5, await turnsIn(long, LONG_DAYS), await turnsIn(short, SHORT_DAYS));
    const work = `\`timeline --stats\` for one day, in ${(LONG_DAYS * EVENTS_PER_DAY).toLocaleString('en')} events`;
    return [compared(work, inLong, `in ${(SHORT_DAYS * EVENTS_PER_DAY).toLocaleString('en')} events`, inShort, 1.25)];
  } finally {
    await Promise.all([short.close(), long.close()]);
  }
}
