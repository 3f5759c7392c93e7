// The skills that agents have: finding them, and installing, changing and removing maestro's own.
import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { MaestroError } from '../base/errors.ts';
import { Listeners, type Unsubscribe } from '../base/listeners.ts';
import { log } from '../base/log.ts';
import type { WebCache } from '../base/web-cache.ts';
import { isInWorkspace } from '../base/workspaces.ts';
import type { Caller } from '../sessions/caller.ts';
import { sessionEnvironment } from '../sessions/environment.ts';
import type { Parts } from '../sessions/parts.ts';
import { demandApproval } from './approval.ts';
import { digestOf, manifestIn, readManifestFile } from './contents.ts';
import { type Errand, type FetchParts, fetchAgain, fetchSkills, type Prepared, prepare } from './fetching.ts';
import { Installer, type Step } from './installer.ts';
import { type Found, Inventory } from './inventory.ts';
import {
  decode,
  type Fields,
  folderNameOf,
  loadYaml,
  MANIFEST,
  MANIFEST_NAMES,
  readManifestAt,
  slugOf,
  withFields,
} from './manifest.ts';
import { neighboursNote, type Place, placesOf, realPathOf, type SCOPES } from './places.ts';
import type { SkillRecord } from './records.ts';
import type { Source } from './sources.ts';
import { isNarrow, standingOf } from './standing.ts';
import { Watchers } from './watching.ts';

export type SkillParts = Parts & FetchParts & { webCache: WebCache };

type Scope = (typeof SCOPES)[number];

/** A caller's view: its variables and its folder decide where skills are. */
export interface View extends Errand {
  places: Place[];
}

export interface Choices {
  /** Kinds, or `all`. Absent leaves them as they are. */
  agents?: string[] | 'all';
  force?: boolean;
}

export interface Outcome {
  skills: Found[];
  notes: string[];
}

interface Ours {
  place: Place;
  record: SkillRecord;
}

const agentsOf = ({ agents }: Choices, before?: SkillRecord): string[] | undefined =>
  agents === 'all' ? undefined : (agents ?? before?.agents);

const isNamed = ({ name, paths }: Found, wanted: string): boolean =>
  [name, basename(paths[0])].some((each) => each.toLowerCase() === wanted.toLowerCase());

export class Skills {
  readonly #parts: SkillParts;
  readonly #installer: Installer;
  readonly #inventory = new Inventory();
  readonly #watchers = new Watchers();
  readonly #changed = new Listeners();

  constructor(parts: SkillParts) {
    this.#parts = parts;
    this.#installer = new Installer(parts.home.stateDir);
  }

