// The public registries of MCP servers: GitHub's, which is picked by hand, and the official one.
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import type { Settings } from '../base/settings.ts';
import { type Download, HttpError } from '../base/web.ts';
import type { WebCache } from '../base/web-cache.ts';
import { serverJsonSchema, usableWays } from './server-json.ts';

export const REGISTRIES = ['github', 'official'] as const;

export type RegistryName = (typeof REGISTRIES)[number];

const OFFICIAL = 'io.modelcontextprotocol.registry/official';
const PUBLISHERS = 'io.modelcontextprotocol.registry/publisher-provided';
const MAX_PAGE_ROWS = 100;

const metaSchema = z
  .object({
    [OFFICIAL]: z.object({ status: z.string().optional() }).optional(),
    [PUBLISHERS]: z.object({ github: z.object({ stargazerCount: z.number().optional() }).optional() }).optional(),
  })
  .optional()
  .catch(undefined);

const serverSchema = serverJsonSchema.extend({ _meta: metaSchema });

/** Older registries do not wrap the server. */
const entrySchema = z.union([
  z.object({ server: serverSchema, _meta: metaSchema }),
  serverSchema.transform((server) => ({ server, _meta: undefined })),
]);

type Entry = z.infer<typeof entrySchema>;

const pageSchema = z.object({
  // One odd entry must not hide the rest.
  servers: z.array(entrySchema.nullable().catch(null)).nullable(),
  metadata: z.object({ nextCursor: z.string().nullish(), next_cursor: z.string().nullish() }).nullish(),
});

export const catalogRowSchema = z.object({
  name: z.string(),
  version: z.string().nullable(),
  via: z.array(z.string()).describe('The ways in which it can be installed.'),
  stars: z.number().nullable(),
  description: z.string(),
});

type Request = Download & { refresh?: boolean };

export const statusOf = ({ server, _meta }: Entry): string | undefined =>
  (_meta?.[OFFICIAL] ?? server._meta?.[OFFICIAL])?.status;

function rowOf(entry: Entry): z.infer<typeof catalogRowSchema> {
  const { server, _meta } = entry;
  return {
    name: server.name,
    version: server.version ?? null,
    via: usableWays(server),
    stars: (_meta?.[PUBLISHERS] ?? server._meta?.[PUBLISHERS])?.github?.stargazerCount ?? null,
    description: `${statusOf(entry) === 'deprecated' ? '[deprecated] ' : ''}${server.description ?? ''}`,
  };
}

export class Catalog {
  readonly #settings: Settings;
  readonly #cache: WebCache;

  constructor(settings: Settings, cache: WebCache) {
    this.#settings = settings;
    this.#cache = cache;
  }

  async search(
    registry: RegistryName,
    wanted: { query?: string; limit: number; cursor?: string },
    request: Request,
  ): Promise<{ servers: z.infer<typeof catalogRowSchema>[]; cursor?: string; note?: string }> {
    const { entries, cursor, note } = await this.#page(registry, wanted, request);
    return { servers: entries.map(rowOf), cursor, note };
  }

  /** From the first of the registries that has it. Only a whole name will do: anybody can publish a similar one. */
  async find(name: string, registries: readonly RegistryName[], request: Request): Promise<Entry> {
    const failures: unknown[] = [];
    const similar = new Set<string>();
    for (const registry of registries) {
      try {
        const direct = name.includes('/') ? await this.#entry(registry, name, request) : undefined;
        if (direct && statusOf(direct) !== 'deleted') return direct;
        const query = name.split('/').at(-1);
        const { entries } = await this.#page(registry, { query, limit: MAX_PAGE_ROWS }, request);
        const found = entries.find(({ server }) => server.name.toLowerCase() === name.toLowerCase());
        if (found) return found;
        for (const { server } of entries) similar.add(server.name);
      } catch (error) {
        failures.push(error);
      }
    }
    if (similar.size === 0 && failures.length > 0) throw failures[0];
    const advice = similar.size > 0 ? `Did you mean: ${[...similar].slice(0, 8).join(', ')}?` : 'Try servers_search.';
    throw new MaestroError('not_found', `The catalog has no server of the name "${name}". ${advice}`);
  }

  #urlOf(registry: RegistryName, path = ''): URL {
    const base = this.#settings.get(`servers.${registry}RegistryUrl`).replace(/(\/v0(\.1)?)?\/*$/, '');
    return new URL(`${base}/v0.1/servers${path}`);
  }

  async #entry(registry: RegistryName, name: string, request: Request): Promise<Entry | undefined> {
    const url = this.#urlOf(registry, `/${encodeURIComponent(name)}/versions/latest`);
    try {
      return (await this.#cache.json(url, entrySchema, request)).value;
    } catch (error) {
      if (error instanceof HttpError && [400, 404].includes(error.status)) return undefined;
      throw error;
    }
  }

  async #page(
    registry: RegistryName,
    { query, limit, cursor }: { query?: string; limit: number; cursor?: string },
    request: Request,
  ): Promise<{ entries: Entry[]; cursor?: string; note?: string }> {
    const url = this.#urlOf(registry);
    for (const [key, value] of Object.entries({ version: 'latest', limit, search: query, cursor }))
      if (value) url.searchParams.set(key, String(value));
    const { value, note } = await this.#cache.json(url, pageSchema, request);
    return {
      entries: (value.servers ?? []).flatMap((entry) => (entry && statusOf(entry) !== 'deleted' ? [entry] : [])),
      cursor: value.metadata?.nextCursor || value.metadata?.next_cursor || undefined,
      note,
    };
  }
}
