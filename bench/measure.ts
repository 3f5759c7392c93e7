// Timing two things against each other.
import { setTimeout as pause } from 'node:timers/promises';

export type Trial = (round: number) => Promise<number>;

export interface Row {
  work: string;
  ours: string;
  baseline: string;
  ratio?: number;
  target?: string;
  met?: boolean;
}

const WARM_UP_ROUNDS = 2;

export async function timed(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;

/** Takes turns, so that both meet the same machine. The pause lets one side finish drawing before the other starts. */
export async function medians(rounds: number, pauseMs: number, ...trials: Trial[]): Promise<number[]> {
  const samples: number[][] = trials.map(() => []);
  for (let round = 0; round < WARM_UP_ROUNDS + rounds; round++) {
    for (const [index, trial] of trials.entries()) {
      const ms = await trial(round);
      if (round >= WARM_UP_ROUNDS) samples[index]?.push(ms);
      await pause(pauseMs);
    }
  }
  return samples.map(median);
}

const milliseconds = (ms: number): string => `${ms.toFixed(ms < 100 ? 1 : 0)} ms`;

export function compared(work: string, ours = NaN, baselineName: string, baseline = NaN, most?: number): Row {
  const ratio = ours / baseline;
  const row = { work, ours: milliseconds(ours), baseline: `${baselineName} ${milliseconds(baseline)}`, ratio };
  return most === undefined ? row : { ...row, target: `at most ${most}x`, met: ratio <= most };
}

export function expectText(actual: string, expected: string): void {
  if (actual !== expected)
    throw new Error(`Expected ${JSON.stringify(expected.slice(0, 80))}, got ${JSON.stringify(actual.slice(0, 80))}`);
}
