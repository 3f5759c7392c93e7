// One typed kind of notification, and waiting for a condition on it.

export type Unsubscribe = () => void;

export class Listeners<Value = void> {
  readonly #listeners = new Set<(value: Value) => void>();

  add(listener: (value: Value) => void): Unsubscribe {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  emit(value: Value): void {
    for (const listener of [...this.#listeners]) listener(value);
  }
}

/** Node fires a longer timer at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/**
 * Resolves true once `holds` does, which is asked now and at every notification, so that no passing state is missed.
 * Resolves false when the time is up or the signal aborts.
 */
export function until(
  sources: { add(listener: () => void): Unsubscribe }[],
  holds: () => boolean,
  timeoutMs = Infinity,
  signal?: AbortSignal,
): Promise<boolean> {
  if (holds()) return Promise.resolve(true);
  if (signal?.aborted) return Promise.resolve(false);
  return new Promise((resolve) => {
    const finish = (held: boolean): void => {
      for (const unsubscribe of subscriptions) unsubscribe();
      clearTimeout(timer);
      signal?.removeEventListener('abort', giveUp);
      resolve(held);
    };
    const giveUp = (): void => finish(false);
    const subscriptions = sources.map((source) => source.add(() => holds() && finish(true)));
    const timer = timeoutMs <= MAX_TIMER_MS ? setTimeout(giveUp, Math.max(timeoutMs, 0)) : undefined;
    signal?.addEventListener('abort', giveUp);
  });
}
