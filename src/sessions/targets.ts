// Finds the session that a caller has named.
import { MaestroError } from '../base/errors.ts';
import { SHELVES, type Shelf } from './model.ts';
import type { Session } from './session.ts';
import type { Tree } from './tree.ts';

const MAX_CANDIDATES_SHOWN = 10;
/** As ids are shown. */
const SHORT_ID = /^[\da-f]{8}/;

const given = ({ id, record }: Session): (string | undefined)[] => [id, record.title];
/** A derived title changes as the agent works, so it must not take a name away from a session that was given it. */
const derived = ({ title, record }: Session): string[] => (record.title ? [] : [title, record.spec.kind]);

function ambiguity(target: string, found: Session[]): MaestroError {
  const names = found.slice(0, MAX_CANDIDATES_SHOWN).map(({ name }) => name);
  if (found.length > names.length) names.push('and more');
  return new MaestroError(
    'ambiguous_target',
    `"${target}" matches ${found.length} sessions: ${names.join(', ')}. Use an id.`,
  );
}

/** An id, else a whole title, else the start of either; a live session before a shelved one. */
export function findSession(
  tree: Tree,
  target: string,
  visible: (session: Session) => boolean,
  first?: Shelf,
): Session {
  const wanted = target.trim().toLowerCase();
  const is = (name = ''): boolean => name.toLowerCase() === wanted;
  const starts = (name = ''): boolean => name.toLowerCase().startsWith(wanted);
  // A live session's short id is found without a look at the history.
  const firstShelves: Shelf[] = first ? [first] : SHORT_ID.test(wanted) ? ['live'] : [];
  for (const shelves of [firstShelves, SHELVES]) {
    for (const matches of [is, starts]) {
      for (const shelf of shelves) {
        const candidates = tree.on(shelf);
        for (const namesOf of [given, derived]) {
          const found = candidates.filter(
            (each) => namesOf(each).some(matches) && (each.id === wanted || visible(each)),
          );
          if (found.length > 1) throw ambiguity(target, found);
          if (found[0]) return found[0];
        }
      }
    }
  }
  throw new MaestroError('not_found', `No session has the id or title "${target}". "list" shows the sessions.`);
}
