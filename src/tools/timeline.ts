import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { DAY_MS, eventSchema } from '../base/events.ts';
import { zoneOf } from '../base/zones.ts';
import { Calendar } from '../sessions/timeline/calendar.ts';
import { statsSchema } from '../sessions/timeline/rollup.ts';
import { flag } from './fields.ts';
import { moreOf, rowsOf } from './paging.ts';
import { defineTool, type Tool } from './tool.ts';

const DEFAULT_LIMIT = 500;
const DEFAULT_DAYS = 7;
/** How much of a reply the days may take. The events get what they leave. */
const DAYS_SHARE = 0.75;
/** The most that events take beside the figures, unless `limit` asks for them. */
const EVENTS_SHARE = 0.1;

const instant = z
  .int('it takes epoch milliseconds, such as 1721000000000')
  .min(0)
  .max(Date.UTC(9999, 0))
  .refine((value) => value < 1e9 || value > 1e11, 'that looks like seconds, and it takes epoch milliseconds')
  .optional();

function startOfDefaultDays(calendar: Calendar, to: number): number {
  let from = to;
  for (let day = 0; day < DEFAULT_DAYS; day++) from = calendar.dayOf(from - 1).from;
  return from;
}

const timeline = defineTool({
  name: 'timeline',
  toolset: 'support',
  summary: 'List the events of a time range, and with stats the figures of each day: work, waiting, models and cost.',
  effect: 'read',
  access: 'anyone',
  input: z.strictObject({
    from: instant.describe(`Epoch milliseconds. Default: 24 hours before its end; with stats, ${DEFAULT_DAYS} days.`),
    to: instant.describe('Epoch milliseconds, not included. Default: now.'),
    stats: flag('Add the figures for each day, and for the whole range.'),
    tz: z.string().max(100).optional().describe('The time zone of the days, such as Europe/Paris. Default: yours.'),
    limit: z.int().min(0).max(10_000).optional().describe(`The most events to give. Default ${DEFAULT_LIMIT}.`),
    cursor: z.int().min(0).optional(),
  }),
  output: z.object({
    from: z.number(),
    to: z.number(),
    stats: statsSchema
      .extend({ tz: z.string(), more: z.string().optional() })
      .optional()
      .describe('`{tz, total, days}`. docs/timeline.md defines the figures.'),
    events: z.array(eventSchema).describe('Oldest first.'),
    cursor: z.int().optional().describe('Present if the events go on.'),
    more: z.string().optional(),
  }),
  cli: { examples: ['timeline', 'timeline --stats', 'timeline --from 1721000000000 --stats'] },
  async run(request, { timeline, caller, signal, pageChars }) {
    if (request.stats) timeline.catchUp();
    const { to = Date.now() + 1, limit = DEFAULT_LIMIT } = request;
    const calendar = request.stats ? new Calendar(zoneOf(request.tz, await caller.environment())) : undefined;
    const from = request.from ?? Math.max(calendar ? startOfDefaultDays(calendar, to) : to - DAY_MS, 0);
    if (from > to)
      throw new MaestroError('invalid_input', `"from" (${from}) is after ${request.to ? `"to" (${to})` : 'now'}.`);

    const all = calendar && (await timeline.stats(caller, { from, to }, calendar, signal));
    const days = rowsOf(all?.days ?? [], (day) => day, pageChars * DAYS_SHARE).rows;
    const nextDay = all?.days[days.length];
    const rest = nextDay && JSON.stringify({ from: nextDay.from, to, stats: true, tz: request.tz, limit: 0 });
    const stats = all && {
      tz: calendar.zone,
      total: all.total,
      days,
      more: rest && `There are more days. Call timeline with ${rest}.`,
    };

    const found = limit > 0 ? await timeline.events(caller, { from, to }, request.cursor ?? 0, limit + 1) : [];
    const share = stats && request.limit === undefined ? EVENTS_SHARE : 1;
    const room = Math.min(pageChars * share, pageChars - JSON.stringify(stats ?? '').length);
    const { rows } = rowsOf(found.slice(0, limit), (event) => event, room);
    const cursor = found.length > rows.length ? rows.at(-1)?.seq : undefined;
    const more = moreOf('timeline', { from, to, limit: request.limit }, { cursor });
    return { from, to, stats, events: rows, cursor, more };
  },
});

export const TIMELINE_TOOLS: Tool[] = [timeline];
