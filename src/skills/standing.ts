// Which project a caller is asking about, for skills and prompts.
import { type Caller, folderNamed } from '../sessions/caller.ts';
import type { Rights } from '../sessions/rights.ts';
import { realPathOf } from './places.ts';

/** It is held to its workspace. */
export const isNarrow = (caller: Caller, rights: Rights): boolean =>
  caller.role === 'session' && rights.ceilingOf(caller) !== 'full';

/** The real path of the folder that the caller has named, else of its own. */
export async function standingOf(caller: Caller, rights: Rights, given?: string): Promise<string> {
  const cwd = given === undefined ? realPathOf(caller.cwd) : folderNamed(given, caller, await caller.environment());
  rights.assertWorkspace(caller, cwd);
  return cwd;
}
