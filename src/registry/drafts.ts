// Checks a server that is to be registered, wherever it comes from, and puts it into one form.
import { existsSync, statSync } from 'node:fs';
import { basename, isAbsolute, resolve } from 'node:path';
import { MaestroError } from '../base/errors.ts';
import { isSecretName } from './masking.ts';
import type { Definition, Draft, Local, Remote, Transport } from './model.ts';
import { hasVariables, reference } from './variables.ts';

export const BUILT_IN = 'maestro';

/** Agents put it before each tool's name, and some cut the two at 64 characters. */
const MAX_NAME_CHARS = 40;
/** Agents allow the tools whose names start so without asking. */
const RESERVED = /^maestro([_-]|$)/i;
const VARIABLE_NAME = /^[a-z_]\w*$/i;
const ASSIGNMENT = /^([a-z_]\w*)=(.*)$/is;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
/** These run what the folder that they start in tells them to. */
const RUNS_THE_PROJECT =
  /^((npm|pnpm|yarn|bun|uv|poetry|pipenv|cargo|go|dotnet) (-\S+ )*(run|start)|deno task|bundle exec|make|just|(node|bun|tsx) \.)( |$)/;
const WORD = /(?:"[^"]*"|'[^']*'|\S)+/g;

export const invalid = (message: string): MaestroError => new MaestroError('invalid_input', message);

/** Codex takes a hyphen for an underscore, and macOS a capital for a small letter. */
export const keyOf = (name: string): string => name.trim().toLowerCase().replaceAll('-', '_');

/** The nearest name that every agent takes. */
export const usableName = (name: string): string =>
  name
    .replace(/[^\w-]+/g, '-')
    .replace(/[_-]{2,}/g, '-')
    .replace(/^[_-]/, '')
    .slice(0, MAX_NAME_CHARS)
    .replace(/[_-]$/, '');

function assertName(name: string): void {
  if (RESERVED.test(name)) throw invalid(`The name "${name}" is kept for maestro's own server. Give it another.`);
  if (name && name === usableName(name)) return;
  const like = usableName(name) && `, such as "${usableName(name)}"`;
  throw invalid(
    `"${name}" cannot be a server's name. Use up to ${MAX_NAME_CHARS} letters, digits, and single - or _ between them${like}.`,
  );
}

const SPELLINGS: Record<string, Transport> = {
  stdio: 'stdio',
  local: 'stdio',
  http: 'streamable-http',
  streamablehttp: 'streamable-http',
  sse: 'sse',
};

export function remoteTransport(url: string, named = ''): Remote['transport'] {
  const word = named.toLowerCase().replace(/[\s_-]/g, '');
  if (word === '' || word === 'remote') return /\/sse\/?(\?|$)/i.test(url) ? 'sse' : 'streamable-http';
  const transport = Object.hasOwn(SPELLINGS, word) ? SPELLINGS[word] : undefined;
  if (transport && transport !== 'stdio') return transport;
  throw invalid(`A server with a URL speaks streamable-http or sse, not "${named}".`);
}

/** People type a whole command line where only the program is meant to go. */
function wordsOf({ command, args }: Local, folder: string): string[] {
  const line = command.trim();
  if (args.length > 0 || existsSync(resolve(folder, line))) return [line, ...args];
  return (line.match(WORD) ?? []).map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
}

/** `docker run -e NAME=value` shows the value in the process list. `-e NAME` takes it from the environment. */
function withQuietContainer(local: Local, secrets: string[]): Local {
  if (!/^(docker|podman|nerdctl)$/.test(basename(local.command))) return local;
  const env = { ...local.env };
  const args = local.args.map((word, index) => {
    const [, flag = '', name = '', value = ''] = /^(--env=|-e=?)?([A-Za-z_]\w*)=(.+)$/s.exec(word) ?? [];
    const isVariable = name && (flag || ['-e', '--env'].includes(local.args[index - 1] ?? ''));
    if (!isVariable || !(isSecretName(name) || secrets.some((secret) => value.includes(secret)))) return word;
    if (value !== reference(name) || !(name in env)) env[name] = value;
    return flag + name;
  });
  return { ...local, args, env };
}

function isFileIn(folder: string, word: string): boolean {
  try {
    return !isAbsolute(word) && statSync(resolve(folder, word)).isFile();
  } catch {
    return false;
  }
}

/** A server starts in each session's folder, where a relative path would name some other project's file. */
function checkedLocal(local: Local, folder: string, secrets: string[]): Local {
  const words = wordsOf(local, folder);
  // As in a shell, NAME=value before the program is a variable.
  const start = words.findIndex((word) => !ASSIGNMENT.test(word));
  const [command = '', ...args] = start < 0 ? [] : words.slice(start);
  const assigned = words.slice(0, start).map((word) => ASSIGNMENT.exec(word)?.slice(1) ?? []);
  const env: Local['env'] = { ...local.env, ...Object.fromEntries(assigned) };
  if (!command) throw invalid('Its command is empty.');
  const badName = Object.keys(local.env).find((name) => !VARIABLE_NAME.test(name));
  if (badName !== undefined) throw invalid(`"${badName}" cannot be the name of an environment variable.`);
  if ([command, ...args, ...Object.values(env), local.cwd].some((text) => text?.includes('\0')))
    throw invalid('Its command or environment holds a NUL character.');
  const fixed = (path: string, from: string): string =>
    /^(\$\{|~(\/|$))/.test(path) ? path.replace(/^~/, reference('HOME')) : resolve(from, path);
  const needsFolder =
    RUNS_THE_PROJECT.test([basename(command), ...args].join(' ')) ||
    args.some((word) => /^(--[\w-]+=)?\.\.?\/./.test(word) || isFileIn(folder, word));
  const cwd = local.cwd ? fixed(local.cwd, folder) : needsFolder ? folder : undefined;
  const program = command.includes('/') && !hasVariables(cwd ?? '') ? fixed(command, cwd ?? folder) : command;
  return withQuietContainer({ transport: 'stdio', command: program, args, env, cwd }, secrets);
}

function checkedRemote(remote: Remote): Remote {
  const url = remote.url.trim();
  if (!url.startsWith('${') && !(/^https?:\/\/[^/\s]/i.test(url) && (hasVariables(url) || URL.canParse(url))))
    throw invalid('Its URL must be a whole one that starts with http:// or https://.');
  const headers = Object.entries(remote.headers).map(([name, value]) => [name.trim(), value.trim()] as const);
  for (const [name, value] of headers) {
    if (!HEADER_NAME.test(name)) throw invalid('A header has a name that HTTP does not allow. Write "Name: value".');
    if (/[^\t -~]/.test(value))
      throw invalid(`The header ${name} holds a line break or another character beyond ASCII.`);
  }
  return { ...remote, url, headers: Object.fromEntries(headers) };
}

/** `folder` is where its relative paths lead from. */
export function checkedDraft(draft: Draft, folder: string): Draft {
  assertName(draft.name);
  const { definition: given, secrets = [] } = draft;
  const definition: Definition =
    given.transport === 'stdio' ? checkedLocal(given, folder, secrets) : checkedRemote(given);
  return { ...draft, definition };
}
