// Kimi Code takes hooks, MCP servers and permission rules only from files in its home. So each process gets a home of
// its own, with copies of those files and a link to everything else in the user's.
import {
  appendFileSync,
  cpSync,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { FILE_MODE, makeFolder, replaceFile } from '../../../base/files.ts';
import { changes, formatTable, merged, readTable, type Table } from './settings.ts';

const SETTINGS_FILES = ['config.toml', 'mcp.json', 'tui.toml'] as const;

export type SettingsFile = (typeof SETTINGS_FILES)[number];

/** Made before Kimi Code would, so that other processes share them from the start: a login and its lock above all. */
const FOLDERS =
  'sessions credentials oauth locks database workspace-trust user-history blobs files store cache logs bin plugins worktrees';
/** Written in place, so a link to nothing will do. */
const FILES = 'device_id .projects-write-lock';
/** It names each conversation's folder by its full path, which must be the lasting one. */
const INDEX = 'session_index.jsonl';

/** A lock is a folder that its holder removes. Kimi Code cannot take one over through a link, and fails to start. */
const isLock = (name: string): boolean => name.endsWith('.lock');

const shadowIn = (folder: string): string => join(folder, 'kimi-home');
const linkToHome = (folder: string): string => join(folder, 'kimi-user-home');
const asLaunched = (folder: string, name: string): string => join(folder, `kimi-launched-${name}`);
/** Holds what Kimi Code has saved in maestro's sessions, since the user's own file is never changed. */
const savedBeside = (home: string, name: string): string => join(home, name.replace('.', '.maestro.'));

export const readSettings = (home: string, name: SettingsFile): Table =>
  merged(readTable(savedBeside(home, name)), readTable(join(home, name)));

/** Returns the new home's path. */
export function makeShadowHome(home: string, folder: string, settings: Record<SettingsFile, Table>): string {
  const shadow = shadowIn(folder);
  makeFolder(shadow);
  for (const name of FOLDERS.split(' ')) makeFolder(join(home, name));
  for (const name of SETTINGS_FILES) {
    const text = formatTable(name, settings[name]);
    for (const path of [join(shadow, name), asLaunched(folder, name)]) writeFileSync(path, text, { mode: FILE_MODE });
  }
  if (existsSync(join(home, INDEX))) cpSync(join(home, INDEX), join(shadow, INDEX), { dereference: true });
  for (const name of new Set([...readdirSync(home), ...FILES.split(' ')]))
    if (!isLock(name) && !existsSync(join(shadow, name))) symlinkSync(join(home, name), join(shadow, name));
  symlinkSync(home, linkToHome(folder));
  return shadow;
}

function saveChanges(home: string, folder: string, name: string): void {
  const current = readTable(join(shadowIn(folder), name));
  const changed = changes(readTable(asLaunched(folder, name)), current);
  if (Object.keys(changed).length === 0) return;
  const target = existsSync(join(home, name)) ? savedBeside(home, name) : join(home, name);
  replaceFile(target, formatTable(name, merged(readTable(target), changed)));
  replaceFile(asLaunched(folder, name), formatTable(name, current));
}

export function saveSettings(folder: string): void {
  if (existsSync(linkToHome(folder))) saveChanges(readlinkSync(linkToHome(folder)), folder, 'config.toml');
}

function saveIndex(home: string, shadow: string): void {
  const [from = '', to = ''] = [shadow, home].map((path) => JSON.stringify(`${path}/`).slice(0, -1));
  const lines = readFileSync(join(shadow, INDEX), 'utf8').split('\n');
  const added = lines.filter((line) => line.includes(from)).map((line) => `${line.split(from).join(to)}\n`);
  appendFileSync(join(home, INDEX), added.join(''), { mode: FILE_MODE });
}

/** Another process may have changed the user's meanwhile, as with the list of projects. */
function saveOther(source: string, target: string): void {
  const [ours, theirs] = [statSync(source), statSync(target, { throwIfNoEntry: false })];
  const force = ours.isFile() && ours.mtimeMs >= (theirs?.mtimeMs ?? 0);
  if (theirs && source.endsWith('.json')) {
    const [older, newer] = force ? [target, source] : [source, target];
    replaceFile(target, formatTable(target, merged(readTable(older), readTable(newer))));
  } else if (force || ours.isDirectory()) cpSync(source, target, { recursive: true, force, verbatimSymlinks: true });
}

/** Brings home what is no link: what Kimi Code has made, or has replaced by renaming a new file over the link. */
export function salvage(folder: string): void {
  if (!existsSync(linkToHome(folder))) return;
  const [home, shadow] = [readlinkSync(linkToHome(folder)), shadowIn(folder)];
  for (const name of existsSync(shadow) ? readdirSync(shadow) : []) {
    const path = join(shadow, name);
    if (isLock(name) || lstatSync(path).isSymbolicLink()) continue;
    try {
      if (name === INDEX) saveIndex(home, shadow);
      else if (SETTINGS_FILES.some((each) => each === name)) saveChanges(home, folder, name);
      else saveOther(path, join(home, name));
    } catch {
      // What cannot be read cannot be merged, and is kept as it is.
      cpSync(path, join(home, `${name}.maestro-${Date.now()}`), { recursive: true });
    }
    rmSync(path, { recursive: true });
  }
}
