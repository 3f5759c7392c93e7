// Saved prompts: texts that are handed to agents again and again, each in one project or shared by all.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { Listeners } from '../base/listeners.ts';
import { findNamed } from '../base/names.ts';
import { openStore, type Store } from '../base/store.ts';
import { repositoryOf } from '../base/workspaces.ts';
import type { Caller } from '../sessions/caller.ts';
import { assertSize, cleanText, oneLine } from '../sessions/messages.ts';
import type { Parts } from '../sessions/parts.ts';
import { isNarrow, standingOf } from './standing.ts';

const FORMAT = 1;
/** They are one file, which is written whole. */
const MAX_TOTAL_CHARS = 16 * 1024 * 1024;
const PREVIEW_CHARS = 100;

const promptSchema = z.object({
  id: z.string(),
  name: z.string(),
  text: z.string(),
  tags: z.array(z.string()),
  favorite: z.boolean(),
  /** Null for one that every project has. */
  project: z.string().nullable(),
  createdAt: z.number(),
  updatedAt: z.number(),
});

export type Prompt = z.infer<typeof promptSchema>;

export const promptDetailSchema = promptSchema.extend({ shared: z.boolean() });

export const promptRowSchema = promptDetailSchema
  .omit({ text: true, createdAt: true, updatedAt: true })
  .extend({ preview: z.string() });

export const promptDetail = (prompt: Prompt): z.infer<typeof promptDetailSchema> => ({
  ...prompt,
  shared: !prompt.project,
});

export function promptRow({ id, name, text, tags, favorite, project }: Prompt): z.infer<typeof promptRowSchema> {
  const line = oneLine(text.trimStart().slice(0, 4 * PREVIEW_CHARS));
  const preview = line.length > PREVIEW_CHARS ? `${line.slice(0, PREVIEW_CHARS - 1).toWellFormed()}…` : line;
  return { id, name, favorite, shared: !project, tags, project, preview };
}

/** Its name over MCP. Agents make a command of it, so it is one word. */
export const commandOf = ({ name, id }: Pick<Prompt, 'name' | 'id'>): string =>
  name
    .toLowerCase()
    .match(/[\p{L}\p{M}\p{N}_]+/gu)
    ?.join('-') ?? id;

export const tagsIn = (given: string[]): string[] => [
  ...new Set(given.flatMap((each) => each.split(',').map((tag) => oneLine(tag).toLowerCase())).filter(Boolean)),
];

export interface PromptFields {
  name?: string;
  text?: string;
  tags?: string[];
  favorite?: boolean;
  shared?: boolean;
}

/** A caller, and the project that it asks about. */
export interface Reader {
  caller: Caller;
  project: string;
}

export class Prompts {
  readonly changed = new Listeners();
  readonly #parts: Parts;
  #opened: Store<Prompt[]> | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get #store(): Store<Prompt[]> {
    this.#opened ??= openStore(join(this.#parts.home.stateDir, 'prompts.json'), FORMAT, z.array(promptSchema), []);
    return this.#opened;
  }

  /** A repository and its worktrees are one project. */
  async readerOf(caller: Caller, cwd?: string): Promise<Reader> {
    const folder = await standingOf(caller, this.#parts.rights, cwd);
    return { caller, project: repositoryOf(folder) ?? folder };
  }

  /** Favourites first, then by name. */
  list({ caller, project }: Reader, everywhere = false): Prompt[] {
    if (everywhere) this.#parts.rights.assertPower(caller, "read other projects' prompts");
    return this.#store.data
      .filter((prompt) => everywhere || !prompt.project || prompt.project === project)
      .sort((a, b) => Number(b.favorite) - Number(a.favorite) || a.name.localeCompare(b.name));
  }

  /** An id also finds one of another project. */
  find(reader: Reader, given: string, strict = false): Prompt {
    const here = this.list(reader);
    const isMeant = ({ id }: Prompt): boolean => given.length >= 8 && id.startsWith(given);
    const elsewhere = isNarrow(reader.caller, this.#parts.rights) ? [] : this.#store.data.filter(isMeant);
    const byCommand = here.find((prompt) => commandOf(prompt) === given);
    return byCommand ?? findNamed([...new Set([...here, ...elsewhere])], given, 'prompt', 'prompts_list', strict);
  }

  save({ caller, project: here }: Reader, fields: PromptFields, before?: Prompt): Prompt {
    const shared = fields.shared ?? before?.project === null;
    const prompt: Prompt = {
      id: before?.id ?? randomUUID(),
      name: oneLine(fields.name ?? before?.name ?? ''),
      text: cleanText(fields.text ?? before?.text ?? ''),
      tags: tagsIn(fields.tags ?? before?.tags ?? []),
      favorite: fields.favorite ?? before?.favorite ?? false,
      project: shared ? null : (before?.project ?? here),
      createdAt: before?.createdAt ?? Date.now(),
      updatedAt: Date.now(),
    };
    for (const field of ['name', 'text'] as const)
      if (!prompt[field].trim()) throw new MaestroError('invalid_input', `The prompt's ${field} is empty.`);
    assertSize(prompt.text, this.#parts.settings);
    this.#assertMayWrite(caller);
    const others = this.#store.data.filter(({ id }) => id !== prompt.id);
    const rival = others.find(
      (other) =>
        commandOf(other) === commandOf(prompt) && (shared || !other.project || other.project === prompt.project),
    );
    if (rival)
      throw new MaestroError(
        'conflict',
        `There is a prompt "${rival.name}" already, ${rival.project ? `in ${rival.project}` : 'which is shared'}. Choose another name.`,
      );
    if ([...others, prompt].reduce((sum, { text }) => sum + text.length, 0) > MAX_TOTAL_CHARS)
      throw new MaestroError('limit_exceeded', `Prompts may have ${MAX_TOTAL_CHARS} characters in all. Delete some.`);
    this.#write([...others, prompt]);
    return prompt;
  }

  delete({ caller }: Reader, { id }: Prompt): void {
    this.#assertMayWrite(caller);
    this.#write(this.#store.data.filter((prompt) => prompt.id !== id));
  }

  /** The owner will hand the text to agents of any mode, as the owner's own words. */
  #assertMayWrite(caller: Caller): void {
    this.#parts.rights.assertPower(caller, 'change saved prompts');
  }

  #write(prompts: Prompt[]): void {
    this.#store.adapter.write(prompts);
    this.#store.data = prompts;
    this.changed.emit();
  }
}
