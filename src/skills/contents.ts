// A skill's files: reading them from a folder, their limits, and their digests.
import { createHash } from 'node:crypto';
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { MaestroError } from '../base/errors.ts';
import { isInside } from '../base/workspaces.ts';
import { MANIFEST_NAMES, MAX_MANIFEST_BYTES } from './manifest.ts';

/** The `skills` CLI's limits. */
export const MAX_FILES = 1000;
export const MAX_BYTES = 25 * 1024 * 1024;

/** What running a skill, or looking at it, leaves in its folder. */
export const DERIVED = ['node_modules', '__pycache__', '.DS_Store'];

export interface SkillFile {
  /** Relative to the skill's folder. */
  path: string;
  bytes: Uint8Array;
  executable?: boolean;
}

export const manifestIn = (folder: string): string | undefined =>
  MANIFEST_NAMES.map((name) => join(folder, name)).find((path) => existsSync(path));

export function assertWithinLimits(files: number, bytes: number, what: string): void {
  if (files <= MAX_FILES && bytes <= MAX_BYTES) return;
  const excess = files > MAX_FILES ? `${MAX_FILES} files` : `${MAX_BYTES / 2 ** 20} MiB`;
  throw new MaestroError('limit_exceeded', `${what} has more than ${excess}, which is the limit for a skill.`);
}

const refusal = (path: string, why: string): MaestroError =>
  new MaestroError('invalid_input', `The skill is refused: ${JSON.stringify(path)} ${why}.`);

/** For a path that a server has named. */
export function assertStaysInside(path: string): void {
  const parts = path.split('/');
  if (/[\\\0]/.test(path) || parts.some((part) => ['', '.', '..', '.git'].includes(part.toLowerCase())))
    throw refusal(path, "is not a plain path inside the skill's folder");
}

/** `folder` is a real path. */
export function realPathInside(folder: string, path: string): string {
  const real = existsSync(join(folder, path)) && realpathSync(join(folder, path));
  if (real && isInside(real, folder)) return real;
  throw refusal(path, "is a link that leads outside the skill's folder, or nowhere");
}

export function readManifestFile(path: string): Buffer {
  const stats = statSync(path);
  if (stats.isFile() && stats.size <= MAX_MANIFEST_BYTES) return readFileSync(path);
  throw new MaestroError('invalid_input', `${basename(path)} is not a file of at most 1 MiB.`);
}

/** Links become copies, since not every agent follows them. `folder` is a real path. */
export function readFiles(folder: string): SkillFile[] {
  const files: SkillFile[] = [];
  let [folders, size] = [0, 0];
  const visit = (below: string, above: string[]): void => {
    for (const name of readdirSync(join(folder, below))) {
      if (name.toLowerCase() === '.git' || DERIVED.includes(name)) continue;
      const path = join(below, name);
      const real = realPathInside(folder, path);
      const stats = statSync(real);
      if (stats.isFile()) size += stats.size;
      else if (!stats.isDirectory()) throw refusal(path, 'is neither a file nor a folder');
      else if (above.includes(real)) throw refusal(path, 'is a link to a folder that holds it');
      assertWithinLimits(stats.isFile() ? files.length + 1 : ++folders, size, `"${basename(folder)}"`);
      if (stats.isFile()) files.push({ path, bytes: readFileSync(real), executable: (stats.mode & 0o100) > 0 });
      else visit(path, [...above, real]);
    }
  };
  visit('', [folder]);
  return files;
}

/** Everything in an installed skill that somebody may have put there. No link is followed. */
export function pathsIn(folder: string, below = ''): string[] {
  return readdirSync(join(folder, below), { withFileTypes: true })
    .filter(({ name }) => !DERIVED.includes(name))
    .flatMap((entry) => (entry.isDirectory() ? pathsIn(folder, join(below, entry.name)) : join(below, entry.name)));
}

const hashOf = (data: Uint8Array | string): string => createHash('sha256').update(data).digest('hex');

const digestOfEntries = (entries: string[][]): string =>
  hashOf(JSON.stringify(entries.map((entry) => entry.join('\0')).sort()));

/** A file system may hand a name back in another Unicode form. */
const entryOf = (path: string, content: string): string[] => [path.normalize(), content];

export const digestOf = (files: SkillFile[]): string =>
  digestOfEntries(files.map(({ path, bytes }) => entryOf(path, hashOf(bytes))));

/** Equals `digestOf` the files that were written there, until somebody changes them. */
export function digestOfFolder(folder: string): string {
  const contentOf = (path: string): string => {
    const stats = lstatSync(path);
    if (stats.isSymbolicLink()) return `link ${readlinkSync(path)}`;
    return stats.isFile() && stats.size <= MAX_BYTES ? hashOf(readFileSync(path)) : `changed ${stats.mtimeMs}`;
  };
  return digestOfEntries(pathsIn(folder).map((path) => entryOf(path, contentOf(join(folder, path)))));
}