  /** With a `scope`, it has only those places. */
  async viewOf(
    call: Pick<Errand, 'caller' | 'signal' | 'answerBy'>,
    { cwd: given, scope }: { cwd?: string; scope?: Scope } = {},
  ): Promise<View> {
    const { caller, signal, answerBy } = call;
    const env = sessionEnvironment(await caller.environment(), this.#parts.home);
    const cwd = await standingOf(caller, this.#parts.rights, given);
    const places = placesOf(env, cwd).filter(({ project }) => !scope || Boolean(project) === (scope === 'project'));
    return { caller, signal, answerBy, env, cwd, places, yaml: await loadYaml() };
  }

  /** By name. Of two with one name, the one that agents prefer comes first. */
  list({ caller, places, yaml }: View): Found[] {
    const all = places
      .toReversed()
      .flatMap((place) => this.#inventory.scan(yaml, place, this.#installer.recordsOf(place)));
    const workspace = isNarrow(caller, this.#parts.rights) ? caller.session?.cwd : undefined;
    // A link could show it any file. The user's own skills are what its agent is given anyway.
    const mayRead = ({ manifest, isManifestLink, place }: Found, folder: string): boolean => {
      if (!place.project && !isManifestLink) return true;
      const real = realPathOf(manifest);
      return (!place.project && MANIFEST_NAMES.includes(basename(real))) || isInWorkspace(real, folder);
    };
    return (workspace ? all.filter((found) => mayRead(found, workspace)) : all).sort(
      (a, b) => Number(a.name > b.name) - Number(a.name < b.name),
    );
  }

  find(view: View, name: string): Found {
    const found = this.list(view).find((each) => isNamed(each, name));
    if (found) return found;
    throw new MaestroError('not_found', `There is no skill "${name}". "skills_list" shows them.`);
  }

  watch(caller: Caller, changed: () => void): Unsubscribe {
    const stopListening = this.#changed.add(changed);
    const watching = this.viewOf({ caller }).then(
      ({ places }) => this.#watchers.add(places, changed),
      (error) => log('cannot watch skills', error),
    );
    return () => {
      stopListening();
      void watching.then((stop) => stop?.());
    };
  }

  async install(view: View, request: Choices & { source: Source; skills?: string[]; all?: boolean }): Promise<Outcome> {
    const { source, skills: wanted = [], all } = request;
    const place = placeToWrite(view);
    if (source.onGithub && /^[^:]+$/.test(source.text) && manifestIn(resolve(view.cwd, source.text)))
      throw new MaestroError(
        'invalid_input',
        `"${source.text}" is a folder here, and could be a repository. Write ./${source.text} or github:${source.text}.`,
      );
    const fetched = await fetchSkills(this.#parts, view, source, wanted, all);
    return this.#add(view, place, fetched, request);
  }

  create(view: View, request: Choices & Partial<Fields> & { raw?: string }): Outcome {
    const { raw, name = '' } = request;
    if (raw !== undefined) readManifestAt(view.yaml, raw, name, `The ${MANIFEST}`);
    const text = raw !== undefined && !hasFields(request) ? raw : withFields(view.yaml, raw ?? '', request);
    const prepared = prepare(view.yaml, [{ path: MANIFEST, bytes: Buffer.from(text) }], name);
    return this.#add(view, placeToWrite(view), [prepared], request);
  }

  /** Changes its SKILL.md or its agents, and leaves the rest as it is. */
  amend(view: View, name: string, request: Choices & Partial<Fields> & { raw?: string }): Outcome {
    const { yaml } = view;
    const { place, record } = this.#ours(view, name);
    const manifest = manifestIn(record.folder);
    const files: Prepared['files'] = [];
    const notes: string[] = [];
    if (request.raw !== undefined || hasFields(request)) {
      const given = request.raw ?? (manifest ? decode(readManifestFile(manifest)) : '');
      const current = readManifestAt(yaml, given, record.name, `The ${MANIFEST} of "${record.name}"`);
      if (folderNameOf(current.name, record.name) !== record.name)
        throw new MaestroError(
          'invalid_input',
          `The ${MANIFEST} names "${current.name}", and the skill is "${record.name}".`,
        );
      const text = hasFields(request) ? withFields(yaml, given, request) : given;
      const prepared = prepare(yaml, [{ path: MANIFEST, bytes: Buffer.from(text) }], record.name);
      files.push(...prepared.files);
      notes.push(...prepared.notes);
    }
    const to = { agents: agentsOf(request, record), origin: record.origin, files, amends: true };
    return this.#commit(view, [this.#installer.check({ name: record.name, place, before: record, to })], notes);
  }

  /** Fetches one anew from its source. With no name it fetches all, and tells of those that fail in its notes. */
  async refresh(view: View, name: string | undefined, { force }: Choices): Promise<Outcome> {
    const isFetchable = ({ record }: Ours): boolean => !!record.origin && existsSync(record.folder);
    const chosen = name === undefined ? this.#allOurs(view).filter(isFetchable) : [this.#ours(view, name)];
    if (!chosen[0]) return { skills: [], notes: ['maestro has installed no skill from a source here.'] };
    if (!chosen[0].record.origin)
      throw new MaestroError(
        'invalid_input',
        `"${name}" was written here, so it has no source. Give the fields to change.`,
      );
    const fetched = await fetchAgain(
      this.#parts,
      view,
      chosen.map(({ record }) => record),
    );
    const standing = new Map(this.#allOurs(view).map(({ record }) => [record.folder, record]));
    const steps: Step[] = [];
    const current: string[] = [];
    const notes: string[] = [];
    for (const { place, record: earlier } of chosen)
      try {
        const prepared = fetched.get(earlier);
        if (!prepared || prepared instanceof MaestroError) throw prepared;
        const record = standing.get(earlier.folder);
        if (!record) throw new MaestroError('conflict', 'It was moved or removed during the fetch.');
        const { files, origin } = prepared;
        if (!force && digestOf(files) === record.digest && existsSync(record.folder)) current.push(record.name);
        else {
          steps.push(
            this.#installer.check(
              { name: record.name, place, before: record, to: { agents: record.agents, origin, files } },
              force,
            ),
          );
          notes.push(...prepared.notes);
        }
      } catch (error) {
        if (name !== undefined || !(error instanceof MaestroError)) throw error;
        notes.push(`"${earlier.name}" is not updated. ${error.message}`);
      }
    return this.#commit(view, steps, current.length > 0 ? [...notes, `Up to date: ${current.join(', ')}.`] : notes);
  }

  remove(view: View, name: string, { force }: Choices): { record: SkillRecord; notes: string[] } {
    const { place, record } = this.#ours(view, name);
    const { notes } = this.#commit(
      view,
      [this.#installer.check({ name: record.name, place, before: record }, force)],
      [],
    );
    const others = this.list(view).filter((found) => isNamed(found, record.name));
    return { record, notes: [...notes, ...others.map(({ paths }) => `Another of that name is in ${paths[0]}.`)] };
  }

  #add(view: View, place: Place, skills: Prepared[], choices: Choices): Outcome {
    const ours = new Map(this.#installer.oursIn(place).map((record) => [record.name, record]));
    const steps = skills.map(({ name, files, origin }) => {
      const recorded = ours.get(name);
      const before = recorded && existsSync(recorded.folder) ? recorded : undefined;
      if (before && (!origin || origin.url !== before.origin?.url))
        throw new MaestroError(
          'conflict',
          `There is a skill "${name}" already, ${before.origin ? `from ${before.origin.source}` : 'which was written here'}. Use "skills_update", or "skills_remove" first.`,
        );
      if (before?.origin?.tree && !origin?.tree)
        throw new MaestroError(
          'network_failed',
          `git could not fetch ${origin?.url}, and the catalog's copy may lack files. "${name}" stays as it is.`,
        );
      return this.#installer.check(
        { name, place, before: recorded, to: { agents: agentsOf(choices, before), origin, files } },
        choices.force,
      );
    });
    return this.#commit(
      view,
      steps,
      skills.flatMap(({ notes }) => notes),
    );
  }

  #commit(view: View, steps: Step[], notes: string[]): Outcome {
    if (steps.length === 0) return { skills: [], notes };
    view.signal?.throwIfAborted();
    demandApproval(view.caller, steps);
    const told = this.#installer.apply(steps);
    this.#changed.emit();
    const folders = new Set(steps.map(({ paths }) => paths[0]));
    const neighbours = steps.flatMap(({ place, to }) => (to ? neighboursNote(place, to.agents) : []));
    const skills = this.list(view).filter(({ paths }) => folders.has(paths[0]));
    return { skills, notes: [...new Set([...neighbours, ...notes, ...told])] };
  }

  #allOurs({ places }: View): Ours[] {
    return places.flatMap((place) => this.#installer.oursIn(place).map((record) => ({ place, record })));
  }

  #ours(view: View, name: string): Ours {
    const [ours, other] = this.#allOurs(view).filter(({ record }) => record.name === slugOf(name));
    if (other)
      throw new MaestroError(
        'ambiguous_target',
        `"${name}" is installed both for you and in the project. Give "scope".`,
      );
    if (ours) return ours;
    const { paths, place, record, lockSource } = this.find(view, name);
    if (record) return { place, record };
    const remedy = lockSource === undefined ? 'Change it by hand.' : 'The "skills" program manages it.';
    throw new MaestroError('conflict', `${paths[0]} is not one that maestro installed, so it is left alone. ${remedy}`);
  }
}

const hasFields = ({ name, description, invocation, allowedTools, instructions }: Partial<Fields>): boolean =>
  [name, description, invocation, allowedTools, instructions].some((value) => value !== undefined);

function placeToWrite({ places: [place], cwd }: View): Place {
  if (place) return place;
  throw new MaestroError('invalid_input', `${cwd} is your home folder, and no project. Give "cwd".`);
}
