// Gets skills from their sources, checked and ready to be written.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { MaestroError } from '../base/errors.ts';
import { inScratchFolder } from '../base/git.ts';
import type { Environment } from '../base/home.ts';
import type { Settings } from '../base/settings.ts';
import type { Web } from '../base/web.ts';
import type { Caller } from '../sessions/caller.ts';
import { BeyondRights, type Rights } from '../sessions/rights.ts';
import { DERIVED, type SkillFile } from './contents.ts';
import { offerOfCatalog, offerOfFile, offersOfSite } from './downloads.ts';
import {
  decode,
  folderNameOf,
  MANIFEST,
  MANIFEST_NAMES,
  MAX_MANIFEST_BYTES,
  readManifestAt,
  withFields,
  type Yaml,
} from './manifest.ts';
import { choose, type Offer, offersAt } from './offers.ts';
import { realPathOf } from './places.ts';
import type { Origin, SkillRecord } from './records.ts';
import { offersOfRepository } from './repository.ts';
import { parseSource, type Source } from './sources.ts';

const MAX_FETCH_MS = 5 * 60_000;
/** What one install holds in memory before it writes. */
const MAX_TOTAL_BYTES = 200 * 1024 * 1024;

export interface FetchParts {
  web: Web;
  settings: Settings;
  rights: Rights;
}

export interface Errand {
  caller: Caller;
  cwd: string;
  env: Environment;
  yaml: Yaml;
  signal?: AbortSignal;
  answerBy?: number;
}

export interface Prepared {
  /** Of its folder. */
  name: string;
  files: SkillFile[];
  origin?: Origin;
  notes: string[];
}

/** Reads its SKILL.md, and mends what would make an agent pass it over. */
export function prepare(yaml: Yaml, given: SkillFile[], folder: string): Prepared {
  const [file] = MANIFEST_NAMES.flatMap((name) => given.filter(({ path }) => path === name));
  if (!file) throw new MaestroError('invalid_input', `"${folder}" has no ${MANIFEST}.`);
  const where = folder ? `The ${MANIFEST} of "${folder}"` : `The ${MANIFEST}`;
  if (file.bytes.length > MAX_MANIFEST_BYTES)
    throw new MaestroError('limit_exceeded', `${where} is larger than 1 MiB.`);
  const text = decode(file.bytes);
  const manifest = readManifestAt(yaml, text, folder, where);
  const name = folderNameOf(manifest.name, folder);
  const { description, needsRepair, warnings } = manifest;
  const bytes = needsRepair ? Buffer.from(withFields(yaml, text, { name, description })) : file.bytes;
  const others = given.filter((each) => each !== file && !each.path.split('/').some((part) => DERIVED.includes(part)));
  const mended =
    needsRepair && warnings.length > 0 ? ['The installed copy is mended, so that every agent loads it.'] : [];
  const notes = warnings.length > 0 ? [[`${name}:`, ...warnings, ...mended].join(' ')] : [];
  return { name, files: [{ path: MANIFEST, bytes }, ...others], notes };
}

async function prepareOffer(yaml: Yaml, { files, folder, origin, warning }: Offer): Promise<Prepared> {
  const prepared = prepare(yaml, await files(), folder);
  return { ...prepared, origin, notes: [...prepared.notes, ...(warning ? [warning] : [])] };
}

function localPathOf({ location }: Source, { cwd, env }: Errand): string {
  return resolve(
    cwd,
    location.replace(/^~(?=\/|$)/, () => env.HOME ?? '~'),
  );
}

