// A report for the owner to paste somewhere. It is made of facts that are picked one by one, and then redacted.
import { existsSync, statSync } from 'node:fs';
import { arch, hostname, release, type, userInfo } from 'node:os';
import * as z from 'zod';
import { type Environment, userHome } from '../base/home.ts';
import { version } from '../base/install.ts';
import { readLines } from '../base/lines.ts';
import { redactForSharing } from '../base/redact.ts';
import { cleanText } from '../sessions/messages.ts';
import { installedAgents, PROVIDERS } from '../sessions/providers/index.ts';
import { withoutScreens } from '../sessions/timeline/marks.ts';
import { flag } from './fields.ts';
import { waitForRun } from './runs.ts';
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

const text = z.string().trim().min(1).max(MAX_TEXT_CHARS).describe('What happened, or what you would like.');
const kind = z.enum(PROVIDERS.flatMap(({ kind, agent }) => (agent ? [kind] : []))).optional();

const reportSchema = z.object({
  text: z.string().optional(),
  runId: z.string().optional().describe('The run that investigates.'),
  note: z.string().optional(),
});

interface Request {
  text: string;
  kind?: string;
  investigate?: boolean;
}

async function write(
  call: Call,
  bug: boolean,
  { text, kind, investigate = bug }: Request,
): Promise<z.input<typeof reportSchema>> {
  const env = await call.caller.environment();
  const redacted = (whole: string): string => redactForSharing(whole, env, namesIn(env));
  const facts = [
    bug ? '# Bug report' : '# Feedback',
    section('Description', redacted(cleanText(text))),
    environmentOf(env),
    ...(bug ? [redacted(stateOf(call)), logOf(call, redacted)] : []),
  ].join('\n\n');
  if (!bug || !investigate) return { text: facts };
  const agent = kind ?? installedAgents(env)[0]?.kind;
  if (!agent || call.caller.role === 'session')
    return {
      text: facts,
      note: `No agent has looked into it, since ${agent ? 'a session asked' : 'none is installed'}.`,
    };

  const runId = call.bugReports.investigate(facts, agent, env, call.key()?.name);
  const { matched, status, question, pending, next } = await waitForRun(runId, 0, call);
  if (pending)
    return { text: facts, runId, note: `${agent} is still looking into it. "${next?.tool}" gives its findings.` };
  const { verdict } = call.runs.find(runId);
  if (status === 'completed')
    return { text: `${facts}\n\n${section('Investigation', redacted(verdict?.report ?? ''))}`, runId };
  if (!matched) await call.runs.engine.stop(call.runs.find(runId), { status: 'stopped', report: 'It needed input.' });
  return { text: facts, runId, note: `${agent} could not look into it: ${verdict?.report ?? question?.text}` };
}

const reporting = {
  toolset: 'support',
  effect: 'write',
  access: 'anyone',
  repeatable: true,
  output: reportSchema,
} as const;

export const report = defineTool({
  ...reporting,
  name: 'report',
  summary: 'Write a redacted report in Markdown, ready to paste. maestro uploads nothing.',
  input: z.strictObject({
    type: z
      .enum(['feedback', 'bug'])
      .optional()
      .describe('Default feedback: your text and the environment. For a bug, as bug_report.'),
    text,
    investigate: flag('False (--no-investigate) gives a bug report to no agent.'),
  }),
  cli: {
    stdin: ['text'],
    print: 'text',
    examples: ['report --type feedback --text "would love vertical split panes"'],
  },
  run: (request, call) => write(call, request.type === 'bug', request),
});

export const bugReport = defineTool({
  ...reporting,
  name: 'bug_report',
  summary: "Write a redacted bug report with the state and the log's end, and have an agent of yours look into it.",
  input: z.strictObject({ text, kind: kind.describe('Default: the first agent that is installed.') }),
  cli: {
    positionals: ['text'],
    stdin: ['text'],
    print: 'text',
    examples: ['bug-report "wait returned before the turn was over" > report.md'],
  },
  run: (request, call) => write(call, true, request),
});
