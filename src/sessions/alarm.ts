// A timer that follows a condition: it runs while the condition lasts, and starts afresh when its reason changes.

export class Alarm {
  #reason: string | undefined;
  #timer: NodeJS.Timeout | undefined;

  /** Rings once per reason. No reason switches it off. */
  follow(reason: string | undefined, ms: number, ring: () => void): void {
    if (reason === this.#reason) return;
    this.stop();
    this.#reason = reason;
    if (reason !== undefined) this.#timer = setTimeout(ring, ms);
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#reason = undefined;
  }
}
