// Where the files of each layer lie.
import { existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { checkoutOf, repositoryOf, upwards } from '../workspaces.ts';
import { SettingsFile } from './file.ts';

/** Strongest first. The first is the one that maestro writes. */
export type LayerFiles = [SettingsFile, ...SettingsFile[]];

export const userFilesIn = (folder: string): LayerFiles => [
  new SettingsFile(join(folder, 'config.json'), 'user', 'own'),
  new SettingsFile(join(folder, 'config'), 'user', 'ini'),
];

const projectFilesIn = (root: string): LayerFiles => [
  new SettingsFile(join(root, '.maestro/config.json'), 'project', 'own'),
  new SettingsFile(join(root, '.maestro/config'), 'project', 'ini'),
  new SettingsFile(join(root, '.maestrun/config.json'), 'project', 'json'),
];

/** The project that a project's file belongs to. */
export const rootOf = ({ path }: { path: string }): string => dirname(dirname(path));

const realOf = (path: string): string => (existsSync(path) ? realpathSync(path) : path);

/**
 * Those of the nearest folder that has any, from `folder` up to its checkout and then in a worktree's main checkout.
 * Undefined where they would be the user's own, as in the home folder when MAESTRO_HOME is ~/.maestro.
 */
export function projectFilesFor(folder: string, [user]: LayerFiles): LayerFiles | undefined {
  const top = checkoutOf(folder) ?? folder;
  const above = [...upwards(folder)];
  const roots = [...above.slice(0, above.indexOf(top) + 1), repositoryOf(folder) ?? top];
  const root = roots.find((each) => projectFilesIn(each).some(({ path }) => existsSync(path))) ?? top;
  const files = projectFilesIn(root);
  return realOf(dirname(files[0].path)) === realOf(dirname(user.path)) ? undefined : files;
}
