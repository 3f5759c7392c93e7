// Puts skills into the agents' folders and takes them out, without losing anybody's work.
import { cpSync, existsSync, lstatSync, mkdirSync, mkdtempSync, readlinkSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { MaestroError } from '../base/errors.ts';
import { makeFolder } from '../base/files.ts';
import type { Store } from '../base/store.ts';
import { isInside } from '../base/workspaces.ts';
import { digestOf, digestOfFolder, type SkillFile } from './contents.ts';
import { isTakenOver } from './inventory.ts';
import { lockHashesOf, sourcesInLock, updateLock } from './lock-file.ts';
import { foldersFor, foldersOf, isWithin, type Place, realPathOf } from './places.ts';
import { type Origin, openRecords, type SkillRecord } from './records.ts';
import { Transaction } from './transaction.ts';

/** What is to become of the skill of one name in one place. */
export interface Change {
  name: string;
  place: Place;
  /** What maestro has installed under that name. */
  before?: SkillRecord;
  /** Absent to remove it. */
  to?: {
    agents?: string[];
    origin?: Origin;
    files: SkillFile[];
    /** The files are written over what the skill has now, and the rest stays. */
    amends?: boolean;
  };
}

/** A change that has been checked. */
export interface Step extends Change {
  /** What of `before` is still there, and still ours. */
  own: string[];
  edited: boolean;
  /** The skill's folder, then the links. */
  paths: string[];
}

/** Also true of a link that leads nowhere. */
const isPresent = (path: string): boolean =>
  existsSync(`${dirname(path)}/.`) && !!lstatSync(path, { throwIfNoEntry: false });

function stillOwn({ folder, links }: SkillRecord): string[] {
  // A link that has come into the way since would lead to somebody else's files.
  const isThere = (path: string): boolean => isPresent(path) && realPathOf(dirname(path)) === dirname(path);
  const leadsHome = (link: string): boolean =>
    lstatSync(link).isSymbolicLink() && resolve(dirname(link), readlinkSync(link)) === folder;
  return [
    ...[folder].filter((path) => isThere(path) && lstatSync(path).isDirectory()),
    ...links.filter((link) => isThere(link) && leadsHome(link)),
  ];
}

function write(folder: string, files: SkillFile[]): void {
  for (const { path, bytes, executable } of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), bytes, { mode: executable ? 0o777 : 0o666, flag: 'wx' });
  }
}

const copyFolder = (from: string, to: string): void => cpSync(from, to, { recursive: true, verbatimSymlinks: true });

export class Installer {
  readonly #stateDir: string;
  #opened: Store<SkillRecord[]> | undefined;

  constructor(stateDir: string) {
    this.#stateDir = stateDir;
  }

