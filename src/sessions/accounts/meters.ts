// What is known of each login's usage. All of it comes from the agents that run under that login.
import { log } from '../../base/log.ts';
import type { LaunchSpec } from '../model.ts';
import type { Parts } from '../parts.ts';
import type { Process } from '../process.ts';
import type { UsageWindow, Windows } from '../providers/provider.ts';
import type { Session } from '../session.ts';
import type { Tree } from '../tree.ts';
import { idOf, type Login, type Roster, USER } from './roster.ts';
import type { Candidate } from './strategies.ts';

/** How long a limit that names no end keeps new work away from its login. */
const UNDATED_LIMIT_MS = 3_600_000;
/** Keeps the write out of the way of those who wait for the turn that brought the news. */
const SAVE_DELAY_MS = 200;

export interface Reading {
  fiveHour: UsageWindow | null;
  sevenDay: UsageWindow | null;
  reportedAt: number | null;
  limited: boolean;
  resetsAt: number | null;
}

const current = (window: UsageWindow | undefined): UsageWindow | null =>
  window && (window.resetsAt ?? Infinity) > Date.now() ? window : null;

/** An idle agent repeats what it last heard, so within one window the highest figure is the newest. */
function later(before: UsageWindow | undefined, after: UsageWindow | undefined): UsageWindow | undefined {
  if (!before?.resetsAt || !after?.resetsAt) return after ?? before;
  const stale = before.resetsAt === after.resetsAt ? before.usedPercent > after.usedPercent : !current(after);
  return stale ? before : after;
}

export class Meters {
  readonly #roster: Roster;
  readonly #tree: Tree;
  /** What each program had told when it was last looked at. */
  readonly #noted = new WeakMap<Process, { at?: number; limit?: string }>();
  #saving: NodeJS.Timeout | undefined;

  constructor({ tree, events }: Parts, roster: Roster) {
    this.#roster = roster;
    this.#tree = tree;
    tree.changed.add((session) => this.#note(session));
    events.appended.add(({ type, sessionId, turnId, outcome }) => {
      const session = type === 'turn.ended' && outcome === 'completed' ? tree.liveById(sessionId) : undefined;
      // A /command completes too, with no text.
      if (session?.provider.agent?.accounts && session.turns.resultOf(String(turnId))?.text) this.#noteReply(session);
    });
  }

  /** Has the running agents' latest reports read. */
  catchUp(kind: string): void {
    for (const session of this.#tree.live) if (session.record.spec.kind === kind) session.refresh();
  }

  sessionsOn(login: Login, among = this.#tree.live): Session[] {
    return among.filter(({ record: { spec } }) => {
      const its = spec.kind === login.kind && !spec.login && this.#roster.loginOf(spec);
      return its && its.account === login.account;
    });
  }

  read(login: Login): Reading {
    const { windows, limit } = this.#roster.standingOf(login);
    const [fiveHour, sevenDay] = [current(windows?.fiveHour), current(windows?.sevenDay)];
    const holds = limit && (limit.resetsAt ?? limit.at + UNDATED_LIMIT_MS) > Date.now();
    const full = [fiveHour, sevenDay].flatMap((window) => (window && window.usedPercent >= 100 ? [window] : []));
    const blocks = [...full, ...(holds ? [limit] : [])];
    return {
      fiveHour,
      sevenDay,
      reportedAt: windows?.at ?? null,
      limited: blocks.length > 0,
      resetsAt: Math.max(0, ...blocks.map(({ resetsAt }) => resetsAt ?? 0)) || null,
    };
  }

  /** The logins that a strategy may pick from, for an agent with this spec. */
  candidates(kind: string, spec: Partial<LaunchSpec> = {}): (Login & Candidate)[] {
    const roster = this.#roster;
    return roster
      .logins(kind)
      .filter((login) => roster.isSignedIn(login) && roster.isUsable(login, spec))
      .map((login) => {
        const { fiveHour, sevenDay, limited, resetsAt } = this.read(login);
        const { used = false, windows, picked = 0 } = roster.standingOf(login);
        return {
          ...login,
          active: (roster.data.active[kind] ?? USER) === idOf(login),
          limited,
          resetsAt,
          fiveHour: fiveHour?.usedPercent ?? null,
          sevenDay: sevenDay?.usedPercent ?? null,
          silent: used && !windows,
          sessions: this.sessionsOn(login).filter(({ gone }) => !gone).length,
          picked,
        };
      });
  }

  notePick(login: Login): void {
    const earlier = Object.values(this.#roster.data.standings).map(({ picked = 0 }) => picked);
    this.#roster.standingOf(login).picked = Math.max(0, ...earlier) + 1;
    this.#saveSoon();
  }

  #note({ process, provider, record }: Session): void {
    const support = provider.agent?.accounts;
    const login = process && support && !record.spec.login && this.#roster.loginOf(record.spec);
    if (!login) return;
    const { windows } = support.reportIn(process.state.tracker);
    const { limit, limitResetsAt: resetsAt } = process.stance;
    const noted = this.#noted.get(process) ?? {};
    if (noted.at === windows?.at && noted.limit === limit) return;
    this.#noted.set(process, { at: windows?.at, limit });
    const standing = this.#roster.standingOf(login);
    if (windows && windows.at > (standing.windows?.at ?? 0)) standing.windows = merged(standing.windows, windows);
    if (limit && limit !== noted.limit) standing.limit = { at: Date.now(), resetsAt };
    this.#saveSoon();
  }

  #noteReply({ record }: Session): void {
    const login = this.#roster.loginOf(record.spec);
    const standing = login && this.#roster.standingOf(login);
    if (!standing || (standing.used && standing.signedIn && !standing.limit)) return;
    Object.assign(standing, { used: true, signedIn: true, limit: undefined });
    this.#saveSoon();
  }

  /** With no accounts there is nothing to choose, and nothing is written. */
  #saveSoon(): void {
    if (this.#roster.data.accounts.length === 0) return;
    this.#saving ??= setTimeout(() => {
      this.#saving = undefined;
      try {
        this.#roster.save();
      } catch (error) {
        log('cannot save the usage of accounts', error);
      }
    }, SAVE_DELAY_MS);
  }
}

const merged = (before: Windows | undefined, { at, fiveHour, sevenDay }: Windows): Windows => ({
  at,
  fiveHour: later(before?.fiveHour, fiveHour),
  sevenDay: later(before?.sevenDay, sevenDay),
});
