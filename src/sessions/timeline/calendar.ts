// Local days in a time zone. One has 23 or 25 hours when the clocks change, and may not start at midnight.
import { DAY_MS } from '../../base/events.ts';

export interface Day {
  /** As 2027-01-31. */
  date: string;
  from: number;
  /** When the next day starts. */
  to: number;
}

export class Calendar {
  readonly #format: Intl.DateTimeFormat;
  #latest: Day | undefined;

  constructor(timeZone: string) {
    // Swedish writes dates in ISO order.
    this.#format = new Intl.DateTimeFormat('sv', { timeZone });
  }

  get zone(): string {
    return this.#format.resolvedOptions().timeZone;
  }

  dayOf(at: number): Day {
    if (this.#latest && this.#latest.from <= at && at < this.#latest.to) return this.#latest;
    const date = this.#format.format(at);
    const inside = Math.floor(at);
    this.#latest = {
      date,
      from: this.#edge(date, inside, inside - 2 * DAY_MS),
      to: this.#edge(date, inside, inside + 2 * DAY_MS) + 1,
    };
    return this.#latest;
  }

  /** The instant of that date which is nearest to `outside`. */
  #edge(date: string, inside: number, outside: number): number {
    if (Math.abs(outside - inside) <= 1) return inside;
    const middle = Math.floor((inside + outside) / 2);
    return this.#format.format(middle) === date ? this.#edge(date, middle, outside) : this.#edge(date, inside, middle);
  }
}
