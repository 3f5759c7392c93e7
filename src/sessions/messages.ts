// What a caller's text becomes before it is typed.
import { MaestroError } from '../base/errors.ts';
import type { Settings } from '../base/settings.ts';
import type { Caller } from './caller.ts';
import type { Message } from './model.ts';
import type { Agent } from './providers/provider.ts';

/** Every control character but tab and newline. An escape among them could end a paste and press keys. */
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f]/g;
/** A path such as /etc/hosts is no command. */
const SLASH_COMMAND = /^\/[a-z][\w:-]*(\s|$)/i;
const COMPACT_COMMAND = /^\/compact(\s|$)/;
/** An agent attaches the file of an `@path` without asking, also from outside its workspace. */
const MENTION = /(?<![\w\\'"`/.-])@/g;
const QUOTED_OUTSIDE_MENTION = /(?<![\w\\'"`/.-])(?=@"([/~]|[^"\n]{0,4096}\.\.\/))/g;
const SENDER_LINE = /^\[From [^\]\n]*\]?/;
const MAX_TITLE_CHARS = 60;

export const cleanText = (text: string): string =>
  text
    .replace(/^\uFEFF/, '')
    .replace(/\r\n?/g, '\n')
    .replace(CONTROLS, '');

export const oneLine = (text: string): string => cleanText(text).replace(/\s+/g, ' ').trim();

/** For text that is not the owner's own. */
export function withoutMentions(text: string): string {
  if (!text.includes('@')) return text;
  return text.replace(QUOTED_OUTSIDE_MENTION, '\\').replace(/\S+/g, (word) => {
    const lastStepUp = word.lastIndexOf('../');
    return word.replace(MENTION, (sign, at: number) =>
      at < lastStepUp || /[/~]/.test(word.charAt(at + 1)) ? '\\@' : sign,
    );
  });
}

/** From a title that an agent has given its conversation, or from the first message until it has. */
export function titleFrom(prompt: string): string {
  const characters = [
    ...oneLine(/\S.*/.exec(prompt.replace(SENDER_LINE, ''))?.[0].slice(0, 4 * MAX_TITLE_CHARS) ?? ''),
  ];
  return characters.length > MAX_TITLE_CHARS
    ? `${characters.slice(0, MAX_TITLE_CHARS - 1).join('')}…`
    : characters.join('');
}

export function assertSize(text: string, settings: Settings): void {
  const bytes = Buffer.byteLength(text);
  settings.enforce(
    'limits.messageBytes',
    bytes,
    `The message has ${bytes} bytes`,
    'Put it in a file and send the path',
  );
}

/** Undefined if the text is no /compact command. */
export const compactInstructions = (text: string): string | undefined =>
  COMPACT_COMMAND.test(text) ? text.replace(COMPACT_COMMAND, '') : undefined;

/** Instructions that the agent's own command cannot take would go to the model as a prompt, so they are left out. */
export const compactMessage = (instructions: string, agent: Agent<unknown>): Message => ({
  text: agent.compactTakesInstructions ? withoutMentions(oneLine(instructions)) : '',
  compact: true,
});

/** With no `agent`, the text is for a shell. */
export function composeMessage(
  given: string,
  caller: Caller,
  agent: Agent<unknown> | undefined,
  settings: Settings,
): Message {
  assertSize(given, settings);
  const text = cleanText(given);
  if (!agent) return { text };
  if (!text.trim()) throw new MaestroError('invalid_input', 'The message is empty. To press Enter, use "send_key".');
  if (caller.role !== 'owner')
    return { text: withoutMentions(caller.session ? `[From ${caller.session.label}]\n${text}` : text) };
  const instructions = compactInstructions(text);
  if (instructions !== undefined) return compactMessage(instructions, agent);
  return SLASH_COMMAND.test(text) ? { text: text.trim(), command: true } : { text };
}
