// Draws the replies of `status` and `doctor`.
import type { Reply } from '../base/client/contract.ts';
import type { CheckResult } from '../base/health/check.ts';
import type { UnitStatus } from '../base/units/unit.ts';
import { columns, GAP, indent } from './grid.ts';
import type { Colour, Display } from './output.ts';

const VERDICT_COLOURS: Record<string, Colour> = { ok: 'green', warn: 'yellow', fail: 'red' };

export function doctorView(reply: Reply, { width, paint }: Display): string {
  const checks = reply.checks as CheckResult[];
  const nameWidth = Math.max(...checks.map(({ name }) => name.length));
  const blocks = [...new Set(checks.map(({ group }) => group))].map((heading) => {
    const rows = checks
      .filter(({ group }) => group === heading)
      .map(({ status, name, detail, remedy }) => [
        status.padEnd(4),
        name.padEnd(nameWidth),
        remedy ? `${detail}\n→ ${remedy}` : detail,
      ]);
    const style = (cell: string, column: number): string => (column ? cell : paint(VERDICT_COLOURS[cell.trim()], cell));
    return `${paint('bold', heading)}\n${indent(columns(rows, width - GAP.length, style))}`;
  });
  const count = (verdict: string): string => `${checks.filter(({ status }) => status === verdict).length} ${verdict}`;
  return [...blocks, Object.keys(VERDICT_COLOURS).map(count).join(', ')].join('\n\n');
}

function unitLine(unit: UnitStatus | null): string {
  if (!unit) return 'none; "maestro daemon install" adds one';
  return `${unit.name}: ${unit.state}${unit.enabled ? ', starts at login' : ''}`;
}

export function statusView(reply: Reply, { width }: Display): string {
  const { running, version, pid, url, sessions = {}, questions, warnings } = reply;
  const counts = Object.entries(sessions as Reply).map(([status, count]) => `${count} ${status}`);
  const fleet = [
    ['sessions', counts.join(', ') || 'none'],
    ['questions', questions ? `${questions} open; "maestro questions" shows them` : 'none'],
  ];
  const rows = [
    ['daemon', running ? `${version}, pid ${pid}, at ${url}` : 'not running'],
    ['unit', unitLine(reply.unit as UnitStatus | null)],
    ...(running ? fleet : []),
    ...(warnings as string[]).map((warning) => ['warning', warning]),
  ];
  return columns(rows, width);
}
