// Skills for a person: one line each, with what needs their attention below.
import type { Reply } from '../base/client/contract.ts';
import { wrapped } from './grid.ts';
import type { Display } from './output.ts';
import { table } from './table.ts';
import { isRecordList, shortPath } from './values.ts';

const paragraphs = (texts: string[], width: number): string => texts.flatMap((text) => wrapped(text, width)).join('\n');

/** A search gives rows of another shape. */
function brief({ name, description, agents, everyAgent, scope, origin, installed, installs, source }: Reply): Reply {
  if (!Array.isArray(agents))
    return { name, installed: installed ? 'yes' : null, installs, source, about: description };
  return { name, agents: everyAgent ? 'all' : agents.join(','), scope, origin, about: description };
}

export function skillsTable(rows: Reply[], width: number): string {
  const warnings = rows.flatMap(({ name, warnings }) =>
    Array.isArray(warnings) && warnings.length > 0 ? `${name}: ${warnings.join(' ')}` : [],
  );
  return [table(rows.map(brief), width), paragraphs(warnings, width)].filter(Boolean).join('\n\n');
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
