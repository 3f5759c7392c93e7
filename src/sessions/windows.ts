// Windows: the stored state of a view. Each has sessions, a focus with its history, and an order of projects.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { Listeners, type Unsubscribe } from '../base/listeners.ts';
import { openStore, type Store } from '../base/store.ts';
import { repositoryOf } from '../base/workspaces.ts';
import type { Parts } from './parts.ts';
import type { Session } from './session.ts';
import { inTreeOrder } from './tree.ts';

const FORMAT = 1;
const MAX_HISTORY = 100;

/** It is always there, and has the sessions that name no window. */
export const MAIN_WINDOW = 'main';

export const WINDOW_RIGHT = "change what the owner's windows show";

const windowSchema = z.object({
  id: z.string(),
  /** For a duplicate: the window whose sessions it shows. */
  shows: z.string().optional(),
  /** The sessions that it has focused, up to the present one; and those that `back` has left. */
  behind: z.array(z.string()),
  ahead: z.array(z.string()),
  projects: z.array(z.string()),
});

export type Window = z.infer<typeof windowSchema>;

export type ProjectPlace = 'up' | 'down' | 'first' | 'last' | { before: string } | { after: string };

const blank = (id: string): Window => ({ id, behind: [], ahead: [], projects: [] });

export const projectOfFolder = (folder: string): string => repositoryOf(folder) ?? folder;

export const naturalProjectOf = ({ cwd }: Session): string => projectOfFolder(cwd);

const projectOf = (session: Session): string => session.record.project ?? naturalProjectOf(session);

export const windowIdOf = ({ record }: Session): string => record.windowId ?? MAIN_WINDOW;

const contentOf = ({ id, shows }: Window): string => shows ?? id;

/** What a session's record holds in order to be in the window. */
export const recordedIdOf = (window: Window): string | undefined =>
  contentOf(window) === MAIN_WINDOW ? undefined : contentOf(window);

export class Windows {
  readonly #parts: Pick<Parts, 'tree' | 'events'>;
  /** The one that was used last comes first. */
  readonly #store: Store<Window[]>;
  readonly #followers = new Map<() => void, string>();
  readonly #focused = new Listeners<string>();

