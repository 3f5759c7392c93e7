// Keeps what catalogs have answered: they limit anonymous callers, and a machine may be offline.
import { createHash } from 'node:crypto';
import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { MaestroError } from './errors.ts';
import { replaceFile } from './files.ts';
import { readJson } from './lines.ts';
import type { Download, Web } from './web.ts';

const FRESH_MS = 15 * 60 * 1000;
const MAX_ENTRIES = 200;

const entrySchema = z.object({ at: z.number(), value: z.unknown() });

export class WebCache {
  readonly #web: Web;
  readonly #folder: string;

  constructor(web: Web, folder: string) {
    this.#web = web;
    this.#folder = folder;
  }

  /** `schema` must accept its own output, which is what is kept. `note` says when an old answer stands in for a new one. */
  async json<Value>(
    url: string | URL,
    schema: z.ZodType<Value>,
    download: Download & { refresh?: boolean },
  ): Promise<{ value: Value; note?: string }> {
    const path = join(this.#folder, createHash('sha256').update(String(url)).digest('hex'));
    const entry = entrySchema.safeParse(readJson(path)).data;
    const kept = entry && schema.safeParse(entry.value).data;
    if (kept && !download.refresh && Math.abs(Date.now() - entry.at) < FRESH_MS) return { value: kept };
    try {
      const { data: value } = schema.safeParse(await this.#web.json(url, download));
      if (!value)
        throw new MaestroError('network_failed', `${new URL(url).host} answered in a form that is not known.`);
      replaceFile(path, JSON.stringify({ at: Date.now(), value }));
      this.#trim();
      return { value };
    } catch (error) {
      if (!kept || !(error instanceof MaestroError) || error.code !== 'network_failed') throw error;
      return { value: kept, note: `${error.message} This is its answer of ${new Date(entry.at).toISOString()}.` };
    }
  }

  #trim(): void {
    const paths = readdirSync(this.#folder).map((name) => join(this.#folder, name));
    if (paths.length <= MAX_ENTRIES) return;
    const newestFirst = paths.map((path) => ({ path, at: statSync(path).mtimeMs })).sort((a, b) => b.at - a.at);
    for (const { path } of newestFirst.slice(MAX_ENTRIES)) rmSync(path, { force: true });
  }
}
