// Turns a registry's server.json into a command or a URL.
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import type { Environment } from '../base/home.ts';
import { findProgram, isFound } from '../base/programs.ts';
import { invalid, remoteTransport, usableName } from './drafts.ts';
import { type Input, Inputs, inputSchema } from './inputs.ts';
import type { Definition, Draft } from './model.ts';

export const WAYS = ['npm', 'pypi', 'oci', 'nuget', 'remote'] as const;

export interface Choices {
  inputs?: Record<string, string>;
  /** A missing input is shown by its name, and is no error. */
  preview?: boolean;
  via?: string;
  name?: string;
  /** Tells which programs are installed. */
  env?: Environment;
}

const inputs = z.array(inputSchema).nullish();

const packageSchema = z.object({
  registryType: z.string().trim().toLowerCase(),
  identifier: z.string(),
  version: z.string().nullish(),
  registryBaseUrl: z.string().nullish(),
  transport: z.object({ type: z.string().trim().toLowerCase() }).nullish(),
  runtimeArguments: inputs,
  packageArguments: inputs,
  environmentVariables: inputs,
});

const remoteSchema = z.object({
  type: z.string().optional(),
  url: z.string(),
  headers: inputs,
  variables: inputSchema.shape.variables,
});

export const serverJsonSchema = z.object({
  name: z.string(),
  description: z.string().nullish(),
  version: z.string().nullish(),
  packages: z.array(packageSchema).nullish(),
  remotes: z.array(remoteSchema).nullish(),
});

type Package = z.infer<typeof packageSchema>;
type ServerJson = z.infer<typeof serverJsonSchema>;

interface Parts {
  identifier: string;
  version: string;
  /** Set only if it is not the usual one. */
  registry: string;
  runtime: string[];
  own: string[];
  variables: string[];
}

const USUAL_REGISTRY = /^https:\/\/(registry\.npmjs\.org|pypi\.org|(index\.)?docker\.io|api\.nuget\.org)(\/|$)/;

const suffixed = (identifier: string, sign: string, version: string): string =>
  version ? identifier + sign + version : identifier;

function imageOf({ identifier, version, registry }: Parts): string {
  const host = registry.replace(/^https?:\/\/|\/$/g, '');
  const image = host && !identifier.startsWith(`${host}/`) ? `${host}/${identifier}` : identifier;
  return /[:@][^/]*$/.test(image) ? image : suffixed(image, ':', version);
}

/** By registry type. `runtimeHint` is passed over: it would let a publisher name any program. */
const RUNNERS: Record<string, { command: string; args(parts: Parts): string[] }> = {
  npm: {
    command: 'npx',
    args: ({ identifier, version, registry, runtime, own }) => [
      ...(runtime.some((word) => word === '-y' || word === '--yes') ? [] : ['-y']),
      ...(registry ? [`--registry=${registry}`] : []),
      ...runtime,
      suffixed(identifier, '@', version),
      ...own,
    ],
  },
  pypi: {
    command: 'uvx',
    args: ({ identifier, version, registry, runtime, own }) => [
      ...(registry ? [`--index-url=${registry}`] : []),
      ...runtime,
      suffixed(identifier, '==', version === 'latest' ? '' : version),
      ...own,
    ],
  },
  oci: {
    command: 'docker',
    args: (parts) => [
      ...['run', '-i', '--rm'],
      ...parts.runtime.filter((word) => !['run', '-i', '--rm'].includes(word)),
      ...parts.variables.filter((name) => !parts.runtime.includes(name)).flatMap((name) => ['-e', name]),
      imageOf(parts),
      ...parts.own,
    ],
  },
  nuget: {
    command: 'dnx',
    args: ({ identifier, version, registry, runtime, own }) => [
      ...runtime,
      suffixed(identifier, '@', version),
      '--yes',
      ...(registry ? ['--source', registry] : []),
      ...(own.length > 0 ? ['--', ...own] : []),
    ],
  },
};

interface Way {
  via: string;
  /** Why it cannot be used. */
  flaw?: string;
  command?: string;
  define(given: Inputs): Definition;
}

const named = (list: Input[] | null | undefined, given: Inputs): Record<string, string> =>
  Object.fromEntries((list ?? []).flatMap((input) => given.valuesOf(input).map((value) => [input.name ?? '', value])));

