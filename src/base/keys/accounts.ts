// The settings of this area.
import * as z from 'zod';

export const ACCOUNTS_KEYS = {
  'accounts.onLimit': z
    .enum(['stop', 'wait', 'move'])
    .default('stop')
    .describe(
      'What becomes of a turn that meets a usage limit: it fails, waits for the reset, or moves to an account with room.',
    ),
};
