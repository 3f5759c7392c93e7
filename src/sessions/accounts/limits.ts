// What becomes of a turn that a usage limit has cut short.
//
// Its process has put it back in the queue. It stays the same turn, so whoever waits for it gets its real result, and
// all that is decided here follows from stored state, so a new daemon decides the same.
import type { Settings } from '../../base/settings.ts';
import { cutShort, ResetAlarm } from '../cut-short.ts';
import type { Parts } from '../parts.ts';
import type { Stance } from '../providers/provider.ts';
import type { Session } from '../session.ts';
import type { Swaps } from '../swaps.ts';
import type { Turn } from '../turns.ts';
import type { Meters } from './meters.ts';
import type { Roster } from './roster.ts';
import { pick } from './strategies.ts';

const WAITING = 'The turn goes on once there is room.';

export class Limits {
  readonly #settings: Settings;
  readonly #roster: Roster;
  readonly #meters: Meters;
  readonly #swaps: Swaps;
  /** Each alarm rings when another account may have room. */
  readonly #waiting = new Map<Session, ResetAlarm>();

  constructor({ tree, settings }: Parts, roster: Roster, meters: Meters, swaps: Swaps) {
    this.#settings = settings;
    this.#roster = roster;
    this.#meters = meters;
    this.#swaps = swaps;
    tree.changed.add((session) => session.provider.agent?.accounts && this.#review(session));
  }

  /** For when an account has gained room. */
  reviewWaiting(): void {
    for (const session of [...this.#waiting.keys()]) this.#review(session);
  }

  #review(session: Session): void {
    const { process } = session;
    const held = process?.stance.limit ? cutShort(session.turns) : [];
    if (held.length === 0) this.#stopWaiting(session);
    else if (process?.following) this.#decide(session, held, process.stance);
  }

  #decide(session: Session, held: Turn[], { limit = '', limitResetsAt }: Stance): void {
    const { record } = session;
    const { swap } = session.turns.queue.find((turn) => turn.swap) ?? {};
    // A swap waits for its handoff, so the handoff cannot wait for room.
    const isHandoff = held.some(({ id }) => id === swap?.handoffTurn);
    const policy = isHandoff ? 'stop' : this.#settings.getOrDefault('accounts.onLimit');
    if (swap && policy !== 'stop') return;

    const own = this.#roster.loginOf(record.spec)?.account;
    const logins = policy === 'move' ? this.#meters.candidates(record.spec.kind, record.spec) : [];
    const { strategy } = this.#roster.data;
    const best = pick(
      strategy === 'ask' ? 'sequential' : strategy,
      logins.filter(({ account }) => account !== own),
    );
    if (best && !best.limited) {
      this.#meters.notePick(best);
      this.#swaps.moveAfterLimit(session, best.account?.id);
    } else if (policy !== 'stop' && (limitResetsAt || best?.resetsAt)) {
      this.#wait(session, `${limit} ${WAITING}`, best?.resetsAt ?? undefined);
    } else {
      session.turns.end(held, { outcome: 'failed', text: limit }, true);
      session.queueChanged();
    }
  }

  /** The session's own reset needs no alarm here: its process delivers the turn then. */
  #wait(session: Session, reason: string, otherResetsAt: number | undefined): void {
    const alarm = this.#waiting.get(session) ?? new ResetAlarm();
    this.#waiting.set(session, alarm);
    alarm.follow(otherResetsAt, () => this.#review(session));
    // As a hold, the limit would end the waits for this turn.
    if (session.record.override?.reason === reason) return;
    session.amend({ override: { status: 'limited', reason } });
    session.announce();
  }

  #stopWaiting(session: Session): void {
    this.#waiting.get(session)?.stop();
    this.#waiting.delete(session);
    if (!session.record.override?.reason?.endsWith(WAITING)) return;
    session.amend({ override: undefined });
    session.announce();
  }
}
