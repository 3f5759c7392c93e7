// All sessions, live and archived: storing them, finding one by name, and who descends from whom.
import { join } from 'node:path';
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { Listeners } from '../base/listeners.ts';
import { openStore, type Store } from '../base/store.ts';
import { type SessionRecord, sessionRecordSchema } from './model.ts';
import { Session, type SessionServices } from './session.ts';

const FORMAT = 1;
const MAX_CANDIDATES_SHOWN = 10;

/** The sessions of one file. Live ones have their own, so that their frequent saves do not grow with the archive. */
class Shelf {
  readonly sessions = new Map<string, Session>();
  readonly #store: Store<SessionRecord[]>;

  constructor(path: string, services: SessionServices) {
    this.#store = openStore(path, FORMAT, z.array(sessionRecordSchema), []);
    for (const record of this.#store.data) this.sessions.set(record.id, new Session(record, services));
  }

  save(): void {
    this.#store.data = [...this.sessions.values()].map(({ record }) => record);
    this.#store.write();
  }
}

export class Tree {
  /** Fires for any change of any session, before those who wait for that session hear of it. */
  readonly changed = new Listeners<Session>();
  readonly #stateDir: string;
  readonly #services: SessionServices;
  readonly #live: Shelf;
  #archive: Shelf | undefined;

  constructor(stateDir: string, services: Pick<SessionServices, 'events' | 'launcher' | 'questions'>) {
    this.#stateDir = stateDir;
    this.#services = {
      ...services,
      changed: this.changed,
      turnsFile: (id) => join(stateDir, 'turns', `${id}.jsonl`),
      saveRecords: () => this.#live.save(),
    };
    this.#live = new Shelf(join(stateDir, 'sessions.json'), this.#services);
  }

  /** Oldest first. */
  get live(): Session[] {
    return [...this.#live.sessions.values()];
  }

  /** Newest first. One that a crash left in both files was never reported as archived, and is live. */
  get archived(): Session[] {
    return [...this.#openArchive().sessions.values()].filter(({ id }) => !this.liveById(id)).reverse();
  }

  liveById(id: string | undefined): Session | undefined {
    return id === undefined ? undefined : this.#live.sessions.get(id);
  }

  byId(id: string | undefined): Session | undefined {
    return id === undefined ? undefined : (this.liveById(id) ?? this.#openArchive().sessions.get(id));
  }

  add(record: SessionRecord): Session {
    const session = new Session(record, this.#services);
    this.#live.sessions.set(record.id, session);
    try {
      this.#live.save();
    } catch (error) {
      this.#live.sessions.delete(record.id);
      throw error;
    }
    return session;
  }

  save(): void {
    this.#live.save();
  }

  moveToArchive(sessions: Session[]): void {
    const archive = this.#openArchive();
    const shelved = { shelf: 'archived', archivedAt: Date.now(), archivesAfterTurn: undefined } as const;
    // Copies go to disk first, so that a failed write leaves the sessions as they were.
    for (const { id, record, usage } of sessions)
      archive.sessions.set(id, new Session({ ...record, ...shelved, usage }, this.#services));
    archive.save();
    for (const session of sessions) {
      Object.assign(session.record, shelved);
      this.#live.sessions.delete(session.id);
    }
    this.#live.save();
  }

  /** The session and its live descendants, children first. */
  subtree(session: Session): Session[] {
    const children = this.live.filter(({ record }) => record.parentId === session.id);
    return [...children.flatMap((child) => this.subtree(child)), session];
  }

  /** Whether `session` is `ancestor`, lies below it, or was opened from there. */
  descendsFrom(session: Session, ancestor: Session): boolean {
    if (session.id === ancestor.id) return true;
    const { parentId, opener, depth } = session.record;
    if (depth <= ancestor.record.depth) return false;
    return [...new Set([parentId, opener.role === 'session' ? opener.sessionId : undefined])].some((id) => {
      const above = this.byId(id);
      return above !== undefined && this.descendsFrom(above, ancestor);
    });
  }

  /** Tells those who wait for a session, if there is one, that something kept outside it has changed. */
  announce(id: string | undefined): void {
    this.liveById(id)?.announce();
  }

  /** An id, else a whole title, else the start of either; a live session before an archived one. */
  resolve(target: string, visible: (session: Session) => boolean): Session {
    const wanted = target.trim().toLowerCase();
    const given = ({ id, record }: Session): (string | undefined)[] => [id, record.title];
    // A derived title changes as the agent works, so it must not take a name away from a session that was given it.
    const derived = ({ title, record }: Session): string[] => (record.title ? [] : [title, record.spec.kind]);
    const tests = [(name = '') => name.toLowerCase() === wanted, (name = '') => name.toLowerCase().startsWith(wanted)];
    const byId = this.liveById(wanted);
    if (byId) return byId;
    for (const matches of tests) {
      for (const shelf of ['live', 'archived'] as const) {
        const candidates = this[shelf].filter((session) => session.id === wanted || visible(session));
        const named = candidates.filter((session) => given(session).some(matches));
        const found = named.length > 0 ? named : candidates.filter((session) => derived(session).some(matches));
        if (found.length > 1) throw ambiguity(target, found);
        if (found[0]) return found[0];
      }
    }
    throw new MaestroError('not_found', `No session has the id or title "${target}". "list" shows the sessions.`);
  }

  #openArchive(): Shelf {
    this.#archive ??= new Shelf(join(this.#stateDir, 'archive.json'), this.#services);
    return this.#archive;
  }
}

function ambiguity(target: string, found: Session[]): MaestroError {
  const names = found.slice(0, MAX_CANDIDATES_SHOWN).map(({ name }) => name);
  if (found.length > names.length) names.push('and more');
  return new MaestroError(
    'ambiguous_target',
    `"${target}" matches ${found.length} sessions: ${names.join(', ')}. Use an id.`,
  );
}
