// The skills that lie in the agents' folders. Each look asks the disk, and reads only the files that have changed.
import { type Dirent, existsSync, readdirSync, readlinkSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { messageOf } from '../base/errors.ts';
import { digestOfFolder, readManifestFile } from './contents.ts';
import { Evidence, isUnchanged, type Stamp } from './evidence.ts';
import { sourcesInLock } from './lock-file.ts';
import { decode, MANIFEST, MANIFEST_NAMES, readManifest, type Yaml } from './manifest.ts';
import { AGENT_KINDS, foldersOf, type Place, readersOf } from './places.ts';
import type { SkillRecord } from './records.ts';

const MAX_SUMMARIES = 20_000;
const MAX_SCANS = 32;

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
  isManifestLink: boolean;
  /** The kinds that see it. */
  agents: string[];
  /** Set if maestro installed it. */
  record?: SkillRecord;
  /** Set if the `skills` CLI did. */
  lockSource?: string;
}

interface Look {
  manifest: string;
  isManifestLink: boolean;
  stamp: Stamp;
}

interface Scan {
  evidence: Evidence;
  records: SkillRecord[];
  all: Found[];
}

function entriesOf(evidence: Evidence, folder: string): Dirent[] {
  try {
    const entries = evidence.stamp(folder, { follow: true }) ? readdirSync(folder, { withFileTypes: true }) : [];
    return entries.filter(({ name }) => !name.startsWith('.'));
  } catch {
    return [];
  }
}

/** Where a link in a real folder leads, if that is a namesake and the link's text alone says so. */
function namesakeOf(folder: string, name: string): string | undefined {
  try {
    const text = readlinkSync(`${folder}/${name}`);
    // A ".." after a name may follow another link.
    const isPlain = text.endsWith(`/${name}`) && !text.replace(/^(\.\.\/)+/, '').includes('..');
    return isPlain ? resolve(folder, text) : undefined;
  } catch {
    return undefined;
  }
}

function lookInto(evidence: Evidence, folder: string): Look | undefined {
  for (const name of MANIFEST_NAMES) {
    const manifest = `${folder}/${name}`;
    const own = evidence.stamp(manifest, { follow: false });
    const stamp = own?.isLink ? evidence.stamp(manifest, { follow: true }) : own;
    if (own && stamp) return { manifest, isManifestLink: own.isLink, stamp };
  }
  return undefined;
}

/** The `skills` CLI has put its own in the place of ours. */
export const isTakenOver = ({ name, folder, digest }: SkillRecord, lock: Map<string, string>): boolean =>
  lock.has(name) && existsSync(folder) && digestOfFolder(folder) !== digest;

export class Inventory {
  readonly #summaries = new Map<string, { stamp: Stamp; summary: Summary }>();
  readonly #scans = new Map<string, Scan>();

  /** `records` are those of this place. */
  scan(yaml: Yaml, place: Place, records: SkillRecord[]): Found[] {
    const key = JSON.stringify({ ...place, folders: [...place.folders] });
    const known = this.#scans.get(key);
    const hasSameRecords =
      known?.records.length === records.length && records.every((record, index) => record === known.records[index]);
    if (hasSameRecords && known.evidence.holds()) return known.all;
    const evidence = new Evidence();
    const all = this.#find(yaml, evidence, place, records);
    evidence.stamp(place.lockFile, { follow: true });
    const lock = sourcesInLock(place.lockFile);
    const recorded = new Map(records.map((record) => [record.folder, record]));
    for (const found of all) {
      const record = recorded.get(found.paths[0]);
      if (record && !isTakenOver(record, lock)) found.record = record;
      else found.lockSource = lock.get(basename(found.paths[0]));
    }
    if (this.#scans.size >= MAX_SCANS) this.#scans.clear();
    // Whose a skill is that both programs have installed depends on all its files.
    if (!records.some(({ name }) => lock.has(name))) this.#scans.set(key, { evidence, records, all });
    return all;
  }

  #find(yaml: Yaml, evidence: Evidence, place: Place, records: SkillRecord[]): Found[] {
    const real = foldersOf(place);
    const folders = new Set(real);
    // A record may be from a caller whose variables put an agent's home elsewhere.
    for (const { folder, name } of records) folders.add(folder.slice(0, -name.length - 1));
    const byName = new Map<string, { stamp: Stamp; found: Found }[]>();
    const looks = new Map<string, Look>();
    for (const folder of folders) {
      const agents = readersOf(place, [folder]);
      const joined = new Map<string[], string[]>();
      const withReaders = (others: string[]): string[] => {
        const all = joined.get(others) ?? AGENT_KINDS.filter((kind) => agents.includes(kind) || others.includes(kind));
        joined.set(others, all);
        return all;
      };
      for (const entry of entriesOf(evidence, folder)) {
        const path = `${folder}/${entry.name}`;
        // A link's text cannot change unless its folder does, so such a link needs no evidence of its own.
        const target = entry.isSymbolicLink() && real.includes(folder) && namesakeOf(folder, entry.name);
        const look = (target && looks.get(target)) || lookInto(evidence, path);
        if (!look) continue;
        looks.set(path, look);
        const { manifest, isManifestLink, stamp } = look;
        const namesakes = byName.get(entry.name) ?? [];
        const same = namesakes.find((each) => each.stamp.ino === stamp.ino && each.stamp.dev === stamp.dev)?.found;
        if (same) {
          same.agents = withReaders(same.agents);
          same.paths[entry.isDirectory() ? 'unshift' : 'push'](path);
        } else {
          const { name, description, warnings } = this.#summaryOf(yaml, manifest, stamp);
          const found: Found = { name, description, warnings, place, paths: [path], manifest, isManifestLink, agents };
          byName.set(entry.name, [...namesakes, { stamp, found }]);
        }
      }
    }
    return [...byName.values()].flat().map(({ found }) => found);
  }

  #summaryOf(yaml: Yaml, path: string, stamp: Stamp): Summary {
    const known = this.#summaries.get(path);
    if (known && isUnchanged(known.stamp, stamp)) return known.summary;
    // A slice of a text keeps the whole of it in memory, and a clone does not.
    const summary = structuredClone(summarise(yaml, path));
    if (this.#summaries.size >= MAX_SUMMARIES) this.#summaries.clear();
    this.#summaries.set(path, { stamp, summary });
    return summary;
  }
}

function summarise(yaml: Yaml, path: string): Summary {
  const folder = basename(dirname(path));
  try {
    const { name, description, warnings, needsRepair } = readManifest(yaml, decode(readManifestFile(path)), folder);
    if (name !== folder) warnings.push(`Its folder is named "${folder}".`);
    if (basename(path) !== MANIFEST) warnings.push(`Some agents pass it over unless its file is named ${MANIFEST}.`);
    if (needsRepair) warnings.push('Some agents may pass it over as it is written.');
    return { name, description, warnings };
  } catch (error) {
    return { name: folder, description: '', warnings: [`It cannot be read: ${messageOf(error).replace(/\.$/, '')}.`] };
  }
}
