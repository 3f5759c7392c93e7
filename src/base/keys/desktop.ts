// The settings of this area.
export const DESKTOP_KEYS = {};
