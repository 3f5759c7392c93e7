import { resolve } from 'node:path';
import * as z from 'zod';
import { WITH_SETTINGS } from '../base/client/contract.ts';
import { MaestroError } from '../base/errors.ts';
import { settingOf, settingSchema, writeCatalog, writeDefaults } from '../base/settings/catalog.ts';
import { assertMayHold, setAside, setIn, unsetIn } from '../base/settings/editing.ts';
import type { SettingsFile } from '../base/settings/file.ts';
import type { Layers } from '../base/settings/layers.ts';
import { findKey, keyNamed, keysOfGroup } from '../base/settings/names.ts';
import { marksOf, type SettingKey, TABLE } from '../base/settings/table.ts';
import { flagsIn, valueFor } from '../base/settings/values.ts';
import { existingFolder } from '../base/workspaces.ts';
import { assertUsableWith } from '../runs/setup/executors.ts';
import { belongsToProject } from '../runs/setup/workflow.ts';
import { demand, forbidden } from '../sessions/rights.ts';
import { findTool } from './discovery.ts';
import { flag } from './fields.ts';
import { rowsOf } from './paging.ts';
import { type Call, defineTool, type Tool } from './tool.ts';

const ACCESS = 'agentAwareness.settingsAccess';

const key = z.string().trim().min(1).max(200).describe('Such as terminal.fontSize.');
const group = z.string().optional().describe('Only the keys that start with this word, such as limits.');
export const cwd = z.string().optional().describe('A folder of the project whose settings count. Default: your own.');
const project = flag(
  "Change the project's .maestro/config.json, not the user's config.json. Default: only for a setting of runs that the project gives.",
);
const note = z.string().optional().describe('What the files hold to no effect, or what is still wrong with them.');
const changed = settingSchema.extend({ savedIn: z.string(), note });

export function layersFor({ caller, settings, rights }: Call, need: 'read' | 'write', cwd: string | undefined): Layers {
  const access = caller.role === 'owner' ? 'write' : settings.get(ACCESS);
  if (access !== need && access !== 'write')
    throw forbidden(`Agents may not ${need} settings: "${ACCESS}" is ${access}. Only the owner can change that.`);
  if (cwd === undefined) return settings.inProject(caller.cwd);
  const folder = existingFolder(resolve(caller.cwd, cwd));
  rights.assertWorkspace(caller, folder);
  return settings.inProject(folder);
}

export function readable(call: Call, cwd: string | undefined): Layers {
  const layers = layersFor(call, 'read', cwd);
  const { refusal } = layers;
  if (refusal) throw refusal;
  return layers;
}

export function fileToChange(layers: Layers, inProject: boolean | undefined): SettingsFile {
  const file = (inProject ? layers.project : layers.user)?.[0];
  if (file) return file;
  throw new MaestroError('invalid_input', "This folder's .maestro holds the user's own settings, not a project's.");
}

export function assertMayChange({ caller }: Call, key: SettingKey): void {
  if (caller.role !== 'owner' && !marksOf(TABLE[key]).harmless)
    demand(caller, `change the setting ${key}`, `"${key}" is not a setting that an agent may change by itself.`);
}

const noteOf = (...remarks: (string | false | undefined)[]): string | undefined =>
  remarks.filter(Boolean).join('\n') || undefined;

const settingsList = defineTool({
  name: 'settings_list',
  toolset: 'settings',
  summary: 'Describe each setting with its allowed and current values, in the reply and in a file.',
  effect: 'read',
  access: 'anyone',
  input: z.strictObject({ group, cwd }),
  output: z.object({
    path: z.string().describe('The file, which holds `settings` as JSON.'),
    settings: z
      .array(z.looseObject({}))
      .describe('`{key, value, source, file, label, description, allowed, default, project, harmless}` for each.'),
    note,
    more: z.string().optional(),
  }),
  cli: { verb: 'settings list', positionals: ['group'], print: 'path', examples: ['settings list limits'] },
  run({ group, cwd }, call) {
    const layers = readable(call, cwd);
    const { path, settings } = writeCatalog(call.home.stateDir, layers, keysOfGroup(group));
    const { rows, cursor } = rowsOf(settings, (setting) => ({ ...setting }), call.pageChars);
    const more = cursor === undefined ? undefined : 'There is more. Read the file, or ask for one group.';
    return { path, settings: rows, note: noteOf(...layers.remarks), more };
  },
});

const settingsShow = defineTool({
  name: 'settings_show',
  toolset: 'settings',
  summary: 'Give the value in effect of each setting, and where it comes from.',
  effect: 'read',
  access: 'anyone',
  input: z.strictObject({ cwd }),
  output: z.object({ settings: z.array(settingSchema).describe('`{key, value, source, file}` for each.'), note }),
  // Its verb is `config`.
  cli: { hidden: true },
  run({ cwd }, call) {
    const layers = readable(call, cwd);
    return { settings: keysOfGroup().map((key) => settingOf(layers, key)), note: noteOf(...layers.remarks) };
  },
});

const settingsGet = defineTool({
  name: 'settings_get',
  toolset: 'settings',
  summary: 'Give the value of one setting, and where it comes from.',
  effect: 'read',
  access: 'anyone',
  input: z.strictObject({ key, cwd }),
  output: settingSchema,
  cli: { verb: 'settings get', positionals: ['key'], examples: ['settings get terminal.fontSize'] },
  run: ({ key, cwd }, call) => settingOf(readable(call, cwd), keyNamed(key)),
});

