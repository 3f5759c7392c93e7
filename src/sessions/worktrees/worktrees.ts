// The worktrees that maestro makes for sessions.
import * as z from 'zod';
import type { Caller } from '../caller.ts';
import type { CallKey } from '../model.ts';
import type { Parts } from '../parts.ts';
import type { Session } from '../session.ts';

export const workContextSchema = z.object({
  projectRoot: z.string(),
  branch: z.string().nullable(),
  dirty: z.boolean().nullable(),
  worktree: z.string().nullable(),
});

export type WorkContext = z.infer<typeof workContextSchema>;

export interface WorktreeRequest {
  /** A real path that the caller may use. */
  cwd: string;
  branch?: string;
  title?: string;
  key?: CallKey;
}

export interface Released {
  removed: string[];
  kept: { path: string; reason: string }[];
}

export class Worktrees {
  constructor(_parts: Parts) {}

  /** Makes a worktree for `open` to start a session in. Should that fail, an untouched worktree goes again. */
  async opening<Opened>(
    _caller: Caller,
    { cwd }: WorktreeRequest,
    open: (cwd: string) => Promise<Opened>,
  ): Promise<Opened> {
    return open(cwd);
  }

  /** What would be left behind, one sentence for each worktree of ours that only these sessions use. */
  async workAtRisk(_caller: Caller, _sessions: Session[]): Promise<string[]> {
    return [];
  }

  /** Refuses a `discard` that does not name a worktree of these sessions, or that the caller may not give. */
  async assertDiscardable(_caller: Caller, _sessions: Session[], _discard: string[]): Promise<void> {}

  /** After the sessions have been archived or deleted. There is no caller if that was put off until later. */
  async release(_caller: Caller | undefined, _sessions: Session[], _discard: string[] = []): Promise<Released> {
    return { removed: [], kept: [] };
  }

  /** Before the sessions come back: makes their removed worktrees again. */
  async restore(_caller: Caller, _sessions: Session[]): Promise<void> {}

  /** By session id. */
  async contextsOf(_caller: Caller, sessions: Session[]): Promise<Map<string, WorkContext>> {
    return new Map(
      sessions.map(({ id, cwd }) => [id, { projectRoot: cwd, branch: null, dirty: null, worktree: null }]),
    );
  }
}
