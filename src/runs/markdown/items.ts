// Bullets and checkboxes.
import type { Line } from './lines.ts';
import type { Box } from './plan.ts';
import { mistake } from './source.ts';

const ITEM = /^(\s*(?:[-*+](?:\s+|(?=\[|`))|\d{1,9}[.)]\s+))(?:\[([\sxX])\](?![(\]]))?/;
const MISTYPED_BOX = /^\[( {2,3}| ?[xX] | [xX]|)\]\s/;
const QUOTED_BOX = /(^|[\s`"'])\[[ xX]\](?!\()/;

export interface Item {
  /** What follows the bullet and the box. */
  text: string;
  box?: Box;
}

export function itemOf({ kind, text, offset }: Line): Item | undefined {
  const [all, bullet = '', mark] = (kind === 'text' && ITEM.exec(text)) || [];
  if (all === undefined) return undefined;
  const box = mark === undefined ? undefined : { offset: offset + bullet.length + 1, ticked: mark.trim() !== '' };
  return { text: text.slice(all.length).trim(), box };
}

/** A box whose text quotes a box describes the format, and is no work to do. */
export const boxesIn = (lines: Line[]): Box[] =>
  lines.flatMap((line) => {
    const { text = '', box } = itemOf(line) ?? {};
    if (!box && MISTYPED_BOX.test(text)) throw mistake(line.at, 'write a checkbox as [ ] or [x].');
    return box && !QUOTED_BOX.test(text) ? [box] : [];
  });
