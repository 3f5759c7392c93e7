// `reap`: chooses the processes that sessions have left behind, and ends them.
import { existsSync, realpathSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import * as z from 'zod';
import { MaestroError } from '../../base/errors.ts';
import type { ProcessEntry } from '../../base/process-table.ts';
import { lineageOf } from '../../base/processes.ts';
import { redact } from '../../base/redact.ts';
import { upwards } from '../../base/workspaces.ts';
import type { Caller } from '../caller.ts';
import { sessionIdOfTerminal } from '../launcher.ts';
import type { Parts } from '../parts.ts';
import type { Session } from '../session.ts';
import type { Census } from './census.ts';
import { endAll } from './ending.ts';
import type { Owned } from './owners.ts';

const MAX_COMMAND_CHARS = 120;

export const reapedSchema = z.object({
  pid: z.int(),
  sessionId: z.string(),
  outcome: z.enum(['found', 'terminated', 'killed', 'survived']).describe('`found` in a dry run.'),
  command: z.string(),
});

export type Reaped = z.infer<typeof reapedSchema>;

export interface ReapRequest {
  session?: string;
  worktree?: string;
  dryRun?: boolean;
}

/** What ran in a worktree may outlast the worktree, so the path need not exist. */
async function realPathOf(caller: Caller, given: string): Promise<string> {
  const home = given.startsWith('~') ? (await caller.environment()).HOME : undefined;
  const path = resolve(
    caller.cwd,
    given.replace(/^~(?=\/|$)/, () => home ?? '~'),
  );
  const existing = [...upwards(path)].find((folder) => existsSync(folder)) ?? '/';
  const real = join(realpathSync(existing), relative(existing, path));
  if (existing === path && !existsSync(`${real}/`))
    throw new MaestroError('invalid_input', `${path} is not a folder. Give the worktree's path.`);
  return real;
}

/** The caller with its ancestors, and the rest of its pipeline, which is to read the reply. */
async function callersOwn({ pid }: Caller, entries: ProcessEntry[]): Promise<Set<number>> {
  const own = entries.find((entry) => entry.pid === pid);
  if (!own) return new Set();
  const pipeline = entries.filter(
    ({ pid, parent, group, start }) =>
      parent === own.parent && group === own.group && start >= own.start && pid > own.pid,
  );
  return new Set([...(await lineageOf(own.pid)), ...pipeline.map((entry) => entry.pid)]);
}

/** An agent is several processes, with its launcher and its MCP servers. It runs its commands away from its terminal. */
function isTheProgram({ entry, program }: Owned, session: Session | undefined): boolean {
  const isPlainShell = session?.process && !session.process.agent;
  return program !== undefined && (entry === program || (!isPlainShell && entry.tty === program.tty));
}

const rowOf = ({ entry, terminalId }: Owned, outcome: Reaped['outcome']): Reaped => ({
  pid: entry.pid,
  sessionId: sessionIdOfTerminal(terminalId),
  outcome,
  command: redact(entry.command).replace(/\s+/g, ' ').slice(0, MAX_COMMAND_CHARS),
});

export async function reap(caller: Caller, request: ReapRequest, census: Census, parts: Parts): Promise<Reaped[]> {
  const { tree, rights } = parts;
  const target = request.session ? tree.resolve(request.session, (each) => rights.canSee(caller, each)) : undefined;
  if (target) rights.assert(caller, request.dryRun ? 'observe' : 'manage', target);
  const folder = request.worktree && (await realPathOf(caller, request.worktree));

  const { doubt } = census;
  if (doubt)
    throw new MaestroError(doubt.code, `Nothing is reaped while "processes.keep" is unknown. ${doubt.message}`);
  const first = census.take();
  const owned = [...first.owners.values()];
  const spared = await callersOwn(caller, first.entries);
  const folders = folder ? await census.reader.folders([...first.owners.keys()]) : undefined;
  // The host may run a terminal that the stored state has lost.
  const hosted = new Set(owned.flatMap(({ program, terminalId }) => (program ? sessionIdOfTerminal(terminalId) : [])));

  function isWithinRights(id: string): boolean {
    const session = caller.role === 'session' ? tree.byId(id) : undefined;
    return session ? rights.can(caller, 'manage', session) : caller.role !== 'session';
  }

  function picks(each: Owned): boolean {
    const { pid } = each.entry;
    const id = sessionIdOfTerminal(each.terminalId);
    const session = tree.liveById(id);
    if (spared.has(pid) || isTheProgram(each, session)) return false;
    if (each.pursued) return true;
    const running = session?.running || hosted.has(id);
    // What a running session starts from now on is its next piece of work.
    if (running && first.owners.get(pid) !== each) return false;
    if (target) return id === target.id;
    const cwd = folders?.get(pid);
    return (folder ? cwd !== undefined && [...upwards(cwd)].includes(folder) : !running) && isWithinRights(id);
  }

  const search = census.search(picks);
  const found = search(first);
  if (request.dryRun) return found.map((each) => rowOf(each, 'found'));
  const ended = await endAll(census.reader, found, search);
  return ended.map((each) => rowOf(each, each.outcome));
}
