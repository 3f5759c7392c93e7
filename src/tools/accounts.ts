import type { Tool } from './tool.ts';

export const ACCOUNT_TOOLS: Tool[] = [];
