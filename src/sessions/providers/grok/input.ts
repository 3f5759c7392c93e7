// Types a message into Grok so that it arrives as text.
import { MaestroError } from '../../../base/errors.ts';
import type { Message } from '../../model.ts';
import { paste } from '../composer.ts';
import { ignoredChoice } from './folder.ts';
import type { GrokState } from './signals.ts';

/** These run as commands or end the program, even after a space, so only something visible can precede them. */
const ACTS_AS_COMMAND = /^\s*(\/|!\s|(exit|quit|:\w{1,3}!?)\s*$)/i;
/** A paste of nothing but an image's path becomes an attachment. */
const ENDS_AS_IMAGE = /\.(png|jpe?g|gif|webp|bmp|tiff?)['"]?$/i;
/**
 * Grok attaches the file of an `@path` after any punctuation too, even after the backslash that escapes it for other
 * agents. A closing quote or bracket counts as part of the path, so code such as `'@/lib'` can stay as it is.
 */
function escapeMentions(word: string): string {
  if (!word.includes('@') || /['"`)\]][,;.]?$/.test(word)) return word;
  const lastStepUp = word.lastIndexOf('../');
  return word.replace(/(?<=[^\p{L}\p{N}]@)/gu, (_, at: number) => (at <= lastStepUp || word[at] === '/' ? '\\' : ''));
}

function disarm(text: string): string {
  const escaped = text.replace(/\S+/g, escapeMentions);
  const isPath = /^\s*(['"~]|file:)/.test(text) && ENDS_AS_IMAGE.test(text.trimEnd());
  return ACTS_AS_COMMAND.test(text) || isPath ? `[message] ${escaped}` : escaped;
}

/** A list of files would take the Enter after an `@word`, and a backslash would escape it. Grok keeps the space. */
function closed(text: string): string {
  const lastWord = text.slice(Math.max(text.lastIndexOf(' '), text.lastIndexOf('\n')) + 1);
  return /@|^\/|\\$/.test(lastWord) ? `${text} ` : text;
}

export function encode({ text, command, compact, staged }: Message, { wanted, conversation }: GrokState): string {
  const ignored = !command && wanted && conversation && ignoredChoice(conversation.folder, wanted);
  if (ignored) throw new MaestroError('invalid_input', ignored);
  const words = compact ? `/compact ${text}` : command ? text : disarm(text);
  return staged ? paste(words) : `${paste(closed(words))}\r`;
}
