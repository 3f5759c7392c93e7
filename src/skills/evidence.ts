// Tells whether files and folders are still as they were when they were read.
import { lstatSync, type Stats, statSync } from 'node:fs';

/** A file system's clock may be this coarse, so a file that is younger could change and keep its time. */
export const CLOCK_STEP_MS = 1000;

const IF_THERE = { throwIfNoEntry: false };

export interface Stamp extends Pick<Stats, 'dev' | 'ino' | 'size' | 'mtimeMs' | 'ctimeMs'> {
  isLink: boolean;
  /** It was old enough that any later change shows. */
  isSettled: boolean;
}

export const isUnchanged = (then: Stamp, now: Omit<Stamp, 'isLink' | 'isSettled'>): boolean =>
  then.isSettled &&
  then.dev === now.dev &&
  then.ino === now.ino &&
  then.size === now.size &&
  then.mtimeMs === now.mtimeMs &&
  then.ctimeMs === now.ctimeMs;

function statsOf(path: string, follow: boolean): Stats | undefined {
  try {
    return follow ? statSync(path, IF_THERE) : lstatSync(path, IF_THERE);
  } catch {
    // It is below a file, a loop of links or closed to us, and so not there for an agent either.
    return undefined;
  }
}

/** The paths that a result rests on. Each is stamped before it is read. */
export class Evidence {
  readonly #seen: { path: string; follow: boolean; stamp?: Stamp }[] = [];

  stamp(path: string, { follow }: { follow: boolean }): Stamp | undefined {
    const now = Date.now();
    const stats = statsOf(path, follow);
    const stamp = stats && {
      dev: stats.dev,
      ino: stats.ino,
      size: stats.size,
      mtimeMs: stats.mtimeMs,
      ctimeMs: stats.ctimeMs,
      isLink: stats.isSymbolicLink(),
      isSettled: now - stats.ctimeMs > CLOCK_STEP_MS,
    };
    this.#seen.push({ path, follow, stamp });
    return stamp;
  }

  holds(): boolean {
    return this.#seen.every(({ path, follow, stamp }) => {
      const stats = statsOf(path, follow);
      return stamp && stats ? isUnchanged(stamp, stats) : !stamp && !stats;
    });
  }
}
