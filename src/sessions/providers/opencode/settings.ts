// Reads the user's own opencode settings, where ours must be added to them.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { type ParseError, parse } from 'jsonc-parser';
import { MaestroError } from '../../../base/errors.ts';
import type { Environment } from '../../../base/home.ts';

type Settings = Record<string, unknown>;

const isGroup = (value: unknown): value is Settings =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function parseSettings(text: string, source: string): Settings {
  const errors: ParseError[] = [];
  const settings: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  if (errors.length === 0 && isGroup(settings)) return settings;
  throw new MaestroError('invalid_input', `opencode's settings in ${source} are not a valid JSON object. Mend them.`);
}

/** opencode fills these in before it parses, so they may stand outside quotes. Strings are matched to be passed over. */
const BARE_PLACEHOLDER = /("(?:[^"\\\n]|\\.)*")|\{(?:env|file):[^}]+\}/g;

/** With its server on, opencode exits over a broken file and scrolls the reason off the screen, so it is refused here. */
function readSettings(path: string): Settings {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return {};
  const text = new TextDecoder().decode(readFileSync(path));
  return parseSettings(
    text.replace(BARE_PLACEHOLDER, (_all, quoted?: string) => quoted ?? 'null'),
    path,
  );
}

export const inlineSettings = (env: Environment): Settings =>
  parseSettings(env.OPENCODE_CONFIG_CONTENT ?? '', 'OPENCODE_CONFIG_CONTENT');

export function merged(theirs: Settings, ours: object): Settings {
  const entries = Object.entries(ours).map(([key, value]) => {
    // One word stands for a rule for everything.
    const before = key === 'permission' && typeof theirs[key] === 'string' ? { '*': theirs[key] } : theirs[key];
    return [key, isGroup(before) && isGroup(value) ? merged(before, value) : value];
  });
  return { ...theirs, ...Object.fromEntries(entries) };
}

/** The user's own OPENCODE_TUI_CONFIG, fit for another folder, with one more plugin. */
export function tuiSettings({ OPENCODE_TUI_CONFIG }: Environment, cwd: string, plugin: string): Settings {
  const path = resolve(cwd, OPENCODE_TUI_CONFIG ?? '');
  const theirs = OPENCODE_TUI_CONFIG ? readSettings(path) : {};
  const moved = (entry: unknown): unknown => {
    if (Array.isArray(entry)) return [moved(entry[0]), ...entry.slice(1)];
    return typeof entry === 'string' && entry.startsWith('.') ? resolve(dirname(path), entry) : entry;
  };
  return { ...theirs, plugin: [plugin, ...(Array.isArray(theirs.plugin) ? theirs.plugin.map(moved) : [])] };
}

/** From the repository's root down to `folder`. */
const foldersDownTo = (folder: string): string[] =>
  existsSync(join(folder, '.git')) || folder === dirname(folder)
    ? [folder]
    : [...foldersDownTo(dirname(folder)), folder];

/** In opencode's order, where the last one wins. */
function allSettings(env: Environment, cwd: string): Settings[] {
  const { HOME = '', XDG_CONFIG_HOME = join(HOME, '.config'), OPENCODE_CONFIG, OPENCODE_CONFIG_DIR } = env;
  const filesIn = (folder: string): string[] => ['opencode.json', 'opencode.jsonc'].map((name) => join(folder, name));
  const project = /^(1|true)$/i.test(env.OPENCODE_DISABLE_PROJECT_CONFIG ?? '') ? [] : foldersDownTo(cwd);
  const files = [
    join(XDG_CONFIG_HOME, 'opencode/config.json'),
    ...filesIn(join(XDG_CONFIG_HOME, 'opencode')),
    ...(OPENCODE_CONFIG ? [OPENCODE_CONFIG] : []),
    ...project.flatMap(filesIn),
    ...[...project.toReversed(), HOME].flatMap((folder) => filesIn(join(folder, '.opencode'))),
    ...(OPENCODE_CONFIG_DIR ? filesIn(OPENCODE_CONFIG_DIR) : []),
  ];
  return [...files.map((file) => readSettings(resolve(cwd, file))), inlineSettings(env)];
}

export const chosenShell = (env: Environment, cwd: string): string | undefined =>
  allSettings(env, cwd)
    .map(({ shell }) => shell)
    .findLast((shell) => typeof shell === 'string');

/** Those that the user's own settings choose or define. */
export const modelsNamed = (env: Environment): string[] =>
  allSettings(env, '/').flatMap(({ model, provider }) => [
    ...(typeof model === 'string' ? [model] : []),
    ...Object.entries(isGroup(provider) ? provider : {}).flatMap(([name, own]) =>
      Object.keys(isGroup(own) && isGroup(own.models) ? own.models : {}).map((id) => `${name}/${id}`),
    ),
  ]);
