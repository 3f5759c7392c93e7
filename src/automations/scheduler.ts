// Fires schedules, with one timer for all of them.
//
// One stored time says how far slots have been dealt with, and each slot is its run's key. So neither a restart nor a
// clock that steps back can fire one twice.
import * as z from 'zod';
import { atTime } from '../base/clock.ts';
import type { Unsubscribe } from '../base/listeners.ts';
import { log } from '../base/log.ts';
import { openStore, type Store } from '../base/store.ts';
import { nextSlot, type Schedule, slotsAfter } from './cron.ts';
import type { Automation } from './model.ts';

const FORMAT = 1;
/** A slot that is noticed later than this was missed. It is longer than a timer may be late after a sleep. */
const GRACE_MS = 90_000;
/** Counting on would only hold the daemon up. */
const MAX_COUNTED = 100;
/** A stored time further ahead than this came from a clock that was wrong. */
const MAX_STEP_BACK_MS = 86_400_000;

export interface Missed {
  first: number;
  count: number;
  /** There were more than `count`. */
  more: boolean;
}

export interface Firing {
  due(automation: Automation, slot: number): void;
  missed(automation: Automation, missed: Missed): void;
}

export const scheduleOf = ({ trigger }: Automation): Schedule | undefined =>
  trigger.type === 'schedule' ? { cron: trigger.cron, tz: trigger.tz ?? 'UTC' } : undefined;

export class Scheduler {
  readonly #store: Store<{ upTo: number }>;
  readonly #firing: Firing;
  /** A changed automation is a new object, and so is worked out afresh. */
  #next = new Map<Automation, number | undefined>();
  #cancel: Unsubscribe | undefined;

  constructor(path: string, firing: Firing) {
    this.#store = openStore(path, FORMAT, z.object({ upTo: z.number() }), { upTo: 0 });
    this.#firing = firing;
  }

  nextOf(automation: Automation): number | undefined {
    return this.#next.get(automation);
  }

  follow(automations: Automation[]): void {
    const now = Date.now();
    const upTo = this.#store.data.upTo > now + MAX_STEP_BACK_MS ? now : this.#store.data.upTo;
    const entries = automations.flatMap((automation) => {
      const schedule = automation.paused ? undefined : scheduleOf(automation);
      if (!schedule) return [];
      return [
        [automation, this.#next.get(automation) ?? nextSlot(schedule, Math.max(upTo, automation.since))] as const,
      ];
    });
    this.#next = new Map(entries);
    this.#arm();
  }

  #arm(): void {
    this.#cancel?.();
    const first = Math.min(...[...this.#next.values()].map((slot) => slot ?? Infinity));
    this.#cancel = first === Infinity ? undefined : atTime(first, () => this.#tick());
  }

  #tick(): void {
    const now = Date.now();
    for (const [automation, slot] of this.#next) {
      const schedule = scheduleOf(automation);
      if (!schedule || !slot || slot > now) continue;
      this.#next.set(automation, nextSlot(schedule, now));
      this.#surviving(() => this.#catchUp(automation, schedule, slot, now));
    }
    this.#surviving(() => this.#store.update((data) => Object.assign(data, { upTo: now })));
    this.#arm();
  }

  /** Of the slots from `first` until now, only the newest runs, and only if it is still fresh. */
  #catchUp(automation: Automation, schedule: Schedule, first: number, now: number): void {
    let due: number | undefined;
    for (const slot of slotsAfter(schedule, Math.max(first - 1, now - GRACE_MS))) {
      if (slot > now) break;
      due = slot;
    }
    let count = 0;
    for (const slot of due === first ? [] : slotsAfter(schedule, first - 1)) {
      if (slot > now || slot === due || ++count > MAX_COUNTED) break;
    }
    const missed = { first, count: Math.min(count, MAX_COUNTED), more: count > MAX_COUNTED };
    if (count > 0) this.#firing.missed(automation, missed);
    if (due) this.#firing.due(automation, due);
  }

  #surviving(work: () => void): void {
    try {
      work();
    } catch (error) {
      log('cannot fire a schedule', error);
    }
  }
}
