import type { Parts } from '../parts.ts';

export class Timeline {
  // biome-ignore lint: to be written
  constructor(_parts: Parts) {}
}
