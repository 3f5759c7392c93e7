// What happened in a range of time: its events, and its figures. Only the files of those days are read.
import { setImmediate } from 'node:timers/promises';
import { DAY_MS, type Event, type EventFile } from '../../base/events.ts';
import type { Caller } from '../caller.ts';
import type { Parts } from '../parts.ts';
import { PROVIDERS } from '../providers/index.ts';
import type { Calendar } from './calendar.ts';
import { logEvents } from './marks.ts';
import { Recorder } from './recorder.ts';
import { Rollup, type Stats } from './rollup.ts';

export interface Range {
  from: number;
  /** Not included. */
  to: number;
}

/** A long range is read in slices, so that other calls are served meanwhile. */
const EVENTS_PER_SLICE = 1000;

const isAgent = (kind: string): boolean => PROVIDERS.some((provider) => provider.kind === kind && provider.agent);

const touches = ({ day }: EventFile, { from, to }: Range): boolean => day < to && day + DAY_MS > from;

/** Whether the caller may see what concerns a session, or, with none, the daemon. */
export function maySee(caller: Caller, sessionId: string | undefined, parts: Pick<Parts, 'tree' | 'rights'>): boolean {
  if (caller.role !== 'session' || sessionId === undefined) return true;
  const session = parts.tree.byId(sessionId);
  return session !== undefined && parts.rights.canSee(caller, session);
}

export class Timeline {
  readonly #parts: Parts;
  readonly #recorder: Recorder;

  constructor(parts: Parts) {
    this.#parts = parts;
    logEvents(parts);
    this.#recorder = new Recorder(parts);
  }

  /** Records what the running agents have spent since they were last looked at. */
  catchUp(): void {
    for (const session of this.#parts.tree.live) if (session.provider.agent) session.refresh();
  }

  /** The first `limit` events of the range whose number is above `after`. */
  async events(caller: Caller, range: Range, after: number, limit: number): Promise<Event[]> {
    const found: Event[] = [];
    const isVisible = this.#sightOf(caller);
    for (const event of this.#parts.events.after(after, (file) => touches(file, range))) {
      const wanted = range.from <= event.at && event.at < range.to && isVisible(event.sessionId);
      if (wanted && found.push(event) === limit) break;
      if (event.seq % EVENTS_PER_SLICE === 0) await setImmediate();
    }
    return found;
  }

  async stats(caller: Caller, range: Range, calendar: Calendar, signal: AbortSignal): Promise<Stats> {
    const rollup = new Rollup({ ...range, calendar, isVisible: this.#sightOf(caller), isAgent });
    const { files, lastSeq } = this.#parts.events;
    const now = { seq: lastSeq, at: Date.now(), type: 'now', carried: this.#recorder.state.carried };
    for (const [index, file] of files.entries()) {
      const inside = touches(file, range);
      // A later file's first event tells how the silence before it ended.
      const follows = file.day >= range.to && (files[index - 1]?.day ?? 0) < range.to;
      if (!inside && !follows) continue;
      for (const event of this.#parts.events.stored(file)) {
        if (event.seq > lastSeq) break;
        rollup.add(event);
        if (!inside) break;
        if (event.seq % EVENTS_PER_SLICE === 0) await setImmediate(undefined, { signal });
      }
    }
    rollup.add(now);
    return rollup.stats;
  }

  /** A closed session is looked up on disk, so each is asked about once. */
  #sightOf(caller: Caller): (sessionId: string | undefined) => boolean {
    const known = new Map<string | undefined, boolean>();
    return (id) => known.get(id) ?? known.set(id, maySee(caller, id, this.#parts)).get(id) === true;
  }
}
