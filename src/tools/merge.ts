import type { Tool } from './tool.ts';

export const WORKTREE_TOOLS: Tool[] = [];
