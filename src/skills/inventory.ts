// The skills that lie in the agents' folders. Each look asks the disk, and reads only the files that have changed.
import { type Dirent, existsSync, readdirSync, type Stats, statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { messageOf } from '../base/errors.ts';
import { digestOfFolder, readManifestFile } from './contents.ts';
import { sourcesInLock } from './lock-file.ts';
import { decode, MANIFEST_NAMES, readManifest, type Yaml } from './manifest.ts';
import { AGENT_KINDS, foldersOf, type Place, readersOf } from './places.ts';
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

type Stamp = Pick<Stats, 'ino' | 'size' | 'mtimeMs' | 'ctimeMs'>;

const isUnchanged = (then: Stamp, now: Stamp): boolean =>
  then.ino === now.ino && then.size === now.size && then.mtimeMs === now.mtimeMs && then.ctimeMs === now.ctimeMs;

export class Inventory {
  readonly #remembered = new Map<string, Stamp & { summary: Summary }>();

  /** `records` are those of this place. */
  scan(yaml: Yaml, place: Place, records: SkillRecord[]): Found[] {
    const folders = new Set(foldersOf(place));
    // A record may be from a caller whose variables put an agent's home elsewhere.
    for (const { folder, name } of records) folders.add(folder.slice(0, -name.length - 1));
    const byName = new Map<string, { stats: Stats; found: Found }[]>();
    for (const folder of folders) {
      const agents = readersOf(place, [folder]);
      const joined = new Map<string[], string[]>();
      const withReaders = (others: string[]): string[] => {
        const all = joined.get(others) ?? AGENT_KINDS.filter((kind) => agents.includes(kind) || others.includes(kind));
        joined.set(others, all);
        return all;
      };
      for (const entry of entriesOf(folder)) {
        const path = `${folder}/${entry.name}`;
        const { path: manifest, stats } = (entry.name.startsWith('.') ? undefined : manifestOf(path)) ?? {};
        if (!manifest || !stats) continue;
        const namesakes = byName.get(entry.name) ?? [];
        const same = namesakes.find((each) => each.stats.ino === stats.ino && each.stats.dev === stats.dev)?.found;
        if (same) {
          same.agents = withReaders(same.agents);
          same.paths[entry.isDirectory() ? 'unshift' : 'push'](path);
        } else {
          const { name, description, warnings } = this.#summaryOf(yaml, manifest, stats);
          const found: Found = { name, description, warnings, place, paths: [path], manifest, agents };
          byName.set(entry.name, [...namesakes, { stats, found }]);
        }
      }
    }
    const recorded = new Map(records.map((record) => [record.name, record]));
    const lock = sourcesInLock(place.lockFile);
    const all: Found[] = [];
    for (const [name, namesakes] of byName)
      for (const { found } of namesakes) {
        const record = recorded.get(name);
        if (record?.folder === found.paths[0] && !isTakenOver(record, lock)) found.record = record;
        else found.lockSource = lock.get(name);
        all.push(found);
      }
    return all;
  }

  #summaryOf(yaml: Yaml, path: string, stats: Stats): Summary {
    const known = this.#remembered.get(path);
    if (known && isUnchanged(known, stats)) return known.summary;
    const { ino, size, mtimeMs, ctimeMs } = stats;
    const isSettled = Date.now() - ctimeMs > CLOCK_STEP_MS;
    const summary = summarise(yaml, path);
    if (this.#remembered.size >= MAX_REMEMBERED) this.#remembered.clear();
    // A slice of a text keeps the whole of it in memory, and a clone does not.
    if (isSettled) this.#remembered.set(path, { ino, size, mtimeMs, ctimeMs, summary: structuredClone(summary) });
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
