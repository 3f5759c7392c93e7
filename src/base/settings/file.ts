// One file of settings: what it gives, and what is wrong with it.
import { isUtf8 } from 'node:buffer';
import { readFileSync, type Stats, statSync } from 'node:fs';
import { errnoOf, MaestroError, messageOf } from '../errors.ts';
import { iniEntries } from './ini.ts';
import { type Entry, jsonEntries } from './json.ts';
import { explainUnknown, findKey, nearestKey } from './names.ts';
import { marksOf, type SettingKey, TABLE } from './table.ts';
import { accepted, explainBadValue } from './values.ts';

export const MAX_FILE_BYTES = 1024 * 1024;
const MAX_KEYS = 1000;
const MAX_NAMED = 30;

/** `own` is the file that maestro writes. The others come from plan runners, and may hold keys that we lack. */
const FORMATS = {
  own: jsonEntries,
  ini: iniEntries,
  json: jsonEntries,
};

/** Plan runners' files have these as a matter of course, and they ask nothing of maestro. */
const isPassedOver = ({ name, value }: Entry, format: keyof typeof FORMATS): boolean =>
  (name === 'version' && String(value) === '1') || (format === 'ini' && /^(port|watch_dirs)$/i.test(name));

export interface Problem {
  /** The setting that is at fault, as the file names it. Absent if the whole file is. */
  name?: string;
  explain(): string;
}

export interface Content {
  text: string;
  values: Map<SettingKey, unknown>;
  problems: Problem[];
  /** The names that have no effect here, which is no mistake. */
  unknown: string[];
  notForProjects: Set<SettingKey>;
}

const emptyContent = (text = ''): Content => ({
  text,
  values: new Map(),
  problems: [],
  unknown: [],
  notForProjects: new Set(),
});

function textOf(path: string, stats: Stats): string {
  if (!stats.isFile()) throw new Error('it is not a file');
  if (stats.size > MAX_FILE_BYTES) throw new Error(`it has ${stats.size} bytes, and the limit is ${MAX_FILE_BYTES}`);
  const bytes = readFileSync(path);
  if (bytes.includes(0) || !isUtf8(bytes)) throw new Error('it is not saved as UTF-8');
  return bytes.toString();
}

function listed<Item>(items: Item[], describe: (item: Item) => string, separator: string): string {
  const more = items.length > MAX_NAMED ? [`and ${items.length - MAX_NAMED} more`] : [];
  return [...items.slice(0, MAX_NAMED).map(describe), ...more].join(separator);
}

function withSuggestion(name: string): string {
  const nearest = name.includes('.') && nearestKey(name);
  return nearest ? `${name} (did you mean ${nearest}?)` : name;
}

export class SettingsFile {
  readonly path: string;
  readonly layer: 'user' | 'project';
  readonly #format: keyof typeof FORMATS;
  #stamp = '';
  #content = emptyContent();

  constructor(path: string, layer: 'user' | 'project', format: keyof typeof FORMATS) {
    this.path = path;
    this.layer = layer;
    this.#format = format;
  }

  /** Looks at the file each time, so that a call made right after an edit sees it. */
  read(): Content {
    const { values: before } = this.#content;
    try {
      const stats = statSync(this.path, { throwIfNoEntry: false });
      const absent = !stats || (stats.isDirectory() && this.#format !== 'own');
      const stamp = absent ? '' : `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
      if (stamp === this.#stamp) return this.#content;
      this.#stamp = stamp;
      this.#content = absent ? emptyContent() : this.#parse(textOf(this.path, stats));
    } catch (error) {
      // The cause, such as a folder's permissions, may go with no change to the file.
      if (errnoOf(error)) this.#stamp = 'unreadable';
      const problems = errnoOf(error) === 'ENOTDIR' ? [] : [{ explain: () => messageOf(error) }];
      this.#content = { ...emptyContent(), problems };
    }
    // A slip in an editor must not send running work back to the defaults.
    if (this.#content.problems.length > 0) this.#content.values = new Map([...before, ...this.#content.values]);
    return this.#content;
  }

  /** What it holds to no effect. */
  get remarks(): string[] {
    const { unknown, notForProjects } = this.read();
    return [
      unknown.length > 0 && `these keys are not known, and have no effect: ${listed(unknown, withSuggestion, ', ')}`,
      notForProjects.size > 0 &&
        `a project may not set these, so they have no effect: ${[...notForProjects].join(', ')}`,
    ].flatMap((remark) => (remark ? `${this.path}: ${remark}.` : []));
  }

  explain(problems: Problem[]): string {
    return `${this.path}: ${listed(problems, ({ explain }) => explain(), '; ')}.`;
  }

  refusal(problems: Problem[]): MaestroError {
    const flag = this.layer === 'project' ? ' --project' : '';
    const byVerb = this.#format === 'own' && problems.every(({ name }) => name !== undefined);
    const remedy = byVerb ? `, or use "maestro settings set${flag}" or "unset${flag}" on that key` : '';
    return new MaestroError(
      'invalid_settings',
      `${this.explain(problems)} Correct the file${remedy}; maestro has not changed it.`,
    );
  }

  #parse(text: string): Content {
    const content = emptyContent(text);
    const seen = new Set<SettingKey>();
    const entries = FORMATS[this.#format](text).filter((entry) => !isPassedOver(entry, this.#format));
    if (entries.length > MAX_KEYS) throw new Error(`it has ${entries.length} keys, and the limit is ${MAX_KEYS}`);
    for (const { name, value: given } of entries) {
      const key = findKey(name);
      const fault = (explain: () => string): number => content.problems.push({ name, explain });
      if (!key) {
        if (this.#format === 'own') fault(() => explainUnknown(name));
        else content.unknown.push(name);
      } else if (this.layer === 'project' && !marksOf(TABLE[key]).project) content.notForProjects.add(key);
      else if (seen.has(key)) fault(() => `"${key}" is set twice`);
      else {
        seen.add(key);
        const value = accepted(TABLE[key], given);
        if (value === undefined) fault(() => explainBadValue(key, given));
        else content.values.set(key, TABLE[key].parse(value));
      }
    }
    return content;
  }
}
