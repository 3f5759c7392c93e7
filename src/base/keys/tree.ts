// The settings for putting sessions away.
import * as z from 'zod';

export const TREE_KEYS = {
  'sessions.closeCountdownSeconds': z
    .number()
    .min(0)
    .max(3600)
    .default(0)
    .describe('How long a session runs on after `archive` or `stash`, during which that can be taken back.'),
  'sessions.recovery': z
    .boolean()
    .default(true)
    .describe('Keep deleted sessions, so that `reopen` can bring them back.'),
};
