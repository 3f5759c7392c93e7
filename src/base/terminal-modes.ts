// The modes that a session's program may set in a person's terminal, and the way back from all of them.

export const MOUSE_TRACKING = [9, 1000, 1002, 1003];
const MOUSE_ENCODINGS = [1005, 1006, 1015, 1016];

/** Application cursor keys, reverse video, reverse wrap, application keypad, focus reports, bracketed paste. */
const SWITCHES = [1, 5, 45, 66, 1004, 2004];

/** Private modes that are off in a fresh terminal, and that do not change where text goes. */
export const LASTING_MODES = [...SWITCHES, ...MOUSE_TRACKING, ...MOUSE_ENCODINGS];

/** Origin, wrapping, the cursor's visibility, the alternate screen with its saved cursor, synchronised output. */
export const DRAWING_MODES = [6, 7, 25, 47, 1047, 1048, 1049, 2026];

const PLAIN_TEXT = '\x1b[4l\x1b[20l\x1b(B\x1b)B\x0f\x1b[m';

/** Text then lands where it is put, and looks plain. This moves the cursor. */
export const PLAIN_DRAWING = `\x1b[?6l\x1b[r\x1b[?7h${PLAIN_TEXT}`;

/** Each screen has its own stack of kitty keyboard flags. */
const POP_KEYBOARD = '\x1b[<99u';

/** Leaves the cursor where it was on the main screen. */
export const RESET_TERMINAL = [
  // Leaving the alternate screen moves the cursor unless it has been entered, and entering it twice does no harm.
  `\x1b[?1049h${POP_KEYBOARD}\x1b[?1049l${POP_KEYBOARD}`,
  // Origin mode comes back with a saved cursor, but does nothing once the margins are gone.
  `\x1b7\x1b[?6l\x1b[r\x1b8\x1b[?7h${PLAIN_TEXT}`,
  ...LASTING_MODES.map((mode) => `\x1b[?${mode}l`),
  // The keypad, modifyOtherKeys, an open link, the cursor's shape and visibility, synchronised output.
  '\x1b>\x1b[>4m\x1b]8;;\x1b\\\x1b[0 q\x1b[?25h\x1b[?2026l',
].join('');
