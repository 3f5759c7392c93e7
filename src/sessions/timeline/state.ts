// What the agents are doing, as it follows from the events.
import * as z from 'zod';
import type { Event } from '../../base/events.ts';

/** An agent that does none of these is at rest. */
export const ACTIVITIES = [
  'working',
  'compacting',
  'starting',
  'waitingForPerson',
  'waitingForAgent',
  'limited',
  'unread',
] as const;

export type Activity = (typeof ACTIVITIES)[number];

/** While an agent is busy, the log is never silent for longer, unless the machine sleeps. */
export const PULSE_MS = 5 * 60_000;

export const isBusy = (activity: Activity): boolean =>
  activity === 'working' || activity === 'compacting' || activity === 'starting';

const doingSchema = z.object({ activity: z.enum(ACTIVITIES), kind: z.string(), model: z.string().optional() });

export type Doing = z.infer<typeof doingSchema>;

const carriedSchema = z.object({ at: z.number(), agents: z.record(z.string(), doingSchema) });

export class FleetState {
  /** The time of the newest event. */
  at = 0;
  /** By session. */
  agents = new Map<string, Doing>();

  get carried(): z.infer<typeof carriedSchema> {
    return { at: this.at, agents: Object.fromEntries(this.agents) };
  }

  /** Forgets all else. What cannot be read leaves nobody doing anything. */
  resume(carried: unknown): void {
    const { at = 0, agents = {} } = carriedSchema.safeParse(carried).data ?? {};
    this.at = at;
    this.agents = new Map(Object.entries(agents));
  }

  apply(event: Event): void {
    const { at, type, sessionId } = event;
    this.at = at;
    if (type === 'daemon.started' || type === 'daemon.stopped') this.agents.clear();
    if (type !== 'agent.activity' || !sessionId) return;
    const doing = event.activity === 'resting' ? undefined : doingSchema.safeParse(event).data;
    if (doing) this.agents.set(sessionId, doing);
    else this.agents.delete(sessionId);
  }
}
