// Every setting, with its type and default, and the user's config.json that overrides them.
import { readFileSync, statSync } from 'node:fs';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import * as z from 'zod';
import { MaestroError } from './errors.ts';
import { MODES } from './modes.ts';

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

const isGroup = (value: unknown): value is object => typeof value === 'object' && !!value && !Array.isArray(value);

/** `{"limits": {"depth": 2}}` and `{"limits.depth": 2}` say the same. */
function flatten(group: object, prefix = ''): [string, unknown][] {
  return Object.entries(group).flatMap(([key, value]): [string, unknown][] =>
    isGroup(value) ? flatten(value, `${prefix}${key}.`) : [[prefix + key, value]],
  );
}

function explain(issue: z.core.$ZodIssue): string {
  if (issue.code !== 'unrecognized_keys') return `"${issue.path.join('.')}": ${issue.message}`;
  const known = Object.keys(settingsSchema.unwrap().shape).join(', ');
  return `there is no setting "${issue.keys.join('", "')}". The settings are: ${known}`;
}

export function parseSettings(text: string, path: string): SettingValues {
  const refusal = (problem: string): MaestroError =>
    new MaestroError('invalid_settings', `${path}: ${problem}. Correct the file; maestro has not changed it.`);
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  const [error] = errors;
  if (error) {
    const line = text.slice(0, error.offset).split(/\r\n?|\n/).length;
    throw refusal(`not valid JSON on line ${line} (${printParseErrorCode(error.error)})`);
  }
  if (!isGroup(value)) throw refusal('expected a JSON object');
  const entries = flatten(value);
  const repeated = entries.find(([key], index) => entries.findIndex(([other]) => other === key) < index);
  if (repeated) throw refusal(`"${repeated[0]}" is set twice`);
  const result = settingsSchema.safeParse(Object.fromEntries(entries));
  if (!result.success) throw refusal(result.error.issues.map(explain).join('; '));
  return result.data;
}

export class Settings {
  readonly #path: string;
  #cached: { stamp: string; values: SettingValues } | undefined;

  constructor(path: string) {
    this.#path = path;
  }

  /** Looks at the file each time, so that a call made right after an edit sees it. */
  get<Key extends keyof SettingValues>(key: Key): SettingValues[Key] {
    const file = statSync(this.#path, { throwIfNoEntry: false });
    const stamp = file ? `${file.ino} ${file.size} ${file.mtimeMs}` : '';
    if (this.#cached?.stamp !== stamp) {
      const text = file ? new TextDecoder().decode(readFileSync(this.#path)) : '';
      this.#cached = { stamp, values: parseSettings(text, this.#path) };
    }
    return this.#cached.values[key];
  }

  /** Refuses an amount past its limit. `what` describes the amount, and `remedy` a way round it. */
  enforce(key: LimitKey, amount: number, what: string, remedy: string): void {
    const most = this.get(key);
    if (amount <= most) return;
    const message = `${what}, and the limit is ${most}. ${remedy}, or raise "${key}" in ${this.#path}.`;
    throw new MaestroError('limit_exceeded', message);
  }
}
