import type { Tool } from './tool.ts';

export const HEALTH_TOOLS: Tool[] = [];
