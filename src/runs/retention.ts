// Deleting runs: one at a caller's word, and those that the settings no longer keep.
import { MaestroError } from '../base/errors.ts';
import { DAY_MS } from '../base/events.ts';
import { log } from '../base/log.ts';
import { Lanes } from '../base/worktrees/turn-taking.ts';
import type { Caller } from '../sessions/caller.ts';
import type { Engine, EngineParts } from './engine.ts';
import { nameOf, type Run, sessionIdOf, stepsOf } from './model.ts';
import { callerOf } from './steps.ts';

/** Deleting rewrites the history of sessions, so it may take only this share of the daemon's time. */
const SWEEP_SHARE = 0.05;
const RECHECK_MS = 3_600_000;

export class Retention {
  readonly #parts: EngineParts;
  readonly #engine: Engine;
  readonly #sweeps = new Lanes();
  /** When each expired run was last found to hold work. */
  readonly #foundAtRisk = new Map<string, number>();
  #isDue = false;
  #nextSweepAt = 0;

  constructor(parts: EngineParts, engine: Engine) {
    this.#parts = parts;
    this.#engine = engine;
    engine.changed.add(({ endedAt }) => endedAt && this.#sweepSoon());
  }

  /** With its archived sessions, and its worktree if that has nothing to lose or is to be discarded. */
  async delete(caller: Caller, run: Run, discard: string | undefined): Promise<void> {
    if (this.#engine.open.has(run.id))
      throw new MaestroError('busy', `Run ${nameOf(run)} is still going. "runs_stop" ends it.`);
    const { worktrees } = this.#parts;
    const worktree = this.#ownWorktreeOf(run);
    if (discard !== undefined && ![worktree?.branch, worktree?.path].includes(discard))
      throw new MaestroError(
        'invalid_input',
        `"${discard}" is not the branch or path of a worktree that this run has kept.`,
      );
    if (worktree) await worktrees.remove(caller, worktree.path, discard !== undefined);
    this.#erase([run]);
  }

  /** Not one whose session a person has taken over. */
  #ownWorktreeOf(run: Run): { path: string; branch: string } | undefined {
    const { tree, worktrees } = this.#parts;
    const worktree = run.workspace?.branch ? worktrees.holding(run.workspace.path) : undefined;
    const session = worktree && tree.byId(sessionIdOf(run));
    return session && session.record.runId !== run.id ? undefined : worktree;
  }

  #erase(runs: Run[]): void {
    const { tree } = this.#parts;
    const sessions = runs.flatMap((run) =>
      stepsOf(run).flatMap(({ sessionId }) => {
        const session = tree.byId(sessionId);
        return session?.record.runId === run.id && session.record.shelf === 'archived' ? tree.subtree(session) : [];
      }),
    );
    if (sessions.length > 0) tree.erase(sessions);
    for (const run of runs) this.#engine.attachments.remove(run);
    this.#engine.history.delete(runs.map(({ id }) => id));
    for (const { id } of runs) this.#parts.events.append('run.deleted', { runId: id });
  }

  #sweepSoon(): void {
    if (this.#isDue) return;
    this.#isDue = true;
    const sweep = (): Promise<void> => {
      this.#isDue = false;
      return this.#deleteExpired().catch((error) => log('cannot delete old runs', error));
    };
    setTimeout(() => this.#sweeps.run('', sweep), Math.max(this.#nextSweepAt - Date.now(), 0)).unref();
  }

  /** A run whose worktree holds work stays, so that the work can still be found. */
  async #deleteExpired(): Promise<void> {
    const { settings, worktrees } = this.#parts;
    const { history, environments } = this.#engine;
    // The defaults may keep less than the user has asked for.
    if (settings.problem) return;
    const [last, since] = [settings.get('runs.keepLast'), Date.now() - settings.get('runs.keepDays') * DAY_MS];
    const expired: Run[] = [];
    for (const summaries of [...history.index.byAutomation.values()]) {
      for (const [index, { id, endedAt }] of summaries.entries()) {
        if (index >= summaries.length - last || endedAt > since) break;
        if (Date.now() < (this.#foundAtRisk.get(id) ?? 0) + RECHECK_MS) continue;
        const run = history.read(id);
        const path = this.#ownWorktreeOf(run)?.path;
        const caller = callerOf(run, () => environments.login());
        if (path && (await worktrees.releaseAt(caller, path))) this.#foundAtRisk.set(id, Date.now());
        else expired.push(run);
      }
    }
    const start = Date.now();
    if (expired.length > 0) this.#erase(expired);
    this.#nextSweepAt = start + (Date.now() - start) / SWEEP_SHARE;
  }
}
