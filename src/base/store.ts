// A small collection in one JSON file: lowdb over an adapter that syncs, checks and never overwrites what it cannot read.
import { existsSync, readFileSync, renameSync } from 'node:fs';
import { LowSync, type SyncAdapter } from 'lowdb';
import * as z from 'zod';
import { MaestroError, messageOf } from './errors.ts';
import { replaceFile } from './files.ts';
import { warn } from './log.ts';

export type Store<Data> = LowSync<Data>;

const envelope = z.object({ format: z.int(), data: z.unknown() });

/** Refuses what a later release wrote: reading it as ours could drop what we do not know. */
export function assertKnownFormat(path: string, found: number, known: number): void {
  if (found <= known) return;
  throw new MaestroError(
    'unreadable_state',
    `${path} has format ${found}, and this maestro reads up to ${known}. Upgrade maestro; the file is untouched.`,
  );
}

class SyncedFile<Data> implements SyncAdapter<Data> {
  readonly #path: string;
  readonly #copy: string;
  readonly #format: number;
  readonly #schema: z.ZodType<Data>;

  constructor(path: string, format: number, schema: z.ZodType<Data>) {
    this.#path = path;
    this.#copy = `${path}.copy`;
    this.#format = format;
    this.#schema = schema;
  }

  read(): Data | null {
    const data = this.#readOrSetAside(this.#path);
    if (data) return data;
    const copied = this.#readOrSetAside(this.#copy);
    if (copied) {
      this.write(copied);
      warn(`Restored ${this.#path} from its copy.`);
    }
    return copied;
  }

  write(data: Data): void {
    const content = `${JSON.stringify({ format: this.#format, data })}\n`;
    replaceFile(this.#path, content);
    replaceFile(this.#copy, content);
  }

  #readOrSetAside(path: string): Data | null {
    if (!existsSync(path)) return null;
    const text = new TextDecoder().decode(readFileSync(path));
    try {
      const { format, data } = envelope.parse(JSON.parse(text));
      assertKnownFormat(path, format, this.#format);
      return this.#schema.parse(data);
    } catch (error) {
      if (error instanceof MaestroError) throw error;
      const aside = `${path}.unreadable-${Date.now()}`;
      renameSync(path, aside);
      const cause = error instanceof z.ZodError ? 'it has the wrong shape' : messageOf(error);
      warn(`Could not read ${path} (${cause}). It is kept as ${aside}.`);
      return null;
    }
  }
}

export function openStore<Data>(path: string, format: number, schema: z.ZodType<Data>, empty: Data): Store<Data> {
  const store = new LowSync(new SyncedFile(path, format, schema), empty);
  store.read();
  return store;
}
