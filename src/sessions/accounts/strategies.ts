// Which login a new agent gets.
import { MaestroError } from '../../base/errors.ts';

export const STRATEGIES = ['useEvenly', 'mostAvailable5h', 'mostAvailable7d', 'sequential', 'rotate', 'ask'] as const;

export type Strategy = (typeof STRATEGIES)[number];

export function strategyNamed(name: string): Strategy {
  const found = STRATEGIES.find((strategy) => strategy.toLowerCase() === name.trim().toLowerCase());
  if (found) return found;
  throw new MaestroError('invalid_input', `There is no strategy "${name}". Choose from: ${STRATEGIES.join(', ')}.`);
}

export interface Candidate {
  active: boolean;
  limited: boolean;
  resetsAt: number | null;
  /** The percentages used. */
  fiveHour: number | null;
  sevenDay: number | null;
  /** It has been used and has reported no windows, as with an API key. */
  silent: boolean;
  sessions: number;
  /** Rises with each pick. 0 is never. */
  picked: number;
}

/** Only a turn shows what is left of a window, so an unknown one is tried first, unless it will never show. */
const fill = (percent: number | null, silent: boolean): number => percent ?? (silent ? Infinity : -1);

/** The lowest wins, by the first number that differs. */
const RANKS: Record<Strategy, (candidate: Candidate) => number[]> = {
  useEvenly: ({ sessions, picked }) => [sessions, picked],
  mostAvailable5h: ({ fiveHour, silent, sessions }) => [fill(fiveHour, silent), sessions],
  mostAvailable7d: ({ sevenDay, silent, sessions }) => [fill(sevenDay, silent), sessions],
  sequential: () => [],
  rotate: ({ picked }) => [picked],
  ask: () => [],
};

function lowest<Each>(all: Each[], rank: (each: Each) => number[]): Each | undefined {
  const difference = (a: number[], b: number[]): number =>
    a.map((value, index) => value - (b[index] ?? 0)).find(Boolean) ?? 0;
  return all.toSorted((a, b) => difference(rank(a), rank(b)))[0];
}

/** Undefined if there is nothing to pick, or the strategy leaves a real choice to a person. */
export function pick<Each extends Candidate>(strategy: Strategy, candidates: Each[]): Each | undefined {
  // Ties go to the active one, then to those after it.
  const start = candidates.findIndex(({ active }) => active);
  const ordered = start < 0 ? candidates : [...candidates.slice(start), ...candidates.slice(0, start)];
  const open = ordered.filter(({ limited }) => !limited);
  if (open.length === 0) return lowest(ordered, ({ resetsAt }) => [resetsAt ?? Infinity]);
  return strategy === 'ask' && open.length > 1 ? undefined : lowest(open, RANKS[strategy]);
}
