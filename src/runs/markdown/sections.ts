// Divides a plan at its headings into tasks, validation sections and the rest.
import { listsCommands } from './commands.ts';
import { itemOf } from './items.ts';
import type { Line } from './lines.ts';
import { mistake, quoted } from './source.ts';

const USUAL_LEVEL = 3;
const TASK = /^[^\p{L}\p{N}]{0,8}(?:task|iteration)(?: #?|(?=\d))(?:([^:]{1,80}?) ?: ?(.*))$/iu;
const NUMBERED_TASK = /^[^\p{L}\p{N}]{0,8}(?:task|iteration) ?#?(\d+(?:\.\d+)*[a-z]?)(?:$|(?:[.)]| [-–—]) (.*))/iu;
const VALIDATION = /^[^\p{L}]{0,8}validation[ -]commands?( ?\(.*\))?:?$/iu;
const LIKE_VALIDATION = /^[^\p{L}]{0,8}(\p{L}+ )?(validat|(verif\p{L}+|tests?|check) commands)/iu;
const LIKE_TASK =
  /^\s{0,12}(#{0,6})\s?[*_]{0,2}(?:tasks?|tsak|taks|iteration)\s?#?(\d[\w.-]*?|[\w-]+(?=:))(?:\.?\s|[:*]|$)/i;
/** Colour codes, and characters of no width. */
const UNSEEN = /^(\x1b\[[\d;]*m|\p{Cf})+/u;
const VALIDATION_LABEL = /^#{0,6}\s?[*_]{0,2}validation( commands?[*_:]{0,5}(\s*`|$)|[*_:]{1,5}\s*`[^`]+`$)/i;

export interface Part {
  body: Line[];
  /** Each begins with its heading. */
  validation: Line[][];
}

export interface TaskSection extends Part {
  id: string;
  title: string;
  at: string;
  /** Of its heading, or of the link to it. */
  offset: number;
}

export interface Sections extends Part {
  title?: string;
  tasks: TaskSection[];
}

/** A heading and the lines up to the next one. */
interface Chunk {
  head: Line;
  level: number;
  text: string;
  lines: Line[];
  task?: { id: string; title: string };
}

function taskNamed(heading: string): Chunk['task'] {
  const [, id, title] = NUMBERED_TASK.exec(heading) ?? TASK.exec(heading) ?? [];
  return id === undefined ? undefined : { id: id.replaceAll('`', ''), title: title || `Task ${id}` };
}

function chunksOf(lines: Line[]): { preface: Line[]; chunks: Chunk[] } {
  const preface: Line[] = [];
  const chunks: Chunk[] = [];
  for (const line of lines) {
    if (line.heading) chunks.push({ head: line, ...line.heading, lines: [], task: taskNamed(line.heading.text) });
    else if (line.kind !== 'underline') (chunks.at(-1)?.lines ?? preface).push(line);
  }
  return { preface, chunks };
}

const isNumbered = ({ task }: Chunk): boolean => /^\d/.test(task?.id ?? '');

function levelOfTasks(chunks: Chunk[]): number {
  const named = chunks.filter((chunk, index) => chunk.task && (index > 0 || chunk.level > 1 || isNumbered(chunk)));
  if (named.some(({ level }) => level === USUAL_LEVEL)) return USUAL_LEVEL;
  return (named.find(isNumbered) ?? named[0])?.level ?? USUAL_LEVEL;
}

/** For a heading that starts no task and no validation section. */
function assertNothingMissed(chunk: Chunk, next: Chunk | undefined, level: number, inside?: TaskSection): void {
  const { head, text, lines, task } = chunk;
  if (LIKE_VALIDATION.test(text) && listsCommands(lines))
    throw mistake(head.at, `the commands under ${quoted(text)} would not run. Name it "Validation Commands".`);
  const isSubheading = inside && (!isNumbered(chunk) || task?.id.startsWith(`${inside.id}.`));
  const isGroup = chunk.level < level && !isNumbered(chunk) && (chunk.level === 1 || next?.level === level);
  const hasOpenBox = (): boolean => lines.some((line) => itemOf(line)?.box?.ticked === false);
  const looksLikeTask = task
    ? !isSubheading && !isGroup
    : chunk.level === level && (/^task ?:/i.test(text) || (!inside && /^(\w+ )?\d+[.:)]/.test(text) && hasOpenBox()));
  if (looksLikeTask) throw notATask(head, level);
}

const notATask = ({ at, text }: Line, level: number): Error =>
  mistake(
    at,
    `${quoted(text.trim())} looks like a task, but is none. Write "${'#'.repeat(level)} Task <id>: <title>".`,
  );

/** Lines that Markdown takes for text, or that name a task which the plan does not have. */
function assertNoStrays(lines: Line[], tasks: TaskSection[], level: number): void {
  const ids = new Set(tasks.map(({ id }) => id.toLowerCase()));
  for (const line of lines) {
    if (line.kind === 'text' && VALIDATION_LABEL.test(itemOf(line)?.text ?? line.text.trim()))
      throw mistake(line.at, 'these commands would not run. Put them under a heading "Validation Commands".');
    if (tasks.length === 0 || (line.kind !== 'text' && line.heading?.level !== level)) continue;
    const [all, hashes, id = ''] = LIKE_TASK.exec(line.text.replace(UNSEEN, '')) ?? [];
    const standsOut = hashes || (/^\d/.test(id) && (all?.endsWith(':') || line.text.startsWith('**')));
    const isKnown = ids.has(id.toLowerCase()) || (!hashes && ids.has(id.replace(/\..*/, '')));
    if (all && standsOut && !isKnown) throw notATask(line, level);
  }
}

function append(lines: Line[], more: Line[]): void {
  for (const line of more) lines.push(line);
}

export function sectionsOf(lines: Line[]): Sections {
  const { preface, chunks } = chunksOf(lines);
  const level = levelOfTasks(chunks);
  const plan: Sections = { body: preface, validation: [], tasks: [] };
  let task: TaskSection | undefined;
  let validation: { level: number; lines: Line[] } | undefined;
  const besideTasks: { at: string; task: TaskSection }[] = [];
  for (const [index, chunk] of chunks.entries()) {
    const { head, text } = chunk;
    if (chunk.level < level || chunk.level <= Math.min(level, 2)) task = undefined;
    if (validation && (chunk.level <= validation.level || chunk.task)) validation = undefined;
    if (chunk.task && chunk.level === level) {
      task = { ...chunk.task, at: head.at, offset: head.offset, body: chunk.lines, validation: [] };
      plan.tasks.push(task);
    } else if (VALIDATION.test(text)) {
      validation = { level: chunk.level, lines: [head, ...chunk.lines] };
      (task ?? plan).validation.push(validation.lines);
      if (task && chunk.level === level) besideTasks.push({ at: head.at, task });
    } else if (validation && listsCommands(chunk.lines)) append(validation.lines, chunk.lines);
    else {
      assertNothingMissed(chunk, chunks[index + 1], level, task);
      const isTitle = chunk.level === 1 && plan.title === undefined;
      if (isTitle) plan.title = text.replace(/^plan ?: ?/i, '');
      append((task ?? plan).body, isTitle ? chunk.lines : [head, ...chunk.lines]);
    }
  }
  const [first] = besideTasks;
  if (first && plan.tasks.length > 1 && first.task === plan.tasks.at(-1))
    throw mistake(
      first.at,
      'whose commands are these? Use ## for those of every task, or #### for the last task alone.',
    );
  assertNoStrays(lines, plan.tasks, level);
  return plan;
}

/** A file that is one task, whatever its further headings. Undefined unless its first heading is a task's. */
export function sectionOfTaskFile(lines: Line[]): TaskSection | undefined {
  const [first, ...chunks] = chunksOf(lines).chunks;
  if (!first?.task) return undefined;
  const task: TaskSection = { ...first.task, at: first.head.at, offset: 0, body: first.lines, validation: [] };
  for (const chunk of chunks) {
    if (VALIDATION.test(chunk.text)) task.validation.push([chunk.head, ...chunk.lines]);
    else if (chunk.task && chunk.level <= first.level) throw mistake(chunk.head.at, 'a task file holds one task.');
    else {
      assertNothingMissed(chunk, undefined, first.level, task);
      append(task.body, [chunk.head, ...chunk.lines]);
    }
  }
  assertNoStrays(lines, [task], first.level);
  return task;
}