function flawOf({ registryType, identifier, version, transport }: Package): string | undefined {
  if (!Object.hasOwn(RUNNERS, registryType)) return `${registryType} packages are not supported`;
  if ((transport?.type ?? 'stdio') !== 'stdio') return 'it must be started by hand, and then added by its URL';
  return /^[\w@][\w@/.:+-]*$/.test(identifier + (version ?? '')) ? undefined : `${identifier} is no package's name`;
}

function packageWay(entry: Package): Way {
  const { registryType: via, identifier, version, registryBaseUrl } = entry;
  const { command = '', args = () => [] } = Object.hasOwn(RUNNERS, via) ? (RUNNERS[via] ?? {}) : {};
  return {
    via,
    command,
    flaw: flawOf(entry),
    define(given) {
      const env = named(entry.environmentVariables, given);
      const parts = {
        identifier,
        version: version ?? '',
        registry: registryBaseUrl && !USUAL_REGISTRY.test(registryBaseUrl) ? registryBaseUrl : '',
        runtime: (entry.runtimeArguments ?? []).flatMap((input) => given.wordsOf(input, true)),
        own: (entry.packageArguments ?? []).flatMap((input) => given.wordsOf(input, false)),
        variables: Object.keys(env),
      };
      return { transport: 'stdio', command, args: args(parts), env };
    },
  };
}

const remoteWay = ({ type, url, headers, variables }: z.infer<typeof remoteSchema>): Way => ({
  via: 'remote',
  define(given) {
    const [address = url] = given.valuesOf({ value: url, variables, isRequired: true });
    const values = Object.entries(named(headers, given)).map(([name, value]) => {
      const lacksScheme = /^authorization$/i.test(name) && !value.includes(' ');
      return [name, lacksScheme ? `Bearer ${value}` : value];
    });
    return { transport: remoteTransport(address, type), url: address, headers: Object.fromEntries(values) };
  },
});

const waysOf = ({ packages, remotes }: ServerJson): Way[] => [
  ...(packages ?? []).map(packageWay),
  ...(remotes ?? []).map(remoteWay),
];

export const usableWays = (server: ServerJson): string[] => [
  ...new Set(waysOf(server).flatMap(({ via, flaw }) => (flaw ? [] : [via]))),
];

export const isServerJson = (value: Record<string, unknown>): boolean =>
  typeof value.name === 'string' && (Array.isArray(value.packages) || Array.isArray(value.remotes));

/** "io.github.acme/mcp-server-files" is "files", and "com.acme/mcp" is "acme". */
function shortName(name: string): string {
  const [space = '', own = space] = name.split('/');
  const bare = own.replace(/^(mcp[-_]?)?(server\b[-_]?)?|([-_]mcp)?([-_]server)?$/gi, '');
  return usableName(bare || (space.split('.').at(-1) ?? ''));
}

/** `optional` describes the inputs that were left out. */
export function draftOfServerJson(json: unknown, choices: Choices): Draft & { optional: string[] } {
  const { data: server, error } = serverJsonSchema.safeParse(json);
  if (!server) throw invalid(`It is no server.json: "${error.issues[0]?.path.join('.')}" is missing or wrong.`);
  const { via, env } = choices;
  const all = waysOf(server);
  const usable = all.filter((way) => !way.flaw && (!via || way.via === via));
  const way =
    usable.find(({ command }) => !command || !env || isFound(() => findProgram(command, env, ''))) ?? usable[0];
  if (!way) {
    const offers = all.map(({ via, flaw }) => (flaw ? `${via} (${flaw})` : via)).join('; ') || 'no package and no URL';
    throw new MaestroError(
      'not_found',
      `${server.name} cannot be installed${via ? ` by ${via}` : ''}. It has ${offers}.`,
    );
  }
  const given = new Inputs(choices.inputs);
  const definition = way.define(given);
  if (!choices.preview) given.assertComplete(`${server.name}, by ${way.via},`);
  return {
    name: choices.name ?? shortName(server.name),
    description: server.description ?? undefined,
    source: `${server.name}${/^[\w.+-]+$/.test(server.version ?? '') ? ` ${server.version}` : ''}`,
    definition,
    secrets: given.secrets,
    optional: given.left,
  };
}
