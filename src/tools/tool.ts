// How a tool is declared. Its listing, its CLI verb, its help and its reference page all derive from the declaration.
import * as z from 'zod';
import type { Automations } from '../automations/automations.ts';
import type { Templates } from '../automations/templates.ts';
import type { CliSpelling, Reply } from '../base/client/contract.ts';
import type { Toolset } from '../base/client/toolsets.ts';
import type { Web } from '../base/web.ts';
import type { WebCache } from '../base/web-cache.ts';
import type { Registry } from '../registry/registry.ts';
import type { BugReports } from '../runs/bug-report.ts';
import type { Plans } from '../runs/plans/plans.ts';
import type { Retention } from '../runs/retention.ts';
import type { Runs } from '../runs/runs.ts';
import type { Asking } from '../sessions/asking.ts';
import type { Caller } from '../sessions/caller.ts';
import type { Desktop } from '../sessions/desktop/desktop.ts';
import type { CallKey } from '../sessions/model.ts';
import type { Processes } from '../sessions/processes/processes.ts';
import type { TargetAccess } from '../sessions/rights.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions, SessionsOptions } from '../sessions/sessions.ts';
import type { Shelves } from '../sessions/shelves.ts';
import type { Snoozes } from '../sessions/snoozes.ts';
import type { Swaps } from '../sessions/swaps.ts';
import type { Lookup } from '../sessions/targets.ts';
import type { Timeline } from '../sessions/timeline/timeline.ts';
import type { Viewers } from '../sessions/viewers.ts';
import type { Prompts } from '../skills/prompts.ts';
import type { Skills } from '../skills/skills.ts';
import type { Page } from './paging.ts';

export const daemonStatusSchema = z.object({
  running: z.boolean(),
  version: z.string(),
  pid: z.int(),
  hostPid: z.int().nullable(),
  url: z.string().describe('Where MCP is served over HTTP.'),
  tokenFile: z.string().describe('Holds the bearer token for that URL.'),
  socket: z.string(),
  logFile: z.string(),
  configFile: z.string(),
  sessions: z.int(),
  warnings: z
    .array(z.string())
    .describe('What was found wrong with the settings or stored state, and what was done about it.'),
});

export interface DaemonControl {
  status(): z.infer<typeof daemonStatusSchema>;
  /** The daemon exits once the reply has gone. With `restart`, clients carry their open calls over to the next one. */
  stop(options: { all?: boolean; restart?: boolean }): Promise<void>;
}

export interface Services extends SessionsOptions {
  sessions: Sessions;
  swaps: Swaps;
  shelves: Shelves;
  snoozes: Snoozes;
  viewers: Viewers;
  runs: Runs;
  plans: Plans;
  retention: Retention;
  bugReports: BugReports;
  automations: Automations;
  templates: Templates;
  skills: Skills;
  prompts: Prompts;
  asking: Asking;
  processes: Processes;
  timeline: Timeline;
  desktop: Desktop;
  registry: Registry;
  web: Web;
  webCache: WebCache;
  daemon: DaemonControl;
  catalog: ReadonlyMap<string, Tool>;
}

/** A call that finishes what another began. */
export interface Continuation {
  tool: string;
  arguments: Reply;
  /** What the first call had to say already. */
  settled?: Reply;
}

export interface Call extends Services {
  caller: Caller;
  /** The input's `target` or `targets`, resolved and authorised. */
  targets: Session[];
  target(): Session;
  /** Resolves the name of some other session, which is for the tool to authorise. */
  find(name: string): Session;
  signal: AbortSignal;
  startedAt: number;
  /** When the client stops listening, in epoch milliseconds. */
  answerBy: number;
  /** The input's `key`, else one that tells this call from its repeat after a restart. */
  key(): CallKey | undefined;
  progress(message: string): void;
  /** For progress whose every message counts. Each is sent once and as it is, with no redaction and no heartbeat. */
  openStream(): (message: string) => void;
  /** Says how to finish this call should the daemon restart. */
  continueWith(continuation: Continuation): void;
  /** How much text this client can take in one reply. */
  pageChars: number;
  /** Cuts text to what this client can take, or to its `share` of that. */
  page(text: string, options?: { cursor?: number; share?: number }): Page;
  /** Runs another tool through the whole pipeline. */
  invoke(tool: Tool, input: Reply): Promise<Reply>;
}

export interface Tool<Input extends z.ZodObject = z.ZodObject, Output extends z.ZodObject = z.ZodObject> {
  name: string;
  toolset: Toolset;
  summary: string;
  effect: 'read' | 'write' | 'destroy';
  /** Who may call it (`full`: all but a session in a narrower mode); or, for a tool with a target, what it does to the target. */
  access: 'anyone' | 'full' | 'owner' | TargetAccess;
  /** How its target is looked for. */
  lookup?(input: z.output<Input>, services: Services): Lookup;
  /** Set if it is safe to run again when a restart has swallowed its reply. A read always is. */
  repeatable?: boolean;
  /** Fields that may hold a secret, which a request for approval does not quote. */
  secretFields?: string[];
  input: Input;
  output: Output;
  /** `verb` defaults to the name in kebab-case. */
  cli?: CliSpelling & { verb?: string };
  run(input: z.output<Input>, call: Call): z.input<Output> | Promise<z.input<Output>>;
}

export const defineTool = <Input extends z.ZodObject, Output extends z.ZodObject>(tool: Tool<Input, Output>): Tool =>
  tool;

export const hasTarget = (access: Tool['access']): access is TargetAccess =>
  !['anyone', 'full', 'owner'].includes(access);
