// The tools that bring MCP servers into the registry.
import { existsSync } from 'node:fs';
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { mapAtMost } from '../base/worktrees/turn-taking.ts';
import { catalogRowSchema, REGISTRIES, statusOf } from '../registry/catalog.ts';
import { entriesOf, parseConfig, readConfig } from '../registry/configs.ts';
import { configAt, entriesIn, manifestsUnder, usersManifests } from '../registry/discovery.ts';
import { checkedDraft, invalid } from '../registry/drafts.ts';
import { definitionOf, pairsOf } from '../registry/fields.ts';
import { masked } from '../registry/masking.ts';
import { type Draft, type Place, type ServerRecord, STATUSES, TRANSPORTS } from '../registry/model.ts';
import type { TestOptions } from '../registry/registry.ts';
import { foundRow, serverDetail, serverDetailSchema, serverRow, serverRowSchema } from '../registry/rows.ts';
import { draftOfServerJson, WAYS } from '../registry/server-json.ts';
import type { Registration } from '../registry/servers.ts';
import { pathNamed } from '../sessions/caller.ts';
import { flag } from './fields.ts';
import { moreOf, rowsOf } from './paging.ts';
import { aboutServers, agentsField, agentsIn, LATER, serverName } from './servers.ts';
import { type Call, defineTool, type Tool } from './tool.ts';

const DEFAULT_ROWS = 30;
const TESTS_AT_ONCE = 4;
/** Time to reply in, once the tests have been cut short. */
const REPLY_MS = 2000;

const list = (meaning: string): z.ZodOptional<z.ZodArray<z.ZodString>> =>
  z.array(z.string().max(20_000)).max(200).optional().describe(meaning);

const registration = {
  agents: agentsField.describe('The kinds that get it. Default: all, later ones too.'),
  enable: flag('Default true.'),
  replace: flag('Take the place of a server of this name.'),
  exposeSecrets: flag('Allow a secret in its arguments, where the process list shows it.'),
};

const inputs = list("Values that it asks for, as NAME=VALUE. A NAME alone takes your variable's.");

const registrationOf = (request: Omit<Registration, 'agents'> & { agents?: string[] }): Registration => ({
  ...request,
  agents: agentsIn(request.agents),
});

/** Tests that would outlast the client's patience are cut short. */
function testOptions({ signal, answerBy }: Call, place: Place): TestOptions {
  const left = Math.max(Math.floor(answerBy - Date.now() - REPLY_MS), 0);
  return { place, signal: Number.isFinite(left) ? AbortSignal.any([signal, AbortSignal.timeout(left)]) : signal };
}

const tested = (call: Call, record: ServerRecord, options: TestOptions): Promise<ServerRecord> =>
  call.registry.test(record, options).then(
    (outcome) => outcome.record,
    () => record,
  );

async function register(call: Call, draft: Draft, wanted: Registration, place: Place): Promise<ServerRecord> {
  const { registry, caller } = call;
  registry.servers.check(draft, wanted);
  registry.assertMay(caller, 'register', [draft]);
  return save(call, draft, wanted, place);
}

async function save({ registry }: Call, draft: Draft, wanted: Registration, { env }: Place): Promise<ServerRecord> {
  const record = await registry.servers.register(draft, wanted, env);
  await registry.supply.withdraw(record);
  return record;
}

/** An agent must not have variables read out to it. */
const ownVariables = ({ caller }: Call, { env }: Place): Place['env'] => (caller.role === 'owner' ? env : {});

function readablePath(given: string, { caller, rights }: Call, { env }: Place): string {
  const path = pathNamed(given, caller, env);
  rights.assertWorkspace(caller, path);
  return path;
}

const add = defineTool({
  ...aboutServers,
  name: 'servers_add',
  summary: 'Register an MCP server by its command or URL, for the agents that start from now on, and test it.',
  effect: 'write',
  access: 'anyone',
  secretFields: ['command', 'args', 'env', 'url', 'token', 'header', 'clientSecret'],
  input: z.strictObject({
    name: serverName,
    command: z.string().optional().describe('A program, or a whole command line. No shell is used.'),
    args: list('Its arguments.'),
    env: list("Its variables, as NAME=VALUE. A NAME alone takes your variable's value."),
    cwd: z.string().min(1).optional().describe("Default: each session's folder."),
    url: z.string().optional(),
    transport: z
      .enum([...TRANSPORTS, 'http'])
      .optional()
      .describe('Default: sse for a URL that ends in /sse.'),
    token: z.string().optional().describe('A bearer token.'),
    header: list('Headers, as "Name: value".'),
    clientId: z.string().min(1).optional().describe('For OAuth, where clients cannot register themselves.'),
    clientSecret: z.string().optional(),
    scope: z.string().optional(),
    callbackPort: z.int().min(1).max(65535).optional().describe('For OAuth: http://127.0.0.1:PORT/callback.'),
    description: z.string().max(1000).optional(),
    ...registration,
    test: flag('Default true.'),
  }),
  output: serverDetailSchema.extend({ note: z.string() }),
  cli: {
    verb: 'servers add',
    positionals: ['name', 'command', 'args'],
    stdin: ['token', 'clientSecret'],
    examples: [
      'servers add browser -- npx -y @playwright/mcp',
      'servers add tracker --url https://mcp.example.com/mcp --token - < token.txt',
    ],
  },
  async run(request, call) {
    const place = await call.registry.placeOf(call.caller);
    const { name, description } = request;
    const draft = checkedDraft(
      { name, description, definition: definitionOf(request, ownVariables(call, place)) },
      place.cwd,
    );
    const saved = await register(call, draft, registrationOf(request), place);
    const record = (request.test ?? saved.enabled) ? await tested(call, saved, testOptions(call, place)) : saved;
    return { ...serverDetail(record, call.registry), note: LATER };
  },
});

