// Notices outside edits to the agents' folders, for as long as somebody has subscribed.
import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { Listeners, type Unsubscribe } from '../base/listeners.ts';
import { log } from '../base/log.ts';
import { upwards } from '../base/workspaces.ts';
import { MANIFEST_NAMES } from './manifest.ts';
import { foldersOf, type Place } from './places.ts';

/** chokidar reads a new folder before it watches it, and drops a change that closely follows another. */
const SECOND_LOOK_MS = 200;

async function watchPlaces(places: Place[], changed: () => void): Promise<Unsubscribe> {
  const { watch } = await import('chokidar');
  const folders = new Set(places.flatMap(foldersOf));
  const targets = [...folders, ...places.map(({ lockFile }) => lockFile)];
  // A folder may be made or removed at any time, so the watch starts above it.
  const above = [
    ...new Set(targets.map((path) => [...upwards(dirname(path))].find((each) => existsSync(each)) ?? '/')),
  ];
  const roots = above.filter((root) => !above.some((other) => root.startsWith(`${other}/`)));
  const onTheWay = new Set(targets.flatMap((path) => [...upwards(path)]));
  const isSkill = (path: string): boolean => folders.has(dirname(path)) && !basename(path).startsWith('.');
  const matters = (path: string): boolean =>
    onTheWay.has(path) || isSkill(path) || (MANIFEST_NAMES.includes(basename(path)) && isSkill(dirname(path)));
  const watcher = watch(roots, { ignoreInitial: true, ignored: (path) => !matters(path) });
  const fresh = new Set<string>();
  let timer: NodeJS.Timeout | undefined;
  const lookAgain = (): void => {
    watcher.add([...fresh]);
    fresh.clear();
    changed();
  };
  watcher.on('all', (event, path) => {
    if (event === 'addDir') fresh.add(path);
    clearTimeout(timer);
    timer = setTimeout(lookAgain, SECOND_LOOK_MS);
    changed();
  });
  // Something may have changed between the subscription and now.
  watcher.on('ready', changed).on('error', (error) => log('cannot watch skills', error));
  return () => {
    clearTimeout(timer);
    void watcher.close();
  };
}

/** Subscribers with the same folders share a watcher. */
export class Watchers {
  readonly #running = new Map<string, { listeners: Listeners; users: number; stop: Promise<Unsubscribe> }>();

  add(places: Place[], changed: () => void): Unsubscribe {
    const key = JSON.stringify(places.map((place) => [place.lockFile, foldersOf(place)]));
    const known = this.#running.get(key);
    const listeners = known?.listeners ?? new Listeners();
    const entry = known ?? { listeners, users: 0, stop: watchPlaces(places, () => listeners.emit()) };
    this.#running.set(key, entry);
    entry.users++;
    const unsubscribe = listeners.add(changed);
    if (known) changed();
    return () => {
      unsubscribe();
      if (--entry.users > 0) return;
      this.#running.delete(key);
      void entry.stop.then((stop) => stop());
    };
  }
}
