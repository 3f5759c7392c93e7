import * as z from 'zod';

export const PROCESSES_KEYS = {
  'processes.keep': z
    .array(z.string().trim().min(1))
    .default([])
    .describe(
      'Programs, such as `tmux`, that neither closing a session nor `reap` ends. All that runs below them stays too.',
    ),
};
