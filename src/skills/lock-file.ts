// The `skills` CLI's lock files. Whatever else they hold is kept.
import { existsSync, statSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import * as z from 'zod';
import { readJson } from '../base/lines.ts';
import { MANIFEST, slugOf } from './manifest.ts';
import type { Origin, SkillRecord } from './records.ts';
import type { Transaction } from './transaction.ts';

const VERSIONS = { user: 3, project: 1 };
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

function entryOf({ project, lockHash, installedAt, updatedAt }: SkillRecord, origin: Origin): object {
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
  const version = inProject ? VERSIONS.project : VERSIONS.user;
  if (added.length === 0 && !existsSync(path)) return [];
  const lock = existsSync(path) ? readLock(path) : { version, skills: {} };
  if (lock?.version !== version) return [`${path} is not a lock file of version ${version}, so it is left alone.`];
  const entries = new Map(Object.entries(lock.skills));
  for (const record of added) {
    const before = entries.get(record.name);
    if (record.origin)
      entries.set(record.name, { ...(isOurs(before) && Object(before)), ...entryOf(record, record.origin) });
  }
  for (const { name } of gone)
    if (isOurs(entries.get(name)) && !added.some((each) => each.name === name)) entries.delete(name);
  const ordered = inProject ? [...entries].sort(([a], [b]) => (a < b ? -1 : 1)) : entries;
  transaction.makeFolder(dirname(path));
  if (entries.size === 0 && Object.keys(lock).length === 2) transaction.remove(path);
  else transaction.replaceFile(path, `${JSON.stringify({ ...lock, skills: Object.fromEntries(ordered) }, null, 2)}\n`);
  return [];
}
