// Reads the servers out of other programs' settings, and out of what people paste from a server's README.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { type ParseError, parse as parseJsonc, printParseErrorCode } from 'jsonc-parser';
import { parse as parseToml, TomlError } from 'smol-toml';
import * as z from 'zod';
import { MaestroError, messageOf } from '../base/errors.ts';
import { checkedDraft, invalid, remoteTransport, usableName } from './drafts.ts';
import { type Definition, type Draft, oauthSchema } from './model.ts';
import { type Choices, draftOfServerJson, isServerJson } from './server-json.ts';
import { mapTexts, reference } from './variables.ts';

/** Claude Code's own file holds its history too. */
const MAX_FILE_BYTES = 16 * 1024 * 1024;
const MAX_ENTRY_CHARS = 100_000;

/** In lower case, the keys under which programs list their servers. */
const LISTS = ['mcpservers', 'servers', 'mcp_servers', 'context_servers', 'mcp'];
const UNSUPPORTED = ['envFile', 'headersHelper'];

export interface Config {
  text: string;
  /** Absent for text that was pasted. */
  path?: string;
  /** Where its relative paths lead from. */
  folder: string;
  /** Set if the file is a user's own, which serves all projects: the one that they are in. */
  project?: string;
}

/** One of a file's servers. */
export type Entry = { name: string; draft: Draft; problem?: never } | { name: string; draft?: never; problem: string };

const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const texts = z.record(z.string(), scalar).nullish();

const entrySchema = z.looseObject({
  type: z.string().optional(),
  transport: z.string().optional(),
  description: z.string().optional(),
  command: z.union([z.string(), z.array(scalar)]).optional(),
  args: z.array(scalar).nullish(),
  cwd: z.string().nullish(),
  env: texts,
  environment: texts,
  env_vars: z.array(z.string()).optional(),
  url: z.string().optional(),
  serverUrl: z.string().optional(),
  httpUrl: z.string().optional(),
  headers: texts,
  http_headers: texts,
  env_http_headers: texts,
  bearer_token_env_var: z.string().optional(),
  bearerTokenEnvVar: z.string().optional(),
  oauth: z.union([z.boolean(), oauthSchema]).optional(),
  enabled: z.boolean().optional(),
  disabled: z.boolean().optional(),
});

const isTable = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

const isEntry = (value: unknown): boolean =>
  isTable(value) && ['command', 'url', 'serverUrl', 'httpUrl'].some((key) => value[key] && !isTable(value[key]));

export function readConfig(path: string): Config {
  const found = existsSync(path) ? statSync(path) : undefined;
  if (!found?.isFile()) throw new MaestroError('not_found', `There is no file ${path}.`);
  if (found.size > MAX_FILE_BYTES) throw new MaestroError('limit_exceeded', `${path} is larger than 16 MB.`);
  // .vscode/mcp.json and its like speak of the project that they lie in.
  const folder = /^\.(vscode|cursor|gemini|codex|zed|roo|github)$/.test(basename(dirname(path)))
    ? dirname(dirname(path))
    : dirname(path);
  try {
    return { path, folder, text: new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)) };
  } catch (error) {
    throw invalid(`${path} cannot be read as UTF-8 text: ${messageOf(error)}.`);
  }
}

