// What the log is told for the sake of whoever looks for a fault: marks, and at level debug every event.
import type { Event } from '../../base/events.ts';
import { isDebug, log } from '../../base/log.ts';
import { runProgram } from '../../base/programs.ts';
import type { Settings } from '../../base/settings.ts';
import type { Parts } from '../parts.ts';
import type { Session } from '../session.ts';

/** Starts the part of a mark that holds what sessions have shown. It runs to the end of the line. */
const DETAIL = ' terminals=';

/** JSON alone would leave in characters that end a line or act on a terminal. */
const quoted = (value: unknown): string =>
  JSON.stringify(value).replace(
    /[\x7f-\x9f\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

export const withoutScreens = (line: string): string => line.split(DETAIL, 1)[0] ?? '';

/** Settings and log are touched only once the replies of this moment have gone. */
export function logEvents({ events, settings }: Pick<Parts, 'events' | 'settings'>): void {
  const recent: Event[] = [];
  const flush = (): void => {
    const batch = recent.splice(0);
    if (isDebug(settings)) for (const event of batch) log(`event ${quoted(event)}`);
  };
  events.appended.add((event) => recent.push(event) === 1 && setImmediate(flush));
}

async function terminalOf({ id, provider, status, process: running }: Session): Promise<object> {
  const about = { id, kind: provider.kind, status };
  if (!running?.following) return about;
  // The size that the program has been told, which a glitch may be down to.
  const stty = [process.platform === 'darwin' ? '-f' : '-F', running.device, 'size'];
  const [size, screen] = await Promise.all([
    runProgram('stty', stty).catch(() => ''),
    running.screen().catch(() => {}),
  ]);
  const [rows, columns] = size.match(/\d+/g)?.map(Number) ?? [];
  return { ...about, size: { columns, rows }, screen };
}

/** Writes one line, and resolves with its time. `shown` are the sessions whose terminals level debug adds. */
export async function renderMark(
  settings: Settings,
  mark: { sessionId?: string; note?: string },
  shown: Session[],
): Promise<{ at: number; detail: boolean }> {
  const at = Date.now();
  const detail = isDebug(settings);
  const terminals = detail ? DETAIL + quoted(await Promise.all(shown.map(terminalOf))) : '';
  log(`render-mark ${quoted({ at, ...mark })}${terminals}`);
  return { at, detail };
}
