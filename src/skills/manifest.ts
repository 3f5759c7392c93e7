// SKILL.md: read leniently, written strictly.
import type { Document } from 'yaml';
import { MaestroError } from '../base/errors.ts';

export type Yaml = Pick<typeof import('yaml'), 'parseDocument' | 'isMap'>;

/** The library is large, so callers load it when they first need it. */
export const loadYaml = (): Promise<Yaml> => import('yaml');

export const MANIFEST = 'SKILL.md';
/** In order of preference. */
export const MANIFEST_NAMES = [MANIFEST, 'skill.md'];
export const MAX_MANIFEST_BYTES = 1024 * 1024;
export const MAX_NAME_CHARS = 64;
export const MAX_DESCRIPTION_CHARS = 1024;
export const STRICT_NAME = /^[a-z\d]+(-[a-z\d]+)*$/;
export const NAME_RULE = `up to ${MAX_NAME_CHARS} lower-case letters and digits, with single hyphens between them`;
export const INVOCATIONS = ['both', 'agent', 'user'] as const;

const MAX_FRONTMATTER_CHARS = 32 * 1024;
const SWITCHES = ['disable-model-invocation', 'user-invocable'];
const FRONTMATTER = /^\s*---[ \t]*\n(.*?)(?<=\n)---[ \t]*(?:\n|$)/s;

export interface Fields {
  name: string;
  description: string;
  invocation: (typeof INVOCATIONS)[number];
  allowedTools: string[];
  instructions: string;
}

export interface Manifest extends Fields {
  /** Its author does not offer it. */
  internal: boolean;
  warnings: string[];
  /** Some agents would pass it over as it is written. */
  needsRepair: boolean;
}

const invalid = (message: string): MaestroError => new MaestroError('invalid_input', message);

export const decode = (bytes: Uint8Array): string => new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);

const parse = (yaml: Yaml, text: string, schema = 'failsafe'): Document =>
  yaml.parseDocument(text, { schema, uniqueKeys: false, prettyErrors: false });

