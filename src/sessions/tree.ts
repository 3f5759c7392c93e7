// All sessions: which shelf each is on, in what order, and who descends from whom.
//
// A live session's parent is live. Sessions that are shelved together keep their links, and come back together.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { Listeners } from '../base/listeners.ts';
import { openStore, type Store } from '../base/store.ts';
import { History } from './history.ts';
import { type SessionRecord, type Shelf, sessionRecordSchema } from './model.ts';
import { Session, type SessionServices } from './session.ts';
import { findSession, type Lookup } from './targets.ts';

const FORMAT = 1;

type Changes = (session: Session) => Partial<SessionRecord>;

const isPast = (shelf: Shelf): boolean => shelf === 'archived' || shelf === 'closed';

/** Parents before their children, and siblings in the order given. */
export function inTreeOrder(sessions: Session[], roots?: Session[]): Session[] {
  const children = new Map(sessions.map(({ id }): [string, Session[]] => [id, []]));
  const top: Session[] = [];
  for (const session of sessions) (children.get(session.record.parentId ?? '') ?? top).push(session);
  const withBelow = (session: Session): Session[] => [session, ...(children.get(session.id) ?? []).flatMap(withBelow)];
  return (roots ?? top).flatMap(withBelow);
}

export class Tree {
  /** Fires for any change of any session, before those who wait for that session hear of it. */
  readonly changed = new Listeners<Session>();
  readonly #services: SessionServices;
  readonly #store: Store<SessionRecord[]>;
  readonly #history: History;
  /** The live and the stashed, with siblings in their order. */
  #present: Map<string, Session>;
  #lastShelvedAt = 0;

  constructor(stateDir: string, services: Pick<SessionServices, 'events' | 'launcher' | 'questions'>) {
    this.#services = {
      ...services,
      changed: this.changed,
      turnsFile: (id) => join(stateDir, 'turns', `${id}.jsonl`),
      saveRecord: (session) => (isPast(session.record.shelf) ? this.#history.put([session]) : this.save()),
    };
    const sessionOf = (record: SessionRecord): Session => new Session(record, this.#services);
    this.#store = openStore(join(stateDir, 'sessions.json'), FORMAT, z.array(sessionRecordSchema), []);
    this.#present = new Map(this.#store.data.map((record) => [record.id, sessionOf(record)]));
    this.#history = new History(join(stateDir, 'history.jsonl'), sessionOf);
  }

  get live(): Session[] {
    return this.on('live');
  }

  get stashed(): Session[] {
    return this.on('stashed');
  }

  /** In no order that means anything. One that a crash left in both files was never reported as moved, and is present. */
  on(shelf: Shelf): Session[] {
    const sessions = isPast(shelf)
      ? this.#history.all.filter(({ id }) => !this.#present.has(id))
      : [...this.#present.values()];
    return sessions.filter(({ record }) => record.shelf === shelf);
  }

  /** The live ones in the tree's order; others with the last to be shelved first. */
  listed(shelf: Shelf): Session[] {
    const sessions = inTreeOrder(this.on(shelf));
    return sessions.sort((a, b) => (b.record.shelvedAt ?? 0) - (a.record.shelvedAt ?? 0));
  }

  liveById(id: string | undefined): Session | undefined {
    const session = this.#present.get(id ?? '');
    return session?.record.shelf === 'live' ? session : undefined;
  }

  byId(id: string | undefined): Session | undefined {
    return id === undefined ? undefined : (this.#present.get(id) ?? this.#history.byId(id));
  }

  resolve(target: string, visible: (session: Session) => boolean, lookup: Lookup = {}): Session {
    return this.#present.get(target.trim().toLowerCase()) ?? findSession(this, target, visible, lookup);
  }

  titled(title: string, shelf: Shelf): Session[] {
    if (!isPast(shelf)) return this.on(shelf);
    return this.#history.named(title).filter(({ id, record }) => record.shelf === shelf && !this.#present.has(id));
  }

  add(record: SessionRecord): Session {
    const session = new Session(record, this.#services);
    if (isPast(record.shelf)) this.#history.put([session]);
    else this.arrange([session], () => ({}));
    return session;
  }

  save(): void {
    this.#write([...this.#present.values()].map(({ record }) => record));
  }

  /** Changes the sessions and puts them last, or just before `next`. A failed write leaves them as they were. */
  arrange(sessions: Session[], changes: Changes, next?: Session): void {
    const changed = new Map(sessions.map((session) => [session, changes(session)]));
    const order = [...this.#present.values()].filter((session) => !changed.has(session));
    order.splice(next ? order.indexOf(next) : order.length, 0, ...sessions);
    this.#commit(order, changed);
  }

  /** Moves a subtree, its root first, to another shelf. */
  move(sessions: Session[], shelf: Shelf, more: Changes): void {
    // It also tells which sessions were shelved together.
    this.#lastShelvedAt = Math.max(Date.now(), this.#lastShelvedAt + 1);
    const shelvedAt = shelf === 'live' ? undefined : this.#lastShelvedAt;
    const changed = new Map(sessions.map((session) => [session, { ...more(session), shelf, shelvedAt }]));
    const changes: Changes = (session) => changed.get(session) ?? {};
    const fromHistory = sessions.filter(({ record }) => isPast(record.shelf));
    // They are written to their new file before they leave the old one.
    if (isPast(shelf)) {
      this.#history.put(sessions, changes);
      this.#commit(
        [...this.#present.values()].filter((session) => !changed.has(session)),
        changed,
      );
    } else {
      this.arrange(sessions, changes);
      if (fromHistory.length > 0) this.#history.remove(fromHistory);
    }
  }

  /** Leaves nothing of closed sessions but their events. */
  erase(sessions: Session[]): void {
    for (const { id } of sessions) rmSync(this.#services.turnsFile(id), { force: true });
    this.#history.erase(sessions);
  }

  /** The session, and then those below it on its shelf. */
  subtree(session: Session): Session[] {
    const { shelf, shelvedAt } = session.record;
    const together = this.on(shelf).filter(({ record }) => record.shelvedAt === shelvedAt);
    return inTreeOrder(together, [session]);
  }

  /** How many levels of the live tree lie above and include it. */
  levelOf(session: Session | undefined): number {
    return session ? this.levelOf(this.liveById(session.record.parentId)) + 1 : 0;
  }

  /** Whether `session` is `ancestor`, lies below it, or was opened from there. */
  descendsFrom(session: Session, ancestor: Session): boolean {
    const above = new Set<string | undefined>([session.id]);
    for (const id of above) {
      if (above.has(ancestor.id)) return true;
      const { parentId, opener } = this.byId(id)?.record ?? {};
      above.add(parentId).add(opener?.role === 'session' ? opener.sessionId : undefined);
    }
    return false;
  }

  /** Tells those who wait for a session, if there is one, that something kept outside it has changed. */
  announce(id: string | undefined): void {
    this.liveById(id)?.announce();
  }

  #commit(order: Session[], changed: Map<Session, Partial<SessionRecord>>): void {
    this.#write(order.map((session) => ({ ...session.record, ...changed.get(session) })));
    this.#present = new Map(order.map((session) => [session.id, session]));
    for (const [{ record }, changes] of changed) Object.assign(record, changes);
  }

  #write(records: SessionRecord[]): void {
    this.#store.data = records;
    this.#store.write();
  }
}
