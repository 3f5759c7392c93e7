// The variable by which a process is known to come from one of this home's terminals, wherever it has gone since.
import { createHash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import type { Home } from '../../base/home.ts';

export const MARK = 'MAESTRO_MARK';

/** A mark is this, then the terminal's id. It has no spaces, which `ps` could not tell from the next variable's start. */
export const markPrefixOf = ({ stateDir }: Home): string =>
  `${createHash('sha256').update(realpathSync(stateDir)).digest('hex').slice(0, 16)}:`;
