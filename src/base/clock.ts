// Waiting for a time of day.
import type { Unsubscribe } from './listeners.ts';

/** Timers stand still while the machine sleeps, so a long wait looks at the clock this often. */
const LONGEST_TIMER_MS = 60_000;

/** Calls `due` once the clock has reached `time`, and never at once. */
export function atTime(time: number, due: () => void): Unsubscribe {
  const wait = (): NodeJS.Timeout =>
    setTimeout(
      () => {
        if (Date.now() >= time) due();
        else timer = wait();
      },
      Math.min(Math.max(time - Date.now(), 0), LONGEST_TIMER_MS),
    );
  let timer = wait();
  return () => clearTimeout(timer);
}
