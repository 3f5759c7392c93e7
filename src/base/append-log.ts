// A file of JSON lines that only grows. Its first line names its format.
import { closeSync, existsSync, fdatasyncSync, fstatSync, openSync, readSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod';
import { FILE_MODE, makeFolder, syncFolder } from './files.ts';
import { jsonLine, parseJson, readLines } from './lines.ts';
import { warn } from './log.ts';
import { assertKnownFormat } from './store.ts';

const header = z.object({ format: z.int() });

export class AppendLog<Entry> {
  /** Whether a read has passed over a line. */
  damaged = false;
  readonly #path: string;
  readonly #format: number;
  readonly #schema: z.ZodType<Entry>;
  #descriptor: number | undefined;
  #size = 0;

  constructor(path: string, format: number, schema: z.ZodType<Entry>) {
    this.#path = path;
    this.#format = format;
    this.#schema = schema;
  }

  /** Yields the entries from byte `from` on. A damaged line stays in the file and is passed over. */
  *read(from = 0): Generator<{ entry: Entry; offset: number }> {
    if (!existsSync(this.#path)) return;
    for (const { text, start } of readLines(this.#path, from)) {
      const value = parseJson(text);
      const format = start === 0 ? header.safeParse(value).data?.format : undefined;
      if (format !== undefined) {
        assertKnownFormat(this.#path, format, this.#format);
        continue;
      }
      const parsed = this.#schema.safeParse(value);
      if (parsed.success) yield { entry: parsed.data, offset: start };
      else if (text.trim()) {
        this.damaged = true;
        warn(`${this.#path} has damaged lines, which were passed over.`);
      }
    }
  }

  /**
   * Returns the entry's offset. An entry survives the death of this process as soon as this returns;
   * `durable` makes it survive a power cut as well.
   */
  append(entry: Entry, durable = false): number {
    const descriptor = this.#descriptor ?? this.#open();
    const offset = this.#size;
    this.#write(descriptor, jsonLine(entry));
    if (durable) fdatasyncSync(descriptor);
    return offset;
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }

  #write(descriptor: number, text: string): void {
    const bytes = Buffer.from(text);
    try {
      writeFileSync(descriptor, bytes);
    } catch (error) {
      // Opening again finds the real size and ends the half-written line.
      this.close();
      throw error;
    }
    this.#size += bytes.length;
  }

  #open(): number {
    makeFolder(dirname(this.#path));
    const descriptor = openSync(this.#path, 'a+', FILE_MODE);
    this.#descriptor = descriptor;
    this.#size = fstatSync(descriptor).size;
    if (this.#size === 0) {
      this.#write(descriptor, jsonLine({ format: this.#format }));
      syncFolder(dirname(this.#path));
    } else {
      const last = Buffer.alloc(1);
      readSync(descriptor, last, 0, 1, this.#size - 1);
      if (last.toString() !== '\n') this.#write(descriptor, '\n');
    }
    return descriptor;
  }
}
