// What the agents' input boxes have in common.
import type { Screen } from '../terminal/protocol.ts';
import type { ComposerState } from './provider.ts';

/** A rule can carry a label, such as how many rows are scrolled away. */
const RULE = /^───/;

export const paste = (text: string): string => `\x1b[200~${text}\x1b[201~`;

/** The rows of the rules above and below the cursor. Either is -1 where there is none. */
export function rulesRoundCursor({ rows, cursorRow }: Screen): { top: number; bottom: number } {
  return {
    top: rows.findLastIndex((row, index) => index < cursorRow && RULE.test(row)),
    bottom: rows.findIndex((row, index) => index > cursorRow && RULE.test(row)),
  };
}

/**
 * Reads a prompt sign between two rules, with a dim placeholder. Menus and past prompts start with the same sign, so the
 * box counts only if the cursor is in it.
 */
export function readRuledComposer(screen: Screen, sign: RegExp): ComposerState {
  const { rows, cursorRowSolid, cursorColumn } = screen;
  const { top, bottom } = rulesRoundCursor(screen);
  if (top < 0 || bottom < 0) return 'hidden';
  const first = rows[top + 1] ?? '';
  // A draft taller than the box scrolls its sign out of view.
  const indented = rows.slice(top + 1, bottom).every((row) => /^( {2}|$)/.test(row));
  if (!sign.test(first) && !indented) return 'hidden';
  if (cursorColumn < 2) return 'hidden';
  const blank = bottom === top + 2 && cursorColumn === 2 && !cursorRowSolid.replace(sign, '').trim();
  return blank && sign.test(first) ? 'empty' : 'draft';
}
