// When a usage limit lifts.

const RETRY_MS = 60_000;
/** How far our clock may be ahead of the service's. */
const SKEW_MS = 600_000;

/** From the epoch seconds that came with a refusal. A time that has passed must not make us try again without pause. */
export function resetTime(seconds: number | null | undefined): number | undefined {
  const at = (seconds ?? 0) * 1000;
  const now = Date.now();
  return at > now ? at : at > now - SKEW_MS ? now + RETRY_MS : undefined;
}
