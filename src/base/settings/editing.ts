// Changes to the files. Each is synchronous, so those of concurrent calls cannot cross.
import { randomUUID } from 'node:crypto';
import {
  accessSync,
  chmodSync,
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  readlinkSync,
  realpathSync,
  renameSync,
  statSync,
} from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { errnoOf, MaestroError, messageOf } from '../errors.ts';
import { FILE_MODE, replaceFile, syncFolder } from '../files.ts';
import { isInWorkspace } from '../workspaces.ts';
import { MAX_FILE_BYTES, type SettingsFile } from './file.ts';
import { isSameSetting, withoutSetting, withSetting } from './json.ts';
import { keyNamed } from './names.ts';
import { type LayerFiles, rootOf } from './places.ts';
import { KEYS, marksOf, type SettingKey, TABLE } from './table.ts';

/** A project's file is there to be shared. */
const NEW_FILE_MODES = { user: FILE_MODE, project: 0o644 };

export function writing<Result>(path: string, write: () => Result): Result {
  try {
    return write();
  } catch (error) {
    if (error instanceof MaestroError || !errnoOf(error)) throw error;
    throw new MaestroError('invalid_settings', `${path} cannot be written (${messageOf(error)}).`);
  }
}

/** Where a path leads, even if nothing is there yet. */
function destinationOf(path: string): string {
  if (existsSync(path)) return realpathSync(path);
  const folder = destinationOf(dirname(path));
  const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? destinationOf(resolve(folder, readlinkSync(path))) : join(folder, basename(path));
}

export function destinationIn(root: string, path: string): string {
  const target = destinationOf(path);
  if (isInWorkspace(target, realpathSync(root))) return target;
  throw new MaestroError('forbidden', `${path} leads out of the project, to ${target}. Edit that file yourself.`);
}

function save({ path, layer }: SettingsFile, text: string): void {
  const target = layer === 'project' ? destinationIn(rootOf({ path }), path) : destinationOf(path);
  if (layer === 'project') mkdirSync(dirname(target), { recursive: true });
  const old = statSync(target, { throwIfNoEntry: false });
  if (old) accessSync(target, constants.W_OK);
  // The folder is not ours, so a name that can be foreseen may be taken, or be a link.
  const draft = `${target}.${randomUUID()}`;
  replaceFile(draft, text, NEW_FILE_MODES[layer]);
  if (old) chmodSync(draft, old.mode);
  renameSync(draft, target);
  syncFolder(dirname(target));
}

const isAtFault = (file: SettingsFile, name: string): boolean =>
  file.read().problems.some((problem) => problem.name !== undefined && isSameSetting(problem.name, name));

/** A file that has mistakes takes only a change that mends one. */
function change(file: SettingsFile, name: string, edit: (text: string) => string): void {
  const { text, problems } = file.read();
  if (problems.length > 0 && !isAtFault(file, name)) throw file.refusal(problems);
  const edited = edit(text);
  if (Buffer.byteLength(edited) > MAX_FILE_BYTES)
    throw new MaestroError('limit_exceeded', `That would take ${file.path} past its limit of ${MAX_FILE_BYTES} bytes.`);
  if (edited !== text) writing(file.path, () => save(file, edited));
}

export function assertMayHold({ layer }: SettingsFile, key: SettingKey): void {
  if (layer === 'user' || marksOf(TABLE[key]).project) return;
  const allowed = KEYS.filter((each) => marksOf(TABLE[each]).project).join(', ');
  throw new MaestroError('invalid_input', `A project may not set "${key}". It may set: ${allowed}.`);
}

export const setIn = (file: SettingsFile, key: SettingKey, value: unknown): void => setAllIn(file, [[key, value]]);

/** All of them in one write, or none. */
export function setAllIn(file: SettingsFile, values: [SettingKey, unknown][]): void {
  const [first] = values.find(([key]) => isAtFault(file, key)) ?? values[0] ?? [];
  if (first) change(file, first, (old) => values.reduce((text, [key, value]) => withSetting(text, key, value), old));
}

/** Also takes a name that is no setting, if the file has it. */
export function unsetIn(file: SettingsFile, name: string): void {
  change(file, isAtFault(file, name) ? name : keyNamed(name), (text) => withoutSetting(text, name));
}

/** Gives the files' new paths. A link is moved, and what it leads to stays as it is. */
export function setAside(files: LayerFiles): string[] {
  const time = new Date().toISOString().replace(/[:.]/g, '-');
  return files
    .filter(({ path }) => existsSync(path) && statSync(path).isFile())
    .map(({ path }) => {
      const backup = `${path}.backup-${time}`;
      writing(path, () => renameSync(path, backup));
      syncFolder(dirname(path));
      return backup;
    });
}
