// The settings of this area.
export const TREE_KEYS = {};
