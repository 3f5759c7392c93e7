// The event log: numbered facts, in files named after their first number so that no read scans the whole history.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { AppendLog } from './append-log.ts';
import { makeFolder } from './files.ts';
import { Listeners } from './listeners.ts';

const FORMAT = 1;
const EVENTS_PER_FILE = 5000;

const eventSchema = z.looseObject({ seq: z.int(), at: z.number(), type: z.string(), sessionId: z.string().optional() });

export type Event = z.infer<typeof eventSchema>;

export class EventLog {
  readonly appended = new Listeners<Event>();
  readonly #folder: string;
  /** The first sequence number of each file, ascending. */
  readonly #starts: number[];
  #current: AppendLog<Event>;
  #seq: number;

  constructor(folder: string) {
    makeFolder(folder);
    this.#folder = folder;
    const starts = readdirSync(folder).flatMap((name) => (/^\d+\.jsonl$/.test(name) ? [parseInt(name, 10)] : []));
    this.#starts = starts.length ? starts.sort((a, b) => a - b) : [1];
    this.#current = this.#file(this.#lastStart);
    this.#seq = this.#lastStart - 1;
    for (const { entry } of this.#current.read()) this.#seq = entry.seq;
  }

  get lastSeq(): number {
    return this.#seq;
  }

  append(type: string, fields: Record<string, unknown> = {}): void {
    const event = { seq: this.#seq + 1, at: Date.now(), type, ...fields };
    if (event.seq - this.#lastStart >= EVENTS_PER_FILE) {
      this.#current.close();
      this.#starts.push(event.seq);
      this.#current = this.#file(event.seq);
    }
    this.#current.append(event);
    this.#seq = event.seq;
    this.appended.emit(event);
  }

  *after(seq: number): Generator<Event> {
    const first = this.#starts.findLastIndex((start) => start <= seq + 1);
    for (const start of this.#starts.slice(Math.max(first, 0))) {
      for (const { entry } of this.#file(start).read()) if (entry.seq > seq) yield entry;
    }
  }

  get #lastStart(): number {
    return this.#starts.at(-1) ?? 1;
  }

  #file(start: number): AppendLog<Event> {
    return new AppendLog(join(this.#folder, `${start}.jsonl`), FORMAT, eventSchema);
  }
}
