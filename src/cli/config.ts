// The flags and verbs for settings that act on this side of the socket.
import { dirname } from 'node:path';
import { Client, callOnce } from '../base/client/client.ts';
import type { CallSettings, Field, Reply, ToolCard } from '../base/client/contract.ts';
import { MaestroError } from '../base/errors.ts';
import type { Home } from '../base/home.ts';
import { UsageError } from './arguments.ts';
import { printError, switchColourOff } from './output.ts';
import { mayBeRun } from './run/words.ts';

const FLAGS_AS_VERBS = new Map([
  ['--reset', ['settings', 'reset']],
  ['--dump-defaults', ['settings', 'defaults']],
]);

/** What these start or report is the daemon's or another client's, and no call of this process. */
const WITHOUT_CALL_SETTINGS = ['daemon', 'mcp'];

function split(word: string): [string, string | undefined] {
  const [, name = '', attached] = /^([^=]*)(?:=(.*))?$/s.exec(word) ?? [];
  return [name, attached];
}

/**
 * Acts on the flags that any verb may have, and gives the words that are left. They count only before the verb, where
 * no message can be, and anywhere among the words of `config`, `settings` and a plan's run.
 */
export function takeConfigFlags(argv: string[]): string[] {
  const words = [...argv];
  const rest: string[] = [];
  const settings: CallSettings = {};
  const takesThem = (first?: string): boolean =>
    first === undefined || ['config', 'settings'].includes(first) || mayBeRun(first);
  while (words.length > 0 && words[0] !== '--' && takesThem(rest[0])) {
    const word = words.shift() ?? '';
    const [name, attached] = split(word);
    const verb = rest.length === 0 && FLAGS_AS_VERBS.get(name);
    if (verb) rest.push(...verb, ...(attached === undefined ? [] : [attached]));
    else if (word === '--no-color') switchColourOff();
    else if (name === '--set' || name === '--config-dir') {
      const value = attached ?? (words[0]?.startsWith('--') ? undefined : words.shift());
      if (!value) throw new UsageError(`${name} needs a value.`);
      if (name === '--set') settings.set = [...(settings.set ?? []), value];
      else if (settings.configDir) throw new UsageError('--config-dir was given more than once.');
      else settings.configDir = value;
    } else rest.push(word);
  }
  if (Object.keys(settings).length > 0) {
    if (WITHOUT_CALL_SETTINGS.includes(rest[0] ?? ''))
      throw new UsageError(
        `--set and --config-dir last for one call, so ${rest[0]} cannot take them. For a daemon with other settings, set MAESTRO_HOME.`,
      );
    Client.settings = settings;
  }
  // With fewer words, it is the setting `stages` as a whole.
  const isStage =
    rest[0] === 'config' && rest[1] === 'stages' && rest.filter((word) => !word.startsWith('--')).length > 3;
  if (isStage) return ['workflow', 'stage', ...rest.slice(2).filter((word) => word !== '--project'), ...words];
  return [...rest, ...words];
}

const field = (name: string, type: Field['type'], description: string): Field => ({
  name,
  type,
  description,
  required: false,
});

export const CONFIG_VERBS: ToolCard[] = [
  {
    name: 'config',
    verb: 'config',
    toolset: 'settings',
    summary: 'Show the settings in effect with their sources, or read or change one.',
    fields: [
      field('key', 'string', 'Default, or "show": all of them.'),
      field('value', 'string', "The new value, read as the key's type."),
      field('unset', 'boolean', 'Take the key out of the file.'),
      field('project', 'boolean', "Change the project's .maestro/config.json, not your own config.json."),
    ],
    replyFields: [],
    cli: {
      positionals: ['key', 'value'],
      print: 'settings',
      examples: [
        'config',
        'config limits.children 32',
        'config terminal.fontSize 14 --project',
        'config limits.children --unset',
        'config stages planning effort high',
        '--set limits.children=32 open --child',
        '--config-dir ./other config show',
      ],
    },
  },
];

async function config(home: Home, { key, value, unset, project }: Reply): Promise<Reply> {
  const all = key === undefined || key === 'show';
  if (unset && (all || value !== undefined)) throw new UsageError('--unset takes a key and no value.');
  if (unset) return callOnce(home, 'settings_unset', { key, project });
  if (value !== undefined) return callOnce(home, 'settings_set', { key, value, project });
  if (project) throw new UsageError('--project chooses the file to change, so it needs a key and a value, or --unset.');
  if (!all) return callOnce(home, 'settings_get', { key });
  const reply = await callOnce(home, 'settings_show', {});
  if (reply.note) printError(String(reply.note));
  return reply;
}

async function confirm(question: string): Promise<boolean> {
  const { createInterface } = process.getBuiltinModule('node:readline');
  const lines = createInterface({ input: process.stdin, terminal: false });
  process.stderr.write(`${question} [y/N] `);
  const { value = '' } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return /^y(es)?$/i.test(value.trim());
}

async function reset(home: Home, input: Reply): Promise<Reply> {
  if (input.yes || !process.stdin.isTTY || !process.stderr.isTTY) return callOnce(home, 'settings_reset', input);
  const folder = Client.settings?.configDir ?? dirname(home.configFile);
  if (await confirm(`Reset the settings in ${folder} to the defaults? The files are kept as backups.`))
    return callOnce(home, 'settings_reset', { yes: true });
  throw new MaestroError('interrupted', 'Nothing was reset.');
}

export const CONFIG_ACTIONS: Record<string, (home: Home, input: Reply) => Promise<Reply | undefined> | undefined> = {
  config,
  'settings reset': reset,
};
