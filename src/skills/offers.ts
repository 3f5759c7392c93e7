// The skills that a source has, and which of them a caller means.
import { readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { MaestroError, messageOf } from '../base/errors.ts';
import { DERIVED, manifestIn, readFiles, readManifestFile, realPathInside, type SkillFile } from './contents.ts';
import { decode, MANIFEST, readManifest, slugOf, type Yaml } from './manifest.ts';
import type { Origin } from './records.ts';

const MAX_DEPTH = 5;
const MAX_FOLDERS = 20_000;
const MAX_NAMES_SHOWN = 50;
const PASSED_OVER = [...DERIVED, '.git', 'dist', 'build'];

export interface Offer {
  name: string;
  /** The name of the folder that it lies in. */
  folder: string;
  /** It is installed only if it is asked for by name. */
  hidden?: boolean;
  origin: Origin;
  warning?: string;
  files(): SkillFile[] | Promise<SkillFile[]>;
}

/** Nearest first. A skill's own folder is searched no further, and no link is followed. */
function foldersWithSkills(root: string): string[] {
  const found: string[] = [];
  let level = [root];
  for (let depth = 0, seen = 0; depth <= MAX_DEPTH; depth++) {
    seen += level.length;
    if (seen > MAX_FOLDERS)
      throw new MaestroError(
        'limit_exceeded',
        `The source has more than ${MAX_FOLDERS} folders. Name the skill's own.`,
      );
    level = level.flatMap((folder) => {
      if (manifestIn(folder) && found.push(folder) && depth > 0) return [];
      return readdirSync(folder, { withFileTypes: true })
        .filter((entry) => entry.isDirectory() && !PASSED_OVER.includes(entry.name))
        .map(({ name }) => join(folder, name));
    });
  }
  return found;
}

/** `root` is a real path. `rootName` stands in for its name, and `originOf` gets a skill's path inside it. */
export function offersIn(yaml: Yaml, root: string, rootName: string, originOf: (path: string) => Origin): Offer[] {
  const folders = foldersWithSkills(root);
  const offers = folders.map((path): Offer => {
    const folder = path === root ? rootName : basename(path);
    const offer = { name: folder, folder, origin: originOf(relative(root, path)), files: () => readFiles(path) };
    const isPartOfRoot = path !== root && folders[0] === root;
    try {
      const text = decode(readManifestFile(realPathInside(path, basename(manifestIn(path) ?? MANIFEST))));
      const { name, internal } = readManifest(yaml, text, folder);
      return { ...offer, name, hidden: internal || isPartOfRoot };
    } catch {
      // Whoever chooses it is told what is wrong with it.
      return { ...offer, hidden: isPartOfRoot };
    }
  });
  // A repository often has copies of its skills in the agents' folders.
  const isCopy = ({ origin }: Offer): number => Number(/^\./.test(origin.path ?? ''));
  const ranked = offers.toSorted((a, b) => isCopy(a) - isCopy(b));
  const firsts = new Map(ranked.toReversed().map((offer) => [offer.name, offer]));
  return ranked.filter((offer) => firsts.get(offer.name) === offer);
}

/** One SKILL.md, with no folder of its own. */
export const loneOffer = (bytes: Uint8Array, path: string, origin: Origin): Offer => {
  const folder = /^skill\.md$/i.test(basename(path)) ? basename(dirname(path)) : basename(path).replace(/\.md$/i, '');
  return { name: folder, folder, origin, files: () => [{ path: MANIFEST, bytes }] };
};

export function offersAt(yaml: Yaml, path: string): Offer[] {
  const origin: Origin = { type: 'local', source: path, url: path };
  try {
    const real = realpathSync(path);
    if (statSync(real).isDirectory()) return offersIn(yaml, real, basename(path), (at) => ({ ...origin, path: at }));
    if (/\.md$/i.test(path)) return [loneOffer(readManifestFile(real), path, origin)];
  } catch (error) {
    if (error instanceof MaestroError) throw error;
    throw new MaestroError('invalid_input', `${path} cannot be read: ${messageOf(error)}`);
  }
  throw new MaestroError(
    'invalid_input',
    `${path} is neither a folder nor a SKILL.md. If it is an archive, unpack it.`,
  );
}

function namesOf(offers: Offer[]): string {
  const names = offers.slice(0, MAX_NAMES_SHOWN).map(({ name }) => name.slice(0, 100));
  return names.join(', ') + (offers.length > names.length ? ` and ${offers.length - names.length} more` : '');
}

export function choose(offers: Offer[], source: string, names: string[], all = false): Offer[] {
  if (offers.length === 0) throw new MaestroError('not_found', `There is no ${MANIFEST} in ${source}.`);
  const shown = offers.length === 1 ? offers : offers.filter(({ hidden }) => !hidden);
  if (names.length === 0) {
    if (shown.length === 1 || (all && shown.length > 0)) return shown;
    const choices = shown.length > 0 ? shown : offers;
    throw new MaestroError(
      'ambiguous_target',
      `${source} has ${choices.length} skills: ${namesOf(choices)}. Name those that you want, or give "all".`,
    );
  }
  // The catalog drops the symbols that a folder's name has hyphens for.
  const bare = (name: string): string => slugOf(name).replace(/[._-]/g, '') || name;
  const chosen = names.map((wanted) => {
    const found =
      offers.find(({ name }) => name.toLowerCase() === wanted.toLowerCase()) ??
      offers.find(({ name, folder }) => [name, folder].map(bare).includes(bare(wanted)));
    if (found) return found;
    throw new MaestroError('not_found', `${source} has no skill "${wanted}". It has: ${namesOf(shown)}.`);
  });
  return [...new Set(chosen)];
}
