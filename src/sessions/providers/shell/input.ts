// Types a message into a shell: as a command at the prompt, or as input to whatever is running.
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FILE_MODE } from '../../../base/files.ts';
import { runProgram } from '../../../base/programs.ts';
import type { Message } from '../../model.ts';
import { paste } from '../composer.ts';
import { DIALECTS } from './dialects.ts';
import type { ShellState } from './signals.ts';

/** Line editors redraw and highlight as text comes in, which takes seconds for much more than this. */
const MAX_TYPED_CHARS = 4096;
/** A terminal in line mode silently cuts a line at 1,024 bytes on macOS. A character takes up to four. */
const LINE_PART = /[^\n]{250}(?=[^\n])/gu;
const END_OF_PART = '\x04';

/**
 * What the prompt would not take at its word, or would answer with no command or several: more than one line, a tab,
 * history expansion, a comment, nothing at all.
 */
const NEEDS_EVAL = /[\n\t!]|^\s*($|[#^])/;

function commandLine(text: string, { dialect: name, scratch }: ShellState): string {
  const dialect = DIALECTS[name];
  if (text.length <= MAX_TYPED_CHARS) return NEEDS_EVAL.test(text) ? `eval ${dialect.quote(text)}` : text;
  const file = join(scratch, `command-${randomUUID()}`);
  writeFileSync(file, `command rm -f ${dialect.quote(file)}\n${text}`, { mode: FILE_MODE });
  return `eval ${dialect.contentOf(dialect.quote(file))}`;
}

async function readsWholeLines(device: string): Promise<boolean> {
  const modes = await runProgram('stty', [process.platform === 'darwin' ? '-f' : '-F', device, '-a']);
  return !modes.includes('-icanon');
}

export function encode({ text: given, staged }: Message, state: ShellState, device: string): string | Promise<string> {
  const text = given.replace(/\n$/, '');
  const { submit } = DIALECTS[state.dialect];
  if (staged && state.phase !== 'running') return paste(text);
  if (state.phase === 'prompt') return paste(commandLine(text, state)) + submit;
  if (state.phase === 'continuation') return paste(text) + submit;
  const keys = (typed: string): string => `${typed.replaceAll('\n', '\r')}${staged ? '' : '\r'}`;
  const parted = text.replace(LINE_PART, `$&${END_OF_PART}`);
  return parted === text ? keys(text) : readsWholeLines(device).then((whole) => keys(whole ? parted : text));
}
