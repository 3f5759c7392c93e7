// Every setting, with its type and default, and the user's config.json that overrides them.
import { readFileSync, statSync } from 'node:fs';
import { getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import * as z from 'zod';
import { MaestroError, messageOf } from './errors.ts';
import type { Home } from './home.ts';
import { ACCOUNTS_KEYS } from './keys/accounts.ts';
import { DESKTOP_KEYS } from './keys/desktop.ts';
import { PROCESSES_KEYS } from './keys/processes.ts';
import { TREE_KEYS } from './keys/tree.ts';
import { WORKTREES_KEYS } from './keys/worktrees.ts';
import { MODES } from './modes.ts';
import { explainIssue, withChoicesInLowerCase } from './validation.ts';

const limit = (value: number, meaning: string, most = 1_000_000): z.ZodDefault<z.ZodInt> =>
  z.int().min(1).max(most).default(value).describe(meaning);

export const settingsSchema = z
  .strictObject({
    'http.port': z
      .int()
      .min(0)
      .max(65535)
      .default(0)
      .describe('Loopback port for MCP over HTTP, read when the daemon starts. 0 picks a free port once and keeps it.'),
    'outsideAgents.patienceSeconds': z
      .number()
      .positive()
      .default(50)
      .describe('How long a call from an MCP client that maestro did not launch may last before it replies `pending`.'),
    'outsideAgents.maxMode': z
      .enum(MODES)
      .default('auto')
      .describe('The widest mode that an agent maestro did not launch may give to the agents it opens.'),
    'sessions.startupSeconds': z
      .number()
      .positive()
      .max(3600)
      .default(10)
      .describe('How long a program may take to become ready before its screen is reported as a question.'),
    'attach.prefix': z
      .string()
      .toLowerCase()
      .regex(
        /^ctrl-([a-gkln-z\\\]^_]|space)$/,
        'expected "ctrl-" and a letter (not h, i, j or m), \\, ], ^, _ or space',
      )
      .default('ctrl-^')
      .describe('The key that starts a command in `attach`. Most terminals send `ctrl-^` for Ctrl-6 too.'),
    ...TREE_KEYS,
    ...WORKTREES_KEYS,
    ...ACCOUNTS_KEYS,
    ...PROCESSES_KEYS,
    ...DESKTOP_KEYS,
    'limits.depth': limit(4, 'Levels in the session tree.'),
    'limits.children': limit(16, 'Live children of one session.'),
    'limits.agents': limit(64, 'Agents running at once.'),
    'limits.sessions': limit(500, 'Live sessions.'),
    'limits.messageBytes': limit(1024 * 1024, 'Size of one message.', 4 * 1024 * 1024),
    'limits.questions': limit(16, 'Open questions and requests for approval from one caller.'),
    'limits.queuedMessages': limit(100, 'Messages waiting for one session.'),
  })
  .readonly();

export type SettingValues = z.infer<typeof settingsSchema>;
type LimitKey = Extract<keyof SettingValues, `limits.${string}`>;

/** `{"limits": {"depth": 2}}` and `{"limits.depth": 2}` say the same. A repeated key is kept, to be reported. */
function flatten(group: Node, prefix = ''): [string, unknown][] {
  return (group.children ?? []).flatMap(({ children: [key, value] = [] }): [string, unknown][] => {
    const name = prefix + key?.value;
    return value?.type === 'object' ? flatten(value, `${name}.`) : [[name, value && getNodeValue(value)]];
  });
}

const refusalOf = (path: string, problem: string): MaestroError =>
  new MaestroError('invalid_settings', `${path}: ${problem}. Correct the file; maestro has not changed it.`);

export function parseSettings(text: string, path: string): SettingValues {
  if (text.includes('\0')) throw refusalOf(path, 'it is not saved as UTF-8');
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) {
    const line = text.slice(0, error.offset).split(/\r\n?|\n/).length;
    throw refusalOf(path, `not valid JSON on line ${line} (${printParseErrorCode(error.error)})`);
  }
  if (root && root.type !== 'object') throw refusalOf(path, 'expected a JSON object');
  const entries = (root ? flatten(root) : []).filter(([key]) => key !== '$schema');
  const repeated = entries.find(([key], index) => entries.findIndex(([other]) => other === key) < index);
  if (repeated) throw refusalOf(path, `"${repeated[0]}" is set twice`);
  const { shape } = settingsSchema.unwrap();
  const result = settingsSchema.safeParse(withChoicesInLowerCase(Object.fromEntries(entries), shape), {
    reportInput: true,
  });
  if (result.success) return result.data;
  throw refusalOf(path, result.error.issues.map((issue) => explainIssue(issue, shape, 'setting')).join('; '));
}

export class Settings {
  readonly #path: string;
  #cached: { stamp: string; values: SettingValues } | undefined;

  constructor({ configFile }: Home) {
    this.#path = configFile;
  }

  /** Looks at the file each time, so that a call made right after an edit sees it. */
  get<Key extends keyof SettingValues>(key: Key): SettingValues[Key] {
    const file = statSync(this.#path, { throwIfNoEntry: false });
    const stamp = file ? `${file.ino} ${file.size} ${file.mtimeMs}` : '';
    if (this.#cached?.stamp !== stamp) {
      if (file && !file.isFile()) throw refusalOf(this.#path, 'it is not a file');
      const text = file ? new TextDecoder().decode(readFileSync(this.#path)) : '';
      this.#cached = { stamp, values: parseSettings(text, this.#path) };
    }
    return this.#cached.values[key];
  }

  /** What is wrong with the file, if anything. */
  get problem(): string | undefined {
    try {
      this.get('http.port');
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }

  /** For starting up: a mistake in the file must not put running sessions out of reach. */
  getOrDefault<Key extends keyof SettingValues>(key: Key): SettingValues[Key] {
    return this.problem ? settingsSchema.parse({})[key] : this.get(key);
  }

  /** Refuses an amount past its limit. `what` describes the amount, and `remedy` a way round it. */
  enforce(key: LimitKey, amount: number, what: string, remedy: string): void {
    const most = this.get(key);
    if (amount <= most) return;
    const message = `${what}, and the limit is ${most}. ${remedy}, or raise "${key}" in ${this.#path}.`;
    throw new MaestroError('limit_exceeded', message);
  }
}