/** `names` are the skills that the source itself names. The offers can be read only until `use` has settled. */
async function withOffers<Result>(
  { web, settings, rights }: FetchParts,
  errand: Errand,
  { source, wanted, needsGit }: { source: Source; wanted: string[]; needsGit?: boolean },
  use: (offers: Offer[], names: string[]) => Promise<Result>,
): Promise<Result> {
  const { caller, env, yaml, signal, answerBy = Infinity } = errand;
  const download = { env, signal };
  const names = source.skill ? [source.skill] : [];
  if (source.kind === 'folder') {
    const path = localPathOf(source, errand);
    rights.assertWorkspace(caller, realPathOf(path));
    if (existsSync(path)) return use(offersAt(yaml, path), names);
    throw new MaestroError('not_found', `There is no folder ${path}. "skills_search" finds skills in the catalog.`);
  }
  // A narrow session must not have us reach a host or a file of its choice, which we would before the owner is asked.
  if (!source.onGithub) rights.assertPower(caller, `fetch skills from ${source.location}`);
  if (source.kind === 'file') return use([await offerOfFile(web, source, download)], names);
  if (source.kind === 'site') return use(await offersOfSite(web, source, download), names);

  const url = source.onGithub ? `${baseOf(settings, 'skills.githubUrl')}/${source.location}.git` : source.location;
  const deadline = Math.min(answerBy, Date.now() + MAX_FETCH_MS);
  return inScratchFolder(async (scratch) => {
    const fromCatalog = async (failure: unknown): Promise<{ offers: Offer[]; named?: string }> => {
      const skills = [...names, ...wanted, ...(source.path && !source.path.includes('/') ? [source.path] : [])];
      if (!(failure instanceof MaestroError) || !['network_failed', 'program_missing'].includes(failure.code))
        throw failure;
      if (!source.onGithub || source.ref || needsGit || skills.length === 0) throw failure;
      const from = { catalogUrl: baseOf(settings, 'skills.catalogUrl'), repositoryUrl: url, source };
      const offers = await Promise.all(skills.map((skill) => offerOfCatalog(web, { ...from, skill }, download))).catch(
        () => Promise.reject(failure),
      );
      const warning = `This is the catalog's copy, which may lack files, since git failed. ${failure.message}`;
      return { offers: offers.map((offer) => ({ ...offer, warning })) };
    };
    const { offers, named } = await offersOfRepository(yaml, { source, url, env, deadline, scratch }).catch(
      fromCatalog,
    );
    return use(offers, named && names.length === 0 ? [named] : names);
  });
}

export const baseOf = (settings: Settings, key: 'skills.githubUrl' | 'skills.catalogUrl'): string =>
  settings.get(key).replace(/\/+$/, '');

export function fetchSkills(
  parts: FetchParts,
  errand: Errand,
  source: Source,
  wanted: string[],
  all?: boolean,
): Promise<Prepared[]> {
  return withOffers(parts, errand, { source, wanted }, async (offers, names) => {
    const prepared: Prepared[] = [];
    let size = 0;
    for (const offer of choose(offers, source.text, [...names, ...wanted], all)) {
      const next = await prepareOffer(errand.yaml, offer);
      size += next.files.reduce((sum, { bytes }) => sum + bytes.length, 0);
      if (size > MAX_TOTAL_BYTES)
        throw new MaestroError(
          'limit_exceeded',
          `These skills have over ${MAX_TOTAL_BYTES / 2 ** 20} MiB. Install fewer at a time.`,
        );
      if (prepared.some(({ name }) => name === next.name))
        throw new MaestroError('conflict', `${source.text} has two skills that would be named "${next.name}".`);
      prepared.push(next);
    }
    return prepared;
  });
}

/** Each source is fetched once. One that fails does not hold up the others. */
export async function fetchAgain(
  parts: FetchParts,
  errand: Errand,
  records: SkillRecord[],
): Promise<Map<SkillRecord, Prepared | MaestroError>> {
  const results = new Map<SkillRecord, Prepared | MaestroError>();
  const failing = (failed: SkillRecord[]) => (error: unknown) => {
    if (!(error instanceof MaestroError) || error instanceof BeyondRights) throw error;
    for (const record of failed) results.set(record, error);
  };
  const take = async (record: SkillRecord, offers: Offer[], text: string): Promise<void> => {
    const unmoved = offers.filter(({ origin }) => origin.path === record.origin?.path);
    for (const offer of unmoved.length === 1 ? unmoved : choose(offers, text, [record.name])) {
      const prepared = await prepareOffer(errand.yaml, offer);
      if (prepared.name !== record.name)
        throw new MaestroError(
          'conflict',
          `Its source now names it "${prepared.name}". Install that, and remove this.`,
        );
      results.set(record, prepared);
    }
  };
  for (const text of new Set(records.flatMap(({ origin }) => origin?.source ?? []))) {
    const group = records.filter(({ origin }) => origin?.source === text);
    // The catalog's copy must not take the place of a whole one.
    const needsGit = group.some(({ origin }) => origin?.tree);
    await withOffers(parts, errand, { source: parseSource(text), wanted: [], needsGit }, async (offers) => {
      for (const record of group) await take(record, offers, text).catch(failing([record]));
    }).catch(failing(group));
  }
  return results;
}
