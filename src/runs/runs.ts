// What callers do with runs: find, describe, take over and delete them.
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { log } from '../base/log.ts';
import type { Caller } from '../sessions/caller.ts';
import { questionSchema } from '../sessions/model.ts';
import { forbidden } from '../sessions/rights.ts';
import type { Session } from '../sessions/session.ts';
import type { Engine, EngineParts } from './engine.ts';
import { nameOf, RUN_STATUSES, type Run, type RunStatus, sessionIdOf, stepsOf, TRIGGERS } from './model.ts';
import { callerOf, needsInput } from './steps.ts';

const MIN_ID_CHARS = 4;
const DAY_MS = 86_400_000;
/** Deleting rewrites the history of sessions, so it may take only this share of the daemon's time. */
const SWEEP_SHARE = 0.02;

export const runRowSchema = z.object({
  id: z.string(),
  name: z.string(),
  status: z.enum(RUN_STATUSES),
  trigger: z.enum(TRIGGERS),
  createdAt: z.number(),
  endedAt: z.number().nullable(),
  automationId: z.string().nullable(),
  sessionId: z.string().nullable(),
});

export const runDetailSchema = runRowSchema.extend({
  startedAt: z.number().nullable(),
  event: z.string().nullable(),
  report: z.string().nullable().describe("The agent's last reply, or why the run failed, was stopped or was skipped."),
  exitCode: z.int().optional(),
  question: questionSchema.optional(),
  cwd: z.string(),
  worktree: z
    .object({ path: z.string(), branch: z.string(), removed: z.boolean(), kept: z.string().nullable() })
    .nullable()
    .describe('`kept` says why it has outlived the run.'),
});

export interface RunFilter {
  automationId?: string;
  status?: RunStatus;
}

export class Runs {
  readonly engine: Engine;
  readonly #parts: EngineParts;
  #sweep: 'due' | 'under way' | 'again' | undefined;
  #nextSweepAt = 0;

