// What Grok's screen shows: its composer, or a dialog.
import type { Screen } from '../../terminal/protocol.ts';
import { showing } from '../dialogs.ts';
import type { ComposerState, Stash, Unstashable } from '../provider.ts';

const BOX_TOP = /^ *╭─/;
const BOX_SIDE = /^ *│/;
const BOX_BOTTOM = /^ *╰─/;
/** The composer's lower border is among this many last rows, above a status line and the row of keys. */
const FOOT_ROWS = 8;
const CHOICE = /^ *┃ +\w +(\([○●]\)|\[.\]) /;

/** The last row, which lists the keys that work now. */
export const keysRow = ({ rows }: Screen): string => rows.findLast((row) => row.trim()) ?? '';

const foot = ({ rows }: Screen): string[] => rows.filter((row) => row.trim()).slice(-FOOT_ROWS);

export const showsTrust = showing(/^ +Do you trust the contents of this directory\?/);

/** A plan is reviewed above the composer, which then takes requests for changes. */
export const showsPlan = (screen: Screen): boolean => foot(screen).some((row) => /^ *╰─.* plan approval\b/.test(row));

export const showsComposer = (screen: Screen): boolean =>
  !showsPlan(screen) && BOX_BOTTOM.test(foot(screen).findLast((row) => /^ *[╰┃]/.test(row)) ?? '');

export const showsCard = (screen: Screen): boolean =>
  showsPlan(screen) || (!showsComposer(screen) && showing(CHOICE)(screen));

export const showsReady = (screen: Screen): boolean => showsComposer(screen) && !showing(/…\s.*\[stop\]/)(screen);

/** The rows of the borders of the box that the cursor is in. */
function boxRoundCursor({ rows, cursorRow }: Screen): { top: number; bottom: number } | undefined {
  const top = rows.findLastIndex((row, index) => index <= cursorRow && !BOX_SIDE.test(row));
  const bottom = rows.findIndex((row, index) => index >= cursorRow && !BOX_SIDE.test(row));
  return BOX_TOP.test(rows[top] ?? '') && BOX_BOTTOM.test(rows[bottom] ?? '') ? { top, bottom } : undefined;
}

export function readComposer(screen: Screen): ComposerState {
  const { rows, cursorRowSolid, cursorRow, cursorColumn } = screen;
  const box = boxRoundCursor(screen);
  // A list of earlier prompts leaves the cursor in the box, and takes the Enter.
  if (!box || !showsComposer(screen) || keysRow(screen).includes('Enter:select')) return 'hidden';
  const start = /^ *│ ❯ /.exec(rows[cursorRow] ?? '')?.[0].length;
  const blank = /^[ │❯]*$/.test(cursorRowSolid);
  return box.bottom === box.top + 2 && cursorColumn === start && blank ? 'empty' : 'draft';
}

/**
 * Ctrl-S puts the whole draft aside, and the next submit brings it back. It has room for one. Grok takes more than two
 * keys and pastes that come together for one paste, and would drop the Ctrl-S.
 */
export const stash = (screen: Screen): Stash | Unstashable =>
  showing(/^ *╭─.* Stashed /)(screen) ? 'stash-in-use' : { before: '\x13', apart: true };
