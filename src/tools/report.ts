// A report for the owner to paste somewhere. It is made of facts that are picked one by one, and then redacted.
import { existsSync, statSync } from 'node:fs';
import { arch, hostname, release, type, userInfo } from 'node:os';
import * as z from 'zod';
import { type Environment, userHome } from '../base/home.ts';
import { version } from '../base/install.ts';
import { readLines } from '../base/lines.ts';
import { redactForSharing } from '../base/redact.ts';
import { cleanText } from '../sessions/messages.ts';
import { installedAgents } from '../sessions/providers/index.ts';
import { withoutScreens } from '../sessions/timeline/marks.ts';
import { type Call, defineTool } from './tool.ts';

const MAX_TEXT_CHARS = 10_000;
const MAX_SESSIONS = 30;
const LOG_LINES = 40;
const LOG_LINE_CHARS = 250;
const LOG_BYTES = 1024 * 1024;

const section = (title: string, ...lines: string[]): string => `## ${title}\n\n${lines.join('\n')}`;

/** Errors name a session by its id and its title, which may be the start of a message. */
const withoutTitles = (line: string): string => line.replace(/\b([\da-f]{8}) ".*"/, '$1');

function environmentOf(env: Environment): string {
  const agents = installedAgents(env).map(({ kind }) => kind);
  return section(
    'Environment',
    `- maestro ${version()}`,
    `- Node ${process.version}`,
    `- ${type()} ${release()} ${arch()}`,
    `- Agents installed: ${agents.join(', ') || 'none'}`,
  );
}

function stateOf({ tree, rights, caller, daemon, settings }: Call): string {
  const { hostPid, warnings } = daemon.status();
  const sessions = tree.live.filter((session) => rights.canSee(caller, session));
  const rows = sessions.slice(-MAX_SESSIONS).map(({ id, provider, ownStatus, model, mode, turns, question }) => {
    const cells = [id.slice(0, 8), provider.kind, ownStatus, model, mode, turns.queue.length, question?.kind];
    return `| ${cells.map((cell) => String(cell ?? '-').replaceAll('|', '\\|')).join(' | ')} |`;
  });
  const head = ['', '| Session | Kind | Status | Model | Mode | Queued | Question |', `|${' --- |'.repeat(7)}`];
  return section(
    'State',
    `- Daemon: up for ${Math.round(process.uptime())} s, ${Math.round(process.memoryUsage.rss() / 2 ** 20)} MB`,
    `- Terminal host: ${hostPid ? 'running' : 'not running'}`,
    `- Live sessions: ${sessions.length}${sessions.length > rows.length ? `, the last ${rows.length} below` : ''}`,
    // That warning quotes the bad value, which may be a command with a secret in it.
    ...warnings.map(
      (warning) =>
        `- Warning: ${warning === settings.problem ? 'The settings have a mistake.' : withoutTitles(warning)}`,
    ),
    ...(rows.length > 0 ? [...head, ...rows] : []),
  );
}

/** It redacts before it cuts: a secret cut in two would no longer be recognised. */
function logOf({ home: { logFile }, caller }: Call, redacted: (text: string) => string): string {
  if (caller.role === 'session') return section('Log', "Left out: it may tell of sessions beyond the caller's reach.");
  const from = existsSync(logFile) ? Math.max(statSync(logFile).size - LOG_BYTES, 0) : undefined;
  const whole = from === undefined ? [] : [...readLines(logFile, from)].slice(from > 0 ? 1 : 0);
  const end = redacted(
    cleanText(
      whole
        .slice(-LOG_LINES)
        .map(({ text }) => withoutTitles(withoutScreens(text)))
        .join('\n'),
    ),
  );
  // Indented, it is a code block that nothing in it can end.
  return section(
    'End of the log',
    ...end.split('\n').map((line) => `    ${line.slice(0, LOG_LINE_CHARS).toWellFormed()}`),
  );
}

function namesIn(env: Environment): [string, string][] {
  const each = (standIn: string, ...names: (string | undefined)[]): [string, string][] =>
    names.flatMap((name) => (name ? [[name.replace(/\/$/, ''), standIn] as [string, string]] : []));
  return [
    ...each('[host]', hostname(), hostname().split('.')[0]),
    // "root" tells of nobody, and is a word that reports need.
    ...each('[user]', ...[accountName(), env.USER, env.LOGNAME].filter((name) => name !== 'root')),
    ...each('~', userHome(), env.HOME),
  ];
}

/** A container's user may have no name. */
function accountName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    return undefined;
  }
}

export const report = defineTool({
  name: 'report',
  toolset: 'support',
  summary: 'Write a redacted report in Markdown, ready to paste. Nothing is uploaded.',
  effect: 'read',
  access: 'anyone',
  input: z.strictObject({
    type: z
      .enum(['feedback', 'bug'])
      .optional()
      .describe("Default feedback: your text and the environment. A bug adds the state and the log's end."),
    text: z.string().trim().min(1).max(MAX_TEXT_CHARS).describe('What happened, or what you would like.'),
  }),
  output: z.object({ text: z.string() }),
  cli: {
    stdin: ['text'],
    print: 'text',
    examples: [
      'report --type feedback --text "would love vertical split panes"',
      'report --type bug --text "wait returned before the turn was over"',
    ],
  },
  async run({ type = 'feedback', text }, call) {
    const env = await call.caller.environment();
    const redacted = (whole: string): string => redactForSharing(whole, env, namesIn(env));
    const bug = type === 'bug';
    const parts = [
      bug ? '# Bug report' : '# Feedback',
      section('Description', redacted(cleanText(text))),
      environmentOf(env),
      ...(bug ? [redacted(stateOf(call)), logOf(call, redacted)] : []),
    ];
    return { text: parts.join('\n\n') };
  },
});
