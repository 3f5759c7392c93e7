// Keeps a session quiet for a while, and then draws attention to it.
import { atTime } from '../base/clock.ts';
import { MaestroError } from '../base/errors.ts';
import type { Environment } from '../base/home.ts';
import type { Unsubscribe } from '../base/listeners.ts';
import { log } from '../base/log.ts';
import { zoneOf } from '../base/zones.ts';
import type { Desktop } from './desktop/desktop.ts';
import type { Session } from './session.ts';
import type { Tree } from './tree.ts';

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };
const MAX_DAYS = 366;
const PART = /(\d+(?:\.\d+)?) ?([smhdw]) ?/gy;

async function nextMorning(now: number, env: Environment): Promise<number> {
  const { Cron } = await import('croner');
  return Number(new Cron('0 9 * * *', { timezone: zoneOf(undefined, env) }).nextRun(new Date(now)));
}

/** When a snooze ends that lasts for the likes of `90m`, `1h30m` or `tomorrow`. */
export async function endOfSnooze(given: string, now: number, env: Environment = {}): Promise<number> {
  const text = given.trim().toLowerCase();
  if (text === 'tomorrow') return nextMorning(now, env);
  const parts = [...text.matchAll(PART)];
  const seconds = parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNIT_SECONDS[unit] ?? 0), 0);
  const isWhole = parts.map(([part]) => part).join('') === text;
  if (isWhole && seconds > 0 && seconds <= MAX_DAYS * 86_400) return now + Math.ceil(seconds * 1000);
  throw new MaestroError(
    'invalid_input',
    `"${given}" is no length for a snooze. Give the likes of 15m, 1h30m or 2d, up to ${MAX_DAYS} days, or tomorrow.`,
  );
}

export class Snoozes {
  readonly #desktop: Desktop;
  readonly #timers = new Map<Session, Unsubscribe>();

  constructor(desktop: Desktop) {
    this.#desktop = desktop;
  }

  recover(tree: Tree): void {
    for (const session of tree.live) this.#follow(session);
  }

  /** With no time, it ends at once and quietly. */
  set(session: Session, snoozedUntil: number | undefined): void {
    session.assertLive();
    session.change({ snoozedUntil });
    this.#follow(session);
  }

  #follow(session: Session): void {
    const { snoozedUntil } = session.record;
    this.#timers.get(session)?.();
    this.#timers.delete(session);
    if (snoozedUntil)
      this.#timers.set(
        session,
        atTime(snoozedUntil, () => this.#wake(session)),
      );
  }

  #wake(session: Session): void {
    this.#timers.delete(session);
    // Shelving ends a snooze.
    if (!session.record.snoozedUntil) return;
    try {
      session.change({ snoozedUntil: undefined });
      session.markUnread();
      this.#desktop.notify(session, 'Its snooze is over.');
    } catch (error) {
      log(`cannot end the snooze of ${session.id}`, error);
    }
  }
}
