// The tools for MCP servers that are registered.
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { Listeners, until } from '../base/listeners.ts';
import { invalid } from '../registry/drafts.ts';
import { offerSchema, type ServerRecord, STATUSES } from '../registry/model.ts';
import { AGENT_KINDS } from '../registry/registry.ts';
import { serverDetail, serverDetailSchema, serverRow, serverRowSchema, serverRows } from '../registry/rows.ts';
import { browse } from '../sessions/desktop/reveal.ts';
import { flag, oneOf } from './fields.ts';
import { moreOf, rowsOf } from './paging.ts';
import { type Call, defineTool, type Tool } from './tool.ts';

const SUMMARY_CHARS = 200;

export const LATER = 'Agents get it when they next start.';

export const aboutServers = { toolset: 'servers', access: 'full' } as const;

export const serverName = z.string().trim().min(1).max(200);

export const agentsField = z.array(z.string()).optional();

/** Takes kinds one by one, or with commas between. */
export function agentsIn(given: string[] | undefined): string[] | 'all' | undefined {
  const names = given?.flatMap((item) => item.toLowerCase().split(/[\s,]+/)).filter(Boolean);
  const unknown = names?.find((name) => name !== 'all' && !AGENT_KINDS.includes(name));
  if (unknown !== undefined || names?.length === 0)
    throw invalid(`There is no agent "${unknown ?? ''}". Choose from: ${AGENT_KINDS.join(', ')}, all.`);
  return names?.includes('all') ? 'all' : names && AGENT_KINDS.filter((kind) => names.includes(kind));
}

const named = z.strictObject({ name: serverName });

const list = defineTool({
  ...aboutServers,
  name: 'servers_list',
  summary: "List the MCP servers: maestro's own, those registered, and those in the project's .mcp.json.",
  effect: 'read',
  access: 'anyone',
  input: z.strictObject({ cursor: z.int().min(0).optional() }),
  output: z.object({ servers: z.array(serverRowSchema), cursor: z.int().optional(), more: z.string().optional() }),
  cli: { verb: 'servers list', print: 'servers' },
  run(request, { registry, caller, pageChars }) {
    const { rows, cursor } = rowsOf(serverRows(registry, caller.cwd), (row) => row, pageChars, request.cursor);
    return { servers: rows, cursor, more: moreOf('servers_list', request, { cursor }) };
  },
});

const testSchema = z.object({
  name: z.string(),
  ok: z.boolean(),
  status: z.enum(STATUSES),
  server: z.string().optional().describe('Its own name and version.'),
  tools: z.int().optional(),
  ms: z.int(),
  problem: z.string().optional(),
});

async function testOf(record: ServerRecord, { registry, caller, signal }: Call): Promise<z.infer<typeof testSchema>> {
  const { status, ms, findings, problem } = await registry.test(record, {
    place: await registry.placeOf(caller),
    signal,
  });
  const { name } = record;
  return { name, ok: status === 'ok', status, server: findings?.server, tools: findings?.tools.length, ms, problem };
}

const test = defineTool({
  ...aboutServers,
  name: 'servers_test',
  summary: 'Start or call an MCP server as an agent would, and count its tools.',
  effect: 'write',
  repeatable: true,
  input: named,
  output: testSchema,
  cli: { verb: 'servers test', positionals: ['name'] },
  run: ({ name }, call) => testOf(call.registry.servers.find(name), call),
});

const inspect = defineTool({
  ...aboutServers,
  name: 'servers_inspect',
  summary: 'Give an MCP server in full, and ask it afresh for its tools, prompts and resources.',
  effect: 'write',
  repeatable: true,
  input: named.extend({
    tool: z.string().optional().describe("Give this tool's whole description and its schema."),
    cursor: z.int().min(0).optional(),
  }),
  output: serverDetailSchema.extend({
    ok: z.boolean(),
    server: z.string().optional(),
    tools: z.array(offerSchema.extend({ inputSchema: z.unknown().optional() })),
    prompts: z.array(z.string()),
    resources: z.array(z.string()).describe('The first hundred.'),
    cursor: z.int().optional(),
    more: z.string().optional(),
  }),
  cli: { verb: 'servers inspect', positionals: ['name'] },
  async run(request, { registry, caller, signal, pageChars }) {
    const options = { place: await registry.placeOf(caller), signal, thorough: true };
    const { record, findings } = await registry.test(registry.servers.find(request.name), options);
    const { server, tools = [], prompts = [], resources = [] } = findings ?? {};
    const chosen = tools.find(({ name }) => name === request.tool);
    if (findings && request.tool && !chosen)
      throw new MaestroError('not_found', `${record.name} has no tool "${request.tool}".`);
    const { rows, cursor } = rowsOf(
      tools,
      ({ name, description }) => ({ name, description: description?.trim().split('\n')[0]?.slice(0, SUMMARY_CHARS) }),
      pageChars / 2,
      request.cursor,
    );
    return {
      ...serverDetail(record, registry),
      ...{ ok: findings !== undefined, server, prompts, resources: resources.slice(0, 100) },
      ...(chosen ? { tools: [chosen] } : { tools: rows, cursor, more: moreOf('servers_inspect', request, { cursor }) }),
    };
  },
});

