// Finds the plan that a caller means, and where a new one is to go.
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { MaestroError } from '../../base/errors.ts';
import { someOf } from '../../base/worktrees/model.ts';

const USUAL_PLAN = 'plan.md';
const MAX_REQUIREMENTS_BYTES = 512 * 1024;
const SLUG_WORDS = 6;

const isFile = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;

export interface Folders {
  cwd: string;
  root: string;
  /** The setting `runs.plansDir`. */
  plans: string;
}

export const usualPlan = ({ cwd, root }: Folders): string =>
  [cwd, root].map((folder) => join(folder, USUAL_PLAN)).find(isFile) ?? join(root, USUAL_PLAN);

/** `path` is the name as it leads from the caller's folder. */
export function findPlan(name: string | undefined, path: string | undefined, folders: Folders): string {
  const plans = resolve(folders.root, folders.plans);
  const candidates = name && path ? [path, join(plans, name), join(plans, `${name}.md`)] : [usualPlan(folders)];
  const found = candidates.find(isFile);
  if (found) return realpathSync(found);
  if (path) throw new MaestroError('not_found', `There is no plan ${path}.`);
  const others = existsSync(plans) ? readdirSync(plans).filter((each) => /\.md$/i.test(each)) : [];
  if (others.length === 1) return realpathSync(join(plans, others[0] ?? ''));
  const advice =
    others.length > 0
      ? `Name one of those in ${plans}: ${someOf(others)}.`
      : 'Name one, or have one written with "maestro plan".';
  throw new MaestroError(
    others.length > 0 ? 'ambiguous_target' : 'not_found',
    `There is no ${USUAL_PLAN} in ${folders.root}. ${advice}`,
  );
}

export function newPlanPath(description: string, { root, plans }: Folders): string {
  const slug = (description.toLowerCase().match(/[\p{L}\p{N}]{1,30}/gu) ?? ['plan']).slice(0, SLUG_WORDS).join('-');
  for (let number = 1; ; number++) {
    const path = resolve(root, plans, `${slug}${number > 1 ? `-${number}` : ''}.md`);
    if (!existsSync(path)) return path;
  }
}

export function readRequirements(path: string): string {
  if (!isFile(path)) throw new MaestroError('not_found', `There is no file ${path} with the requirements.`);
  if (statSync(path).size > MAX_REQUIREMENTS_BYTES)
    throw new MaestroError('limit_exceeded', `${path} is larger than 512 KB.`);
  const text = new TextDecoder().decode(readFileSync(path)).trim();
  if (text) return text;
  throw new MaestroError('invalid_input', `${path} is empty. Write the requirements there.`);
}
