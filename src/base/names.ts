// Finds a saved thing, such as an automation, by what a caller has called it.
import { MaestroError } from './errors.ts';

const SHORT_ID = /^[\da-f]{8}/;
const MAX_CANDIDATES_SHOWN = 10;

/**
 * An id or a whole name, else the start of either. `lister` is the tool that shows them all.
 * With `strict`, no start of a name will do.
 */
export function findNamed<Item extends { id: string; name: string }>(
  items: Item[],
  given: string,
  what: string,
  lister: string,
  strict = false,
): Item {
  const wanted = given.trim().toLowerCase();
  const where = (matches: (name: string) => boolean): Item[] =>
    items.filter(({ id, name }) => matches(id) || matches(name.toLowerCase()));
  const exact = where((name) => name === wanted);
  const byId = items.filter(({ id }) => SHORT_ID.test(wanted) && id.startsWith(wanted));
  const found = exact.length > 0 ? exact : strict ? byId : where((name) => name.startsWith(wanted));
  if (found[0] && found.length === 1) return found[0];
  if (found.length === 0)
    throw new MaestroError(
      'not_found',
      `No ${what} has the id or ${strict ? 'whole ' : ''}name "${given}". "${lister}" shows them.`,
    );
  const names = found.slice(0, MAX_CANDIDATES_SHOWN).map(({ name }) => `"${name}"`);
  throw new MaestroError('ambiguous_target', `"${given}" matches ${found.length} ${what}s: ${names.join(', ')}.`);
}
