// The settings of this area.
export const WORKTREES_KEYS = {};
