// Every setting, with its type, its default and who may give it.
import * as z from 'zod';
import { MODES } from '../modes.ts';
import { RUN_SETTINGS } from './runs.ts';

/** What `.meta()` may say of a key. One with no marks is the user's alone to give. */
export interface Marks extends z.GlobalMeta {
  /** A project's files may give it. Whoever acts on a command or a mode from there must get the owner's approval. */
  project?: boolean;
  /** A project's value for it counts only once the owner has approved that. */
  approval?: boolean;
  /** It gives no power and names no command, so an agent with write access may change it unasked. */
  harmless?: boolean;
  /** It guards the start of new work, so reading it fails while the user's files have a mistake. */
  strict?: boolean;
  /** Other names for it, in any file and on the command line. */
  aliases?: string[];
  /** The values that it takes, where its type does not tell. */
  allowed?: string;
}

const limit = (value: number, meaning: string, most = 1_000_000): z.ZodDefault<z.ZodInt> =>
  z.int().min(1).max(most).default(value).describe(meaning);

const command = (meaning: string): z.ZodDefault<z.ZodArray<z.ZodString>> =>
  z
    .array(z.string().min(1))
    .default([])
    .describe(`${meaning}, and its arguments, where \`{path}\` stands for the folder. Empty: the first one found.`);

