// Which worktrees are ours. What could grow large has a file for each worktree, so that the list stays small.
import { existsSync, realpathSync, rmSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import * as z from 'zod';
import { makeFolder } from '../files.ts';
import { openStore, type Store } from '../store.ts';
import { isInside } from '../workspaces.ts';
import { type Included, includedSchema, type Worktree, worktreeSchema } from './model.ts';

const FORMAT = 1;

const notesSchema = z.object({ included: includedSchema.optional(), removed: worktreeSchema.optional() });

export class WorktreeRecords {
  /** Holds the worktrees. It is outside every repository, so that no search, build or `git clean` there meets them. */
  readonly folder: string;
  readonly #notesFolder: string;
  readonly #store: Store<Worktree[]>;

  constructor(stateDir: string) {
    const folder = join(stateDir, 'worktrees');
    makeFolder(folder);
    this.folder = realpathSync(folder);
    this.#notesFolder = join(stateDir, 'worktree-notes');
    this.#store = openStore(join(stateDir, 'worktrees.json'), FORMAT, z.array(worktreeSchema), []);
  }

  get all(): Worktree[] {
    return this.#store.data;
  }

  holding(path: string): Worktree | undefined {
    return this.all.find((worktree) => isInside(path, worktree.path));
  }

  /** The removed worktree that held this path. */
  removedAt(path: string): Worktree | undefined {
    if (!isInside(path, this.folder) || this.holding(path)) return undefined;
    const [name = ''] = relative(this.folder, path).split('/');
    return this.#notesOf(name).data.removed;
  }

  includedIn({ path }: Worktree): Included {
    return this.#notesOf(path).data.included ?? { patterns: '', stamps: [] };
  }

  setIncluded({ path }: Worktree, included: Included): void {
    this.#notesOf(path).update((notes) => Object.assign(notes, { included }));
  }

  add(worktree: Worktree): void {
    this.#store.update((all) => all.push(worktree));
  }

  amend(worktree: Worktree, changes: Partial<Worktree>): void {
    this.#store.update(() => Object.assign(worktree, changes));
  }

  /** Keeps what is needed to make it again. Worktrees that came from its deleted branch now come from its origin. */
  retire(worktree: Worktree, lastCommit: string | undefined, branchDeleted: boolean): void {
    const notes = this.#notesOf(worktree.path);
    notes.data = { removed: { ...worktree, key: undefined, lastCommit } };
    notes.write();
    this.#store.data = this.all.filter((each) => each !== worktree);
    for (const { origin, repository } of this.all) {
      if (origin.checkout === worktree.path) origin.checkout = worktree.origin.checkout;
      if (branchDeleted && repository === worktree.repository && origin.branch === worktree.branch)
        origin.branch = worktree.origin.branch;
    }
    this.#store.write();
  }

  /** For a removed worktree that nothing will come back to. */
  forget({ path }: Worktree): void {
    for (const file of [this.#notesFileOf(path), `${this.#notesFileOf(path)}.copy`]) rmSync(file, { force: true });
  }

  /** A path is never used twice, since a conversation may come back to it. */
  wasUsed(path: string): boolean {
    return existsSync(path) || existsSync(this.#notesFileOf(path)) || this.holding(path) !== undefined;
  }

  #notesFileOf(path: string): string {
    return join(this.#notesFolder, `${basename(path)}.json`);
  }

  #notesOf(path: string): Store<z.infer<typeof notesSchema>> {
    return openStore(this.#notesFileOf(path), FORMAT, notesSchema, {});
  }
}
