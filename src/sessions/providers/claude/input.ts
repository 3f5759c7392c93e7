// Types a message into Claude Code so that it arrives as the person's own words.

import type { Message } from '../../model.ts';
import type { Screen } from '../../terminal/protocol.ts';
import { paste } from '../composer.ts';
import { showing } from '../dialogs.ts';
import type { Stash, Unstashable } from '../provider.ts';

/**
 * Claude Code wraps a paste of over 800 UTF-16 units or two newlines in <pasted_content> and tells the model to distrust
 * it. Many smaller pastes arrive as they are.
 */
const PIECE = /[^\n]{0,190}\n?[^\n]{0,190}\n?/gu;
const MAX_PIECES = 1500;
const END_PIECES = 250;
/** A paste that ends like an image's path becomes an attachment and swallows the Enter. */
const INSIDE_IMAGE_NAME = /(?<=\.)(?=png|jpe?g|gif|webp)/i;
/** These run as commands or end the program, even after a space, so only something visible can precede them. */
const ACTS_AS_COMMAND = /^\s*(\/|(exit|quit|:w?q!?)\s*$)/i;

function disarm(text: string): string {
  if (ACTS_AS_COMMAND.test(text.replace(/\p{Cf}/gu, ''))) return `[message] ${text}`;
  // A leading "!" would run in the shell unasked.
  return text.startsWith('!') ? ` ${text}` : text;
}

const inPieces = (text: string): string[] => text.split(INSIDE_IMAGE_NAME).flatMap((part) => part.match(PIECE) ?? []);

/** Each paste costs Claude Code more than the one before, so the middle of a very long text goes as one, and is wrapped. */
function pastesOf(text: string): string[] {
  const pieces = inPieces(text).filter(Boolean);
  if (pieces.length <= MAX_PIECES) return pieces;
  return [...pieces.slice(0, END_PIECES), pieces.slice(END_PIECES, -END_PIECES).join(''), ...pieces.slice(-END_PIECES)];
}

export function encode({ text, command, compact, staged }: Message): string {
  const words = compact ? `/compact ${text}` : command ? text : disarm(text);
  // The space, which Claude Code trims, closes a completion list and stops a final backslash from escaping the Enter.
  return staged ? pastesOf(words).map(paste).join('') : `${pastesOf(`${words} `).map(paste).join('')}\r`;
}

/** Ctrl-S puts the whole draft aside, and the next submit brings it back. It has room for one. */
export const stash = (screen: Screen): Stash | Unstashable =>
  showing(/( {2}|· )draft stashed( ·|$)/)(screen) ? 'stash-in-use' : { before: '\x13' };
