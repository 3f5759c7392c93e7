// The settings of this area.
export const ACCOUNTS_KEYS = {};