const switchedSchema = serverRowSchema.extend({
  stopped: z.int().describe('In how many sessions its process was ended.'),
  note: z.string().optional(),
});

async function switched(record: ServerRecord, { registry }: Call): Promise<z.infer<typeof switchedSchema>> {
  return { ...serverRow(record, registry), stopped: await registry.supply.withdraw(record) };
}

const enable = defineTool({
  ...aboutServers,
  name: 'servers_enable',
  summary: 'Switch an MCP server on, and choose which agents get it.',
  effect: 'write',
  repeatable: true,
  input: named.extend({ agents: agentsField.describe('Exactly these kinds, or all. Default: as they were.') }),
  output: switchedSchema,
  cli: { verb: 'servers enable', positionals: ['name'], examples: ['servers enable browser --agents claude,codex'] },
  async run({ name, agents }, call) {
    const { servers } = call.registry;
    const kinds = agentsIn(agents);
    const changes = { enabled: true, ...(kinds && { agents: kinds === 'all' ? undefined : kinds }) };
    return { ...(await switched(servers.update(servers.find(name), changes), call)), note: LATER };
  },
});

const disable = defineTool({
  ...aboutServers,
  name: 'servers_disable',
  summary: 'Switch an MCP server off, in running sessions too.',
  effect: 'write',
  repeatable: true,
  input: named.extend({ agents: agentsField.describe('Only for these kinds.') }),
  output: switchedSchema,
  cli: { verb: 'servers disable', positionals: ['name'] },
  run: ({ name, agents }, call) =>
    switched(call.registry.disable(call.registry.servers.find(name), agentsIn(agents) ?? 'all'), call),
});

const remove = defineTool({
  ...aboutServers,
  name: 'servers_remove',
  summary: 'Stop an MCP server, and forget it with its secrets.',
  effect: 'destroy',
  input: named,
  output: z.object({ removed: z.string(), stopped: switchedSchema.shape.stopped }),
  cli: { verb: 'servers remove', positionals: ['name'] },
  async run({ name }, { registry, caller }) {
    registry.assertMayForget(caller, registry.servers.find(name));
    const record = await registry.servers.remove(name);
    return { removed: record.name, stopped: await registry.supply.withdraw(record) };
  },
});

/** False if the client's patience ends first. */
async function settlesInTime(work: Promise<unknown>, { answerBy, signal }: Call): Promise<boolean> {
  const settled = new Listeners();
  let over = false;
  const note = (): void => {
    over = true;
    settled.emit();
  };
  work.then(note, note);
  return (await until([settled], () => over, answerBy - Date.now(), signal)) && work.then(() => true);
}

const login = defineTool({
  ...aboutServers,
  name: 'servers_login',
  summary: 'Sign in to a remote MCP server with OAuth, in a browser. Running agents have the sign-in at once.',
  effect: 'write',
  access: 'owner',
  secretFields: ['redirect'],
  input: named
    .extend({
      browser: flag('False (--no-browser) only gives the URL.'),
      wait: flag('Wait for the sign-in that is under way. The CLI starts one and waits, unless this is false.'),
      redirect: z.string().optional().describe('The address at which a browser on another machine has ended.'),
    })
    .check(oneOf('wait', 'redirect')),
  output: testSchema.partial().extend({
    signedIn: z.boolean(),
    url: z.string().optional().describe('Where to sign in.'),
    opened: z.boolean().optional().describe('Whether a browser was started.'),
  }),
  cli: { verb: 'servers login', positionals: ['name'], stdin: ['redirect'] },
  async run({ name, browser = true, wait, redirect }, call) {
    const { registry, caller } = call;
    const record = registry.servers.find(name);
    if (!wait && redirect === undefined) {
      const place = await registry.placeOf(caller);
      const { url } = await registry.signIn(record, place);
      return { name: record.name, signedIn: false, url, opened: browser && browse(url, place.env) };
    }
    if (redirect !== undefined) registry.signIns.paste(record, redirect);
    const { url, done } = registry.signIns.latest(record);
    call.progress('Waiting for the sign-in.');
    if (!(await settlesInTime(done, call))) return { name: record.name, signedIn: false, url };
    return { ...(await testOf(record, call)), signedIn: true };
  },
});

const logout = defineTool({
  ...aboutServers,
  name: 'servers_logout',
  summary: "Forget a remote MCP server's sign-in.",
  effect: 'destroy',
  access: 'owner',
  repeatable: true,
  input: named,
  output: serverRowSchema,
  cli: { verb: 'servers logout', positionals: ['name'] },
  async run({ name }, { registry }) {
    const record = registry.servers.find(name);
    if (!registry.credentials.isSignedIn(record)) return serverRow(record, registry);
    return serverRow(await registry.credentials.keep(record, undefined, {}), registry);
  },
});

const start = defineTool({
  name: 'servers_start',
  toolset: 'daemon',
  summary: 'For the script with which an agent starts a registered MCP server. It refuses any other caller.',
  effect: 'write',
  access: 'anyone',
  repeatable: true,
  input: named,
  output: z.object({ script: z.string() }),
  cli: { hidden: true },
  run: async ({ name }, { registry, caller }) => ({ script: await registry.supply.start(caller, name) }),
});

export const SERVER_TOOLS: Tool[] = [list, test, inspect, enable, disable, login, logout, remove, start];
