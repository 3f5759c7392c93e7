// The settings of this area.
export const PROCESSES_KEYS = {};
