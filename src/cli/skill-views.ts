// Skills for a person: one line each, with what needs their attention below.
import type { Reply } from '../base/client/contract.ts';
import { cut, GAP, oneLine, widthOf, wrapped } from './grid.ts';
import type { Display } from './output.ts';
import { table } from './table.ts';
import { isRecordList, shortPath } from './values.ts';

/** Less of a description says nothing. */
const MIN_ABOUT_CHARS = 16;

const paragraphs = (texts: string[], width: number): string => texts.flatMap((text) => wrapped(text, width)).join('\n');

/** A search gives rows of another shape. */
function brief({ name, agents, everyAgent, scope, origin, installed, installs, source }: Reply): Reply {
  if (!Array.isArray(agents)) return { name, installed: installed ? 'yes' : null, installs, source };
  return { name, agents: everyAgent ? 'all' : agents.join(','), scope, origin };
}

export function skillsTable(rows: Reply[], width: number): string {
  const warnings = rows.flatMap(({ name, warnings }) =>
    Array.isArray(warnings) && warnings.length > 0 ? `${name}: ${warnings.join(' ')}` : [],
  );
  const longest = table(rows.map(brief), Infinity)
    .split('\n')
    .reduce((most, line) => Math.max(most, widthOf(line)), 0);
  const room = width - longest - GAP.length;
  const shown = rows.map((row) => ({
    ...brief(row),
    ...(room >= MIN_ABOUT_CHARS && { description: cut(oneLine(String(row.description ?? '')), room) }),
  }));
  return [table(shown, width), paragraphs(warnings, width)].filter(Boolean).join('\n\n');
}

function outcomeView({ skills, note }: Reply, { width }: Display): string {
  const rows = (isRecordList(skills) ? skills : []).map((row) => {
    const { name, agents } = brief(row);
    return { name, agents, path: shortPath(String(row.path)) };
  });
  const notes = paragraphs(note ? String(note).split('\n') : [], width);
  return [rows.length > 0 && table(rows, width), notes].filter(Boolean).join('\n\n');
}

export const SKILL_VIEWS = {
  'skills install': outcomeView,
  'skills create': outcomeView,
  'skills update': outcomeView,
};
