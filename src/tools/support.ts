import type { Tool } from './tool.ts';

export const SUPPORT_TOOLS: Tool[] = [];
