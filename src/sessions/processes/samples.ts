// CPU use, as the difference between two samples.
import { identityOf, type ProcessEntry } from '../../base/process-table.ts';

/** CPU time comes in steps of 10 ms, which over this long is 4 points. */
export const SHORTEST_WINDOW_MS = 250;
/** An average over longer than this says little about now. */
const LONGEST_WINDOW_MS = 15_000;

export interface Sample {
  at: number;
  /** Every process, by identity: one that is missing from here was started later. */
  entries: ReadonlyMap<string, ProcessEntry>;
  /** The processes that are counted together, by a name that stays the same from one sample to the next. */
  groups: ReadonlyMap<string, ProcessEntry[]>;
}

export interface CpuUse {
  /** 100 is one core. */
  percent: number;
  /** Processes ended between the samples, and may have used more than is known. */
  floor: boolean;
}

export const sumOf = <Item>(items: Item[], amount: (item: Item) => number): number =>
  items.reduce((total, item) => total + amount(item), 0);

export function cpuBetween(before: Sample, now: Sample, group: string): CpuUse {
  const members = now.groups.get(group) ?? [];
  const growth = (counter: 'cpuMs' | 'childrenCpuMs' | 'childrenFaults'): number =>
    sumOf(members, (entry) => entry[counter] - (before.entries.get(identityOf(entry))?.[counter] ?? 0));
  const gone = before.groups.get(group)?.filter((entry) => !now.entries.has(identityOf(entry))) ?? [];
  // A parent is credited with its child's whole life, of which the part before the first sample is not ours to count.
  const byChildren = growth('childrenCpuMs') - sumOf(gone, ({ cpuMs, childrenCpuMs }) => cpuMs + childrenCpuMs);
  return {
    percent: (100 * (growth('cpuMs') + Math.max(byChildren, 0))) / (now.at - before.at),
    floor: gone.length > 0 || growth('childrenFaults') > 0,
  };
}

/** The samples that earlier calls took. */
export class Samples {
  /** Oldest first. */
  #kept: Sample[] = [];
  #expiry: NodeJS.Timeout | undefined;

  /** Of those with the group, the newest that is old enough; else the oldest. */
  before({ at }: Sample, group: string): Sample | undefined {
    const fit = this.#kept.filter(
      (kept) => kept.at < at && at - kept.at <= LONGEST_WINDOW_MS && kept.groups.has(group),
    );
    return fit.findLast((kept) => at - kept.at >= SHORTEST_WINDOW_MS) ?? fit[0];
  }

  /** Keeps only what a later call could be given, however fast the calls come. */
  add(sample: Sample): void {
    const newest = this.#kept.at(-1);
    const hasNews = [...sample.groups.keys()].some((group) => !newest?.groups.has(group));
    if (newest && !hasNews && sample.at - newest.at < SHORTEST_WINDOW_MS) return;
    const needed = this.#kept.findLastIndex(({ at }) => sample.at - at >= SHORTEST_WINDOW_MS);
    this.#kept = [...this.#kept.slice(Math.max(needed, 0)), sample];
    clearTimeout(this.#expiry);
    this.#expiry = setTimeout(() => this.#kept.splice(0), LONGEST_WINDOW_MS).unref();
  }
}
