// How much an agent may do unasked.

/** Narrowest first. */
export const MODES = ['plan', 'ask', 'edits', 'auto', 'full'] as const;

export type Mode = (typeof MODES)[number];

export const isWider = (mode: Mode, than: Mode): boolean => MODES.indexOf(mode) > MODES.indexOf(than);
