// The skills.sh catalog: its search, and its most installed.
import * as z from 'zod';
import type { Download } from '../base/web.ts';
import type { WebCache } from '../base/web-cache.ts';

/** The catalog refuses a shorter one. */
const MIN_QUERY_CHARS = 2;

const entrySchema = z.object({
  name: z.string(),
  source: z.string(),
  id: z.string().optional(),
  skillId: z.string().optional(),
  installs: z.number().catch(0),
});

/** One odd row must not cost the others. */
const listSchema = z.object({ skills: z.array(entrySchema.nullable().catch(null)) });

export interface CatalogEntry {
  name: string;
  repository: string;
  /** As `parseSource` takes it. */
  source: string;
  installs: number;
}

/** With no query, the most installed. */
export async function searchCatalog(
  cache: WebCache,
  base: string,
  { query, limit }: { query: string; limit: number },
  download: Download,
): Promise<{ entries: CatalogEntry[]; note?: string }> {
  if (query && query.length < MIN_QUERY_CHARS)
    return { entries: [], note: `The catalog is searched from ${MIN_QUERY_CHARS} characters on.` };
  const route = query ? `search?${new URLSearchParams({ q: query, limit: String(limit) })}` : 'skills/all-time/0';
  const { value, note } = await cache.json(`${base}/api/${route}`, listSchema, download);
  const entries = value.skills.flatMap((entry) => {
    if (!entry) return [];
    const { name, source, id, skillId = id?.split('/').at(-1) ?? name, installs } = entry;
    return { name, repository: source, source: `${source}${source.includes('/') ? '@' : '/'}${skillId}`, installs };
  });
  return { entries: entries.slice(0, limit), note };
}
