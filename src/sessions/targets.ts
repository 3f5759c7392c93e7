// Finds the session that a caller has named.
import { MaestroError } from '../base/errors.ts';
import { PUT_AWAY, SHELVES, type Shelf } from './model.ts';
import type { Session } from './session.ts';

const MAX_CANDIDATES_SHOWN = 10;
/** As ids are shown. */
const SHORT_ID = /^[\da-f]{8}/;

export interface Lookup {
  /** The shelf on which the caller means to look. */
  first?: Shelf;
  /** For what cannot be undone: no start of a title will do, and no name that is on two shelves. */
  strict?: boolean;
}

/** Where to look. `titled` may give more than those with the title, and spares a look at the whole history. */
export interface Shelved {
  on(shelf: Shelf): Session[];
  titled(title: string, shelf: Shelf): Session[];
}

const given = ({ id, record }: Session): (string | undefined)[] => [id, record.title];
/** A derived title changes as the agent works, so it must not take a name away from a session that was given it. */
const derived = ({ title, record }: Session): string[] => (record.title ? [] : [title, record.spec.kind]);

export const namesOf = (session: Session): string[] =>
  [...given(session), ...derived(session)].flatMap((name) => name?.toLowerCase() ?? []);

function whereabouts({ cwd, record: { shelf, shelvedAt, createdAt } }: Session): string {
  const minutes = Math.round((Date.now() - (shelvedAt ?? createdAt)) / 60_000);
  const age = minutes < 120 ? `${minutes} min` : `${Math.round(minutes / 60)} h`;
  return `in ${cwd}, ${shelf === 'live' ? 'opened' : PUT_AWAY[shelf].word} ${age} ago`;
}

function theOnly(target: string, found: Session[]): Session | undefined {
  if (found.length < 2) return found[0];
  const shown = found.slice(0, MAX_CANDIDATES_SHOWN);
  const alike = new Set(shown.map(({ title }) => title)).size < shown.length;
  const names = shown.map((session) => (alike ? `${session.name} (${whereabouts(session)})` : session.name));
  if (found.length > names.length) names.push('and more');
  throw new MaestroError(
    'ambiguous_target',
    `"${target}" matches ${found.length} sessions: ${names.join(', ')}. Use an id.`,
  );
}

/** An id, else a whole title, else the start of either; a live session before a shelved one. */
export function findSession(
  sessions: Shelved,
  target: string,
  visible: (session: Session) => boolean,
  { first = 'live', strict }: Lookup,
): Session {
  const wanted = target.trim().toLowerCase();
  const shelves = [...new Set([first, ...SHELVES])];
  const among = (candidates: Session[], matches: (name: string) => boolean): Session[] => {
    const by = (names: typeof given): Session[] =>
      candidates.filter(
        (each) =>
          names(each).some((name) => name && matches(name.toLowerCase())) && (each.id === wanted || visible(each)),
      );
    const named = by(given);
    return named.length > 0 ? named : by(derived);
  };
  const byShortId = (shelf: Shelf): Session[] =>
    SHORT_ID.test(wanted) ? sessions.on(shelf).filter((each) => each.id.startsWith(wanted) && visible(each)) : [];
  const exactly = (shelf: Shelf): Session[] => among(sessions.titled(wanted, shelf), (name) => name === wanted);
  const byStart = (shelf: Shelf): Session[] => among(sessions.on(shelf), (name) => name.startsWith(wanted));
  const onEach = (search: typeof exactly): (() => Session[])[] =>
    strict ? [() => shelves.flatMap(search)] : shelves.map((shelf) => () => search(shelf));
  // A live session's short id is found without a look at the history.
  for (const search of [() => byShortId('live'), ...onEach(exactly), ...onEach(strict ? byShortId : byStart)]) {
    const session = theOnly(target, search());
    if (session) return session;
  }
  const way = strict ? 'Erasing needs a whole title, or 8 characters of an id.' : '"list" shows the sessions.';
  throw new MaestroError('not_found', `No session has the id or title "${target}". ${way}`);
}
