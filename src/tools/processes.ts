import type { Tool } from './tool.ts';

export const PROCESS_TOOLS: Tool[] = [];
