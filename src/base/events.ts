// The event log: numbered facts, in files named after their first number and their day, so that no read scans the
// whole history. A file holds the events of one UTC day only, however the clock has been set.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { AppendLog } from './append-log.ts';
import { makeFolder } from './files.ts';
import { Listeners } from './listeners.ts';

const FORMAT = 1;
const EVENTS_PER_FILE = 5000;
const FILE_NAME = /^(\d+)_(\d{4}-\d\d-\d\d)\.jsonl$/;

export const DAY_MS = 24 * 60 * 60 * 1000;

export const eventSchema = z.looseObject({
  seq: z.int(),
  at: z.number(),
  type: z.string(),
  sessionId: z.string().optional(),
});

export type Event = z.infer<typeof eventSchema>;

export interface EventFile {
  firstSeq: number;
  /** When its UTC day starts. */
  day: number;
}

const dayOf = (at: number): number => at - (at % DAY_MS);

/** The event as callers see it. */
const withoutCarried = ({ carried: _carried, ...event }: Event): Event => event;

export class EventLog {
  readonly appended = new Listeners<Event>();
  /** What the events so far add up to. A file's first event stores it as `carried`, so each file can be read alone. */
  carry: () => unknown = () => undefined;
  readonly #folder: string;
  /** By first number. */
  readonly #files: EventFile[];
  #current: AppendLog<Event> | undefined;
  #seq = 0;

  constructor(folder: string) {
    makeFolder(folder);
    this.#folder = folder;
    this.#files = readdirSync(folder)
      .flatMap((name) => {
        const [, seq, date = ''] = FILE_NAME.exec(name) ?? [];
        return Date.parse(date) >= 0 ? [{ firstSeq: Number(seq), day: Date.parse(date) }] : [];
      })
      .sort((a, b) => a.firstSeq - b.firstSeq || a.day - b.day);
    const last = this.#files.at(-1);
    if (!last) return;
    this.#current = this.#open(last);
    this.#seq = last.firstSeq - 1;
    for (const { entry } of this.#current.read()) this.#seq = entry.seq;
  }

  get lastSeq(): number {
    return this.#seq;
  }

  /** In the order in which they were written, which is that of their days unless the clock has been set back. */
  get files(): EventFile[] {
    return [...this.#files];
  }

  append(type: string, fields: Record<string, unknown> = {}, at = Date.now()): void {
    const event = { seq: this.#seq + 1, at, type, ...fields };
    let file = this.#files.at(-1);
    if (!this.#current || file?.day !== dayOf(at) || event.seq - file.firstSeq >= EVENTS_PER_FILE) {
      this.#current?.close();
      // A file whose first write has failed holds nothing.
      if (file?.firstSeq === event.seq) this.#files.pop();
      file = { firstSeq: event.seq, day: dayOf(at) };
      this.#files.push(file);
      this.#current = this.#open(file);
    }
    this.#current.append(event.seq === file.firstSeq ? { ...event, carried: this.carry() } : event);
    this.#seq = event.seq;
    this.appended.emit(event);
  }

  *after(seq: number, wanted: (file: EventFile) => boolean = () => true): Generator<Event> {
    const first = this.#files.findLastIndex(({ firstSeq }) => firstSeq <= seq + 1);
    for (const file of this.#files.slice(Math.max(first, 0)).filter(wanted)) {
      for (const event of this.stored(file)) if (event.seq > seq) yield withoutCarried(event);
    }
  }

  *stored(file: EventFile): Generator<Event> {
    for (const { entry } of this.#open(file).read()) yield entry;
  }

  #open({ firstSeq, day }: EventFile): AppendLog<Event> {
    const name = `${firstSeq}_${new Date(day).toISOString().slice(0, 10)}.jsonl`;
    return new AppendLog(join(this.#folder, name), FORMAT, eventSchema);
  }
}
