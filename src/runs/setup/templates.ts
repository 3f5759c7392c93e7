// Saved workflows. Each is one file, which is the same when it is exported.
import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import { errnoOf, MaestroError } from '../../base/errors.ts';
import { replaceFile } from '../../base/files.ts';
import { parseJson } from '../../base/lines.ts';
import { writing } from '../../base/settings/editing.ts';
import type { Layers } from '../../base/settings/layers.ts';
import { explainIssue } from '../../base/validation.ts';
import { assertSize, mistake, readText } from '../markdown/source.ts';
import { executionSchema, stagesGiven } from './workflow.ts';

const FORMAT = 1;
const NAME = /^[\p{L}\p{N}][\p{L}\p{N}_. -]{0,59}$/u;

/** In lower case, since some file systems tell no difference. */
export const templateName = z
  .string()
  .trim()
  .toLowerCase()
  .refine((name) => NAME.test(name), 'use up to 60 letters, digits, spaces, dots, _ and -');

const templateSchema = z.strictObject({
  format: z.literal(FORMAT),
  name: templateName,
  stages: stagesGiven,
  execution: executionSchema.partial().default({}),
  steps: z.record(z.string().max(100), z.string()).default({}),
});

export type Template = Omit<z.infer<typeof templateSchema>, 'format'>;

const textOf = (template: Template): string => `${JSON.stringify({ format: FORMAT, ...template }, null, 2)}\n`;

export function readTemplate(path: string): Template {
  const json = parseJson(readText(path).trimStart());
  const { format } = z.object({ format: z.number() }).safeParse(json).data ?? {};
  if (format === undefined) throw mistake(path, 'this is not valid JSON that "maestro template export" wrote.');
  if (format > FORMAT) throw mistake(path, 'a newer maestro wrote this. Upgrade to read it.');
  const { data, error } = templateSchema.safeParse(json, { reportInput: true });
  if (data) return data;
  const explain = (issue: z.core.$ZodIssue): string =>
    issue.code === 'unrecognized_keys'
      ? `a template cannot carry "${[...issue.path, issue.keys[0]].join('.')}"`
      : explainIssue(issue, templateSchema.shape, 'key');
  throw mistake(path, `${error.issues.slice(0, 5).map(explain).join('; ')}.`);
}

export class WorkflowTemplates {
  readonly #folder: string;

  /** They lie beside the user's settings. */
  constructor({ user }: Layers) {
    this.#folder = join(dirname(user[0].path), 'workflows');
  }

  get names(): string[] {
    const files = existsSync(this.#folder) ? readdirSync(this.#folder) : [];
    return files.flatMap((file) => (file.endsWith('.json') ? basename(file, '.json') : [])).sort();
  }

  pathOf(name: string): string {
    return join(this.#folder, `${name}.json`);
  }

  get(name: string): Template {
    return { ...readTemplate(this.#existing(name)), name };
  }

  save(template: Template, replace = false): string {
    const [path, text] = [this.pathOf(template.name), textOf(template)];
    assertSize('The template', Buffer.byteLength(text));
    if (!replace && existsSync(path) && readText(path) !== text)
      throw new MaestroError('conflict', `There is a template "${template.name}". Choose another name, or --replace.`);
    writing(path, () => replaceFile(path, text));
    return path;
  }

  export(name: string, path: string): void {
    const text = textOf(this.get(name));
    writing(path, () => {
      try {
        writeFileSync(path, text, { flag: 'wx' });
      } catch (error) {
        if (errnoOf(error) !== 'EEXIST') throw error;
        throw new MaestroError('conflict', `${path} is there already, and was left as it is. Name another file.`);
      }
    });
  }

  delete(name: string): void {
    rmSync(this.#existing(name));
  }

  #existing(name: string): string {
    if (existsSync(this.pathOf(name))) return this.pathOf(name);
    const others = this.names.join(', ');
    const hint = others ? `There are: ${others}.` : 'Save one with "maestro template save <name>".';
    throw new MaestroError('not_found', `There is no template "${name}". ${hint}`);
  }
}