/** Puts quotes round each value that is not YAML as it stands, such as `Use when: editing`. */
function quoted(yaml: Yaml, frontmatter: string): string {
  const mend = (entry: string): string => {
    const [, key, value = ''] = /^( *[\w-]+):(.*)$/s.exec(entry) ?? [];
    if (!key || parse(yaml, entry).errors.length === 0) return entry;
    const [first, ...below] = entry.split('\n');
    if (/^[ \t]*\n\s+[\w-]+:/.test(value)) return [first, ...below.map(mend)].join('\n');
    return `${key}: ${JSON.stringify(value.trim().replace(/\s+/g, ' '))}`;
  };
  const entries = frontmatter.split(/\n(?=[\w-]+:|#)/);
  return entries.map(mend).join('\n');
}

function split(yaml: Yaml, text: string): { frontmatter: string; document: Document; body: string; flaw?: string } {
  const clean = text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  if (clean.includes('\0')) throw invalid('it is not UTF-8 text');
  const [whole = '', given = ''] = FRONTMATTER.exec(clean) ?? [];
  if (!whole && /^\s*---[ \t]*\n/.test(clean)) throw invalid('its frontmatter has no closing "---" line');
  if (given.length > MAX_FRONTMATTER_CHARS)
    throw invalid(`its frontmatter has more than ${MAX_FRONTMATTER_CHARS} characters`);
  const asGiven = parse(yaml, given);
  const flaw = asGiven.errors[0]?.message;
  const frontmatter = flaw ? quoted(yaml, given) : given;
  const document = flaw ? parse(yaml, frontmatter) : asGiven;
  if (document.errors.length > 0) throw invalid(`its frontmatter is not YAML (${flaw})`);
  if (document.contents && !yaml.isMap(document.contents)) throw invalid('its frontmatter has no "name: value" lines');
  return { frontmatter, document, body: clean.slice(whole.length), flaw };
}

function valuesOf(document: Document): Record<string, unknown> {
  try {
    return document.toJS() ?? {};
  } catch {
    throw invalid('its frontmatter has a value that starts with "*" and is no usable alias; put quotes round it');
  }
}

const textOf = (value: unknown): string =>
  (Array.isArray(value) ? `[${value.join(', ')}]` : typeof value === 'string' ? value : '').trim();

const isOn = (value: unknown): boolean => /^(true|yes|on|1)$/i.test(textOf(value));
const isOff = (value: unknown): boolean => /^(false|no|off|0)$/i.test(textOf(value));

/** Spaces and commas part the entries, except inside brackets: `Bash(git add *)` is one. */
export const toolsIn = (given: unknown): string[] =>
  [given].flat().flatMap((each) => textOf(each).match(/(?:\((?:[^()]|\([^()]*\))*\)|[^\s,])+/g) ?? []);

/** `folder` is the name of the skill's folder. Fails with words that complete "cannot be read: ...". */
export function readManifest(yaml: Yaml, text: string, folder: string): Manifest {
  const { document, body, flaw } = split(yaml, text);
  const values = valuesOf(document);
  const [ownName, ownDescription] = [textOf(values.name), textOf(values.description)];
  const name = ownName || folder;
  const description = ownDescription || (/[^\s#].*/.exec(body)?.[0] ?? '').trim().slice(0, MAX_DESCRIPTION_CHARS);
  if (!description) throw invalid('it has neither a description nor instructions');
  const byUserOnly = isOn(values['disable-model-invocation']);
  const byAgentOnly = isOff(values['user-invocable']);
  const hasRepeats = yaml.isMap(document.contents) && document.contents.items.length > Object.keys(values).length;
  const isLoose =
    Array.isArray(values['argument-hint']) ||
    SWITCHES.some((key) => /^(yes|no|on|off|0|1)$/i.test(textOf(values[key])));
  const warnings = [
    hasRepeats && 'Its frontmatter has a key twice, and the last one counts.',
    flaw && 'Its frontmatter is not valid YAML, and was read as if its values had quotes.',
    !ownName && "It has no name, so it goes by its folder's.",
    !ownDescription && 'It has no description, so its first line stands in.',
    !(STRICT_NAME.test(name) && name.length <= MAX_NAME_CHARS) && `A name should be ${NAME_RULE}.`,
    description.length > MAX_DESCRIPTION_CHARS && `Its description has more than ${MAX_DESCRIPTION_CHARS} characters.`,
    byUserOnly && byAgentOnly && 'Neither the agent nor the user may invoke it.',
  ];
  return {
    name,
    description,
    invocation: byUserOnly ? 'user' : byAgentOnly ? 'agent' : 'both',
    allowedTools: toolsIn(values['allowed-tools']),
    instructions: body.replace(/^\n+/, ''),
    internal: isOn(Object(values.metadata).internal),
    warnings: warnings.filter((warning) => typeof warning === 'string'),
    needsRepair:
      Boolean(flaw) ||
      hasRepeats ||
      isLoose ||
      !text.startsWith('---') ||
      !ownName ||
      ownName !== slugOf(ownName) ||
      !ownDescription ||
      description.length > MAX_DESCRIPTION_CHARS,
  };
}

/** The text with these fields set, and frontmatter that the strictest agent takes. Other keys and comments stay. */
export function withFields(yaml: Yaml, text: string, fields: Partial<Fields>): string {
  const { frontmatter, body, document: asRead } = split(yaml, text);
  const values = valuesOf(asRead);
  const { name, description, invocation, allowedTools, instructions } = fields;
  const document = parse(yaml, frontmatter, 'core');
  const set = (key: string, value: unknown): unknown =>
    value === undefined ? document.has(key) && document.delete(key) : document.set(key, document.createNode(value));
  if (yaml.isMap(document.contents))
    document.contents.items = [...new Map(document.contents.items.map((item) => [String(item.key), item])).values()];
  if (Array.isArray(values['argument-hint'])) set('argument-hint', textOf(values['argument-hint']));
  for (const key of SWITCHES) if (isOn(values[key]) || isOff(values[key])) set(key, isOn(values[key]));
  if (name !== undefined) set('name', name);
  if (description !== undefined) set('description', description.slice(0, MAX_DESCRIPTION_CHARS).toWellFormed());
  if (invocation) set('disable-model-invocation', invocation === 'user' || undefined);
  if (invocation) set('user-invocable', invocation === 'agent' ? false : undefined);
  if (allowedTools) set('allowed-tools', allowedTools.join(' ') || undefined);
  const rest = instructions === undefined ? body : `\n${instructions.trimEnd()}\n`;
  return `---\n${document.toString({ lineWidth: 0, flowCollectionPadding: false })}---\n${rest}`;
}

/** The `skills` CLI's rule, so that both give a skill the same folder, within the length that all agents take. */
export const slugOf = (name: string): string =>
  name
    .toLowerCase()
    .replace(/[^a-z\d._]+/g, '-')
    .slice(0, MAX_NAME_CHARS)
    .replace(/^[.-]+|[.-]+$/g, '');

/** `fallback` serves a name that has no Latin letter or digit. */
export function folderNameOf(name: string, fallback: string): string {
  if (/[/\\]|^\.+$/.test(name))
    throw invalid(`The name ${JSON.stringify(name)} is a path, which could lead outside the skill's folder.`);
  const slug = slugOf(name) || slugOf(fallback);
  if (slug) return slug;
  throw invalid(`No folder can be named after the skill ${JSON.stringify(name)}. A name should be ${NAME_RULE}.`);
}

export function readManifestAt(yaml: Yaml, text: string, folder: string, where: string): Manifest {
  try {
    return readManifest(yaml, text, folder);
  } catch (error) {
    throw error instanceof MaestroError ? invalid(`${where} cannot be read: ${error.message}.`) : error;
  }
}
