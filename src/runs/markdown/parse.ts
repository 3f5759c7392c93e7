// Reads a plan in either dialect. docs/plan-format.md has the rules.
import { basename, dirname, extname, relative, resolve } from 'node:path';
import { checkoutOf } from '../../base/workspaces.ts';
import { readValidation } from './commands.ts';
import { cycleIn } from './cycles.ts';
import { type Ids, readFields } from './fields.ts';
import { boxesIn } from './items.ts';
import { type Line, lineReader, textOf } from './lines.ts';
import { type LinkedTask, linkedTasks } from './links.ts';
import type { Plan, PlanTask } from './plan.ts';
import { type Part, sectionsOf, type TaskSection } from './sections.ts';
import { assertSize, mistake, quoted, readText } from './source.ts';

const RESERVED_ID = '__orchestrator__';
/** Dots only between other characters, since an id becomes part of a branch's name. */
const ID = /^[\p{L}\p{N}_][\p{L}\p{N}_-]*(\.[\p{L}\p{N}_-]+)*$/u;
const MAX_NAMED_IN_CYCLE = 12;

interface ReadTask {
  task: PlanTask;
  /** Where each of its fields is. */
  places: ReadonlyMap<string, string>;
}

function idsOf(sections: TaskSection[]): Ids {
  const seen = new Map<string, TaskSection>();
  for (const section of sections) {
    const { id, at } = section;
    const key = id.toLowerCase();
    if (!ID.test(id)) throw mistake(at, `${quoted(id)} is no id. Use letters, digits, _ and -, as in "Task 2: Title".`);
    if (key === RESERVED_ID) throw mistake(at, `the id ${RESERVED_ID} is reserved. Choose another.`);
    if (seen.has(key)) throw mistake(at, `the id ${quoted(id)} is taken by the task at ${seen.get(key)?.at}.`);
    seen.set(key, section);
  }
  return new Map([...seen].map(([key, { id }]) => [key, id]));
}

function withoutCommands({ body, validation }: Part, inTask: boolean): { commands: string[]; lines: Line[] } {
  const sections = validation.map((lines) => readValidation(lines, inTask));
  return {
    commands: sections.flatMap(({ commands }) => commands),
    lines: [...body, ...sections.flatMap(({ rest }) => rest)].sort((a, b) => a.offset - b.offset),
  };
}

function readTask(section: TaskSection | LinkedTask, ids: Ids): ReadTask {
  const { id, title, at } = section;
  const { commands: validation, lines } = withoutCommands(section, true);
  const { fields, places, rest } = readFields(lines, ids);
  if (!rest.some(({ kind, text }) => kind !== 'comment' && /[^\s*_-]/.test(text)))
    throw mistake(at, `task ${id} has no instructions. Say below its heading what is to be done.`);
  const boxes = 'boxes' in section ? section.boxes : boxesIn(rest);
  return { task: { id, title, instructions: textOf(rest), boxes, dependsOn: [], ...fields, validation, at }, places };
}

function assertNoCycle(read: ReadTask[], field: 'dependsOn' | 'parent', what: string): void {
  const cycle = cycleIn(new Map(read.map(({ task }) => [task.id, [task[field] ?? []].flat()])));
  if (!cycle) return;
  const at = read.find(({ task }) => task.id === cycle[0])?.places.get(field) ?? '';
  const named =
    cycle.length > MAX_NAMED_IN_CYCLE ? [...cycle.slice(0, MAX_NAMED_IN_CYCLE - 2), '...', cycle[0]] : cycle;
  throw mistake(at, `${what} form a cycle: ${named.join(' -> ')}.`);
}

const rootOf = (path: string): string => checkoutOf(dirname(resolve(path))) ?? dirname(resolve(path));

/** Links may not lead out of `root`: by default the plan's checkout, or else its folder. */
export async function parsePlan(text: string, path: string, root = rootOf(path)): Promise<Plan> {
  const place = { path: resolve(path), bytes: Buffer.byteLength(text), root };
  const name = relative(root, place.path);
  assertSize(name, place.bytes);
  const linesOf = await lineReader();
  const lines = linesOf(text, name);
  const sections = sectionsOf(lines);
  const linked = linkedTasks(sections, place, linesOf);
  const all = [...sections.tasks, ...linked].sort((a, b) => a.offset - b.offset);
  if (all.length === 0) {
    const near = lines.find(({ kind, text }) => kind !== 'code' && /^(###|\W{0,8}(task\s?\d|\[ \]))/i.test(text));
    throw mistake(near?.at ?? `${name}:1`, 'the plan has no task. Begin each with "### Task <id>: <title>".');
  }
  const ids = idsOf(all);
  const { commands: validation, lines: outside } = withoutCommands(sections, false);
  const read = all.map((section) => readTask(section, ids));
  assertNoCycle(read, 'dependsOn', 'the dependencies');
  assertNoCycle(read, 'parent', 'the parents');
  const links = new Set(linked.map(({ link }) => link));
  return {
    text,
    title: sections.title || basename(path, extname(path)),
    context: textOf(outside.filter((line) => !links.has(line))),
    validation,
    tasks: read.map(({ task }) => task),
    declaresOrder: read.some(({ places }) => places.has('dependsOn')),
    linked: linked.map((task) => task.path),
  };
}

export const readPlan = async (path: string, root?: string): Promise<Plan> => parsePlan(readText(path), path, root);
