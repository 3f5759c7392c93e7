// The settings described for a reader: as a catalog, and as a file of commented defaults.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { MaestroError } from '../errors.ts';
import { FILE_MODE, replaceFile } from '../files.ts';
import { writing } from './editing.ts';
import { type Layers, SOURCES } from './layers.ts';
import { DEFAULTS, KEYS, marksOf, type SettingKey, TABLE } from './table.ts';
import { allowedBy } from './values.ts';

export const settingSchema = z.object({
  key: z.string(),
  value: z.unknown().describe('The value in effect.'),
  source: z.enum(SOURCES).describe('The layer that gives it: flag, project, user or default.'),
  file: z.string().nullable().describe('The file that gives it.'),
});

export function settingOf(layers: Layers, key: SettingKey): z.infer<typeof settingSchema> {
  const { value = null, source, file = null } = layers.find(key);
  return { key, value, source, file };
}

const labelOf = (key: SettingKey): string =>
  key
    .replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)
    .replaceAll('.', ': ')
    .replace(/^./, (letter) => letter.toUpperCase());

export interface Description {
  label: string;
  description: string;
  allowed: string;
  default: unknown;
  project: boolean;
  harmless: boolean;
}

export function descriptionOf(key: SettingKey): Description {
  const { title = labelOf(key), description = '', project = false, harmless = false } = marksOf(TABLE[key]);
  return {
    label: title,
    description,
    allowed: allowedBy(TABLE[key]),
    default: DEFAULTS[key] ?? null,
    project,
    harmless,
  };
}

/** Each project and group has a file of its own, so that two callers do not read one another's. */
export function writeCatalog(
  stateDir: string,
  layers: Layers,
  keys: SettingKey[],
): { path: string; settings: object[] } {
  const settings = keys.map((key) => ({ ...settingOf(layers, key), ...descriptionOf(key) }));
  const view = JSON.stringify([keys, layers.files.map(({ path }) => path), [...layers.flags]]);
  const path = join(
    stateDir,
    'catalogs',
    `settings-${createHash('sha256').update(view).digest('hex').slice(0, 8)}.json`,
  );
  replaceFile(path, `${JSON.stringify(settings, null, 2)}\n`);
  return { path, settings };
}

function defaultsText(): string {
  const blocks = KEYS.map((key) => {
    const { description, allowed, default: value } = descriptionOf(key);
    const line = `"${key}": ${JSON.stringify(value)},`;
    return [description, `It takes ${allowed}.`, line].map((text) => `  // ${text}\n`).join('');
  });
  return `// maestro's settings, each with its default. To change one, remove the // before its key.\n{\n${blocks.join('\n')}}\n`;
}

export function writeDefaults(folder: string): string {
  const path = join(folder, 'config.json');
  const text = defaultsText();
  writing(path, () => {
    mkdirSync(folder, { recursive: true });
    if (!existsSync(path)) writeFileSync(path, text, { flag: 'wx', mode: FILE_MODE });
    else if (readFileSync(path, 'utf8') !== text)
      throw new MaestroError('conflict', `${path} is there already, and was left as it is. Name another folder.`);
  });
  return path;
}
