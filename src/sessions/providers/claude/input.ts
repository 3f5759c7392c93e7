// Types a message into Claude Code so that it arrives as the person's own words.
import { paste } from '../composer.ts';
import type { Message } from '../provider.ts';

/**
 * Claude Code wraps a paste of over 800 UTF-16 units or two newlines in <pasted_content> and tells the model to distrust
 * it. Many smaller pastes arrive as they are.
 */
const PIECE = /[^\n]{0,190}\n?[^\n]{0,190}\n?/gu;
/** A paste that ends like an image's path becomes an attachment and swallows the Enter. */
const INSIDE_IMAGE_NAME = /(?<=\.)(?=png|jpe?g|gif|webp)/i;
/** These run as commands or end the program, even after a space, so only something visible can precede them. */
const ACTS_AS_COMMAND = /^\s*(\/|(exit|quit|:w?q!?)\s*$)/i;

function disarm(text: string): string {
  if (ACTS_AS_COMMAND.test(text.replace(/\p{Cf}/gu, ''))) return `[message] ${text}`;
  // A leading "!" would run in the shell unasked.
  return text.startsWith('!') ? ` ${text}` : text;
}

export function encode({ text, command }: Message): string {
  // The space, which Claude Code trims, closes a completion list and stops a final backslash from escaping the Enter.
  const typed = `${command ? text : disarm(text)} `;
  const pieces = typed.split(INSIDE_IMAGE_NAME).flatMap((part) => part.match(PIECE) ?? []);
  return `${pieces.filter(Boolean).map(paste).join('')}\r`;
}