/** The messages quote nothing, since the text may hold keys. */
export function parseConfig({ text: whole, path = 'The text' }: Config): unknown {
  const text = whole.replace(/^\uFEFF/, '').replace(/^[ \t]*```\w*[ \t]*\r?$/gm, '');
  if (path.toLowerCase().endsWith('.toml') || /^[ \t]*\[mcp_servers[.\]]/m.test(text)) {
    try {
      return parseToml(text);
    } catch (error) {
      throw invalid(`${path} is not valid TOML${error instanceof TomlError ? ` on line ${error.line}` : ''}.`);
    }
  }
  // A README often shows only the lines that go between the braces.
  const json = text.trimStart().startsWith('"') ? `{${text}\n}` : text;
  const errors: ParseError[] = [];
  const value: unknown = parseJsonc(json, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (!error) return value;
  const line = json.slice(0, error.offset).split(/\r\n?|\n/).length;
  throw invalid(`${path} is not valid JSON on line ${line} (${printParseErrorCode(error.error)}).`);
}

function listIn(table: Record<string, unknown>): [string, unknown][] {
  const lists = Object.entries(table).flatMap(([key, value]) =>
    [...LISTS, 'mcp.servers'].includes(key.toLowerCase()) && isTable(value) && !isEntry(value) ? [value] : [],
  );
  if (lists.length === 0) return Object.values(table).some(isEntry) ? Object.entries(table) : [];
  // VS Code's settings have `servers` inside `mcp`.
  return lists.flatMap((list) => Object.entries(isTable(list.servers) && !isEntry(list.servers) ? list.servers : list));
}

/** Gemini CLI and Copilot CLI also take a variable as $NAME. */
const braced = (values: Record<string, string>): Record<string, string> =>
  Object.fromEntries(
    Object.entries(values).map(([name, value]) => [name, value.replace(/^(Bearer )?\$([A-Z_][A-Z\d_]*)$/, '$1$${$2}')]),
  );

function definitionIn(entry: z.infer<typeof entrySchema>): Definition {
  const url = entry.httpUrl ?? entry.url ?? entry.serverUrl;
  const type = entry.httpUrl ? 'http' : (entry.type ?? entry.transport);
  if (url && entry.command && !type) throw invalid('It has both a command and a URL.');
  if (entry.command && (!url || /^(stdio|local)$/i.test(type ?? ''))) {
    const [command = '', ...args] = [entry.command, entry.args ?? []].flat();
    const passed = Object.fromEntries((entry.env_vars ?? []).map((name) => [name, reference(`${name}:-`)]));
    const env = braced({ ...passed, ...entry.environment, ...entry.env });
    return { transport: 'stdio', command, args, env, cwd: entry.cwd ?? undefined };
  }
  if (!url) throw invalid('It has neither a command nor a URL.');
  const bearer = entry.bearer_token_env_var ?? entry.bearerTokenEnvVar;
  const headers = {
    ...Object.fromEntries(Object.entries(entry.env_http_headers ?? {}).map(([key, name]) => [key, reference(name)])),
    ...(bearer && { Authorization: `Bearer ${reference(bearer)}` }),
    ...entry.http_headers,
    ...braced(entry.headers ?? {}),
  };
  return { transport: remoteTransport(url, type), url, headers, ...(isTable(entry.oauth) && { oauth: entry.oauth }) };
}

/** Fills in what only the file's own program would know, and writes opencode's variables in our way. */
function settled(text: string, { path, folder, project }: Config, { inputs = {}, preview }: Choices): string {
  const placed = path && !project ? text.replace(/\$\{(workspaceFolder|CLAUDE_PLUGIN_ROOT)\}/g, () => folder) : text;
  if (/(?<!\$)\{file:/.test(placed)) throw invalid('It takes a value from a file, with {file:...}. Give the value.');
  return placed.replace(/(?<!\$)\{env:(\w+)\}/g, '$${$1}').replace(/\$\{input:([^{}]+)\}/g, (whole, id: string) => {
    const value = Object.hasOwn(inputs, id) ? inputs[id] : preview && whole;
    if (typeof value === 'string') return value;
    throw invalid(`It needs a value for ${id}. Give "input" as ${id}=VALUE.`);
  });
}

function draftOf(name: string, value: unknown, config: Config, choices: Choices): Draft {
  if (JSON.stringify(value).length > MAX_ENTRY_CHARS) throw invalid(`It has over ${MAX_ENTRY_CHARS} characters.`);
  // Zed used to put all of it under `command`.
  const nested = isTable(value) && isTable(value.command) && { ...value.command, command: value.command.path };
  const { data: entry, error } = entrySchema.safeParse(nested || value);
  if (!entry) {
    const field = error.issues[0]?.path.join('.');
    throw invalid(field ? `Its "${field}" is of the wrong type.` : 'It is not an object.');
  }
  const unsupported = UNSUPPORTED.find((key) => entry[key]);
  if (unsupported) throw invalid(`"${unsupported}" is not supported. Give the values themselves.`);
  return {
    name,
    description: entry.description,
    definition: mapTexts(definitionIn(entry), (text) => settled(text, config, choices)),
    enabled: entry.enabled !== false && !entry.disabled,
  };
}

/** The values given for those of VS Code's inputs that it would hide. */
const passwordsIn = ({ inputs }: Record<string, unknown>, given: Choices['inputs'] = {}): string[] =>
  Object.entries(given).flatMap(([id, value]) =>
    value && [inputs].flat().some((input) => isTable(input) && input.id === id && input.password) ? [value] : [],
  );

/** Claude Code keeps the servers that were added in one project in the user's file, under that project's path. */
function projectsList({ projects }: Record<string, unknown>, { project }: Config): Map<string, unknown> {
  const own = project && isTable(projects) && projects[project];
  return new Map(isTable(own) && isTable(own.mcpServers) ? Object.entries(own.mcpServers) : []);
}

/** Fails only if the whole text is unreadable. `name` picks one server, or names one that has no name. */
export function entriesOf(config: Config, choices: Choices & { name?: string } = {}): Entry[] {
  const attempt = (name: string, make: () => Draft, folder = config.folder): Entry => {
    try {
      const draft = checkedDraft({ ...make(), source: config.path }, folder);
      return { name: draft.name, draft };
    } catch (error) {
      if (error instanceof MaestroError) return { name, problem: error.message };
      throw error;
    }
  };
  const value = parseConfig(config);
  if (!isTable(value)) return [];
  if (isServerJson(value)) return [attempt(String(value.name), () => draftOfServerJson(value, choices))];
  const own = typeof value.name === 'string' ? usableName(value.name) : undefined;
  const local = projectsList(value, config);
  const secrets = passwordsIn(value, choices.inputs);
  const list = isEntry(value)
    ? [[choices.name ?? own ?? '', value] as const]
    : [...listIn(value).filter(([key]) => !local.has(key)), ...local];
  const wanted = list.filter(([key]) => [key, usableName(key)].some((each) => each === choices.name));
  if (choices.name && wanted.length === 0 && list.length > 1)
    throw invalid(`There is no server "${choices.name}" in it. It has: ${list.map(([key]) => key).join(', ')}.`);
  return (wanted.length > 0 ? wanted : list).map(([key, entry]) =>
    attempt(
      key,
      () => {
        if (!key) throw invalid('It has no name. Give it one with "name".');
        return { ...draftOf(usableName(choices.name ?? key), entry, config, choices), secrets };
      },
      local.has(key) ? config.project : undefined,
    ),
  );
}
