// Naming a worktree's branch and folder.
import { randomBytes } from 'node:crypto';
import { basename } from 'node:path';
import { MaestroError } from '../errors.ts';
import type { Git } from '../git.ts';
import { shellQuote } from '../programs.ts';
import { refOf } from './checkouts.ts';

const PREFIX = 'maestro';
const MAX_SLUG_CHARS = 40;

const newId = (): string => randomBytes(3).toString('hex');

const slugOf = (text: string): string =>
  text
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, MAX_SLUG_CHARS)
    .replace(/^-|-$/g, '');

export const folderNameFor = (repository: string, title = ''): string =>
  [slugOf(basename(repository)), slugOf(title), newId()].filter(Boolean).join('-');

/** Git keeps branches as files, so case may not tell two apart, and none can lie below another. */
export function freeBranch(branches: string[], title = ''): string {
  const taken = branches.map((branch) => `${branch.toLowerCase()}/`);
  const stem = `${PREFIX}${taken.includes(`${PREFIX}/`) ? '-' : '/'}${slugOf(title) || newId()}`;
  for (let number = 1; ; number++) {
    const name = number === 1 ? stem : `${stem}-${number}`;
    if (!taken.some((branch) => branch.startsWith(`${name}/`))) return name;
  }
}

/** The one remote branch of that name, if there is any. */
export async function remoteBranchFor(git: Git, name: string): Promise<string | undefined> {
  const candidates = (await git.line(['remote'])).split('\n').flatMap((remote) => (remote ? `${remote}/${name}` : []));
  const commits = await Promise.all(candidates.map((each) => git.commitOf(`refs/remotes/${each}`)));
  const [first, ...others] = candidates.filter((_, index) => commits[index]);
  if (!first || others.length === 0) return first && `refs/remotes/${first}`;
  throw new MaestroError(
    'ambiguous_target',
    `"${name}" matches several remote branches: ${[first, ...others].join(', ')}. Choose one first, as with "git branch ${shellQuote(name)} ${shellQuote(first)}".`,
  );
}

export async function assertBranchName(git: Git, name: string): Promise<void> {
  const misleading = /^(-|refs\/|(HEAD|@)$)|\0/.test(name);
  if (!misleading && (await git.ask(['check-ref-format', refOf(name)])) !== undefined) return;
  throw new MaestroError('invalid_input', `"${name}" cannot be the name of a branch. Use one like "fix/login".`);
}