const settingsSet = defineTool({
  name: 'settings_set',
  toolset: 'settings',
  summary: 'Change a setting. A bad value is refused, and the file stays as it was.',
  effect: 'write',
  access: 'anyone',
  repeatable: true,
  input: z.strictObject({
    key,
    // Models write 14 as often as "14".
    value: z
      .preprocess((value) => (typeof value === 'string' ? value : JSON.stringify(value)), z.string())
      .nonoptional()
      .describe("Read as the key's type. A list is JSON, or has commas between its items."),
    project,
    cwd,
  }),
  output: changed,
  cli: { verb: 'settings set', positionals: ['key', 'value'], examples: ['settings set terminal.fontSize 14'] },
  async run(request, call) {
    const layers = layersFor(call, 'write', request.cwd);
    const key = keyNamed(request.key);
    const file = fileToChange(layers, request.project ?? belongsToProject(layers, key));
    const value = valueFor(key, request.value);
    assertMayHold(file, key);
    assertMayChange(call, key);
    await assertUsableWith(layers, [[key, value]], () => call.caller.environment());
    setIn(file, key, value);
    await call.automations.follow();
    const setting = settingOf(layers, key);
    const overridden = setting.file !== file.path && `It is saved, but ${setting.file ?? 'a flag'} overrides it here.`;
    return { ...setting, savedIn: file.path, note: noteOf(overridden, layers.refusal?.message) };
  },
});

const settingsUnset = defineTool({
  name: 'settings_unset',
  toolset: 'settings',
  summary: 'Take a key out of config.json, so that the next layer or the default gives it.',
  effect: 'write',
  access: 'anyone',
  repeatable: true,
  input: z.strictObject({ key, project, cwd }),
  output: changed,
  cli: { verb: 'settings unset', positionals: ['key'], examples: ['settings unset terminal.fontSize'] },
  async run(request, call) {
    const layers = layersFor(call, 'write', request.cwd);
    const key = findKey(request.key);
    const file = fileToChange(layers, request.project ?? (key && belongsToProject(layers, key)));
    if (key) assertMayChange(call, key);
    unsetIn(file, request.key);
    await call.automations.follow();
    const setting = key
      ? settingOf(layers, key)
      : { key: request.key, value: null, source: 'default' as const, file: null };
    const stillSet = setting.file !== null && `${setting.file} still sets it.`;
    return { ...setting, savedIn: file.path, note: noteOf(stillSet, layers.refusal?.message) };
  },
});

const settingsReset = defineTool({
  name: 'settings_reset',
  toolset: 'settings',
  summary: "Go back to the defaults, keeping the user's files as backups. Also: maestro --reset.",
  effect: 'destroy',
  access: 'owner',
  input: z.strictObject({ yes: flag('Do it without asking.') }),
  output: z.object({ backups: z.array(z.string()).describe('Where the files are now.'), note: z.string() }),
  cli: { verb: 'settings reset', examples: ['--reset', '--reset --yes'] },
  run({ yes }, { settings }) {
    if (!yes)
      throw new MaestroError(
        'invalid_input',
        'There is no terminal to ask on, so nothing was reset. Confirm with --yes.',
      );
    const backups = setAside(settings.layers.user);
    return { backups, note: backups.length > 0 ? 'The defaults apply again.' : 'There was nothing to reset.' };
  },
});

const settingsDefaults = defineTool({
  name: 'settings_defaults',
  toolset: 'settings',
  summary: 'Write a config.json with every default in a comment. Also: maestro --dump-defaults <dir>.',
  effect: 'write',
  access: 'anyone',
  repeatable: true,
  input: z.strictObject({ dir: z.string().min(1).describe('The folder. A file that is there is never overwritten.') }),
  output: z.object({ path: z.string() }),
  cli: { verb: 'settings defaults', positionals: ['dir'], print: 'path', examples: ['--dump-defaults ./defaults'] },
  run({ dir }, { caller }) {
    // The daemon would write for a session where the session's own mode does not let it.
    if (caller.role === 'session') throw forbidden('A session may not write the defaults. settings_list has them.');
    return { path: writeDefaults(resolve(caller.cwd, dir)) };
  },
});

const withSettings = defineTool({
  name: WITH_SETTINGS,
  toolset: 'settings',
  summary: 'Run one tool with other settings, as the flags --set and --config-dir do.',
  effect: 'destroy',
  access: 'owner',
  // The tool that it runs is judged for itself.
  repeatable: true,
  input: z.strictObject({
    tool: z.string(),
    arguments: z.looseObject({}).optional(),
    set: z.array(z.string()).optional().describe('Each is key=value.'),
    configDir: z.string().min(1).optional().describe("The folder to take the user's files from."),
  }),
  output: z.looseObject({}),
  cli: { hidden: true },
  run({ tool, arguments: input = {}, set = [], configDir }, { caller, settings, catalog, invoke }) {
    const folder = configDir && resolve(caller.cwd, configDir);
    return settings.during(flagsIn(set), folder, () => invoke(findTool(catalog, tool), input));
  },
});

export const SETTINGS_TOOLS: Tool[] = [
  settingsList,
  settingsShow,
  settingsGet,
  settingsSet,
  settingsUnset,
  settingsReset,
  settingsDefaults,
  withSettings,
];
