// Whether there is text at a shell's prompt.
import type { Screen } from '../../terminal/protocol.ts';
import type { ComposerState } from '../provider.ts';

/** One for each column: a wide character is followed by a space, and a combining mark takes no room. */
const CELL = /\P{M}\p{M}*/gu;
/** Text that starts further from the cursor than this is a right-hand prompt. */
const NEAR_COLUMNS = 4;

export function readPrompt({ promptEnd, cursorRow, cursorColumn, cursorRowSolid }: Screen): ComposerState {
  if (cursorRow !== promptEnd?.row || cursorColumn !== promptEnd.column) return 'draft';
  // The cursor may have been moved to the start of the line.
  const near = cursorRowSolid.match(CELL)?.slice(cursorColumn, cursorColumn + NEAR_COLUMNS) ?? [];
  return near.join('').trim() ? 'draft' : 'empty';
}
