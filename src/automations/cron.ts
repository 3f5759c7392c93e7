// Schedules: checking one, saying it in words, and finding its slots.
import { Cron } from 'croner';
import cronstrue from 'cronstrue';
import { MaestroError, messageOf } from '../base/errors.ts';

export interface Schedule {
  cron: string;
  tz: string;
}

export const PRESETS: Record<string, string> = {
  'every-15-minutes': '*/15 * * * *',
  hourly: '0 * * * *',
  daily: '0 9 * * *',
  nightly: '0 2 * * *',
  weekdays: '0 9 * * 1-5',
  weekly: '0 9 * * 1',
  monthly: '0 9 1 * *',
};

/** As cron itself has them. */
const NICKNAMES: Record<string, string> = {
  '@hourly': '0 * * * *',
  '@daily': '0 0 * * *',
  '@midnight': '0 0 * * *',
  '@weekly': '0 0 * * 0',
  '@monthly': '0 0 1 * *',
  '@yearly': '0 0 1 1 *',
  '@annually': '0 0 1 1 *',
};

const refusal = (problem: string): MaestroError => new MaestroError('invalid_input', problem);

const cronOf = ({ cron, tz }: Schedule): Cron => new Cron(cron, { timezone: tz, mode: '5-part' });

/** The first slot after `time`. */
export function nextSlot(schedule: Schedule, time: number): number | undefined {
  return cronOf(schedule).nextRun(new Date(time))?.getTime();
}

/** The slots after `time`, in order. */
export function* slotsAfter(schedule: Schedule, time: number): Generator<number> {
  for (let slot = nextSlot(schedule, time); slot; slot = nextSlot(schedule, slot)) yield slot;
}

/** Refuses what would never run. `zone` is the IANA name, as it is spelled there. */
export function checkedSchedule(given: string, zone: string, now = Date.now()): Schedule {
  const words = given.trim().replace(/\s+/g, ' ');
  const cron = new Map(Object.entries({ ...PRESETS, ...NICKNAMES })).get(words.toLowerCase()) ?? words;
  if (cron.split(' ').length !== 5) {
    const fields = 'minute, hour, day of month, month and day of week';
    throw refusal(
      `"${words}" is no schedule. Give five fields (${fields}), or one of: ${Object.keys(PRESETS).join(', ')}.`,
    );
  }
  let slot: number | undefined;
  try {
    slot = nextSlot({ cron, tz: zone }, now);
  } catch (error) {
    throw refusal(
      `"${cron}" is no valid cron expression: ${messageOf(error)
        .replace(/^Cron\w*: /, '')
        .replace(/\.$/, '')}.`,
    );
  }
  if (!slot) throw refusal(`"${cron}" would never run, since no date fits it.`);
  return { cron, tz: zone };
}

function inWords(fields: string[]): string {
  try {
    return cronstrue.toString(fields.join(' '), { use24HourTimeFormat: true });
  } catch {
    return `On the schedule ${fields.join(' ')}`;
  }
}

export function summaryOf({ cron, tz }: { cron: string; tz?: string }): string {
  const fields = cron.split(' ');
  const [, , days = '*', , weekdays = '*'] = fields;
  // With both, either is enough, which the words for the whole would not make plain.
  const either = ![days, weekdays].some((field) => /^[*?+]/.test(field));
  const words = either
    ? `${inWords(fields.with(4, '*'))}; and also ${inWords(fields.with(2, '*')).replace(/^./, (first) => first.toLowerCase())}`
    : inWords(fields);
  return tz ? `${words} (${tz})` : words;
}
