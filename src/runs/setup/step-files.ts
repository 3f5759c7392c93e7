// The instructions of a project's custom steps, each in a Markdown file.
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { MaestroError } from '../../base/errors.ts';
import { destinationIn, writing } from '../../base/settings/editing.ts';
import { readText } from '../markdown/source.ts';

const OWN_FOLDER = '.maestro/steps';
/** Strongest first. */
const FOLDERS = [OWN_FOLDER, '.maestrun/steps'];

/** Instructions by the name of their step. */
export type StepTexts = Record<string, string>;

const slugOf = (step: string): string =>
  step
    .toLowerCase()
    .replace(/^custom:/, '')
    .replace(/[^\p{L}\p{N}]+/gu, '-')
    .replace(/^-|-$/g, '');

const plain = (text: string): string => text.replace(/\r\n?/g, '\n').trim();

export const stepFileOf = (root: string, step: string): string | undefined =>
  FOLDERS.map((folder) => join(root, folder, `${slugOf(step)}.md`)).find((path) => existsSync(path));

const read = (root: string, path: string): string => plain(readText(destinationIn(root, path), path));

export function stepTextsIn(root: string): StepTexts {
  const paths = FOLDERS.toReversed()
    .map((folder) => join(root, folder))
    .filter((folder) => existsSync(folder))
    .flatMap((folder) => readdirSync(folder).flatMap((name) => (/^[^.].*\.md$/.test(name) ? join(folder, name) : [])));
  const entries = paths.map((path) => [slugOf(basename(path, '.md')), read(root, path)]);
  return Object.fromEntries(entries.filter(([name, text]) => name && text));
}

/** Checks first, and gives what then writes the files. One that is there is never overwritten. */
export function prepareStepFiles(root: string, steps: StepTexts): () => void {
  const texts = new Map<string, string>();
  for (const [step, given] of Object.entries(steps)) {
    const [slug, text] = [slugOf(step), plain(given)];
    if (!slug || !text)
      throw new MaestroError('invalid_input', `The step "${step}" needs a name with a letter, and instructions.`);
    const existing = stepFileOf(root, step);
    if (existing && read(root, existing) === text) continue;
    if (existing)
      throw new MaestroError('conflict', `${existing} has other instructions. Edit or move it. Nothing was changed.`);
    const path = destinationIn(root, join(root, OWN_FOLDER, `${slug}.md`));
    if (texts.has(path)) throw new MaestroError('invalid_input', `Two steps would share ${path}. Rename one.`);
    texts.set(path, text);
  }
  return () => {
    for (const [path, text] of texts)
      writing(path, () => {
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, `${text}\n`, { flag: 'wx' });
      });
  };
}
