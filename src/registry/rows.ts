// Servers as callers see them.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { shellQuote } from '../base/programs.ts';
import { checkoutOf } from '../base/workspaces.ts';
import { entriesIn, type Found } from './discovery.ts';
import { BUILT_IN } from './drafts.ts';
import { masked, maskedForApproval } from './masking.ts';
import { type Definition, type Draft, type ServerRecord, STATUSES, TRANSPORTS } from './model.ts';
import type { Registry } from './registry.ts';
import { variablesOf } from './variables.ts';

export const serverRowSchema = z.object({
  name: z.string(),
  origin: z.enum(['built-in', 'registered', 'project']).describe("A project's own is in its .mcp.json."),
  enabled: z.boolean().nullable().describe("Null for a project's own, on which each agent decides."),
  status: z.enum(STATUSES).describe('As the last test found it.'),
  tools: z.int().nullable(),
  agents: z.array(z.string()).describe('The kinds that get it, or `all`.'),
  transport: z.enum(TRANSPORTS).nullable(),
  auth: z.enum(['none', 'bearer', 'headers', 'oauth']),
  runs: z.string().describe('Its command or its URL, with secrets masked.'),
  problem: z.string().optional(),
});

export const serverDetailSchema = serverRowSchema.extend({
  description: z.string().optional(),
  source: z.string().optional(),
  command: z.string().optional(),
  args: z.array(z.string()).optional(),
  env: z.record(z.string(), z.string()).optional(),
  cwd: z.string().optional(),
  url: z.string().optional(),
  headers: z.record(z.string(), z.string()).optional(),
  testedAt: z.number().optional(),
});

type Row = z.infer<typeof serverRowSchema>;

const word = (text: string): string => (/^[\w@%+=:,./-]+$/.test(text) ? text : shellQuote(text));

export const lineOf = (shown: Definition): string =>
  shown.transport === 'stdio' ? [shown.command, ...shown.args].map(word).join(' ') : shown.url;

export function forApproval({ definition, secrets }: Draft): string {
  const shown = maskedForApproval(definition, secrets);
  // A masked value may hold some.
  const variables = variablesOf(definition).join(', ');
  const given = variables && ` (it is given each session's ${variables})`;
  if (shown.transport !== 'stdio') return JSON.stringify(shown) + given;
  const env = Object.entries(shown.env).map(([name, value]) => `${name}=${word(value)}`);
  return [...(shown.cwd ? [`cd ${word(shown.cwd)};`] : []), ...env, lineOf(shown)].join(' ') + given;
}

function authOf(shown: Definition, signedIn = false): Row['auth'] {
  if (shown.transport === 'stdio') return 'none';
  if (signedIn || shown.oauth) return 'oauth';
  const [first, ...others] = Object.values(shown.headers);
  return first === undefined ? 'none' : first.startsWith('Bearer ') && others.length === 0 ? 'bearer' : 'headers';
}

export function serverRow(record: ServerRecord, { credentials }: Registry): Row {
  const { name, enabled, status, tools = null, agents = ['all'], definition, problem } = record;
  return {
    ...{ name, origin: 'registered', enabled, status, tools, agents, transport: definition.transport },
    auth: authOf(definition, credentials.isSignedIn(record)),
    runs: lineOf(definition),
    problem: problem?.split('\n', 1)[0],
  };
}

export function serverDetail(record: ServerRecord, registry: Registry): z.infer<typeof serverDetailSchema> {
  const { description, source, testedAt, problem, definition } = record;
  const { oauth: _oauth, ...fields } = { oauth: undefined, ...definition };
  return { ...serverRow(record, registry), ...fields, description, source, testedAt, problem };
}

export function foundRow({ name, draft, problem }: Found): Pick<Row, 'name' | 'transport' | 'runs' | 'problem'> {
  const shown = draft && masked(draft.definition, draft.secrets);
  return { name, transport: shown?.transport ?? null, runs: shown ? lineOf(shown) : '', problem };
}

export const projectFileOf = (cwd: string): string => join(checkoutOf(cwd) ?? cwd, '.mcp.json');

/** The built-in server, the registered ones, and those of the project that holds `cwd`. */
export function serverRows(registry: Registry, cwd: string): Row[] {
  const file = projectFileOf(cwd);
  const projects = (existsSync(file) ? entriesIn(file) : []).map(
    (found): Row => ({
      ...{ name: '', origin: 'project', enabled: null, status: 'untested', tools: null, agents: [], transport: null },
      auth: found.draft ? authOf(masked(found.draft.definition)) : 'none',
      ...foundRow(found),
    }),
  );
  const builtIn: Row = {
    ...{ name: BUILT_IN, origin: 'built-in', enabled: true, status: 'ok', tools: null, agents: ['all'] },
    ...{ transport: 'streamable-http', auth: 'bearer', runs: registry.ownUrl },
  };
  return [builtIn, ...registry.servers.all.map((record) => serverRow(record, registry)), ...projects];
}
