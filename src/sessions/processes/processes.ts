import type { Parts } from '../parts.ts';

export class Processes {
  // biome-ignore lint: to be written
  constructor(_parts: Parts) {}
}
