// What each session's processes use. Nothing is sampled unless somebody asks.
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { log } from '../../base/log.ts';
import { identityOf, type ProcessEntry } from '../../base/process-table.ts';
import { sessionIdOfTerminal } from '../launcher.ts';
import type { Session } from '../session.ts';
import { adoptedDaemons } from './build-daemons.ts';
import type { Census } from './census.ts';
import { cpuBetween, type Sample, Samples, SHORTEST_WINDOW_MS, sumOf } from './samples.ts';

export const usageRowSchema = z.object({
  id: z.string(),
  title: z.string(),
  cpu: z.number().nullable().describe('100 is one core. Null until there are two samples.'),
  rssMb: z.number().nullable().describe('Summed over its processes, so shared pages count more than once.'),
  adopted: z
    .object({ daemons: z.array(z.string()), cpu: z.number().nullable(), rssMb: z.number() })
    .nullable()
    .describe('The part of both figures that is its share of the build daemons it waits on.'),
  floor: z.boolean().describe('`cpu` is a lower bound, because processes ended between the samples.'),
  measured: z.boolean(),
  reason: z.enum(['dormant', 'exited', 'no-readings', 'unsampled']).nullable().describe('Why it is not measured.'),
});

export type UsageRow = z.infer<typeof usageRowSchema>;

/** A session's part in a group of processes. */
interface Share {
  group: string;
  fraction: number;
  daemon?: string;
}

interface Reading extends Sample {
  /** By session id. Its own processes come first. */
  shares: Map<string, Share[]>;
}

const MEGABYTE = 2 ** 20;

const rounded = (value: number): number => Math.round(value * 10) / 10;

const byUse = (a: UsageRow, b: UsageRow): number => (b.cpu ?? -1) - (a.cpu ?? -1) || (b.rssMb ?? -1) - (a.rssMb ?? -1);

function unmeasured({ id, title, ownStatus, running, process }: Session): UsageRow {
  const resting = ownStatus === 'exited' ? 'exited' : 'dormant';
  const reason = !running ? resting : process?.pid && ownStatus !== 'starting' ? 'no-readings' : 'unsampled';
  return { id, title, cpu: null, rssMb: null, adopted: null, floor: false, measured: false, reason };
}

export class Meter {
  readonly #census: Census;
  readonly #samples = new Samples();

  constructor(census: Census) {
    this.#census = census;
  }

  /** Busiest first. Unless `instant`, it waits for a second sample where a session may be at work and has only one. */
  async measure(sessions: Session[], instant = false): Promise<UsageRow[]> {
    let now = await this.#read();
    const missingMs = instant ? 0 : Math.max(0, ...sessions.map((session) => this.#missingMs(session, now)));
    if (missingMs > 0) now = await sleep(missingMs + 1).then(() => this.#read());
    return sessions.map((session) => this.#rowOf(session, now)).sort(byUse);
  }

  #missingMs({ id, provider }: Session, now: Reading | undefined): number {
    const [own] = now?.shares.get(id) ?? [];
    if (!now || !own) return 0;
    const [first, second] = now.groups.get(own.group) ?? [];
    if (!provider.agent && first?.state === 'S' && !second) return 0;
    return SHORTEST_WINDOW_MS - (now.at - (this.#samples.before(now, own.group) ?? now).at);
  }

  #read(): Promise<Reading | undefined> {
    return this.#sample().catch((error) => void log('cannot read the processes', error));
  }

  async #sample(): Promise<Reading> {
    const at = performance.now();
    const { entries, owners } = this.#census.take();
    const groups = new Map<string, ProcessEntry[]>();
    const shares = new Map<string, Share[]>();
    for (const { entry, program, terminalId } of owners.values()) {
      if (entry === program) shares.set(sessionIdOfTerminal(terminalId), [{ group: terminalId, fraction: 1 }]);
    }
    const daemons = await adoptedDaemons(this.#census.reader, entries, owners);
    for (const { name, entries: members, waiting } of daemons) {
      const group = identityOf(members[0]);
      const waiters = [...new Set([...waiting].map(sessionIdOfTerminal))].filter((id) => shares.has(id));
      groups.set(group, members);
      for (const { pid } of members) owners.delete(pid);
      for (const id of waiters) shares.get(id)?.push({ group, fraction: 1 / waiters.length, daemon: name });
    }
    for (const { entry, terminalId } of owners.values()) {
      const [own] = shares.get(sessionIdOfTerminal(terminalId)) ?? [];
      if (own) groups.get(own.group)?.push(entry) ?? groups.set(own.group, [entry]);
    }
    const reading = { at, entries: new Map(entries.map((entry) => [identityOf(entry), entry])), groups, shares };
    this.#samples.add(reading);
    return reading;
  }

  #rowOf(session: Session, now: Reading | undefined): UsageRow {
    const shares = session.running ? now?.shares.get(session.id) : undefined;
    if (!now || !shares?.[0]) return unmeasured(session);
    const before = this.#samples.before(now, shares[0].group);
    const parts = shares.map(({ group, fraction, daemon }) => {
      const { percent = 0, floor = false } = before ? cpuBetween(before, now, group) : {};
      const bytes = sumOf(now.groups.get(group) ?? [], (entry) => entry.rssBytes());
      return { daemon, floor, cpu: percent * fraction, rssMb: (bytes * fraction) / MEGABYTE };
    });
    const total = (some: typeof parts): { cpu: number | null; rssMb: number } => ({
      cpu: before ? rounded(sumOf(some, ({ cpu }) => cpu)) : null,
      rssMb: rounded(sumOf(some, ({ rssMb }) => rssMb)),
    });
    const daemons = parts.flatMap(({ daemon }) => daemon ?? []);
    return {
      id: session.id,
      title: session.title,
      ...total(parts),
      adopted: daemons.length > 0 ? { daemons, ...total(parts.slice(1)) } : null,
      floor: parts.some(({ floor }) => floor),
      measured: true,
      reason: null,
    };
  }
}
