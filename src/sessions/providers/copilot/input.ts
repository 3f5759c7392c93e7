// Types a message into Copilot so that it arrives as text.
import type { Message } from '../../model.ts';
import type { Screen } from '../../terminal/protocol.ts';
import { paste, readRuledComposer } from '../composer.ts';
import type { ComposerState, Stash, Unstashable } from '../provider.ts';

/** Copilot trims the text before it looks for these, so only something visible can precede them. */
const ACTS_AS_COMMAND = /^\s*([!/]|(exit( print)?|quit|help|[?$])\s*$)/i;
/** Copilot keeps a paste out of the composer for 200 ms, or until a key comes. */
const END_KEY = '\x1b[F';

export const readComposer = (screen: Screen): ComposerState => readRuledComposer(screen, /^❯/);

export function encode({ text, command, compact, staged }: Message): string {
  const words = compact ? `/compact ${text}` : !command && ACTS_AS_COMMAND.test(text) ? `[message] ${text}` : text;
  // The space closes a completion list and stops a final backslash from escaping the Enter.
  return staged ? paste(words) + END_KEY : `${paste(`${words} `)}\r`;
}

/** Ctrl-S puts the whole draft aside, and the next submit brings it back. It would overwrite one that is there. */
export const stash = ({ rows, cursorRow }: Screen): Stash | Unstashable =>
  rows.slice(cursorRow + 1).some((row) => / stashed( ·|$)/.test(row)) ? 'stash-in-use' : { before: '\x13' };
