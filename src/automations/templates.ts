// Ready-made automations: the built-in ones, which are files of the package, and the user's own.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { packagePath } from '../base/install.ts';
import { findNamed } from '../base/names.ts';
import { openStore, type Store } from '../base/store.ts';
import { oneLine, titleFrom } from '../sessions/messages.ts';
import { type Automation, type Template, templateSchema } from './model.ts';

const FORMAT = 1;

const read = (name: string): string => readFileSync(packagePath('dist/templates', name), 'utf8');

const builtIn = (): Template[] =>
  z
    .array(templateSchema.omit({ prompt: true }))
    .parse(JSON.parse(read('index.json')))
    .map((template) => ({ ...template, prompt: read(`${template.id}.md`).trim() }));

export class Templates {
  readonly #store: Store<Template[]>;

  constructor(stateDir: string) {
    this.#store = openStore(join(stateDir, 'templates.json'), FORMAT, z.array(templateSchema), []);
  }

  get all(): Template[] {
    return [...builtIn(), ...this.#store.data];
  }

  isOwn({ id }: Template): boolean {
    return this.#store.data.some((own) => own.id === id);
  }

  find(name: string, strict?: boolean): Template {
    return findNamed(this.all, name, 'template', 'automations_templates', strict);
  }

  /** The agent and the workspace belong to a project, and are left out. */
  save({ name: own, prompt, trigger }: Automation, given = own, replace = false): Template {
    const name = oneLine(given);
    const id = name
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, '-')
      .replace(/^-|-$/g, '');
    if (!id)
      throw new MaestroError('invalid_input', `A template's name needs a letter or a digit, and "${name}" has none.`);
    const taken = this.all.find((each) => each.id === id || each.name.toLowerCase() === name.toLowerCase());
    if (taken && !(replace && this.isOwn(taken))) {
      const way = this.isOwn(taken) ? ', or "replace" it' : '';
      throw new MaestroError('conflict', `There is a template "${taken.name}" already. Give another "name"${way}.`);
    }
    const template = { id, name, summary: titleFrom(prompt), prompt, trigger };
    this.#store.data = [...this.#store.data.filter((each) => each !== taken), template];
    this.#store.write();
    return template;
  }

  delete(template: Template): void {
    if (!this.isOwn(template)) throw new MaestroError('invalid_input', `"${template.name}" is built in, and stays.`);
    this.#store.data = this.#store.data.filter(({ id }) => id !== template.id);
    this.#store.write();
  }
}
