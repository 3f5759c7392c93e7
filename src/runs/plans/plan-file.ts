// The plan's file while its run goes on. Agents tick it, but what stays ticked is what the engine has seen pass.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { parsePlan } from '../markdown/parse.ts';
import type { Box, Plan } from '../markdown/plan.ts';
import type { PlanRun, WorkTask } from '../model.ts';

/** Whether a task's boxes are to be ticked, as they were at the start, or as they are now. */
export type Ticking = (task: WorkTask) => 'ticked' | 'as at first' | 'as they are';

export const textOf = (path: string): string => (existsSync(path) ? readFileSync(path, 'utf8') : '');

/** In place, which keeps the file's mode and any link to it. */
export function rewrite(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  if (textOf(path) !== text) writeFileSync(path, text);
}

const unticked = (text: string): string => text.replace(/\[[xX]\]/g, '[ ]');

export const differsBeyondTicks = ({ plan }: PlanRun, text: string): boolean =>
  text !== plan.text && unticked(text) !== unticked(plan.text);

/** Undefined where the edits have made it no plan. */
const reread = (text: string, path: string): Promise<Plan | undefined> => parsePlan(text, path).catch(() => undefined);

/** By the text's own boxes. Some that have been deleted count as open. */
export async function boxesLeft(run: PlanRun, { id, work }: WorkTask, path: string): Promise<number> {
  const text = textOf(path);
  if (!differsBeyondTicks(run, text)) return work.boxes.filter(({ offset }) => text[offset] === ' ').length;
  const now = (await reread(text, path))?.tasks.find((task) => task.id === id)?.boxes ?? [];
  return Math.max(now.length, work.boxes.length) - now.filter(({ ticked }) => ticked).length;
}

function withTicks(
  run: PlanRun,
  text: string,
  ticking: Ticking,
  boxesOf: (task: WorkTask) => Pick<Box, 'offset'>[],
): string {
  const changes = run.tasks.flatMap((task) => {
    const how = ticking(task);
    if (how === 'as they are') return [];
    return boxesOf(task).flatMap(({ offset }, index) => {
      const ticked = how === 'ticked' || (task.work.boxes[index]?.ticked ?? false);
      return ticked === (text[offset] !== ' ') ? [] : [{ offset, mark: ticked ? 'x' : ' ' }];
    });
  });
  let end = 0;
  const pieces = changes
    .sort((a, b) => a.offset - b.offset)
    .map(({ offset, mark }) => {
      const piece = text.slice(end, offset) + mark;
      end = offset + 1;
      return piece;
    });
  return pieces.join('') + text.slice(end);
}

export const expectedText = (run: PlanRun, ticking: Ticking, text = run.plan.text): string =>
  withTicks(run, text, ticking, ({ work }) => work.boxes);

function checksTheSame(run: PlanRun, now: Plan | undefined): boolean {
  const byId = new Map(now?.tasks.map((task) => [task.id, task]));
  const isKept = ({ id, work }: WorkTask): boolean =>
    work.phase !== 'task' || isDeepStrictEqual(byId.get(id)?.validation, work.validation);
  return isDeepStrictEqual(now?.validation, run.plan.validation) && run.tasks.every(isKept);
}

/**
 * The text with its ticks put right. Undefined if it has been edited in a way that must not last, since a later run would
 * check less: a task or a validation command has been changed or taken out.
 */
export async function retick(run: PlanRun, text: string, path: string, ticking: Ticking): Promise<string | undefined> {
  if (!differsBeyondTicks(run, text)) return expectedText(run, ticking, text);
  const now = await reread(text, path);
  const byId = new Map(now?.tasks.map((task) => [task.id, task]));
  if (!checksTheSame(run, now)) return undefined;
  return withTicks(run, text, ticking, ({ id }) => byId.get(id)?.boxes ?? []);
}

export const commandsOf = (plan: Plan): string[] => [plan, ...plan.tasks].flatMap(({ validation }) => validation);

/** The engine would run these outside whatever mode confines the agent that wrote them. */
export function unapproved({ plan, tasks }: PlanRun, commands: string[]): string[] {
  if (plan.onlyPlans || plan.setup.mode === 'full') return [];
  const known = new Set([...plan.validation, ...tasks.flatMap(({ work }) => work.validation)]);
  return [...new Set(commands)].filter(
    (command) => !known.has(command) && !plan.requirements?.includes(`\`${command}\``),
  );
}

export const linkedTexts = (linked: string[]): Record<string, string> =>
  Object.fromEntries(linked.map((path) => [path, textOf(path)]));

/** The task files that have been edited, each with its first text, if a later run would check less for that. */
export async function weakenedTaskFiles(run: PlanRun): Promise<[string, string][]> {
  const { path = '', text, linked = {} } = run.plan;
  const edited = Object.entries(linked).filter(([file, first]) => textOf(file) !== first);
  return edited.length === 0 || checksTheSame(run, await reread(text, path)) ? [] : edited;
}
