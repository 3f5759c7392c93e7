// Merging two commits without touching any checkout.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { type Git, inScratchFolder } from '../git.ts';
import { indexOf, pathsIn, UNMERGED } from './index-entries.ts';

export type Trial = { tree: string; conflicts?: undefined } | { tree?: undefined; conflicts: string[] };

export const treeOf = (git: Git, commit: string): Promise<string> => git.line(['rev-parse', `${commit}^{tree}`]);

/** None if the two share no history. */
export async function mergeBases(git: Git, ours: string, theirs: string): Promise<string[]> {
  return (await git.ask(['merge-base', '--all', ours, theirs]))?.split('\n') ?? [];
}

/** `merge-tree --write-tree` would need git 2.38. An empty folder does as well: git writes only what it merges. */
export function trialMerge(repository: Git, bases: string[], ours: string, theirs: string): Promise<Trial> {
  return inScratchFolder(async (folder) => {
    const env = { GIT_INDEX_FILE: join(folder, 'index'), GIT_WORK_TREE: join(folder, 'files') };
    mkdirSync(env.GIT_WORK_TREE);
    const git = repository.with({ env, settings: { 'core.sparseCheckout': 'false', 'core.splitIndex': 'false' } });
    await git.run(['read-tree', ours]);
    const clean = (await git.ask(['merge-recursive', ...bases, '--', ours, theirs])) !== undefined;
    return clean ? { tree: await git.line(['write-tree']) } : { conflicts: pathsIn(await indexOf(git), UNMERGED) };
  });
}
