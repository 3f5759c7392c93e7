import type { Tool } from './tool.ts';

export const TIMELINE_TOOLS: Tool[] = [];
