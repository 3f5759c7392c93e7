// Turns that a usage limit has cut short. They are back in the queue, and are known there by having been delivered.
import { atTime } from '../base/clock.ts';
import type { Unsubscribe } from '../base/listeners.ts';
import type { Message } from './model.ts';
import type { Stance } from './providers/provider.ts';
import type { Turn, Turns } from './turns.ts';

/** The conversation holds the turn's own message already, and perhaps half of the work. */
const GO_ON: Message = { text: 'A usage limit interrupted you. Go on with the last request from where you stopped.' };

export const cutShort = (turns: Turns): Turn[] => turns.inState('queued').filter(({ delivered }) => delivered);

export const messageToType = ({ delivered, message = { text: '' } }: Turn): Message => (delivered ? GO_ON : message);

/** False if the running turn is none that can be taken up again. */
export function putBack(turns: Turns): boolean {
  const running = turns.inState('running');
  if (running.some(({ message }) => message?.command || message?.compact)) return false;
  for (const { id } of running) turns.update(id, { state: 'queued', first: false, steer: false });
  return true;
}

/** Whoever has set the agent to work again, a person or the agent itself, that work is theirs. */
export function takeUp(turns: Turns): void {
  for (const { id } of cutShort(turns)) turns.update(id, { state: 'running' });
}

/** A limit tells its end, and is gone after it. */
export function byTheClock(stance: Stance): Stance {
  const { limit, limitResetsAt } = stance;
  if (!limit || !limitResetsAt) return stance;
  if (limitResetsAt <= Date.now()) return { ...stance, limit: undefined, limitResetsAt: undefined };
  return { ...stance, limit: `${limit} (It resets at ${new Date(limitResetsAt).toISOString()}.)` };
}

/** Follows the time of a reset as that changes. */
export class ResetAlarm {
  #time: number | undefined;
  #stop: Unsubscribe | undefined;

  /** No time switches it off. */
  follow(time: number | undefined, ring: () => void): void {
    if (time === this.#time) return;
    this.stop();
    this.#time = time;
    if (time) this.#stop = atTime(time, ring);
  }

  stop(): void {
    this.#stop?.();
    this.#time = undefined;
  }
}
