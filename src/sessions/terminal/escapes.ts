// Cuts a program's output between escape sequences, and decides which of those reach a person's terminal.
import { DRAWING_MODES, LASTING_MODES } from '../../base/terminal-modes.ts';

/** A clipboard's worth. An unfinished sequence that is longer is given up. */
const MAX_UNFINISHED_CHARS = 1024 * 1024;

const UNFINISHED = /\x1b(?:\[[ -?]*|\][^\x07\x18\x1a\x1b]*\x1b?|[P_^X][^\x18\x1a\x1b]*\x1b?|[ -/]*)$/y;

/** Where the escape sequence begins that the text leaves unfinished; else the text's length. */
export function endOfWhole(text: string): number {
  const last = text.lastIndexOf('\x1b');
  // A final ESC can be the first half of a string's terminator.
  const starts = last > 0 && last === text.length - 1 ? [text.lastIndexOf('\x1b', last - 1), last] : [last];
  const start = starts.find((index) => {
    UNFINISHED.lastIndex = index;
    return index >= 0 && text.length - index <= MAX_UNFINISHED_CHARS && UNFINISHED.test(text);
  });
  return start ?? text.length;
}

const OSC = /\x1b\]([^\x07\x18\x1a\x1b]*)(?:\x07|\x1b\\)?/;
const PRIVATE_MODES = /\x1b\[\?([\d;]*)([hl])/;
/** Device control strings and their kin: queries and pictures, which the host's screen does not keep. */
const OTHER_STRING = /\x1b[P_^X][^\x18\x1a\x1b]*(?:\x1b\\)?/;
/** What a terminal would answer, and what would act on its window or printer, or save modes out of our sight. */
const NOT_FOR_VIEWERS = /\x1b\[(?:[0-?]*(?:[cntxi]|\$[puw]|\*y)|\?[\d;]*[umSsr]|>\d*q)|\x1bZ|[\x05\x80-\x9f]/;
const SUSPECT = new RegExp(
  [OSC, PRIVATE_MODES, OTHER_STRING, NOT_FOR_VIEWERS].map(({ source }) => source).join('|'),
  'g',
);

/** Links, notifications, and writing (but not reading) the clipboard. */
const PASSING_OSC = /^(?:8;|9;(?!\d+;)|777;notify;|52;[^?]*$)/;
const PASSING_MODES = new Set([...LASTING_MODES, ...DRAWING_MODES]);

function judge(_sequence: string, osc?: string, modes?: string, setting?: string): string {
  if (osc !== undefined) return PASSING_OSC.test(osc) ? `\x1b]${osc}\x1b\\` : '';
  const passing = modes?.split(';').filter((mode) => PASSING_MODES.has(Number(mode))) ?? [];
  return passing.length > 0 ? `\x1b[?${passing.join(';')}${setting}` : '';
}

/**
 * Takes out queries, which the host alone answers, and all that could not be undone when the viewer leaves: titles,
 * palettes, modes that we do not know. Status reports and shell marks go with them.
 */
export class OutputFilter {
  #unfinished = '';

  /** What it returns ends between sequences. */
  push(chunk: string): string {
    const text = this.#unfinished + chunk;
    const end = endOfWhole(text);
    this.#unfinished = text.slice(end);
    return text.slice(0, end).replace(SUSPECT, judge);
  }
}
