// Editing the text of an answer or an instruction.
import { charactersOf, widthOf } from '../../grid.ts';
import { plain } from '../shapes.ts';
import type { Press } from './presses.ts';

/** The text on either side of the cursor. */
export interface Draft {
  before: string;
  after: string;
}

/** No real character has more code units. */
const MAX_CHARACTER_UNITS = 32;

const lastOf = (text: string): string => charactersOf(text.slice(-MAX_CHARACTER_UNITS)).at(-1) ?? '';
const firstOf = (text: string): string => charactersOf(text.slice(0, MAX_CHARACTER_UNITS))[0] ?? '';
const withoutLast = (text: string): string => text.slice(0, text.length - lastOf(text).length);
const withoutFirst = (text: string): string => text.slice(firstOf(text).length);

const toStart = ({ before, after }: Draft): Draft => ({ before: '', after: before + after });
const toEnd = ({ before, after }: Draft): Draft => ({ before: before + after, after: '' });
const rubOut = ({ before, after }: Draft): Draft => ({ before: withoutLast(before), after });

function withoutWord(text: string): string {
  const kept = text.trimEnd();
  return kept.slice(0, Math.max(kept.lastIndexOf(' '), kept.lastIndexOf('\n')) + 1);
}

const EDITS: Record<string, (draft: Draft) => Draft> = {
  left: ({ before, after }) => ({ before: withoutLast(before), after: lastOf(before) + after }),
  right: ({ before, after }) => ({ before: before + firstOf(after), after: withoutFirst(after) }),
  home: toStart,
  'ctrl-a': toStart,
  end: toEnd,
  'ctrl-e': toEnd,
  backspace: rubOut,
  'ctrl-h': rubOut,
  delete: ({ before, after }) => ({ before, after: withoutFirst(after) }),
  'ctrl-u': ({ after }) => ({ before: '', after }),
  'ctrl-k': ({ before }) => ({ before, after: '' }),
  'ctrl-w': ({ before, after }) => ({ before: withoutWord(before), after }),
  'ctrl-j': ({ before, after }) => ({ before: `${before}\n`, after }),
};

export function edited(draft: Draft, { name, text }: Press): Draft {
  return text === undefined ? (EDITS[name]?.(draft) ?? draft) : { ...draft, before: draft.before + text };
}

export interface FieldLines {
  lines: string[];
  cursor: { x: number; y: number };
}

/** At most `height` lines round the cursor. */
export function linesOfDraft({ before, after }: Draft, width: number, height: number): FieldLines {
  const reach = (width + 1) * height * 4;
  const lines = [''];
  let x = 0;
  const breakLine = (): void => {
    lines.push('');
    x = 0;
  };
  const add = (text: string): void => {
    for (const character of charactersOf(plain(text))) {
      if (character === '\n' || x + widthOf(character) > width) breakLine();
      if (character === '\n') continue;
      lines[lines.length - 1] += character;
      x += widthOf(character);
    }
  };
  add(before.slice(-reach));
  if (x >= width) breakLine();
  const cursor = { x, y: lines.length - 1 };
  add(after.slice(0, reach));
  const first = Math.max(cursor.y - height + 1, 0);
  return { lines: lines.slice(first, first + height), cursor: { x: cursor.x, y: cursor.y - first } };
}
