import type { Parts } from '../parts.ts';
import type { Session } from '../session.ts';

export class Desktop {
  // biome-ignore lint: to be written
  constructor(_parts: Parts) {}

  /** Never throws. */
  notify(_session: Session, _text: string): void {}
}