  constructor(parts: Pick<Parts, 'home' | 'tree' | 'events'>) {
    this.#parts = parts;
    this.#store = openStore(join(parts.home.stateDir, 'windows.json'), FORMAT, z.array(windowSchema).min(1), [
      blank(MAIN_WINDOW),
    ]);
  }

  get all(): Window[] {
    return this.#store.data;
  }

  /** By its id or the start of that. Default: the focused window. */
  find(name = this.all[0]?.id ?? ''): Window {
    const wanted = name.trim().toLowerCase();
    const [window, other] = this.all.filter(({ id }) => id.startsWith(wanted));
    if (window && !other) return window;
    const known = this.all.map(({ id }) => id).join(', ');
    throw new MaestroError('not_found', `"${name}" names no single window. The windows are: ${known}.`);
  }

  /** The id, unless that window has been closed. */
  existing(id: string | undefined): string | undefined {
    return this.all.some((window) => window.id === id) ? id : undefined;
  }

  /** The newest in its history that is still there. */
  focusOf(window: Window): Session | undefined {
    return this.#parts.tree.liveById(window.behind.findLast((id) => this.#holds(window, id)));
  }

  /** How many live views follow it. */
  shownIn({ id }: Window): number {
    return [...this.#followers.values()].filter((followed) => followed === id).length;
  }

  follow({ id }: Window, focusMoved: () => void): Unsubscribe {
    const unsubscribe = this.#focused.add((windowId) => windowId === id && focusMoved());
    this.#followers.set(unsubscribe, id);
    return () => {
      unsubscribe();
      this.#followers.delete(unsubscribe);
    };
  }

  /** In the window given, or else the last used, of those that show the session. */
  focus(session: Session, preferred = this.find()): Window {
    const window = [preferred, ...this.all].find((each) => this.#holds(each, session.id)) ?? preferred;
    if (this.focusOf(window) !== session) {
      window.behind = [...window.behind, session.id].slice(-MAX_HISTORY);
      window.ahead = [];
    }
    return this.#raise(window);
  }

  /** Passes over sessions that have gone. Gives the new focus, or nothing at the end of the history. */
  step(window: Window, direction: 'back' | 'forward'): Session | undefined {
    const current = this.focusOf(window)?.id;
    const isNext = (id: string): boolean => id !== current && this.#holds(window, id);
    const history = [...window.behind, ...window.ahead];
    const index =
      direction === 'back'
        ? window.behind.findLastIndex(isNext)
        : history.findIndex((id, at) => at >= window.behind.length && isNext(id));
    if (index < 0) return undefined;
    Object.assign(window, { behind: history.slice(0, index + 1), ahead: history.slice(index + 1) });
    return this.focusOf(this.#raise(window));
  }

  /** With `original`, it shows the same sessions and starts from the same focus. */
  create(original?: Window): Window {
    const id = randomBytes(4).toString('hex');
    const window = original ? { ...structuredClone(original), id, shows: contentOf(original) } : blank(id);
    this.#save([...this.all, window], id);
    return window;
  }

  /** Its sessions go to the main window, and its duplicates close with it. */
  close(window: Window): void {
    const { tree } = this.#parts;
    if (window.id === MAIN_WINDOW) throw new MaestroError('invalid_input', 'The main window cannot be closed.');
    const inside = tree.live.filter(({ record }) => record.windowId === window.id);
    tree.arrange(inside, () => ({ windowId: undefined }));
    this.#save(
      this.all.filter(({ id, shows }) => ![id, shows].includes(window.id)),
      window.id,
    );
  }

  /** After sessions have moved: closes the windows that they have left empty, and has views follow the others' focus. */
  settle(): void {
    const { live, stashed } = this.#parts.tree;
    const used = new Set([MAIN_WINDOW, ...[...live, ...stashed].map(windowIdOf)]);
    for (const window of this.all) if (!window.shows && !used.has(window.id)) this.close(window);
    for (const { id } of this.all) this.#focused.emit(id);
  }

  /** Those that have sessions in it: first in its stored order, then in the tree's. */
  projectsOf(window: Window): string[] {
    const present = this.#rootsOf(contentOf(window)).map(projectOf);
    return [...new Set([...window.projects.filter((project) => present.includes(project)), ...present])];
  }

  moveProject(window: Window, project: string, place: ProjectPlace): string[] {
    const projects = this.projectsOf(window);
    const others = projects.filter((each) => each !== project);
    const indexIn = (list: string[], wanted: string): number => {
      if (list.includes(wanted)) return list.indexOf(wanted);
      const known = list.join(', ') || 'none';
      throw new MaestroError('not_found', `${wanted} is not among the projects of window ${window.id}: ${known}.`);
    };
    const at = indexIn(projects, project);
    const index =
      typeof place === 'string'
        ? { up: Math.max(at - 1, 0), down: at + 1, first: 0, last: others.length }[place]
        : 'before' in place
          ? indexIn(others, place.before)
          : indexIn(others, place.after) + 1;
    window.projects = others.toSpliced(index, 0, project);
    this.#save(this.all, window.id);
    return window.projects;
  }

  /** The live sessions in the tree's order, with the projects as the last used window has sorted them. */
  ordered(): Session[] {
    const { live } = this.#parts.tree;
    const { projects } = this.find();
    if (projects.length === 0) return inTreeOrder(live);
    const ranked = live
      .filter(({ record }) => !record.parentId)
      .map((root) => ({ root, rank: [...projects, projectOf(root)].indexOf(projectOf(root)) }));
    return inTreeOrder(
      live,
      ranked.sort((a, b) => a.rank - b.rank).map(({ root }) => root),
    );
  }

  #rootsOf(windowId: string): Session[] {
    return this.#parts.tree.live.filter((session) => !session.record.parentId && windowIdOf(session) === windowId);
  }

  #holds(window: Window, sessionId: string): boolean {
    const session = this.#parts.tree.liveById(sessionId);
    return session !== undefined && windowIdOf(session) === contentOf(window);
  }

  #raise(window: Window): Window {
    this.#save([window, ...this.all.filter((each) => each !== window)], window.id);
    this.#focused.emit(window.id);
    return window;
  }

  #save(windows: Window[], windowId: string): void {
    this.#store.data = windows;
    this.#store.write();
    this.#parts.events.append('window.changed', { windowId });
  }
}
