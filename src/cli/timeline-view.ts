// Lays the timeline out for a person at a terminal: the figures if they were asked for, else the events.
import type { Reply } from '../base/client/contract.ts';
import { columns } from './grid.ts';
import { timeOf } from './values.ts';

interface Figures {
  date?: string;
  kpis: Record<string, number | null>;
  models: { kind: string; model: string | null; turns: number; workingMs: number; costUsd: number | null }[];
  concurrency: { peak: number };
  bottlenecks: Record<string, number>;
  leverage: number | null;
  parallelism: number | null;
}

type Shown = {
  stats?: { tz: string; total: Figures; days: Figures[]; more?: string };
  events: Reply[];
  more?: string;
};

function duration(ms = 0): string {
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return ms > 0 ? `${seconds}s` : '-';
  const minutes = Math.round(seconds / 60);
  return minutes < 60 ? `${minutes}m` : `${Math.floor(minutes / 60)}h${String(minutes % 60).padStart(2, '0')}m`;
}

const dollars = (amount: number | null | undefined): string =>
  typeof amount === 'number' ? `$${amount.toFixed(2)}` : '-';

const DAY_COLUMNS: Record<string, (figures: Figures) => unknown> = {
  DAY: ({ date }) => date ?? 'total',
  TURNS: ({ kpis }) => kpis.turns,
  COMMANDS: ({ kpis }) => kpis.commands,
  WORKING: ({ bottlenecks }) => duration(bottlenecks.workingMs),
  'FOR YOU': ({ bottlenecks }) => duration(bottlenecks.waitingForPersonMs),
  LIMITED: ({ bottlenecks }) => duration(bottlenecks.limitedMs),
  UNREAD: ({ bottlenecks }) => duration(bottlenecks.unreadMs),
  PEAK: ({ concurrency }) => concurrency.peak,
  PARALLELISM: ({ parallelism }) => parallelism,
  LEVERAGE: ({ leverage }) => leverage,
  COST: ({ kpis }) => dollars(kpis.costUsd),
};

function eventRow({ seq: _seq, at, type, sessionId, ...fields }: Reply): string[] {
  const said = Object.entries(fields).map(
    ([name, value]) => `${name}=${name.endsWith('Id') ? String(value).slice(0, 8) : value}`,
  );
  return [timeOf(Number(at)), String(sessionId ?? '-').slice(0, 8), String(type), said.join(' ')];
}

/** Tables, each with its headings first, and lines of text. */
function partsOf(reply: Reply): (string[][] | string)[] {
  const { stats, events, more } = reply as Shown;
  if (!stats && events.length === 0) return ['No events.'];
  if (!stats) return [[['TIME', 'SESSION', 'EVENT', 'DETAIL'], ...events.map(eventRow)], ...(more ? [more] : [])];
  const days = [...stats.days, stats.total].map((day) =>
    Object.values(DAY_COLUMNS).map((of) => String(of(day) ?? '-')),
  );
  const models = stats.total.models.map(({ kind, model, turns, workingMs, costUsd }) => [
    kind,
    model ?? '-',
    String(turns),
    duration(workingMs),
    dollars(costUsd),
  ]);
  return [
    [Object.keys(DAY_COLUMNS), ...days],
    ...(models.length > 0 ? [[['KIND', 'MODEL', 'TURNS', 'WORKING', 'COST'], ...models]] : []),
    stats.more ?? `Days are in ${stats.tz}. --json gives every figure, and "maestro docs timeline" defines them.`,
  ];
}

export function timelineView(reply: Reply): string {
  return partsOf(reply)
    .map((part) => (typeof part === 'string' ? part : columns(part)))
    .join('\n\n');
}