  get #store(): Store<SkillRecord[]> {
    this.#opened ??= openRecords(this.#stateDir);
    return this.#opened;
  }

  recordsOf(place: Place): SkillRecord[] {
    return this.#store.data.filter(({ project }) => project === place.project);
  }

  /** Those that the `skills` CLI has not replaced since. */
  oursIn(place: Place): SkillRecord[] {
    const lock = sourcesInLock(place.lockFile);
    return this.recordsOf(place).filter((record) => !isTakenOver(record, lock));
  }

  /** Refuses what would overwrite another's skill, or an edited one unless `force`. It changes nothing. */
  check(change: Change, force = false): Step {
    const { name, place, before, to } = change;
    const own = before ? stillOwn(before) : [];
    const edited = !!before && own.includes(before.folder) && digestOfFolder(before.folder) !== before.digest;
    if (edited && !force && !to?.amends)
      throw new MaestroError(
        'work_at_risk',
        `${before.folder} has been edited since it was installed. With "force", maestro keeps a copy of it and goes on.`,
      );
    if (to?.amends && !(before && own.includes(before.folder)))
      throw new MaestroError('not_found', `The folder of the skill "${name}" is gone, or has become a link.`);
    const paths = to ? foldersFor(place, to.agents).map((folder) => join(folder, name)) : [];
    const source = to?.origin?.type === 'local' && realPathOf(join(to.origin.url, to.origin.path ?? ''));
    // Each update would take in the copy before it.
    if (source && paths.some((path) => isInside(dirname(path), source)))
      throw new MaestroError(
        'invalid_input',
        `${source} would be copied into itself. Move the skill to a folder of its own, or choose another "scope".`,
      );
    // Of two skills with one name, an agent would take either.
    const rivals =
      before && own.includes(before.folder) ? [] : foldersOf(place).filter((folder) => existsSync(join(folder, name)));
    const taken = [...paths, ...rivals.map((folder) => join(folder, name))].find(
      (path) => isPresent(path) && !own.includes(path),
    );
    if (to && taken)
      throw new MaestroError(
        'conflict',
        `${taken} is not one that maestro installed, so it is left alone. Move it away first.`,
      );
    return { ...change, own, edited, paths };
  }

  /** Gives notes for the caller. */
  apply(steps: Step[]): string[] {
    return Transaction.run((transaction) => {
      const kept = steps.flatMap((step) => this.#keepEdits(step));
      const added = steps.flatMap((step) => this.#carryOut(transaction, step));
      const gone = steps.flatMap(({ before }) => before ?? []);
      const lockFiles = new Set([...gone, ...added].flatMap(({ lockFile }) => lockFile ?? []));
      const notes = [...lockFiles].flatMap((path) => {
        const within = (records: SkillRecord[]): SkillRecord[] => records.filter(({ lockFile }) => lockFile === path);
        return realPathOf(path) === path ? updateLock(transaction, path, within(gone), within(added)) : [];
      });
      const others = this.#store.data.filter(
        (record) => !steps.some(({ name, place }) => record.name === name && record.project === place.project),
      );
      this.#store.adapter.write([...others, ...added]);
      this.#store.data = [...others, ...added];
      return [...kept, ...notes];
    });
  }

  #keepEdits({ name, before, own, edited, to }: Step): string[] {
    // One that was written here has no source to get it back from.
    const isAtStake = to ? edited && to.files.length > 0 : edited || !before?.origin;
    if (!before || !isAtStake || !own.includes(before.folder)) return [];
    const shelf = join(this.#stateDir, 'kept-skills');
    makeFolder(shelf);
    const copy = join(mkdtempSync(join(shelf, `${new Date().toISOString().slice(0, 10)}-`)), name);
    copyFolder(before.folder, copy);
    return [`A copy of "${name}" as it was is in ${copy}.`];
  }

  #carryOut(transaction: Transaction, { name, place, to, before, own, edited, paths }: Step): SkillRecord[] {
    const [folder, ...links] = paths;
    const staged = folder && transaction.stageFor(folder);
    if (staged && to?.amends && before) {
      copyFolder(before.folder, staged);
      for (const { path } of to.files) rmSync(join(staged, path), { force: true });
    }
    if (staged && to) write(staged, to.files);
    for (const path of own) transaction.remove(path);
    if (!folder || !staged || !to) return [];
    transaction.move(staged, folder);
    for (const link of links) transaction.link(link, folder);
    const { agents, origin, files, amends } = to;
    const earlier = amends ? before : undefined;
    // What differs from the source stays an edit, so that no later update passes over it.
    const digest = earlier && (origin || edited) ? earlier.digest : amends ? digestOfFolder(folder) : digestOf(files);
    const lockFile = origin && !agents && isWithin(place, place.lockFile) ? place.lockFile : undefined;
    const times = { installedAt: before?.installedAt ?? Date.now(), updatedAt: Date.now() };
    const lockHashes = earlier?.lockHashes ?? lockHashesOf(files);
    return [{ name, project: place.project, agents, folder, links, lockFile, origin, digest, lockHashes, ...times }];
  }
}
