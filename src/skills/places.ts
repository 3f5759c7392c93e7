// The folders in which agents look for skills, and which of them a skill goes to.
import { existsSync, realpathSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { MaestroError } from '../base/errors.ts';
import type { Environment } from '../base/home.ts';
import { checkoutOf, isInside, upwards } from '../base/workspaces.ts';
import { PROVIDERS } from '../sessions/providers/index.ts';
import { inHome, SHARED_SKILLS } from '../sessions/providers/skill-folders.ts';

export const SCOPES = ['user', 'project'] as const;

export const AGENT_KINDS = PROVIDERS.flatMap(({ kind, agent }) => (agent ? kind : []));

/** The user's folders for skills, or one project's. All paths are real, so that linked folders count as one. */
export interface Place {
  project?: string;
  shared: string;
  lockFile: string;
  /** By kind. An agent's own comes first. */
  folders: Map<string, string[]>;
}

/** Also for a path that does not exist yet. */
export function realPathOf(path: string): string {
  const existing = [...upwards(path)].find((each) => existsSync(each)) ?? '/';
  return join(realpathSync(existing), relative(existing, path));
}

function placeOf(env: Environment, base: string, scope: (typeof SCOPES)[number], lockFile: string): Place {
  const real = (path: string): string => realPathOf(resolve(base, path));
  const folders = PROVIDERS.flatMap(({ kind, agent }) =>
    agent ? [[kind, agent.skillFolders(env)[scope].map(real)] as const] : [],
  );
  const project = scope === 'project' ? base : undefined;
  return { project, shared: real(SHARED_SKILLS), lockFile: real(lockFile), folders: new Map(folders) };
}

/** The user's, then the project's. Agents also read the folders from its root down to `cwd`, so those follow. */
export function placesOf(env: Environment, cwd: string): [Place, ...Place[]] {
  const home = realPathOf(inHome(env, ''));
  const lockFolder = env.XDG_STATE_HOME ? join(env.XDG_STATE_HOME, 'skills') : '.agents';
  const checkout = checkoutOf(cwd);
  // A home folder that is a repository, as for dotfiles, is no project.
  const root = checkout && checkout !== home ? checkout : cwd;
  const projects = [...upwards(cwd)].filter((folder) => isInside(folder, root) && folder !== home).reverse();
  return [
    placeOf(env, home, 'user', join(lockFolder, '.skill-lock.json')),
    ...projects.map((project) => placeOf(env, project, 'project', 'skills-lock.json')),
  ];
}

export const foldersOf = ({ shared, folders }: Place): string[] => [
  ...new Set([shared, ...[...folders.values()].flat()]),
];

export const readersOf = ({ folders }: Place, used: string[]): string[] =>
  AGENT_KINDS.filter((kind) => folders.get(kind)?.some((folder) => used.includes(folder)));

/** A project's own links must not choose where its skills are written. */
export const isWithin = ({ project }: Place, path: string): boolean => !project || isInside(path, project);

/** The first gets the files, and the others a link. With no `agents`, for all. */
export function foldersFor(place: Place, agents?: string[]): string[] {
  const chosen = agents ? [] : [place.shared];
  for (const kind of AGENT_KINDS.filter((each) => agents?.includes(each) ?? true))
    if (!readersOf(place, chosen).includes(kind)) chosen.push(...(place.folders.get(kind)?.slice(0, 1) ?? []));
  const outside = chosen.find((folder) => !isWithin(place, folder));
  if (!outside) return chosen;
  throw new MaestroError(
    'invalid_input',
    `A link in ${place.project} leads its skills to ${outside}, outside the project.`,
  );
}

/** Says who sees a skill without having been chosen. */
export function neighboursNote(place: Place, agents?: string[]): string[] {
  if (!agents) return [];
  return foldersFor(place, agents).flatMap((folder) => {
    const others = readersOf(place, [folder]).filter((kind) => !agents.includes(kind));
    const [reads, sees] = others.length > 1 ? ['read', 'they see'] : ['reads', 'it sees'];
    return others.length > 0 ? `${others.join(' and ')} also ${reads} ${folder}, so ${sees} what is there.` : [];
  });
}
