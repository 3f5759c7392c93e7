// Workspaces: the folders that sessions work in, and which of them the owner trusts.
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import * as z from 'zod';
import { MaestroError, messageOf } from './errors.ts';
import { openStore, type Store } from './store.ts';

const FORMAT = 1;

/** The real path of a folder that a session is to start in. */
export function existingFolder(path: string): string {
  let problem = 'does not exist';
  try {
    const found = statSync(path, { throwIfNoEntry: false });
    if (found?.isDirectory()) return realpathSync(path);
    if (found) problem = 'is not a folder';
  } catch (error) {
    problem = `cannot be opened (${messageOf(error)})`;
  }
  throw new MaestroError('invalid_input', `The working directory ${path} ${problem}.`);
}

export function* upwards(folder: string): Generator<string> {
  for (let current = folder; ; current = dirname(current)) {
    yield current;
    if (current === dirname(current)) return;
  }
}

export const isInside = (path: string, folder: string): boolean => path === folder || path.startsWith(`${folder}/`);

/** Where git keeps the checkout's own HEAD and index. */
export function gitFolderOf(checkout: string): string {
  const link = join(checkout, '.git');
  if (statSync(link).isDirectory()) return link;
  return resolve(checkout, readFileSync(link, 'utf8').replace('gitdir:', '').trim());
}

/** A submodule's git folder lies apart from its checkout, and names it. A bare repository has only the git folder. */
function checkoutApartFrom(gitFolder: string): string {
  const named = /^\s*worktree = (.*)$/m.exec(readFileSync(join(gitFolder, 'config'), 'utf8'))?.[1];
  const checkout = named && resolve(gitFolder, named);
  return checkout && gitFolderOf(checkout) === gitFolder ? checkout : gitFolder;
}

/** A worktree belongs to a repository only if the repository points back at it: anyone can write a `.git` file. */
function mainCheckoutOf(checkout: string): string {
  try {
    const own = gitFolderOf(checkout);
    const pointsBack = resolve(own, readFileSync(join(own, 'gitdir'), 'utf8').trim()) === join(checkout, '.git');
    if (!pointsBack || basename(dirname(own)) !== 'worktrees') return checkout;
    const common = dirname(dirname(own));
    return basename(common) === '.git' ? dirname(common) : checkoutApartFrom(common);
  } catch {
    return checkout;
  }
}

export const checkoutOf = (folder: string): string | undefined =>
  [...upwards(folder)].find((candidate) => existsSync(join(candidate, '.git')));

/** The main checkout of the git repository that holds `folder`. */
export function repositoryOf(folder: string): string | undefined {
  const checkout = checkoutOf(folder);
  return checkout && mainCheckoutOf(checkout);
}

/** Whether a real path lies in the folder, or elsewhere in the folder's repository or its worktrees. */
export function isInWorkspace(path: string, folder: string): boolean {
  const repository = repositoryOf(folder);
  return [...upwards(path)].includes(folder) || (repository !== undefined && repositoryOf(path) === repository);
}

/** Trust covers a repository with its worktrees, or a plain folder with the plain folders below it. */
export class Trust {
  readonly #store: Store<string[]>;

  constructor(path: string) {
    this.#store = openStore(path, FORMAT, z.array(z.string()), []);
  }

  covers(folder: string): boolean {
    return this.#grantsFor(folder).some((path) => this.#store.data.includes(path));
  }

  set(folder: string, trusted: boolean): void {
    if (this.covers(folder) === trusted) return;
    const grants = this.#grantsFor(folder);
    const others = this.#store.data.filter((path) => !grants.includes(path));
    this.#store.data = trusted ? [...others, ...grants.slice(0, 1)] : others;
    this.#store.write();
  }

  #grantsFor(folder: string): string[] {
    const repository = repositoryOf(folder);
    return repository ? [repository] : [...upwards(folder)];
  }
}
