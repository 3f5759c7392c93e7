// What is stored of a worktree that we made, and what work on one needs.
import * as z from 'zod';
import type { Permit } from '../git.ts';
import type { Environment } from '../home.ts';

export const worktreeSchema = z.object({
  path: z.string(),
  /** The main checkout, or the folder of a bare repository. */
  repository: z.string(),
  branch: z.string(),
  /** Only a branch that we made is ever deleted. */
  madeBranch: z.boolean(),
  /** The remote branch that a branch of our making started from, and tracks. */
  upstream: z.string().optional(),
  /** The commit that it started at. */
  base: z.string(),
  /** Where it came from. There is no branch if that checkout's HEAD was detached. */
  origin: z.object({ checkout: z.string(), branch: z.string().optional() }),
  /** Who asked for it, in the asker's own words. */
  madeBy: z.string(),
  /** Lets a call that a restart has cut short find it again. Set once it is ready. */
  key: z.string().optional(),
  /** That key until then. No session has been in such a worktree. */
  unready: z.string().optional(),
  createdAt: z.number(),
  /** The commit that it was at when it was removed. */
  lastCommit: z.string().optional(),
});

export type Worktree = z.infer<typeof worktreeSchema>;

/** What `.worktreeinclude` said, and a stamp for each file that it covered once the worktree was ready. */
export const includedSchema = z.object({ patterns: z.string(), stamps: z.array(z.tuple([z.string(), z.string()])) });

export type Included = z.infer<typeof includedSchema>;

export interface Writer {
  env: Environment;
  permit: Permit;
}

export interface SetUp {
  command: string;
  seconds: number;
  /** Added to its environment. */
  variables: Environment;
}

/** How a new worktree is filled. */
export interface Furnishing extends Writer {
  copyMegabytes: number;
  setUp?: SetUp;
}

const MAX_NAMED = 10;

/** For a message. */
export function someOf(names: string[], most = MAX_NAMED): string {
  const rest = names.length > most ? ` and ${names.length - most} more` : '';
  return names.slice(0, most).join(', ') + rest;
}
