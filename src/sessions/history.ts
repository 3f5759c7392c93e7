// Archived and closed sessions. They only ever add up, so they lie in a log that is read on first need and never on the
// way to a live session.
import * as z from 'zod';
import { AppendLog } from '../base/append-log.ts';
import { replaceFile } from '../base/files.ts';
import { readLines } from '../base/lines.ts';
import { type SessionRecord, sessionRecordSchema } from './model.ts';
import type { Session } from './session.ts';
import { namesOf } from './targets.ts';

const FORMAT = 1;

/** The newest line for an id holds. One with no record says that the session has left. */
const entrySchema = z.object({ id: z.string(), record: sessionRecordSchema.optional() });
const LEADING_ID = /^\{"id":"([^"]*)"/;

export class History {
  readonly #path: string;
  readonly #log: AppendLog<z.infer<typeof entrySchema>>;
  readonly #sessionOf: (record: SessionRecord) => Session;
  /** Until the log has been read, only those that this daemon has put there. */
  readonly #sessions = new Map<string, Session>();
  #isRead = false;
  #byName: Map<string, Session[]> | undefined;

  constructor(path: string, sessionOf: (record: SessionRecord) => Session) {
    this.#path = path;
    this.#log = new AppendLog(path, FORMAT, entrySchema);
    this.#sessionOf = sessionOf;
  }

  get all(): Session[] {
    this.#read();
    return [...this.#sessions.values()];
  }

  byId(id: string): Session | undefined {
    if (!this.#sessions.has(id)) this.#read();
    return this.#sessions.get(id);
  }

  /** By a whole id or title, in lower case. */
  named(name: string): Session[] {
    if (!this.#byName) {
      const byName = new Map<string, Session[]>();
      for (const session of this.all)
        for (const each of new Set(namesOf(session))) byName.get(each)?.push(session) ?? byName.set(each, [session]);
      this.#byName = byName;
    }
    return this.#byName.get(name) ?? [];
  }

  /** Stores each session as it will be after the `changes`, which the caller makes once this has succeeded. */
  put(sessions: Session[], changes: (session: Session) => Partial<SessionRecord> = () => ({})): void {
    this.#append(sessions.map((session) => ({ id: session.id, record: { ...session.record, ...changes(session) } })));
    for (const session of sessions) this.#sessions.set(session.id, session);
  }

  remove(sessions: Session[]): void {
    this.#append(sessions.map(({ id }) => ({ id })));
    for (const { id } of sessions) this.#sessions.delete(id);
  }

  /** Leaves no line of theirs in the file. Any other stays, even one that is damaged. */
  erase(sessions: Session[]): void {
    this.remove(sessions);
    const ids = new Set(sessions.map(({ id }) => id));
    const kept = [...readLines(this.#path)].filter(({ text }) => !ids.has(LEADING_ID.exec(text)?.[1] ?? ''));
    replaceFile(this.#path, kept.map(({ text }) => `${text}\n`).join(''));
  }

  #append(entries: z.infer<typeof entrySchema>[]): void {
    for (const entry of entries) this.#log.append(entry, entry === entries.at(-1));
    this.#log.close();
    this.#byName = undefined;
  }

  #read(): void {
    if (this.#isRead) return;
    const records = new Map<string, SessionRecord | undefined>();
    for (const { entry } of this.#log.read()) records.set(entry.id, entry.record);
    for (const [id, record] of records)
      if (record && !this.#sessions.has(id)) this.#sessions.set(id, this.#sessionOf(record));
    this.#isRead = true;
  }
}
