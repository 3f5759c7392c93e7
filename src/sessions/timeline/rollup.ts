// Folds events into figures for each local day. It reads no clock and no file, and keeps no event.
import * as z from 'zod';
import type { Event } from '../../base/events.ts';
import type { Calendar, Day } from './calendar.ts';
import { type Count, figuresSchema, Tally } from './figures.ts';
import { type Doing, FleetState, isBusy, PULSE_MS } from './state.ts';

/** Where even the pulse is missing, the machine was asleep. The margin is for a timer that is late. */
export const BUSY_SILENCE_MS = PULSE_MS + 30_000;
/** A question that is left open over a holiday is not what holds the work up. */
export const WAITING_SILENCE_MS = 8 * 60 * 60_000;

export const statsSchema = z.object({
  total: figuresSchema,
  days: z.array(z.object({ date: z.string(), from: z.number(), to: z.number(), ...figuresSchema.shape })),
});

export type Stats = z.infer<typeof statsSchema>;

export interface Scope {
  from: number;
  /** Not included. */
  to: number;
  calendar: Calendar;
  isVisible(sessionId: string): boolean;
  isAgent(kind: string): boolean;
}

const COUNTED: Record<string, Count> = {
  'session.opened': 'opened',
  'agent.prompted': 'prompts',
  'question.opened': 'questions',
};

const OUTCOMES = ['completed', 'failed', 'interrupted'] as const;

const textOf = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

export class Rollup {
  readonly #scope: Scope;
  readonly #state = new FleetState();
  readonly #total = new Tally();
  readonly #days = new Map<string, { day: Day; tally: Tally }>();

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** Events come in the order in which they were written. Any may be left out before one that has `carried`. */
  add(event: Event): void {
    const { from, to, isVisible } = this.#scope;
    const { at, type, sessionId, carried } = event;
    if (carried !== undefined) this.#state.resume(carried);
    // Nobody knows for how much of the time before a start there was a daemon.
    if (type !== 'daemon.started') this.#passTime(at);
    if (from <= at && at < to && sessionId && isVisible(sessionId)) this.#count(event, sessionId);
    this.#state.apply(event);
  }

  get stats(): Stats {
    const days = [...this.#days.values()].map(({ day, tally }) => ({ ...day, ...tally.figures }));
    return { total: this.#total.figures, days: days.sort((a, b) => a.from - b.from) };
  }

  /** A clock that has been set back gives an end before the start, and so no time. */
  #passTime(end: number): void {
    const { at: start, agents } = this.#state;
    if (agents.size === 0 || end <= Math.max(start, this.#scope.from) || start >= this.#scope.to) return;
    const visible = [...agents].filter(([id]) => this.#scope.isVisible(id));
    const asleep = start + BUSY_SILENCE_MS;
    this.#addTime(visible, start, Math.min(end, asleep));
    if (end <= asleep || [...agents.values()].some(({ activity }) => isBusy(activity))) return;
    this.#addTime(visible, asleep, Math.min(end, start + WAITING_SILENCE_MS));
  }

  #addTime(agents: [string, Doing][], start: number, end: number): void {
    const { from, to, calendar } = this.#scope;
    const last = Math.min(end, to);
    for (let at = Math.max(start, from); agents.length > 0 && at < last; ) {
      const next = Math.min(calendar.dayOf(at).to, last);
      for (const tally of this.#talliesAt(at)) tally.addTime(agents, next - at);
      at = next;
    }
  }

  #count(event: Event, sessionId: string): void {
    const { at, type, outcome, costUsd } = event;
    const counted = COUNTED[type];
    if (counted) for (const { counts } of this.#talliesAt(at)) counts[counted]++;
    const kind = textOf(event.kind);
    if (!kind) return;
    const named = { kind, model: textOf(event.model) };
    if (type === 'agent.spent' && typeof costUsd === 'number') {
      for (const row of this.#talliesAt(at).map((tally) => tally.modelRow(named)))
        row.costUsd = (row.costUsd ?? 0) + costUsd;
    }
    const ending = type === 'turn.ended' && !event.quiet && OUTCOMES.find((each) => each === outcome);
    if (!ending) return;
    // An agent that was started by hand has its turns in a shell.
    const agent = this.#scope.isAgent(kind) ? named : this.#state.agents.get(sessionId);
    for (const tally of this.#talliesAt(at)) {
      tally.counts[agent ? 'turns' : 'commands']++;
      if (!agent) continue;
      tally.counts[ending]++;
      tally.modelRow(agent).turns++;
    }
  }

  #talliesAt(at: number): Tally[] {
    const day = this.#scope.calendar.dayOf(at);
    let entry = this.#days.get(day.date);
    if (!entry) {
      entry = { day, tally: new Tally() };
      this.#days.set(day.date, entry);
    }
    return [this.#total, entry.tally];
  }
}
