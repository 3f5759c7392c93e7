// One search over the installed skills and the catalog.
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { type CatalogEntry, searchCatalog } from './catalog.ts';
import { baseOf } from './fetching.ts';
import { slugOf } from './manifest.ts';
import type { SkillRow } from './rows.ts';
import type { SkillParts, View } from './skills.ts';

export const matchSchema = z.object({
  name: z.string(),
  installed: z.boolean(),
  installs: z.number().nullable(),
  source: z.string().nullable().describe('What to give to install.'),
  description: z.string().nullable().describe('The catalog has none.'),
});

type Match = z.infer<typeof matchSchema>;

export function hasWords(query: string, ...texts: string[]): boolean {
  const whole = texts.join('\n').toLowerCase();
  const words = query.toLowerCase().split(/\s+/);
  return words.every((word) => whole.includes(word));
}

/** The installed come first. With no query it gives the most installed, or the installed if the catalog is away. */
export async function search(
  { webCache, settings }: Pick<SkillParts, 'webCache' | 'settings'>,
  { env, signal }: View,
  installed: SkillRow[],
  wanted: { query: string; limit: number },
): Promise<{ matches: Match[]; note?: string }> {
  const { query, limit } = wanted;
  const { entries, note } = await searchCatalog(webCache, baseOf(settings, 'skills.catalogUrl'), wanted, {
    env,
    signal,
  }).catch((error) => {
    if (!(error instanceof MaestroError)) throw error;
    return { entries: [], note: `The catalog is left out. ${error.message}` };
  });
  const isSame = (entry: CatalogEntry, { name, source }: SkillRow): boolean =>
    !!source?.toLowerCase().includes(entry.repository.toLowerCase()) && slugOf(name) === slugOf(entry.name);
  const own =
    query || entries.length === 0
      ? installed.filter(({ name, description }) => hasWords(query, name, description))
      : [];
  const local = own.slice(0, limit);
  const matches = [
    ...local.map((row) => {
      const installs = entries.find((entry) => isSame(entry, row))?.installs ?? null;
      return { name: row.name, installed: true, installs, source: row.source, description: row.description };
    }),
    ...entries
      .filter((entry) => !local.some((row) => isSame(entry, row)))
      .map((entry) => {
        const row = installed.find((each) => isSame(entry, each));
        const { name, installs, source } = entry;
        return { name, installed: !!row, installs, source, description: row?.description ?? null };
      }),
  ];
  const cut = own.length > limit && `${own.length - limit} more of the installed skills match.`;
  return { matches, note: [note, cut].filter(Boolean).join(' ') || undefined };
}
