// The ignored files that `.worktreeinclude` brings into a worktree, and whether they have changed since.
import { createHash } from 'node:crypto';
import { constants, createReadStream, mkdirSync, readFileSync, type Stats, statSync, writeFileSync } from 'node:fs';
import { copyFile, lstat, readlink, symlink } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { errnoOf, MaestroError } from '../errors.ts';
import { type Git, inScratchFolder, joinPaths, splitPaths } from '../git.ts';
import { isInside } from '../workspaces.ts';
import type { Included, Worktree } from './model.ts';
import { mapAtMost } from './turn-taking.ts';

const FILE_NAME = '.worktreeinclude';
/** Keeps Node's file threads busy, and leaves room in their queue for the daemon's other work. */
const FILES_AT_ONCE = 8;

export const entryAt = (path: string): Promise<Stats | undefined> => lstat(path).catch(() => undefined);

async function stampOf(path: string): Promise<string | undefined> {
  const entry = await entryAt(path);
  return entry && `${entry.size} ${entry.mtimeMs} ${entry.ctimeMs}`;
}

export function patternsIn(checkout: string): string {
  const file = join(checkout, FILE_NAME);
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return '';
  const text = new TextDecoder().decode(readFileSync(file));
  if (text.includes('\0')) throw new MaestroError('invalid_input', `${file} is not saved as UTF-8. Save it again.`);
  return text.replace(/\r\n?/g, '\n');
}

/** The untracked files that match. Git gives a repository inside as a folder, and that is left out. */
async function matching(git: Git, patterns: string): Promise<string[]> {
  if (!patterns.trim()) return [];
  return inScratchFolder(async (folder) => {
    const file = join(folder, FILE_NAME);
    writeFileSync(file, patterns);
    const found = await git.paths('ls-files', '--others', '--ignored', `--exclude-from=${file}`);
    return found.filter((path) => !path.endsWith('/'));
  });
}

async function matchingAndIgnored(git: Git, patterns: string, known = new Set<string>()): Promise<string[]> {
  const files = (await matching(git, patterns)).filter((file) => !known.has(file));
  if (files.length === 0) return [];
  // Without the dot, a name that starts with a colon would be read as an instruction.
  const input = joinPaths(files.map((file) => `./${file}`));
  return splitPaths(await git.ask(['check-ignore', '--no-index', '--stdin', '-z'], input)).map((file) => file.slice(2));
}

/** What is to be copied from the checkout. */
export async function filesToCopy(origin: Git, patterns: string, megabytes: number): Promise<string[]> {
  const files = await matchingAndIgnored(origin, patterns);
  const sizes = await mapAtMost(FILES_AT_ONCE, files, async (file) => (await entryAt(join(origin.folder, file)))?.size);
  const total = sizes.reduce((sum: number, size = 0) => sum + size, 0) / 2 ** 20;
  if (total <= megabytes) return files;
  throw new MaestroError(
    'limit_exceeded',
    `${join(origin.folder, FILE_NAME)} would copy ${Math.ceil(total)} MB, and the limit is ${megabytes}. Narrow it, or raise "worktrees.copyMegabytes".`,
  );
}

/** Makes folders below `root`. It gives false where a file or a link is in the way, since a link could lead anywhere. */
export function folderMaker(root: string): (folder: string) => Promise<boolean> {
  const made = new Map([[root, Promise.resolve(true)]]);
  const create = async (folder: string): Promise<boolean> => {
    if (!(await make(dirname(folder)))) return false;
    const entry = await entryAt(folder);
    if (!entry) mkdirSync(folder);
    return entry?.isDirectory() ?? true;
  };
  const make = (folder: string): Promise<boolean> => {
    const result = made.get(folder) ?? create(folder);
    made.set(folder, result);
    return result;
  };
  return make;
}

/** Overwrites nothing. A link stays a link, and one that leaves the checkout still leads where it did. */
export async function copyFiles(files: string[], origin: string, worktree: string): Promise<void> {
  const makeFolder = folderMaker(worktree);
  await mapAtMost(FILES_AT_ONCE, files, async (file) => {
    const [from, to] = [join(origin, file), join(worktree, file)];
    if (!(await makeFolder(dirname(to)))) return;
    try {
      if (!(await lstat(from)).isSymbolicLink())
        return await copyFile(from, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
      const target = await readlink(from);
      const reached = resolve(dirname(from), target);
      await symlink(isInside(reached, origin) ? target : reached, to);
    } catch (error) {
      if (errnoOf(error) !== 'EEXIST' && errnoOf(error) !== 'ENOENT') throw error;
    }
  });
}

/** Notes how the copied files are now, with any like them that the set-up command has made. */
export async function stampsOf(git: Git, patterns: string, copied: string[]): Promise<Included> {
  const files = [...copied, ...(await matchingAndIgnored(git, patterns, new Set(copied)))];
  const stamp = async (file: string): Promise<[string, string]> => [
    file,
    (await stampOf(join(git.folder, file))) ?? '',
  ];
  return { patterns, stamps: await mapAtMost(FILES_AT_ONCE, files, stamp) };
}

async function contentOf(path: string): Promise<string | undefined> {
  const entry = await entryAt(path);
  if (entry?.isSymbolicLink()) return `link ${await readlink(path)}`;
  if (!entry?.isFile()) return undefined;
  const hash = createHash('sha256');
  await pipeline(createReadStream(path), hash);
  return hash.digest('hex');
}

/** Those of the `untracked` files that were copied, or would have been, and that hold something the origin lacks. */
export async function changedCopies(
  git: Git,
  { path, origin }: Worktree,
  included: Included,
  untracked: string[],
): Promise<string[]> {
  const stamps = new Map(included.stamps);
  const covered = new Set(stamps.keys());
  for (const file of await matchingAndIgnored(git, included.patterns, covered)) covered.add(file);
  const files = untracked.filter((file) => covered.has(file));
  const changed = await mapAtMost(FILES_AT_ONCE, files, async (file) => {
    if ((await stampOf(join(path, file))) === stamps.get(file)) return false;
    return (await contentOf(join(path, file))) !== (await contentOf(join(origin.checkout, file)));
  });
  return files.filter((_, index) => changed[index]);
}
