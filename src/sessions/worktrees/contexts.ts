// Where each session works: its project, its branch, and whether anything there is uncommitted.
import { existsSync } from 'node:fs';
import * as z from 'zod';
import type { Environment } from '../../base/home.ts';
import { checkoutOf, repositoryOf } from '../../base/workspaces.ts';
import { type CheckoutState, stateOf } from '../../base/worktrees/checkouts.ts';
import type { WorktreeRecords } from '../../base/worktrees/records.ts';
import { mapAtMost } from '../../base/worktrees/turn-taking.ts';
import type { Session } from '../session.ts';

/** For all checkouts together, so that a huge one cannot hold a list up. */
const STATUS_MS = 2000;
const CHECKOUTS_AT_ONCE = 8;
const UNKNOWN: CheckoutState = { branch: null, dirty: null };

export const workContextSchema = z.object({
  projectRoot: z.string(),
  branch: z.string().nullable(),
  dirty: z.boolean().nullable(),
  worktree: z.string().nullable(),
});

export type WorkContext = z.infer<typeof workContextSchema>;

/** By session id. It never fails: what cannot be found out is null. */
export async function contextsOf(
  sessions: Session[],
  records: WorktreeRecords,
  environment: () => Promise<Environment>,
): Promise<Map<string, WorkContext>> {
  // A shell may move while git is asked.
  const folders = new Map(sessions.map(({ id, cwd }) => [id, cwd]));
  const checkouts = new Map(
    [...new Set(folders.values())].map((each) => [each, existsSync(each) ? checkoutOf(each) : undefined]),
  );
  const distinct = [...new Set(checkouts.values())].filter((checkout) => checkout !== undefined);
  const env = distinct.length > 0 ? await environment().catch(() => undefined) : undefined;
  const deadline = Date.now() + STATUS_MS;
  const states = new Map(
    await mapAtMost(CHECKOUTS_AT_ONCE, distinct, async (checkout) => {
      const state = env && Date.now() < deadline ? await stateOf(checkout, env, deadline) : UNKNOWN;
      return [checkout, { projectRoot: repositoryOf(checkout) ?? checkout, ...state }] as const;
    }),
  );
  const contextOf = (folder: string, checkout = ''): WorkContext => {
    const worktree = records.holding(folder);
    const state = states.get(checkout) ?? { projectRoot: formerRoot(folder, records) ?? folder, ...UNKNOWN };
    return { ...state, worktree: worktree?.path ?? null };
  };
  return new Map([...folders].map(([id, folder]) => [id, contextOf(folder, checkouts.get(folder))]));
}

function formerRoot(folder: string, records: WorktreeRecords): string | undefined {
  try {
    return (records.holding(folder) ?? records.removedAt(folder))?.repository;
  } catch {
    return undefined;
  }
}
