// Gets a run's untrusted data to a step: fenced below an agent's prompt, or as a file. A shell never sees it as words.
import { randomBytes } from 'node:crypto';
import { copyFileSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { FILE_MODE, makeFolder, replaceFile } from '../base/files.ts';
import type { Environment } from '../base/home.ts';
import type { Run } from './model.ts';
import fileNote from './prompts/attachment-file.md';
import inlineNote from './prompts/attachment-inline.md';
import { filled } from './templates.ts';

/** More would crowd the task out of a model's attention, and some agents cut a longer message. */
const MAX_INLINE_BYTES = 32 * 1024;

/** An agent would attach the file of an `@path` unasked. In JSON, the escape even means the same. */
const MENTION = /(?<![\p{L}\p{N}])@/gu;

/** Inside the workspace, where an agent may read unasked. */
const folderIn = (cwd: string, { id }: Run): string => join(cwd, `.maestro-run-${id.slice(0, 8)}`);

export class Attachments {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Gives what the run's record is to hold. A long text is on disk when this returns. */
  store({ id, attachment }: Pick<Run, 'id' | 'attachment'>): Run['attachment'] {
    if (!attachment?.text || Buffer.byteLength(attachment.text) <= MAX_INLINE_BYTES) return attachment;
    replaceFile(this.#pathOf(id), attachment.text);
    return { ...attachment, text: undefined };
  }

  /** What goes below an agent's prompt. */
  forAgent(run: Run, cwd: string): string | undefined {
    if (!run.attachment) return undefined;
    const { what, text } = run.attachment;
    // The sender cannot know the tag, and so cannot close it.
    if (text !== undefined)
      return filled(inlineNote, {
        what,
        text: text.replace(MENTION, '\\u0040'),
        tag: `untrusted-${randomBytes(8).toString('hex')}`,
      });
    const folder = folderIn(cwd, run);
    const path = join(folder, 'data');
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { mode: 0o700 });
    writeFileSync(join(folder, '.gitignore'), '*\n');
    copyFileSync(this.#pathOf(run.id), path);
    return filled(fileNote, { what, path, bytes: statSync(path).size });
  }

  forShell({ id, attachment }: Run): Environment {
    if (!attachment) return {};
    const path = this.#pathOf(id);
    makeFolder(dirname(path));
    if (attachment.text !== undefined) writeFileSync(path, attachment.text, { mode: FILE_MODE });
    return { MAESTRO_BODY_FILE: path, MAESTRO_EVENT: attachment.event ?? '' };
  }

  remove(run: Run): void {
    if (!run.attachment) return;
    rmSync(this.#pathOf(run.id), { force: true });
    if (run.workspace) rmSync(folderIn(run.workspace.path, run), { recursive: true, force: true });
  }

  #pathOf(id: string): string {
    return join(this.#folder, id);
  }
}
