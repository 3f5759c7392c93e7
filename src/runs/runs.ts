// What callers do with runs: find them, describe them and take their sessions over.
import type * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import type { Caller } from '../sessions/caller.ts';
import type { Question } from '../sessions/model.ts';
import { OWNER, shown } from '../sessions/questions.ts';
import { forbidden } from '../sessions/rights.ts';
import type { Session } from '../sessions/session.ts';
import { allowanceQuestionOf } from './allowance.ts';
import type { Engine, EngineParts } from './engine.ts';
import { isPlanRun, nameOf, type Run, type RunStatus, sessionIdOf, stepsOf } from './model.ts';
import { needsPerson, planRow, questionOf } from './plans/views.ts';
import type { runDetailSchema, runRowSchema } from './rows.ts';
import { needsInput } from './steps.ts';

const MIN_ID_CHARS = 4;
const SHORT_ID_CHARS = 8;

export interface RunFilter {
  automationId?: string;
  status?: RunStatus;
}

export class Runs {
  readonly engine: Engine;
  readonly #parts: EngineParts;

  constructor(parts: EngineParts, engine: Engine) {
    this.#parts = parts;
    this.engine = engine;
  }

  /** By its id, or the start of that. */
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
      if ((!automationId || run.automationId === automationId) && (!status || this.statusOf(run) === status))
        yield run.id;
    const past = automationId ? (history.index.byAutomation.get(automationId) ?? []) : history.index.all;
    for (let index = past.length - 1; index >= 0; index--) {
      const summary = past[index];
      if (summary && (!status || summary.status === status) && !open.has(summary.id)) yield summary.id;
    }
  }

  newest(filter: RunFilter, count: number): z.infer<typeof runRowSchema>[] {
    const rows: z.infer<typeof runRowSchema>[] = [];
    for (const id of this.matching(filter)) if (rows.push(this.rowOf(this.find(id))) === count) break;
    return rows;
  }

  /** Of an automation that has had runs, whether it is still there or not. */
  automationIdFrom(start: string): string | undefined {
    const ids = start.length < SHORT_ID_CHARS ? [] : [...this.engine.history.index.byAutomation.keys()];
    return ids.find((id) => id?.startsWith(start));
  }

  openOf(automationId: string): Run[] {
    return [...this.engine.open.values()].filter((run) => run.automationId === automationId);
  }

  countOf(automationId: string): number {
    return this.openOf(automationId).length + (this.engine.history.index.byAutomation.get(automationId)?.length ?? 0);
  }

  statusOf(run: Run): RunStatus {
    if (run.endedAt && run.verdict) return run.verdict.status;
    const session = run.plan ? undefined : this.#parts.tree.liveById(sessionIdOf(run));
    const isHeld = session
      ? needsInput(this.#parts, session)
      : run.startedAt &&
        (this.questionOf(run) || (isPlanRun(run) && run.tasks.some((task) => needsPerson(this.#parts, run, task))));
    if (isHeld && !run.verdict) return 'needs-input';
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
      report: endedAt && verdict ? verdict.report : null,
      exitCode: stepsOf(run).findLast(({ result }) => result)?.result?.exitCode,
      question: this.questionOf(run),
      cwd,
      plan: isPlanRun(run) ? planRow(this.#parts, run) : undefined,
      alsoKept: run.alsoKept?.length ? run.alsoKept : undefined,
      worktree: branch ? { path, branch, removed: removed || !isThere(), kept: isThere() ? kept : null } : null,
    };
  }

  /** The one for the owner that holds it up: its own, its session's, or that of a session below. */
  questionOf(run: Run): Question | undefined {
    const { tree } = this.#parts;
    if (run.endedAt) return undefined;
    const own = allowanceQuestionOf(this.#parts, run);
    if (own && !own.closed) return shown(own);
    if (isPlanRun(run)) {
      const held = run.tasks.filter((task) => needsPerson(this.#parts, run, task));
      return held.flatMap((task) => questionOf(this.#parts, run, task) ?? [])[0];
    }
    const session = tree.liveById(sessionIdOf(run));
    return session && tree.subtree(session).find(({ question }) => question?.to === OWNER)?.question;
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
    if (!runId && !confined) return;
    if (confined && caller.role !== 'owner')
      throw forbidden('Only the owner may give ordinary rights to a session that has read untrusted data.');
    const run = this.engine.open.get(runId);
    if (run) await this.engine.stop(run, { status: 'promoted', report: `It goes on as session ${session.id}.` });
    session.assertLive();
    session.change({ runId: undefined, confined: undefined });
  }
}
