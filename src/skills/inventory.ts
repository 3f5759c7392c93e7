// The skills that lie in the agents' folders. Each look asks the disk, and reads only the files that have changed.
import { type Dirent, existsSync, readdirSync, type Stats, statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { messageOf } from '../base/errors.ts';
import { digestOfFolder, readManifestFile } from './contents.ts';
import { sourcesInLock } from './lock-file.ts';
import { decode, MANIFEST_NAMES, readManifest, type Yaml } from './manifest.ts';
import { foldersOf, type Place, readersOf } from './places.ts';
import type { SkillRecord } from './records.ts';

/** A file system's clock may be this coarse, so a file that is younger could change and keep its time. */
const CLOCK_STEP_MS = 1000;
const MAX_REMEMBERED = 20_000;

export interface Summary {
  name: string;
  description: string;
  warnings: string[];
}

export interface Found extends Summary {
  place: Place;
  /** Its folder, and the links to that. */
  paths: [string, ...string[]];
  manifest: string;
  /** The kinds that see it. */
  agents: string[];
  /** Set if maestro installed it. */
  record?: SkillRecord;
  /** Set if the `skills` CLI did. */
  lockSource?: string;
}

function entriesOf(folder: string): Dirent[] {
  try {
    return existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
  } catch {
    return [];
  }
}

function manifestOf(folder: string): { path: string; stats: Stats } | undefined {
  for (const name of MANIFEST_NAMES) {
    const path = `${folder}/${name}`;
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (stats) return { path, stats };
    } catch {
      // It is a file, a loop of links or closed to us, and so no skill for an agent either.
    }
  }
  return undefined;
}

/** The `skills` CLI has put its own in the place of ours. */
export const isTakenOver = ({ name, folder, digest }: SkillRecord, lock: Map<string, string>): boolean =>
  lock.has(name) && existsSync(folder) && digestOfFolder(folder) !== digest;

export class Inventory {
  readonly #remembered = new Map<string, { stamp: string; summary: Summary }>();

  /** `records` are those of this place. */
  scan(yaml: Yaml, place: Place, records: SkillRecord[]): Found[] {
    const recorded = new Map(records.map((record) => [record.folder, record]));
    const lock = sourcesInLock(place.lockFile);
    const byFile = new Map<string, { paths: Found['paths']; folders: string[]; path: string; stats: Stats }>();
    // A record may be from a caller whose variables put an agent's home elsewhere.
    for (const folder of new Set([...foldersOf(place), ...records.map(({ folder }) => dirname(folder))]))
      for (const entry of entriesOf(folder)) {
        const path = `${folder}/${entry.name}`;
        const manifest = entry.name.startsWith('.') ? undefined : manifestOf(path);
        if (!manifest) continue;
        const key = `${manifest.stats.dev} ${manifest.stats.ino} ${entry.name}`;
        const known = byFile.get(key);
        if (!known) byFile.set(key, { path: manifest.path, stats: manifest.stats, paths: [path], folders: [folder] });
        known?.folders.push(folder);
        known?.paths[entry.isDirectory() ? 'unshift' : 'push'](path);
      }
    const readers = new Map<string, string[]>();
    return [...byFile.values()].map(({ paths, folders, path: manifest, stats }) => {
      const agents = readers.get(folders.join()) ?? readersOf(place, folders);
      readers.set(folders.join(), agents);
      const ours = recorded.get(paths[0]);
      const record = ours && !isTakenOver(ours, lock) ? ours : undefined;
      const lockSource = record || lock.size === 0 ? undefined : lock.get(basename(paths[0]));
      const { name, description, warnings } = this.#summaryOf(yaml, manifest, stats);
      return { name, description, warnings, place, paths, manifest, agents, record, lockSource };
    });
  }

  #summaryOf(yaml: Yaml, path: string, { ino, size, mtimeMs, ctimeMs }: Stats): Summary {
    const stamp = `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
    const known = this.#remembered.get(path);
    if (known?.stamp === stamp) return known.summary;
    const isSettled = Date.now() - ctimeMs > CLOCK_STEP_MS;
    const summary = summarise(yaml, path);
    if (this.#remembered.size >= MAX_REMEMBERED) this.#remembered.clear();
    // A slice of a text keeps the whole of it in memory, and a clone does not.
    if (isSettled) this.#remembered.set(path, { stamp, summary: structuredClone(summary) });
    return summary;
  }
}

function summarise(yaml: Yaml, path: string): Summary {
  const folder = basename(dirname(path));
  try {
    const { name, description, warnings } = readManifest(yaml, decode(readManifestFile(path)), folder);
    return {
      name,
      description,
      warnings: name === folder ? warnings : [...warnings, `Its folder is named "${folder}".`],
    };
  } catch (error) {
    return { name: folder, description: '', warnings: [`It cannot be read: ${messageOf(error).replace(/\.$/, '')}.`] };
  }
}
