// Looking at the messages that wait for a session, and letting them through or dropping them.
import { until } from '../base/listeners.ts';
import type { Unstashable } from './providers/provider.ts';
import type { Session } from './session.ts';

/** A draft is reported as in the way within a second, and a message is confirmed far sooner. */
const FLUSH_PATIENCE_MS = 5000;

export interface Waiting {
  turnId: string;
  from: string;
  at: number;
  bytes: number;
  parked: boolean;
}

export const waitingFor = ({ turns, parking }: Session): Waiting[] =>
  turns.inState('queued').map(({ id, from = '', at, message }) => ({
    turnId: id,
    from,
    at,
    bytes: Buffer.byteLength(message?.text ?? ''),
    parked: parking !== undefined,
  }));

export function dropQueue(session: Session): number {
  const { queue } = session.turns;
  session.turns.end(queue, { outcome: 'dropped', text: 'It was dropped from the queue.' });
  session.queueChanged();
  return queue.length;
}

/** Lets every waiting message put the draft aside. They still go one at a time, each as a turn of its own. */
export async function flushQueue(
  session: Session,
  signal: AbortSignal,
): Promise<{ flushed: number; held?: Unstashable }> {
  const { turns } = session;
  const { queue } = turns;
  for (const { id } of queue) turns.update(id, { stash: true });
  session.queueChanged();
  const isDecided = (): boolean =>
    !session.process?.stance.listening ||
    session.hold !== undefined ||
    turns.queue.length < queue.length ||
    !turns.hasOpen;
  await until([session.changed], isDecided, FLUSH_PATIENCE_MS, signal);
  const { parking } = session;
  return parking && parking !== 'draft' ? { flushed: 0, held: parking } : { flushed: queue.length };
}