const importServers = defineTool({
  ...aboutServers,
  name: 'servers_import',
  summary: "Register the MCP servers in pasted JSON or in another program's settings file.",
  effect: 'write',
  access: 'anyone',
  secretFields: ['source', 'input'],
  input: z.strictObject({
    source: z.string().trim().min(1).describe("A file's path, or the text itself."),
    name: serverName.optional().describe('Only this one; or the name for the only one.'),
    input: inputs,
    ...registration,
    test: flag('Test each too.'),
  }),
  output: z.object({
    servers: z.array(serverRowSchema),
    skipped: z.array(z.object({ name: z.string(), problem: z.string() })),
    note: z.string(),
  }),
  cli: {
    verb: 'servers import',
    positionals: ['source', 'name'],
    stdin: ['source'],
    examples: ['servers import ~/.cursor/mcp.json', 'servers import - < pasted.json'],
  },
  async run(request, call) {
    const { registry, caller } = call;
    const { source, name } = request;
    const place = await registry.placeOf(caller);
    const isText = /^["[]|[{\n]/.test(source) && !existsSync(pathNamed(source, caller, place.env));
    const config = isText ? { text: source, folder: place.cwd } : configAt(readablePath(source, call, place), place);
    const entries = entriesOf(config, {
      name,
      inputs: pairsOf(request.input, ownVariables(call, place)),
      env: place.env,
    });
    if (entries.length === 0) throw invalid(`${config.path ?? 'The text'} has no MCP servers.`);
    const wanted = registrationOf(request);
    const skipped = entries.flatMap(({ name, problem }) => (problem ? [{ name, problem }] : []));
    const skipping = async <Result>({ name }: Draft, act: () => Result | Promise<Result>): Promise<Result[]> => {
      try {
        return [await act()];
      } catch (error) {
        if (!(error instanceof MaestroError)) throw error;
        skipped.push({ name, problem: error.message });
        return [];
      }
    };
    const drafts: Draft[] = [];
    for (const { draft } of entries)
      if (draft && (await skipping(draft, () => registry.servers.check(draft, wanted))).length > 0) drafts.push(draft);
    registry.assertMay(caller, 'register', drafts);
    const saved: ServerRecord[] = [];
    for (const draft of drafts) saved.push(...(await skipping(draft, () => save(call, draft, wanted, place))));
    if (saved.length === 0)
      throw invalid(
        `Nothing was imported. ${skipped.map(({ name, problem }) => `${name || 'The server'}: ${problem}`).join(' ')}`,
      );
    const options = testOptions(call, place);
    const records = await mapAtMost(TESTS_AT_ONCE, saved, async (record) =>
      request.test && record.enabled ? tested(call, record, options) : record,
    );
    return { servers: records.map((record) => serverRow(record, registry)), skipped, note: LATER };
  },
});

const search = defineTool({
  ...aboutServers,
  name: 'servers_search',
  summary: 'Search a public catalog of MCP servers by name, or page through it.',
  effect: 'read',
  // The query leaves the machine, which a narrow mode does not allow unasked.
  access: 'full',
  input: z.strictObject({
    query: z.string().trim().max(200).optional(),
    registry: z.enum(REGISTRIES).optional().describe('Default github.'),
    limit: z.int().min(1).max(100).optional().describe(`Default ${DEFAULT_ROWS}.`),
    cursor: z.string().max(2000).optional(),
    refresh: flag('Pass over the cache.'),
  }),
  output: z.object({
    servers: z.array(catalogRowSchema),
    cursor: z.string().optional(),
    more: z.string().optional(),
    note: z.string().optional(),
  }),
  cli: { verb: 'servers search', positionals: ['query'], joinsWords: true, print: 'servers' },
  async run(request, { registry, caller, signal }) {
    const { limit = DEFAULT_ROWS, refresh } = request;
    const download = { env: await caller.environment(), signal, refresh };
    const page = await registry.catalog.search(request.registry ?? 'github', { ...request, limit }, download);
    return { ...page, more: moreOf('servers_search', request, page) };
  },
});

const install = defineTool({
  ...aboutServers,
  name: 'servers_install',
  summary: 'Register an MCP server from the catalog, and show its command. It runs nothing.',
  effect: 'write',
  access: 'anyone',
  secretFields: ['input'],
  input: z.strictObject({
    server: z.string().trim().min(1).describe('Its whole name in the catalog, or the path of a server.json.'),
    name: serverName.optional().describe('Default: a short form of that.'),
    via: z.enum(WAYS).optional().describe('Default: the first that this machine can run.'),
    registry: z.enum(REGISTRIES).optional().describe('Default: both.'),
    input: inputs,
    dryRun: flag('Only show its command and its inputs.'),
    ...registration,
  }),
  output: serverDetailSchema.partial().extend({
    inputs: z.array(z.string()).describe('Those that have no value.'),
    note: z.string(),
  }),
  cli: {
    verb: 'servers install',
    positionals: ['server'],
    examples: ['servers install microsoft/playwright-mcp --dry-run'],
  },
  async run(request, call) {
    const { registry, caller, signal } = call;
    const { server, name, via, dryRun: preview } = request;
    const place = await registry.placeOf(caller);
    const isFile = /^[.~/]|\.json$/i.test(server);
    if (!isFile) call.rights.assertPower(caller, 'use the catalog of MCP servers');
    const registries = request.registry ? [request.registry] : REGISTRIES;
    const entry = isFile ? undefined : await registry.catalog.find(server, registries, { env: place.env, signal });
    const json = entry?.server ?? parseConfig(readConfig(readablePath(server, call, place)));
    const choices = { name, via, preview, inputs: pairsOf(request.input, ownVariables(call, place)), env: place.env };
    const { optional, ...given } = draftOfServerJson(json, choices);
    const draft = checkedDraft(given, place.cwd);
    const warning = entry && statusOf(entry) === 'deprecated' ? 'Its publisher has deprecated it. ' : '';
    if (preview) {
      const shown = {
        ...foundRow({ name: draft.name, draft, file: '' }),
        ...masked(draft.definition, draft.secrets),
        source: draft.source,
      };
      return { ...shown, inputs: optional, note: `${warning}Nothing is saved.` };
    }
    const record = await register(call, draft, registrationOf(request), place);
    const note = `${warning}${LATER} "maestro servers test ${record.name}" tries it now.`;
    return { ...serverDetail(record, registry), inputs: optional, note };
  },
});

const discover = defineTool({
  ...aboutServers,
  name: 'servers_discover',
  summary: "Find MCP servers in a folder's files, and in other programs' settings. It runs none unless asked to.",
  effect: 'write',
  access: 'anyone',
  repeatable: true,
  input: z.strictObject({
    path: z.string().min(1).optional().describe("Default: your folder, and other programs' settings."),
    probe: flag('Start or call each, and test it.'),
    cursor: z.int().min(0).optional(),
  }),
  output: z.object({
    servers: z.array(
      serverRowSchema.pick({ name: true, transport: true, runs: true, problem: true }).extend({
        file: z.string(),
        registered: z.boolean().describe('A server of this name is.'),
        status: z.enum(STATUSES).optional(),
        tools: z.int().optional(),
      }),
    ),
    cursor: z.int().optional(),
    more: z.string().optional(),
  }),
  cli: { verb: 'servers discover', positionals: ['path'], print: 'servers' },
  async run(request, call) {
    const { registry, caller, rights } = call;
    const place = await registry.placeOf(caller);
    const isWide = !request.path && (caller.role !== 'session' || rights.ceilingOf(caller) === 'full');
    const nearby = await manifestsUnder(readablePath(request.path ?? '.', call, place));
    const files = new Set([...nearby, ...(isWide ? usersManifests(place.env) : [])]);
    const all = [...files].flatMap((file) => entriesIn(file, place, !request.probe));
    const rowOf = (
      found: (typeof all)[number],
    ): ReturnType<typeof foundRow> & { file: string; registered: boolean } => ({
      ...foundRow(found),
      registered: registry.servers.named(found.name) !== undefined,
      file: found.file,
    });
    const { rows, cursor } = rowsOf(all, rowOf, call.pageChars / 2, request.cursor);
    const more = moreOf('servers_discover', request, { cursor });
    if (!request.probe) return { servers: rows, cursor, more };
    const drafts = all.slice(request.cursor ?? 0, cursor).map(({ draft }) => draft);
    registry.assertMay(
      caller,
      'test',
      drafts.flatMap((draft) => draft ?? []),
    );
    const options = testOptions(call, place);
    const servers = await mapAtMost(TESTS_AT_ONCE, [...rows.entries()], async ([index, row]) => {
      const draft = drafts[index];
      const outcome = draft && (await registry.try(draft, options).catch(() => undefined));
      const { status = 'untested', findings, problem = row.problem } = outcome ?? {};
      return { ...row, status, tools: findings?.tools.length, problem };
    });
    return { servers, cursor, more };
  },
});

export const SERVER_ADDING_TOOLS: Tool[] = [search, install, add, importServers, discover];
