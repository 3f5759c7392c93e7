import type { Tool } from './tool.ts';

export const SETTINGS_TOOLS: Tool[] = [];
