// Turns a verb's command line into its tool's input.
import meow from 'meow';
import type { Field, Reply, ToolCard } from '../base/client/contract.ts';
import { MAX_MESSAGE_BYTES } from '../base/client/contract.ts';
import { MaestroError } from '../base/errors.ts';
import { parseJson } from '../base/lines.ts';

export class UsageError extends Error {}

const COMMON_FLAGS = ['json', 'help'].map(
  (name): Field => ({ name, type: 'boolean', required: false, description: '' }),
);

/** One word, with or without a value. "- fix this" and "--verbose is broken" are text. */
const LOOKS_LIKE_FLAG = /^(--[a-z][\w-]*(=|$)|-[a-z]+$)/i;

const GUARD = ':';

export const kebab = (name: string): string => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

/** The fields that are given by name. */
export const flagsOf = ({ fields, cli }: ToolCard): Field[] =>
  fields.filter(({ name }) => !cli.positionals?.includes(name) && name !== cli.several);

const meaningOf = ({ choices, description }: Field): string =>
  [choices && `One of: ${choices.join(', ')}.`, description].filter(Boolean).join(' ');

function unknownFlag(card: ToolCard, word: string): UsageError {
  const known = [...flagsOf(card), ...COMMON_FLAGS].map(({ name }) => `--${kebab(name)}`).join(', ');
  const asText = card.cli.stdin ? ' To give text that looks like a flag, put -- before it.' : '';
  return new UsageError(`${card.verb} has no flag ${word.split('=')[0]}. Its flags are: ${known}.${asText}`);
}

/**
 * Left to itself, meow takes text that starts with a dash for flags, strips quotes, drops empty values, and lets a switch
 * swallow a following "true". So it gets only the flags, each as `--name=value`, with a guard before the value.
 */
function separate(card: ToolCard, argv: string[]): { flags: string[]; positionals: string[] } {
  const fields = new Map([...card.fields, ...COMMON_FLAGS].map((field) => [`--${kebab(field.name)}`, field]));
  for (const field of card.fields) if (field.short) fields.set(`-${field.short}`, field);
  const flags: string[] = [];
  const positionals: string[] = [];
  const words = [...argv];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (word === '--') positionals.push(...words.splice(0));
    else if (!LOOKS_LIKE_FLAG.test(word)) positionals.push(word);
    else {
      const [, name = '', attached] = /^([^=]*)(?:=(.*))?$/s.exec(word === '-h' ? '--help' : word) ?? [];
      const negated = attached === undefined ? fields.get(name.replace(/^--no-/, '--')) : undefined;
      const field = fields.get(name) ?? (negated?.type === 'boolean' ? negated : undefined);
      if (!field) throw unknownFlag(card, word);
      // Taking the next flag for the value would hide a forgotten one.
      const bare =
        field.type === 'boolean' ? String(fields.has(name)) : fields.has(words[0] ?? '') ? undefined : words[0];
      const value = attached ?? bare;
      if (value === undefined) throw new UsageError(`${name} needs a value. ${meaningOf(field)}`.trim());
      if (attached === undefined && field.type !== 'boolean') words.shift();
      flags.push(`--${kebab(field.name)}=${GUARD}${value}`);
    }
  }
  return { flags, positionals };
}

async function readStdin(): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    // JSON can make six bytes of one.
    if (size > MAX_MESSAGE_BYTES / 6)
      throw new MaestroError(
        'limit_exceeded',
        'The text on stdin is far past the limit for a message. Send the path of a file instead.',
      );
    chunks.push(chunk);
  }
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new UsageError('The text on stdin is not UTF-8.');
  }
}

function convert({ name, type, description }: Field, text: string): unknown {
  const converters = {
    string: () => text,
    array: () => text,
    number: () => (text.trim() === '' || !Number.isFinite(Number(text)) ? undefined : Number(text)),
    boolean: () => (text === 'true' || text === 'false' ? text === 'true' : undefined),
    object: () => parseJson(text),
  };
  const value = converters[type]();
  if (value !== undefined) return value;
  const expected = {
    number: 'a number',
    boolean: 'true or false',
    object: 'a JSON object',
    string: 'text',
    array: 'text',
  };
  throw new UsageError(`${kebab(name)} must be ${expected[type]}, not "${text}". ${description}`.trim());
}

/** For a word too many: the flag that has it as a choice, or the verb's only flag for a value, if its example has that. */
function hintFor(card: ToolCard, word: string, flags: string[]): string {
  const { examples = [], positionals = [] } = card.cli;
  const valued = flagsOf(card).filter(({ type }) => type !== 'boolean');
  const isUsual = ({ name }: Field): boolean =>
    valued.length === 1 && examples.some((example) => example.includes(`--${kebab(name)} `));
  const meant = valued
    .filter(({ name }) => !flags.some((flag) => flag.startsWith(`--${kebab(name)}=`)))
    .find((field) => field.choices?.includes(word.toLowerCase()) ?? isUsual(field));
  if (meant) return ` Did you mean --${kebab(meant.name)} ${/\s/.test(word) ? `"${word}"` : word}?`;
  return positionals.length > 0 ? ' Put quotes round text with spaces.' : '';
}

function placePositionals(card: ToolCard, given: string[], flags: string[]): Record<string, string[]> {
  const { verb, cli, fields } = card;
  const { positionals = [], several, joinsWords } = cli;
  const last = positionals.length - 1;
  const words = joinsWords && given.length > last ? [...given.slice(0, last), given.slice(last).join(' ')] : given;
  if (words.length <= positionals.length)
    return Object.fromEntries(words.map((word, index) => [positionals[index], [word]]));
  if (several) return { [several]: words };
  if (fields.some(({ name, type }) => name === positionals[last] && type === 'array'))
    return Object.fromEntries(
      positionals.map((name, index) => [name, words.slice(index, index < last ? index + 1 : undefined)]),
    );
  const extra = words[positionals.length] ?? '';
  throw new UsageError(`${verb} has no use for "${extra}".${hintFor(card, extra, flags)} See "maestro help ${verb}".`);
}

export async function parseArguments(
  card: ToolCard,
  argv: string[],
): Promise<{ input: Reply; json: boolean; help: boolean }> {
  const fields = [...card.fields, ...COMMON_FLAGS];
  const { flags, positionals } = separate(card, argv);
  const parsed = meow({
    importMeta: { url: import.meta.url } as ImportMeta,
    // Spares meow the search for a package.json.
    pkg: { name: 'maestro', bin: 'maestro' },
    argv: flags,
    autoHelp: false,
    autoVersion: false,
    allowUnknownFlags: false,
    flags: Object.fromEntries(fields.map(({ name }) => [name, { type: 'string', isMultiple: true } as const])),
  });
  if (parsed.flags.help?.length) return { input: {}, json: false, help: true };

  const placed = placePositionals(card, positionals, flags);
  const values: Reply = {};
  for (const field of fields) {
    const { name, type } = field;
    const texts = [...(placed[name] ?? []), ...(parsed.flags[name] ?? []).map((value) => value.slice(GUARD.length))];
    const [text] = texts;
    if (text === undefined) {
      if (field.required) throw new UsageError(`${card.verb} needs <${kebab(name)}>. See "maestro help ${card.verb}".`);
    } else if (type === 'array') values[name] = texts;
    else if (texts.length > 1) throw new UsageError(`${kebab(name)} was given more than once.`);
    else values[name] = convert(field, text === '-' && card.cli.stdin?.includes(name) ? await readStdin() : text);
  }
  const { json, ...input } = values;
  return { input, json: json === true, help: false };
}
