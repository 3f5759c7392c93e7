// Types a message into Copilot so that it arrives as text.
import type { Message } from '../../model.ts';
import type { Screen } from '../../terminal/protocol.ts';
import { paste, readRuledComposer } from '../composer.ts';
import type { ComposerState, Stash, Unstashable } from '../provider.ts';

/** Copilot trims the text before it looks for these, so only something visible can precede them. */
const ACTS_AS_COMMAND = /^\s*([!/]|(exit( print)?|quit|help|[?$])\s*$)/i;
/** Copilot keeps a paste out of the composer for 200 ms, or until a key comes. */
const END_KEY = '\x1b[F';

const footerHas = ({ rows, cursorRow }: Screen, pattern: RegExp): boolean =>
  rows.slice(cursorRow + 1).some((row) => pattern.test(row));

/** Whether the footer has its spinner, for anything but commands in the background. */
export const showsWork = (screen: Screen): boolean => footerHas(screen, /^ [●◉◎○] (?!Waiting for background shells)/);

/** A person's Enter empties the composer well before any hook tells of it, and a message would join their turn. */
export const readComposer = (screen: Screen, { typed }: { typed?: boolean }): ComposerState =>
  typed && showsWork(screen) ? 'hidden' : readRuledComposer(screen, /^❯/);

export function encode({ text, command, compact, staged }: Message): string {
  const words = compact ? `/compact ${text}` : !command && ACTS_AS_COMMAND.test(text) ? `[message] ${text}` : text;
  // The space closes a completion list and stops a final backslash from escaping the Enter.
  return staged ? paste(words) + END_KEY : `${paste(`${words} `)}\r`;
}

/** Ctrl-S puts the whole draft aside, and the next submit brings it back. It would overwrite one that is there. */
export const stash = (screen: Screen): Stash | Unstashable =>
  footerHas(screen, / stashed( ·|$)/) ? 'stash-in-use' : { before: '\x13' };
