// Finds what answers a question in plain words. The index is made for each search, so none of it is held at rest.
import MiniSearch from 'minisearch';
import { stemmer } from 'stemmer';

export interface Searchable {
  title: string;
  text: string;
  context?: string;
  weight?: number;
}

const FILLERS = new Set(
  `a about an and any are as at be by can could do does for from get have how i if in into is it its me my maestro of on
  many most much one or should so that the their them there this to use uses using
  want was way what when where which who why will with you your`.split(/\s+/),
);

/** The manual has one word for each thing. These are others that people bring. */
const MANUAL_WORDS = new Map(
  Object.entries({
    tab: 'session',
    switch: 'swap',
    undo: 'restore',
    quota: 'limit',
    rate: 'usage',
    kill: 'close',
    config: 'settings',
    preference: 'settings',
    alert: 'notification',
    statistics: 'stats',
    spend: 'cost',
    mute: 'snooze',
    login: 'sign',
    boot: 'service',
  }).map(([theirs, ours]) => [stemmer(theirs), stemmer(ours)]),
);

const MAX_QUESTION_WORDS = 50;

const tokenize = (text: string): string[] => text.toLowerCase().match(/[\p{L}\d]+/gu) ?? [];

const stemOf = (word: string): string | null => (FILLERS.has(word) ? null : stemmer(word));

/** Best first. */
export function search<Entry extends Searchable>(entries: Entry[], question: string): Entry[] {
  const stems = tokenize(question)
    .slice(0, MAX_QUESTION_WORDS)
    .flatMap((word) => stemOf(word) ?? []);
  const known = new Map<string, string | null>();
  const index = new MiniSearch({
    fields: ['title', 'text', 'context'],
    tokenize,
    processTerm: (word) => (known.has(word) ? known : known.set(word, stemOf(word))).get(word),
  });
  index.addAll(entries.map(({ title, text, context }, id) => ({ id, title, text, context })));
  const terms = new Set(stems.flatMap((stem) => [stem, MANUAL_WORDS.get(stem) ?? stem]));
  return index
    .search([...terms].join(' '), {
      processTerm: (stem) => stem,
      boost: { title: 2 },
      boostDocument: (id) => entries[id]?.weight ?? 1,
      prefix: (stem) => stem.length > 3,
      fuzzy: (stem) => (stem.length > 5 ? 1 : 0),
    })
    .flatMap(({ id }) => entries[id] ?? []);
}