  constructor(parts: EngineParts, engine: Engine) {
    this.#parts = parts;
    this.engine = engine;
    engine.ended.add(() => this.#sweepSoon());
  }

  /** By its id, the start of that, or the id of its session. */
  find(name: string): Run {
    const { open, history } = this.engine;
    const wanted = name.trim().toLowerCase();
    const known = open.has(wanted) || history.index.byId.has(wanted);
    const all = known ? [wanted] : wanted.length < MIN_ID_CHARS ? [] : [...open.keys(), ...history.index.byId.keys()];
    const [id, other] = new Set(all.filter((each) => each.startsWith(wanted)));
    if (other) throw new MaestroError('ambiguous_target', `"${name}" matches several runs. Give more of the id.`);
    if (!id) throw new MaestroError('not_found', `No run has the id "${name}". "runs_list" shows the runs.`);
    return open.get(id) ?? history.read(id);
  }

  /** The ids of the open ones and then of those that have ended, the newest of each first. */
  *matching({ automationId, status }: RunFilter): Generator<string> {
    const { open, history } = this.engine;
    for (const run of [...open.values()].reverse())
      if ((!automationId || run.automationId === automationId) && (!status || this.statusOf(run) === status)) yield run.id;
    const past = automationId ? (history.index.byAutomation.get(automationId) ?? []) : history.index.all;
    for (let index = past.length - 1; index >= 0; index--) {
      const summary = past[index];
      if (summary && (!status || summary.status === status) && !open.has(summary.id)) yield summary.id;
    }
  }

  openOf(automationId: string): Run[] {
    return [...this.engine.open.values()].filter((run) => run.automationId === automationId);
  }

  countOf(automationId: string): number {
    return this.openOf(automationId).length + (this.engine.history.index.byAutomation.get(automationId)?.length ?? 0);
  }

  statusOf(run: Run): RunStatus {
    if (run.endedAt && run.verdict) return run.verdict.status;
    const session = this.#parts.tree.liveById(sessionIdOf(run));
    if (session && !run.verdict && needsInput(this.#parts, session)) return 'needs-input';
    return run.startedAt ? 'running' : 'queued';
  }

  rowOf(run: Run): z.infer<typeof runRowSchema> {
    const { id, name, trigger, createdAt, endedAt = null, automationId = null } = run;
    const sessionId = sessionIdOf(run) ?? null;
    return { id, name, status: this.statusOf(run), trigger, createdAt, endedAt, automationId, sessionId };
  }

  detailOf(run: Run): z.infer<typeof runDetailSchema> {
    const { startedAt = null, endedAt, attachment, verdict, workspace, cwd } = run;
    const { path = cwd, branch, removed = false, kept = null } = workspace ?? {};
    const isThere = (): boolean => this.#parts.worktrees.holding(path) !== undefined;
    return {
      ...this.rowOf(run),
      startedAt,
      event: attachment?.event ?? null,
      report: (endedAt && verdict?.report) ?? null,
      exitCode: stepsOf(run).findLast(({ result }) => result)?.result?.exitCode,
      question: this.askerIn(run)?.question,
      cwd,
      worktree: branch ? { path, branch, removed: removed || !isThere(), kept: isThere() ? kept : null } : null,
    } as z.infer<typeof runDetailSchema>;
  }

  /** The session, the run's own or one below it, whose question holds the run up. */
  askerIn(run: Run): Session | undefined {
    const { tree } = this.#parts;
    const session = run.endedAt ? undefined : tree.liveById(sessionIdOf(run));
    return session && tree.subtree(session).find(({ question }) => question?.to === 'owner');
  }

  /** The session of an open run, or that of an ended one, restored with its worktree. */
  async sessionOf(caller: Caller, run: Run): Promise<Session> {
    const session = this.#parts.tree.byId(sessionIdOf(run));
    if (!session) {
      const why = run.endedAt ? 'had no session, or that was erased' : 'has not started its session yet';
      throw new MaestroError('not_found', `Run ${nameOf(run)} ${why}.`);
    }
    if (!run.endedAt) return session;
    await this.#parts.shelves.restore(caller, session);
    // From now on it is the person's, and does not go with the run.
    session.change({ runId: undefined });
    return session;
  }

  /** Ends the session's run, if it has one, and leaves it as an ordinary session. */
  async promote(caller: Caller, session: Session): Promise<void> {
    const { runId = '', confined } = session.record;
    if (confined && caller.role !== 'owner')
      throw forbidden('Only the owner may give ordinary rights to a session that has read untrusted data.');
    const run = this.engine.open.get(runId);
    if (run) await this.engine.stop(run, { status: 'promoted', report: `It goes on as session ${session.id}.` });
    session.assertLive();
    session.change({ runId: undefined, confined: undefined });
  }

  /** With its archived sessions, and its worktree if that has nothing to lose or is to be discarded. */
  async delete(caller: Caller, run: Run, discard: string | undefined): Promise<void> {
    if (this.engine.open.has(run.id))
      throw new MaestroError('busy', `Run ${nameOf(run)} is still going. "runs_stop" ends it.`);
    const { worktrees } = this.#parts;
    const worktree = this.#ownWorktreeOf(run);
    if (discard !== undefined && ![worktree?.branch, worktree?.path].includes(discard))
      throw new MaestroError('invalid_input', `"${discard}" is not the branch or path of a worktree that this run has kept.`);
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
        return session?.record.runId === run.id && session.record.shelf === 'archived' ? session : [];
      }),
    );
    if (sessions.length > 0) tree.erase(sessions);
    this.engine.history.delete(runs.map(({ id }) => id));
    for (const { id } of runs) this.#parts.events.append('run.deleted', { runId: id });
  }

  #sweepSoon(): void {
    if (this.#sweep) {
      if (this.#sweep === 'under way') this.#sweep = 'again';
      return;
    }
    this.#sweep = 'due';
    setTimeout(async () => {
      const start = Date.now();
      this.#sweep = 'under way';
      await this.#deleteExpired().catch((error) => log('cannot delete old runs', error));
      const again = this.#sweep !== 'under way';
      this.#nextSweepAt = start + (Date.now() - start) / SWEEP_SHARE;
      this.#sweep = undefined;
      if (again) this.#sweepSoon();
    }, Math.max(this.#nextSweepAt - Date.now(), 0)).unref();
  }

  /** A run whose worktree holds work stays, so that the work can still be found. */
  async #deleteExpired(): Promise<void> {
    const { settings, worktrees } = this.#parts;
    const { history, environments } = this.engine;
    const [last, since] = [settings.get('runs.keepLast'), Date.now() - settings.get('runs.keepDays') * DAY_MS];
    const expired: Run[] = [];
    for (const summaries of [...history.index.byAutomation.values()]) {
      for (const [index, { id, endedAt }] of summaries.entries()) {
        if (index >= summaries.length - last || endedAt > since) break;
        const run = history.read(id);
        const path = this.#ownWorktreeOf(run)?.path;
        if (!path || !(await worktrees.releaseAt(callerOf(run, () => environments.login()), path))) expired.push(run);
      }
    }
    if (expired.length > 0) this.#erase(expired);
  }
}
