// Codex's usage windows, which it names by rank and not by length, and when a limit lifts.
import { zoneOf } from '../../../base/zones.ts';
import type { UsageWindow, Windows } from '../provider.ts';
import { resetTime } from '../resets.ts';

export interface RankedWindow {
  usedPercent: number;
  minutes?: number | null;
  /** In epoch seconds. */
  resetsAt?: number | null;
}

export function windowsOf(at: number, ranked: (RankedWindow | null | undefined)[]): Windows | undefined {
  const lasting = (hours: number): UsageWindow | undefined => {
    const found = ranked.find((window) => Math.round((window?.minutes ?? 0) / 60) === hours);
    return found
      ? { usedPercent: found.usedPercent, resetsAt: found.resetsAt ? found.resetsAt * 1000 : null }
      : undefined;
  };
  const [fiveHour, sevenDay] = [lasting(5), lasting(7 * 24)];
  return fiveHour || sevenDay ? { at, fiveHour, sevenDay } : undefined;
}

const TRY_AGAIN = /try again at (?:(\w+ \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)/i;

/** In epoch seconds. The words give only the minute, in the agent's time zone, and no date for today. */
function timeInWords(words: string, tz: string | undefined): number | undefined {
  const [, day, year, time] = TRY_AGAIN.exec(words) ?? [];
  try {
    const now = new Date();
    const wallClock = new Date(
      `${now.toLocaleString('en-US', { timeZone: zoneOf(undefined, tz === undefined ? {} : { TZ: tz }), hourCycle: 'h23' })} UTC`,
    );
    const date = day ? day + year : wallClock.toUTCString().slice(5, 16);
    const ahead = Date.parse(`${date} ${time} UTC`) - wallClock.getTime();
    return Math.floor(now.getTime() / 1000) + ahead / 1000 + 60 || undefined;
  } catch {
    // TZ may be spelled in ways that name no zone.
    return undefined;
  }
}

/** When the limit that Codex has just reported in these `words` lifts. */
export function limitReset(words: string, windows: Windows | undefined, timeZone?: string): number | undefined {
  const full = [windows?.fiveHour, windows?.sevenDay].flatMap((window) =>
    window?.resetsAt && window.usedPercent >= 100 ? [window.resetsAt / 1000] : [],
  );
  return resetTime(full.length > 0 ? Math.max(...full) : timeInWords(words, timeZone));
}
