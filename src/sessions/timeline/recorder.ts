// Writes the events that the figures are made from: what each agent does and spends, and when the daemon is there.
import { log } from '../../base/log.ts';
import type { Status } from '../model.ts';
import type { Parts } from '../parts.ts';
import { OWNER } from '../questions.ts';
import type { Session } from '../session.ts';
import { type Activity, FleetState, isBusy, PULSE_MS } from './state.ts';

const BY_STATUS: Partial<Record<Status, Activity>> = {
  working: 'working',
  compacting: 'compacting',
  starting: 'starting',
  limited: 'limited',
};

/** What has been recorded of a session already. */
interface Seen {
  promptId?: string;
  /** The running total that each kind last reported. */
  costs: Map<string, number>;
}

/** It goes by the session's own status, since `status_set` can say anything. */
function activityOf(session: Session): Activity | undefined {
  const { ownStatus, record } = session;
  if (ownStatus === 'needs-input')
    return (session.question?.to ?? OWNER) === OWNER ? 'waitingForPerson' : 'waitingForAgent';
  // A swap is a turn in the queue, and no work of the agent's.
  if (ownStatus === 'working' && session.process?.stance.activity === 'idle' && session.turns.queue[0]?.swap)
    return 'starting';
  if (BY_STATUS[ownStatus]) return BY_STATUS[ownStatus];
  if (session.parking) return 'waitingForPerson';
  return ownStatus === 'done' && record.opener.role === 'owner' ? 'unread' : undefined;
}

/** The running turn that a person sent or typed. */
const promptOf = ({ turns }: Session): string | undefined =>
  turns.inState('running').findLast(({ origin, role }) => origin === 'person' || role === 'owner')?.id;

/** What its conversation had spent before this daemon met it, or before a swap put it aside, has been recorded already. */
const costsOf = ({ provider, usage, record }: Session): Seen['costs'] =>
  new Map([[provider.kind, usage?.costUsd ?? record.details.spentUsd ?? 0]]);

export class Recorder {
  readonly state = new FleetState();
  readonly #events: Parts['events'];
  readonly #seen = new WeakMap<Session, Seen>();
  #pulse: NodeJS.Timeout | undefined;

  constructor({ events, tree }: Pick<Parts, 'events' | 'tree'>) {
    this.#events = events;
    events.carry = () => this.state.carried;
    events.appended.add((event) => {
      this.state.apply(event);
      this.#pulse?.refresh();
      if (event.type === 'agent.activity') this.#keepPulse();
      const swapped = event.type === 'session.swapped' && tree.liveById(event.sessionId);
      if (swapped) this.#seenOf(swapped).costs = costsOf(swapped);
    });
    for (const session of tree.live) this.#seenOf(session).promptId = promptOf(session);
    tree.changed.add((session) => this.#note(session));
    this.#record('daemon.started');
    process.once('exit', () => this.#record('daemon.stopped'));
  }

  #note(session: Session): void {
    const { id: sessionId, provider, process } = session;
    const kind = process?.stance.guest ?? (provider.agent && provider.kind);
    const before = this.state.agents.get(sessionId);
    if (!kind && !before) return;
    const model = provider.agent && session.model;
    const activity = kind ? activityOf(session) : undefined;
    if (activity !== before?.activity || (before && (kind !== before.kind || model !== before.model)))
      this.#record('agent.activity', { sessionId, activity: activity ?? 'resting', kind, model });
    if (!kind) return;

    const seen = this.#seenOf(session);
    const promptId = promptOf(session);
    if (promptId && promptId !== seen.promptId) this.#record('agent.prompted', { sessionId });
    seen.promptId = promptId ?? seen.promptId;

    const total = session.usage?.costUsd;
    if (total === undefined) return;
    const earlier = seen.costs.get(kind) ?? 0;
    // A lower total is that of a new conversation.
    const costUsd = total < earlier ? total : total - earlier;
    if (costUsd > 0) this.#record('agent.spent', { sessionId, kind, model, costUsd });
    seen.costs.set(kind, total);
  }

  #seenOf(session: Session): Seen {
    const seen = this.#seen.get(session) ?? { costs: costsOf(session) };
    this.#seen.set(session, seen);
    return seen;
  }

  #keepPulse(): void {
    if ([...this.state.agents.values()].some(({ activity }) => isBusy(activity))) {
      this.#pulse ??= setInterval(() => this.#record('daemon.alive'), PULSE_MS).unref();
    } else {
      clearInterval(this.#pulse);
      this.#pulse = undefined;
    }
  }

  /** A full disk must not keep a change from those who listen after us. */
  #record(type: string, fields?: Record<string, unknown>): void {
    try {
      this.#events.append(type, fields);
    } catch (error) {
      log(`cannot record ${type}`, error);
    }
  }
}
