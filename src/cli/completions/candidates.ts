// What may come next on a command line, from the verbs' cards.
import type { Field, ToolCard } from '../../base/client/contract.ts';
import { flagsOf, kebab } from '../arguments.ts';
import { standsForRun, verblessFlags } from '../run/words.ts';
import { type Candidate, type Lister, listerOf } from './listers.ts';

/** `lead` is the part of the current word that is already settled, as in `--kind=`. */
export type Expected = { lead: string } & (
  | { kind: 'words'; candidates: Candidate[] }
  | { kind: 'listed'; lister: Lister }
  | { kind: 'files' | 'folders' }
);

/** By the name of a field. */
const PATHS = [
  ['folders', /^(cwd|dir|folder|project|worktree)$|(Dir|Root)$/],
  ['files', /^(file|path|handoff|out|output|plan|requirements)$|File$/],
] as const;

/** A flag that any verb may have before it, with or without its value. */
const CALL_SETTING = /^--(set|config-dir)(=|$)/;

const words = (candidates: Candidate[], lead = ''): Expected => ({ kind: 'words', candidates, lead });

const flagOf = ({ name }: Field): string => `--${kebab(name)}`;

/** A field that takes more spellings than its choices has no enum, and lists them in its description. */
const choicesOf = ({ choices, description }: Field): string[] | undefined =>
  choices ?? /^One of (\w+(?:, \w+)+)\./.exec(description)?.[1]?.split(', ');

function valuesFor(card: ToolCard, field: Field | undefined, lead = ''): Expected {
  const choices = field && choicesOf(field)?.map((word) => ({ word }));
  if (choices) return words(choices, lead);
  // A thing is placed before or after another of its own sort.
  const name = (/^(before|after)$/.test(field?.name ?? '') ? card.cli.positionals?.[0] : field?.name) ?? '';
  const lister = listerOf(card, name);
  if (lister) return { kind: 'listed', lister, lead };
  const kind = PATHS.find(([, pattern]) => pattern.test(name))?.[0];
  return kind ? { kind, lead } : words([]);
}

/** The verbs, or with a noun the second words of its verbs. */
function verbsAfter(verbs: ToolCard[], noun: string[]): Candidate[] {
  const next = new Map<string, string | undefined>();
  for (const { verb, summary } of verbs) {
    const parts = verb.split(' ');
    const word = noun.every((part, index) => part === parts[index]) && parts[noun.length];
    if (word) next.set(word, parts.length === noun.length + 1 ? summary : next.get(word));
  }
  return [...next].map(([word, about]) => ({ word, about }));
}

function expectedBy(card: ToolCard, before: string[], current: string): Expected {
  const flags = flagsOf(card);
  const takingValue = (word = ''): Field | undefined =>
    flags.find((field) => (flagOf(field) === word || `-${field.short}` === word) && field.type !== 'boolean');
  let positions = 0;
  let onlyText = false;
  for (let index = 0; index < before.length; index++) {
    const word = before[index];
    if (onlyText || !/^-(-|[a-z]$)/.test(word ?? '')) positions++;
    else if (word === '--') onlyText = true;
    else if (takingValue(word) && ++index === before.length) return valuesFor(card, takingValue(word));
  }
  const [, attached] = /^(--[\w-]+)=/.exec(current) ?? [];
  if (attached && !onlyText) return valuesFor(card, takingValue(attached), `${attached}=`);

  const { positionals = [], several } = card.cli;
  const fieldAt = (position: number): Field | undefined =>
    card.fields.find(({ name }) => name === positionals.at(position));
  const positional = fieldAt(positions) ?? (several || fieldAt(-1)?.type === 'array' ? fieldAt(-1) : undefined);
  if (onlyText || (!current.startsWith('-') && positional)) return valuesFor(card, positional);
  const unused = flags.filter((field) => field.type === 'array' || !before.includes(flagOf(field)));
  return words([
    ...unused.map((field) => ({ word: flagOf(field), about: field.description })),
    { word: '--json', about: 'Print the reply as JSON.' },
    { word: '--help', about: 'Explain this verb.' },
  ]);
}

/** `before` are the words between `maestro` and the current one. */
export function expectedAfter(verbs: ToolCard[], before: string[], current: string): Expected {
  const [, setting, attached] = CALL_SETTING.exec(before[0] ?? '') ?? [];
  if (setting && (attached || before.length > 1)) return expectedAfter(verbs, before.slice(attached ? 1 : 2), current);
  if (setting) return setting === 'set' ? words([]) : { kind: 'folders', lead: '' };
  if (before[0] === 'help') return words(verbsAfter(verbs, before.slice(1)));
  if (before.length === 0 && current.startsWith('-'))
    return words(
      [
        '--help',
        '--json',
        '--version',
        '--set',
        '--config-dir',
        ...verblessFlags(verbs).filter((flag) => flag.startsWith('--')),
      ].map((word) => ({ word })),
    );
  if (before.length === 0 && /[./]/.test(current)) return { kind: 'files', lead: '' };
  if (standsForRun(verbs, before[0] ?? '')) return expectedAfter(verbs, ['run', ...before], current);
  const next = current.startsWith('-') ? [] : verbsAfter(verbs, before);
  if (next.length > 0) return words(next);
  const card = [2, 1].flatMap((length) => verbs.filter(({ verb }) => verb === before.slice(0, length).join(' ')))[0];
  return card ? expectedBy(card, before.slice(card.verb.split(' ').length), current) : words([]);
}
