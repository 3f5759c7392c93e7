// The daemon words its errors for MCP. Here its names for tools and fields become the CLI's.
import type { Reply, ToolCard } from '../base/client/contract.ts';
import { type ErrorCode, MaestroError } from '../base/errors.ts';
import { flagsOf, kebab } from './arguments.ts';

/** These quote another program, or speak of MCP on purpose. */
const VERBATIM: ErrorCode[] = ['program_failed', 'daemon_unavailable', 'invalid_settings', 'internal'];

/** A quotation, or names with commas between them that are no part of a path or of a longer word. */
const NAMES = /"([^"]*)"|(?<![^\s(])\w+(?:, \w+)*(?=[:;,.)]?(?:\s|$))/g;

/** What comes before a session's title, and before a list of fields. */
const BEFORE_TITLE = /\b[0-9a-f]{8} $/;
const BEFORE_FIELDS = /\bone of $/;

export function respell(error: MaestroError, card: ToolCard, verbs: ToolCard[], input: Reply): MaestroError {
  // Whoever names a tool, as `call` has them do, is using MCP's names.
  if (VERBATIM.includes(error.code) || 'tool' in input) return error;
  const spellings = new Map([
    ...verbs.map(({ name, verb }) => [name, verb] as const),
    ...card.fields.map(({ name }) => [name, kebab(name)] as const),
    ...flagsOf(card).map(({ name }) => [name, `--${kebab(name)}`] as const),
  ]);
  const typed = JSON.stringify(Object.values(input));
  // A name of one plain word may be just a word, and what the user typed stays as it is.
  const isCertain = (name: string): boolean => /[_A-Z]/.test(name) && spellings.has(name) && !typed.includes(name);
  // In quotes it is a flag, unless it could as well be a verb or a value.
  const isFlag = (name: string): boolean =>
    flagsOf(card).some((flag) => flag.name === name) &&
    !verbs.some(({ verb }) => verb === name) &&
    !typed.includes(`"${name}"`);
  const message = error.message.replace(NAMES, (text, quoted: string | undefined, at: number) => {
    const follows = (lead: RegExp): boolean => lead.test(error.message.slice(Math.max(at - 10, 0), at));
    if (quoted !== undefined) {
      if (follows(BEFORE_TITLE)) return text;
      if (isFlag(quoted)) return `--${kebab(quoted)}`;
      return isCertain(quoted) ? `"${spellings.get(quoted)}"` : text;
    }
    const names = text.split(', ');
    const isListOfNames =
      (follows(BEFORE_FIELDS) || names.some(isCertain)) && names.every((name) => spellings.has(name));
    return names.map((name) => (isListOfNames || isCertain(name) ? spellings.get(name) : name)).join(', ');
  });
  return new MaestroError(error.code, message);
}
