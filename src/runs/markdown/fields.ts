// A task's fields: Depends on, Parent, Steps, Target and Agents.
import { isAbsolute, normalize } from 'node:path';
import * as z from 'zod';
import { parseJson } from '../../base/lines.ts';
import { ASSIGNMENTS, stageIdOf } from '../../base/settings/stages.ts';
import { itemOf } from './items.ts';
import { isBlank, type Line } from './lines.ts';
import type { PlanTask } from './plan.ts';
import { mistake, quoted } from './source.ts';

const FIELD =
  /^[*_]{0,2}(depends?[\s_-]?(?:up)?on|depends|dependencies|blocked by|parent|steps|target|agents)[*_]{0,2}\s?:(?:[*_]{1,2}(?=\s|$))?(.*)$/i;
const WITHOUT_COLON = /^(depends on) (.+)$/i;
const NONE = /^[_*(]{0,2}(none|nothing|n\/a|[-–—])[_*).]{0,3}$/i;

type Name = 'dependsOn' | 'parent' | 'steps' | 'target' | 'agents';
type Fields = Partial<Pick<PlanTask, Name>>;
/** Each task's id, by that id in lower case. */
export type Ids = ReadonlyMap<string, string>;

interface Field {
  name: Name;
  label: string;
  value: string;
  at: string;
}

const bare = (text: string): string => text.replaceAll('`', '').trim();
const listOf = (value: string, separator: RegExp): string[] =>
  value.split(separator).flatMap((item) => bare(item) || []);
const namesIn = (value: string): string[] =>
  NONE.test(bare(value)) ? [] : listOf(value.replace(/\([^()]*\)/g, ''), /[,;&]|\sand\s/i);

function findId(given: string, ids: Ids): string | undefined {
  const name = given.toLowerCase();
  return ids.get(name) ?? ids.get(name.replace(/^(tasks?|iteration)?\s*#?|\.$/g, ''));
}

function idsIn({ label, value, at }: Field, ids: Ids): string[] {
  if (!value) throw mistake(at, `"${label}" is empty. Name tasks on the same line, or write "none".`);
  const found = namesIn(value).map((name) => {
    const id = findId(name, ids);
    if (id === undefined) throw mistake(at, `"${label}" names ${quoted(name)}, and the plan has no such task.`);
    return id;
  });
  return [...new Set(found)];
}

function stepNamed(name: string, at: string): string {
  const id = stageIdOf(name);
  if (id && ASSIGNMENTS.includes(id)) throw mistake(at, `${id} is the workflow's own, and cannot be a step of a task.`);
  if (id) return id;
  throw mistake(at, `there is no step ${quoted(name)}. Choose from: implementation, testing, review, custom:<Name>.`);
}

const stepNamesIn = (value: string): string[] => listOf(value, /[,;→]|->/);

function stepsIn({ value, at }: Field): string[] {
  const steps = stepNamesIn(value).map((name) => stepNamed(name, at));
  if (steps.length === 0) throw mistake(at, '"Steps" is empty. Name them on the same line, or leave the line out.');
  if (new Set(steps.map((step) => step.toLowerCase())).size < steps.length)
    throw mistake(at, '"Steps" names a step twice.');
  return steps;
}

function agentsIn({ value, at }: Field): Record<string, string> {
  const { data } = z.record(z.string(), z.string().trim().min(1)).safeParse(parseJson(bare(value)));
  if (!data) throw mistake(at, '"Agents" takes JSON on one line, such as {"testing": "agents/tester.md"}.');
  return Object.fromEntries(
    Object.entries(data).map(([step, path]) => {
      if (isAbsolute(path) || normalize(path).split('/')[0] === '..')
        throw mistake(at, `${quoted(path)} must be a path from the project's root that stays in the project.`);
      return [stepNamed(step, at), path];
    }),
  );
}

function parentIn(field: Field, ids: Ids): string | undefined {
  const [parent, second] = idsIn(field, ids);
  if (second !== undefined) throw mistake(field.at, 'a task has one parent.');
  return parent;
}

const READERS: { [Key in Name]: (field: Field, ids: Ids) => Fields[Key] } = {
  dependsOn: idsIn,
  parent: parentIn,
  steps: stepsIn,
  target: ({ value }) => bare(value) || undefined,
  agents: agentsIn,
};

/** Away from the top of a task and its other fields, these words may begin a sentence, so the value must fit too. */
const FITS: Record<Name, (value: string, ids: Ids) => boolean> = {
  dependsOn: (value, ids) => value !== '' && namesIn(value).every((name) => findId(name, ids) !== undefined),
  parent: (value, ids) => findId(bare(value), ids) !== undefined,
  steps: (value) => value !== '' && stepNamesIn(value).some(stageIdOf),
  target: () => false,
  agents: (value) => bare(value).startsWith('{'),
};

function fieldIn(line: Line, amongFields: boolean, ids: Ids): Field | undefined {
  const item = itemOf(line);
  const text = line.kind === 'text' && !item?.box ? (item?.text ?? line.text.trim()) : '';
  const exact = FIELD.exec(text);
  const [, label, given = ''] = exact ?? WITHOUT_COLON.exec(text) ?? [];
  if (!label) return undefined;
  const name = (/^(dep|blocked)/i.test(label) ? 'dependsOn' : label.toLowerCase()) as Name;
  const value = given.trim();
  // "Dependencies" may be packages, and a bare "Steps:" may head a list of things to do.
  const isCertain =
    (exact && /^depend(?!encies)/i.test(label)) ||
    (amongFields && name !== 'dependsOn' && (item !== undefined || value !== ''));
  return isCertain || FITS[name](value, ids) ? { name, label, value, at: line.at } : undefined;
}

/** `Agents` may spell a custom step in another letter case than `Steps` does. */
function agentsFor(steps: string[], agents: Record<string, string>, at: string): Record<string, string> {
  const spellings = new Map(steps.map((step) => [step.toLowerCase(), step]));
  return Object.fromEntries(
    Object.entries(agents).map(([name, path]) => {
      const step = spellings.get(name.toLowerCase());
      if (!step) throw mistake(at, `"Agents" names ${quoted(name)}, which is not among this task's steps.`);
      return [step, path];
    }),
  );
}

export function readFields(lines: Line[], ids: Ids): { fields: Fields; places: Map<Name, string>; rest: Line[] } {
  const fields: Fields = {};
  const places = new Map<Name, string>();
  const rest: Line[] = [];
  let amongFields = true;
  for (const line of lines) {
    const field = fieldIn(line, amongFields, ids);
    if (!field) {
      rest.push(line);
      amongFields &&= isBlank(line) || line.kind === 'comment';
      continue;
    }
    const earlier = places.get(field.name);
    if (earlier) throw mistake(line.at, `this task has "${field.label}" already, at ${earlier}.`);
    places.set(field.name, line.at);
    amongFields = true;
    const value = READERS[field.name](field, ids);
    if (value !== undefined) Object.assign(fields, { [field.name]: value });
  }
  if (fields.steps && fields.agents) fields.agents = agentsFor(fields.steps, fields.agents, places.get('agents') ?? '');
  return { fields, places, rest };
}