const baseUrl = (url: string, meaning: string): z.ZodDefault<z.ZodString> =>
  z
    .string()
    .regex(/^https?:\/\/[^\s?#]+$/i)
    .default(url)
    .describe(meaning)
    .meta({ allowed: 'an http or https URL with no query' });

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
      .describe('The widest mode that an agent maestro did not launch may give to the agents it opens.')
      .meta({ strict: true }),
    'agentAwareness.settingsAccess': z
      .enum(['none', 'read', 'write'])
      .default('read')
      .describe('What agents may do with settings. With `write`, all but the harmless ones still need your approval.')
      .meta({ strict: true }),
    'sessions.startupSeconds': z
      .number()
      .positive()
      .max(3600)
      .default(10)
      .describe('How long a program may take to become ready before its screen is reported as a question.')
      .meta({ harmless: true }),
    'attach.prefix': z
      .string()
      .toLowerCase()
      .regex(/^ctrl-([a-gkln-z\\\]^_]|space)$/)
      .default('ctrl-^')
      .describe('The key that starts a command in `attach`. Most terminals send `ctrl-^` for Ctrl-6 too.')
      .meta({ allowed: '"ctrl-" and a letter (not h, i, j or m), \\, ], ^, _ or space' }),
    'terminal.fontSize': z
      .number()
      .min(6)
      .max(72)
      .default(13)
      .describe("Text size in pixels, kept for a dashboard. Nothing uses it yet: `attach` has your terminal's font.")
      .meta({ project: true, harmless: true }),
    'sessions.closeCountdownSeconds': z
      .number()
      .min(0)
      .max(3600)
      .default(0)
      .describe('How long a session runs on after `archive` or `stash`, during which that can be taken back.'),
    'sessions.recovery': z
      .boolean()
      .default(true)
      .describe('Keep deleted sessions, so that `reopen` can bring them back.'),
    'worktrees.setup': z
      .string()
      .default('')
      .describe(
        "A shell command to run in each new worktree before its session starts. A project's own needs approval.",
      )
      .meta({ project: true }),
    'worktrees.setupSeconds': z
      .number()
      .positive()
      .max(86_400)
      .default(600)
      .describe('How long that command may take.')
      .meta({ project: true }),
    'worktrees.copyMegabytes': z
      .number()
      .positive()
      .default(2048)
      .describe('How much `.worktreeinclude` may copy into one worktree.'),
    'accounts.onLimit': z
      .enum(['stop', 'wait', 'move'])
      .default('stop')
      .describe(
        'What becomes of a turn that meets a usage limit: it fails, waits for the reset, or moves to an account with room.',
      ),
    'processes.keep': z
      .array(z.string().trim().min(1))
      .default([])
      .describe(
        'Programs, such as `tmux`, that neither closing a session nor `reap` ends. All that runs below them stays too.',
      ),
    'notifications.desktop': z
      .boolean()
      .default(true)
      .describe('Show a desktop notification when a session needs you, or an agent of yours finishes.')
      .meta({ harmless: true }),
    'notifications.gapSeconds': z
      .number()
      .min(0)
      .max(3600)
      .default(10)
      .describe('The least time between two desktop notifications. What happens meanwhile is told in one.')
      .meta({ harmless: true }),
    'reveal.finder': command('The file manager for `reveal`'),
    'reveal.terminal': command('The terminal for `reveal`'),
    'reveal.editor': command('The editor for `reveal`'),
    'logging.level': z
      .enum(['info', 'debug'])
      .default('info')
      .describe("`debug` adds every event to the log, and a terminal's size and screen to a `render-mark`."),
    'webhooks.host': z
      .string()
      .regex(/^[\w.:-]+$/)
      .default('127.0.0.1')
      .describe('The address that webhooks listen on. Any but loopback takes plain HTTP from other machines.')
      .meta({ allowed: 'an address or a host name, such as 0.0.0.0' }),
    'webhooks.port': z
      .int()
      .min(0)
      .max(65535)
      .default(7433)
      .describe('Their port. 0 takes any free one each time that it opens.'),
    'webhooks.publicUrl': z
      .string()
      .regex(/^(https?:\/\/[^\s?#]+)?$/i)
      .default('')
      .describe('The URL of your tunnel or reverse proxy, with which the URLs of webhooks are then shown.')
      .meta({ allowed: 'an http or https URL with no query, or ""' }),
    'runs.keepLast': z
      .int()
      .min(0)
      .default(50)
      .describe('How many ended runs of each automation are kept, however old.'),
    'runs.keepDays': z
      .number()
      .min(0)
      .default(90)
      .describe('For how many days an ended run is kept, however many there are.'),
    'skills.catalogUrl': baseUrl('https://skills.sh', 'Where skills are searched for.'),
    'skills.githubUrl': baseUrl('https://github.com', 'Where a skill given as `owner/repo` is cloned from.'),
    'servers.githubRegistryUrl': baseUrl('https://api.mcp.github.com', "GitHub's registry of MCP servers."),
    'servers.officialRegistryUrl': baseUrl('https://registry.modelcontextprotocol.io', 'The official one.'),
    'web.timeoutSeconds': z
      .number()
      .positive()
      .max(3600)
      .default(30)
      .describe('How long a request to a catalog, a download or the test of an MCP server may take.')
      .meta({ harmless: true }),
    ...RUN_SETTINGS,
    'limits.depth': limit(4, 'Levels in the session tree.').meta({ strict: true }),
    'limits.children': limit(16, 'Live children of one session.').meta({ strict: true }),
    'limits.agents': limit(64, 'Agents running at once.'),
    'limits.sessions': limit(500, 'Live sessions.').meta({ strict: true }),
    'limits.messageBytes': limit(1024 * 1024, 'Size of one message.', 4 * 1024 * 1024),
    'limits.automations': limit(2000, 'Automations.'),
    'limits.servers': limit(200, 'Registered MCP servers.', 500),
    'limits.runs': limit(16, 'Runs under way at once. Further ones wait.'),
    'limits.openRuns': limit(5000, 'Runs that are under way or waiting.'),
    'limits.webhookBytes': limit(25 * 1024 * 1024, "Size of a webhook's body.", 100 * 1024 * 1024),
    'limits.questions': limit(16, 'Open questions and requests for approval from one caller.'),
    'limits.queuedMessages': limit(100, 'Messages waiting for one session.'),
  })
  .readonly();

export type SettingValues = z.infer<typeof settingsSchema>;
export type SettingKey = keyof SettingValues;

export const TABLE: Record<SettingKey, z.ZodType> = settingsSchema.unwrap().shape;
export const KEYS = Object.keys(TABLE) as SettingKey[];
export const DEFAULTS = settingsSchema.parse({});

export function marksOf(schema: z.core.$ZodType): Marks {
  const wraps = schema instanceof z.ZodDefault || schema instanceof z.ZodOptional || schema instanceof z.ZodNullable;
  return { ...(wraps && marksOf(schema.unwrap())), ...z.globalRegistry.get(schema) };
}
