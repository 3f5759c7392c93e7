// The `skills` CLI's lock files. Whatever else they hold is kept.
import { createHash } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import * as z from 'zod';
import { readJson } from '../base/lines.ts';
import type { SkillFile } from './contents.ts';
import { MANIFEST, slugOf } from './manifest.ts';
import type { Origin, SkillRecord } from './records.ts';
import type { Transaction } from './transaction.ts';

/** A new file gets the first, and one that is there keeps its own. */
const VERSIONS = { user: [3], project: [2, 1] };
const UNHASHED = /(^|\/)(metadata\.json$|__pypackages__\/)/;
/** The CLI drops this when it installs the skill anew, which makes the skill the CLI's. */
const OURS = { installedBy: 'maestro' };

const lockSchema = z.looseObject({ version: z.number(), skills: z.record(z.string(), z.unknown()) });

type Lock = z.infer<typeof lockSchema>;

/** Reading a named pipe would never end. */
const readLock = (path: string): Lock | undefined => {
  const value = existsSync(path) && statSync(path).isFile() && readJson(path);
  // Not the parser's copy, which has the keys in another order.
  return lockSchema.safeParse(value).success ? (value as Lock) : undefined;
};

const isOurs = (entry: unknown): boolean => Object(entry).installedBy === OURS.installedBy;

/** The source of each skill that the CLI has installed, by its folder's name. */
export function sourcesInLock(path: string): Map<string, string> {
  const entries = Object.entries(readLock(path)?.skills ?? {}).filter(([, entry]) => !isOurs(entry));
  const shown = (source: unknown): string => String(source ?? '').replace(/(?<=^https?:\/\/)[^/]*@|\?.*/g, '');
  return new Map(entries.map(([name, entry]) => [slugOf(name), shown(Object(entry).source)]));
}

/** As the CLI computes it for a project's lock file of version 1, and for all that came later. */
export function lockHashesOf(files: SkillFile[]): SkillRecord['lockHashes'] {
  const [first, current] = [createHash('sha256'), createHash('sha256')];
  for (const { path, bytes } of files.toSorted((a, b) => a.path.localeCompare(b.path)))
    first.update(path).update(bytes);
  for (const { path, bytes } of files.toSorted((a, b) => Buffer.compare(Buffer.from(a.path), Buffer.from(b.path)))) {
    const text = Buffer.from(bytes).toString('latin1');
    const content = text.includes('\0') ? text : text.replaceAll('\r\n', '\n');
    if (!UNHASHED.test(path)) current.update(`${path}\0${content.length}\0`).update(content, 'latin1');
  }
  return { first: first.digest('hex'), current: current.digest('hex') };
}

function entryOf(
  { project, lockHashes, installedAt, updatedAt }: SkillRecord,
  origin: Origin,
  version: number,
): object {
  const lockHash = version === 1 ? lockHashes.first : lockHashes.current;
  const { type, url, ref, path = '', tree } = origin;
  const isRepository = type === 'github' || type === 'git';
  const folder = join(url, path);
  const local = project ? relative(project, folder).replace(/^(?!\.\.\/)/, './') : folder;
  const repository = url.split('/').slice(-2).join('/');
  const source = type === 'github' ? repository.replace(/\.git$/, '') : type === 'local' ? local : url;
  const common = { source, sourceType: type, ref, skillPath: isRepository ? join(path, MANIFEST) : undefined };
  if (project) return { ...common, sourceUrl: type === 'local' ? undefined : url, computedHash: lockHash, ...OURS };
  return {
    ...common,
    sourceUrl: type === 'local' ? folder : url,
    skillFolderHash: type === 'github' ? (tree ?? '') : lockHash,
    installedAt: new Date(installedAt).toISOString(),
    updatedAt: new Date(updatedAt).toISOString(),
    ...OURS,
  };
}

/** Takes out the entries of `gone`, and enters `added`. Gives a note if the file has to be left alone. */
export function updateLock(
  transaction: Transaction,
  path: string,
  gone: SkillRecord[],
  added: SkillRecord[],
): string[] {
  const inProject = [...gone, ...added].some(({ project }) => project);
  const versions = inProject ? VERSIONS.project : VERSIONS.user;
  if (added.length === 0 && !existsSync(path)) return [];
  const lock = existsSync(path) ? readLock(path) : { version: versions[0] ?? 0, skills: {} };
  if (!lock || !versions.includes(lock.version))
    return [`${path} is not a lock file of version ${versions.join(' or ')}, so it is left alone.`];
  const entries = new Map(Object.entries(lock.skills));
  for (const record of added) {
    const before = entries.get(record.name);
    if (record.origin)
      entries.set(record.name, {
        ...(isOurs(before) && Object(before)),
        ...entryOf(record, record.origin, lock.version),
      });
  }
  for (const { name } of gone)
    if (isOurs(entries.get(name)) && !added.some((each) => each.name === name)) entries.delete(name);
  const ordered = inProject ? [...entries].sort(([a], [b]) => (a < b ? -1 : 1)) : entries;
  transaction.makeFolder(dirname(path));
  if (entries.size === 0 && Object.keys(lock).length === 2) transaction.remove(path);
  else transaction.replaceFile(path, `${JSON.stringify({ ...lock, skills: Object.fromEntries(ordered) }, null, 2)}\n`);
  return [];
}
