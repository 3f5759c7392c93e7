// From a name as someone wrote it to a key of the table.
import { distance } from 'fastest-levenshtein';
import type * as z from 'zod';
import { MaestroError } from '../errors.ts';
import { KEYS, marksOf, type SettingKey, TABLE } from './table.ts';

/** Further than this from every key, a name is no slip of the finger. */
const MAX_TYPOS = 3;

/** Keys by their names and aliases, in lower case. */
export const spellingsOf = <Key extends string>(table: Record<Key, z.ZodType>): Map<string, Key> =>
  new Map(
    (Object.keys(table) as Key[]).flatMap((key) =>
      [key, ...(marksOf(table[key]).aliases ?? [])].map((name) => [name.toLowerCase(), key] as const),
    ),
  );

const SPELLINGS = spellingsOf(TABLE);

export const findKey = (name: string): SettingKey | undefined => SPELLINGS.get(name.trim().toLowerCase());

export const groupOf = (key: SettingKey): string => key.replace(/\..*/, '');

const keysIn = (group: string): SettingKey[] =>
  KEYS.filter((key) => groupOf(key).toLowerCase() === group.trim().toLowerCase());

/** Also finds a key whose group was left out. */
export function nearestKey(name: string): SettingKey | undefined {
  const given = name.toLowerCase();
  const typosTo = (key: string): number =>
    given.length > key.length + MAX_TYPOS
      ? Infinity
      : Math.min(distance(given, key), 1 + 2 * distance(given, key.replace(/.*\./, '')));
  const [nearest] = KEYS.map((key) => ({ key, typos: typosTo(key.toLowerCase()) })).sort((a, b) => a.typos - b.typos);
  return nearest && nearest.typos <= MAX_TYPOS ? nearest.key : undefined;
}

export function explainUnknown(name: string): string {
  const nearest = keysIn(name).length === 0 && nearestKey(name);
  const group = keysIn(name.replace(/\..*/, ''));
  const others = group.length > 0 ? `its group has: ${group.join(', ')}` : '"maestro settings list" has them all';
  return `there is no setting "${name}" (${nearest ? `did you mean "${nearest}"?` : others})`;
}

export function keyNamed(name: string): SettingKey {
  const key = findKey(name);
  if (key) return key;
  throw new MaestroError('invalid_input', `${explainUnknown(name).replace(/^t/, 'T')}.`);
}

/** With no group, all of them. */
export function keysOfGroup(group?: string): SettingKey[] {
  const keys = group === undefined ? KEYS : keysIn(group);
  if (keys.length > 0) return keys;
  const groups = [...new Set(KEYS.map(groupOf))].join(', ');
  throw new MaestroError('invalid_input', `There is no group of settings "${group}". Choose from: ${groups}.`);
}
