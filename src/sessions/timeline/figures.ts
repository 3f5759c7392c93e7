// The sums for one stretch of time, and the figures that follow from them. docs/timeline.md defines each.
import * as z from 'zod';
import { ACTIVITIES, type Activity, type Doing } from './state.ts';

const COUNTS = ['opened', 'turns', 'completed', 'failed', 'interrupted', 'prompts', 'questions', 'commands'] as const;

export type Count = (typeof COUNTS)[number];

const modelSchema = z.object({
  kind: z.string(),
  model: z.string().nullable(),
  turns: z.int(),
  workingMs: z.number(),
  costUsd: z.number().nullable(),
});

type ModelRow = z.infer<typeof modelSchema>;

export const figuresSchema = z.object({
  kpis: z.record(z.enum([...COUNTS, 'agents', 'workingMs', 'costUsd']), z.number().nullable()),
  models: z.array(modelSchema),
  concurrency: z.object({ peak: z.int(), busyMs: z.number(), parallelMs: z.number() }),
  bottlenecks: z.record(z.enum(ACTIVITIES.map((activity) => `${activity}Ms` as const)), z.number()),
  leverage: z.number().nullable(),
  parallelism: z.number().nullable(),
});

export type Figures = z.infer<typeof figuresSchema>;

const tableOf = <Key extends string>(keys: readonly Key[], valueAt: (index: number) => number): Record<Key, number> =>
  Object.fromEntries(keys.map((key, index) => [key, valueAt(index)])) as Record<Key, number>;

const rounded = (value: number | null, digits: number): number | null => value && Number(value.toFixed(digits));
const ratio = (amount: number, per: number): number | null => (per > 0 ? rounded(amount / per, 2) : null);

export class Tally {
  readonly counts = tableOf(COUNTS, () => 0);
  readonly #ms: Record<Activity, number> = tableOf(ACTIVITIES, () => 0);
  readonly #concurrency = { peak: 0, busyMs: 0, parallelMs: 0 };
  readonly #agents = new Set<string>();
  readonly #models: ModelRow[] = [];

  /** For `ms`, these sessions did these things. */
  addTime(agents: [string, Doing][], ms: number): void {
    let working = 0;
    for (const [id, doing] of agents) {
      this.#ms[doing.activity] += ms;
      if (doing.activity !== 'working') continue;
      working++;
      this.#agents.add(id);
      this.modelRow(doing).workingMs += ms;
    }
    this.#concurrency.peak = Math.max(this.#concurrency.peak, working);
    if (working > 0) this.#concurrency.busyMs += ms;
    if (working > 1) this.#concurrency.parallelMs += ms;
  }

  modelRow({ kind, model }: Pick<Doing, 'kind' | 'model'>): ModelRow {
    let row = this.#models.find((each) => each.kind === kind && each.model === (model ?? null));
    if (!row) {
      row = { kind, model: model ?? null, turns: 0, workingMs: 0, costUsd: null };
      this.#models.push(row);
    }
    return row;
  }

  get figures(): Figures {
    const { working: workingMs } = this.#ms;
    const models = this.#models.toSorted((a, b) => b.workingMs - a.workingMs);
    const costs = models.flatMap(({ costUsd }) => costUsd ?? []);
    const costUsd = costs.length > 0 ? costs.reduce((sum, cost) => sum + cost) : null;
    const times = Object.values(this.#ms);
    return {
      kpis: { agents: this.#agents.size, ...this.counts, workingMs, costUsd: rounded(costUsd, 6) },
      models: models.map((row) => ({ ...row, costUsd: rounded(row.costUsd, 6) })),
      concurrency: { ...this.#concurrency },
      bottlenecks: tableOf(
        ACTIVITIES.map((activity) => `${activity}Ms` as const),
        (index) => times[index] ?? 0,
      ),
      leverage: ratio(workingMs / 60_000, this.counts.prompts),
      parallelism: ratio(workingMs, this.#concurrency.busyMs),
    };
  }
}
