// Types a message into a shell: as a command at the prompt, or as input to whatever is running.
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FILE_MODE } from '../../../base/files.ts';
import type { Message } from '../../model.ts';
import { paste } from '../composer.ts';
import { DIALECTS } from './dialects.ts';
import { readsWholeLines } from './line-mode.ts';
import type { ShellState } from './signals.ts';

/** Line editors redraw and highlight as text comes in, which takes seconds for much more than this. */
const MAX_TYPED_CHARS = 4096;
/** With no line editor, the line must fit the terminal's limit below even if every character is escaped. */
const MAX_UNEDITED_CHARS = 60;
/** A terminal in line mode silently cuts a line at 1,024 bytes on macOS. A character takes up to four. */
const LINE_PART = /[^\n]{250}(?=[^\n])/gu;
const END_OF_PART = '\x04';

/**
 * What the prompt would not take at its word, or would answer with no command or several: more than one line, a tab,
 * history expansion, a comment, nothing at all.
 */
const NEEDS_EVAL = /[\n\t!]|^\s*($|[#^])/;

function commandLine(text: string, { dialect: name, scratch, reads }: ShellState): string {
  const { builtin, quote, contentOf } = DIALECTS[name];
  if (text.length <= (reads === 'lines' ? MAX_UNEDITED_CHARS : MAX_TYPED_CHARS))
    return NEEDS_EVAL.test(text) ? `${builtin} eval ${quote(text)}` : text;
  const file = join(scratch, `command-${randomUUID()}`);
  writeFileSync(file, `command rm -f ${quote(file)}\n${text}`, { mode: FILE_MODE });
  return `${builtin} eval ${contentOf(quote(file))}`;
}

function asInput(text: string, end: string, device: string): string | Promise<string> {
  const keys = (typed: string): string => typed.replaceAll('\n', '\r') + end;
  const parted = text.replace(LINE_PART, `$&${END_OF_PART}`);
  return parted === text ? keys(text) : readsWholeLines(device).then((whole) => keys(whole ? parted : text));
}

export function encode({ text: given, staged }: Message, state: ShellState, device: string): string | Promise<string> {
  const { phase, reads } = state;
  const text = given.replace(/\n$/, '');
  // Whatever followed the key would be typed ahead of the next prompt.
  if (reads === 'key') return [...text.trim()][0] ?? '\r';
  // Only a whole command can be wrapped.
  const line = phase === 'prompt' && !staged && !state.staged ? commandLine(text, state) : text;
  const editing = (phase === 'prompt' || phase === 'continuation') && reads !== 'lines';
  if (editing) return paste(line) + (staged ? '' : DIALECTS[state.dialect].submit);
  return asInput(line, staged ? '' : '\r', device);
}
