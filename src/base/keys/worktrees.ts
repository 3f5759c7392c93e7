// The settings of worktrees.
import * as z from 'zod';

export const WORKTREES_KEYS = {
  'worktrees.setup': z
    .string()
    .default('')
    .describe("A shell command to run in each new worktree before its session starts. A project's own needs approval.")
    .meta({ project: true }),
  'worktrees.setupSeconds': z
    .number()
    .positive()
    .max(86_400)
    .default(600)
    .describe('How long that command may take.')
    .meta({ project: true }),
  'worktrees.copyMegabytes': z
    .number()
    .positive()
    .default(2048)
    .describe('How much `.worktreeinclude` may copy into one worktree.'),
};
