// Stays with a run until it ends or the person leaves it: in the live view, in plain lines, or silently.
import type { Client } from '../../base/client/client.ts';
import type { Reply } from '../../base/client/contract.ts';
import { messageOf } from '../../base/errors.ts';
import { isTerminal, print, printError, writeLine } from '../output.ts';
import { shortId } from '../values.ts';
import { adjust } from './editor.ts';
import { updatesOf } from './feed.ts';
import { ALL_TASKS_DONE, Log, linesOf, printLines } from './lines.ts';
import { type Look, lookOf } from './look.ts';
import { Prompts } from './prompts.ts';
import { reportText } from './reports.ts';
import type { Run } from './shapes.ts';
import { showLive } from './view/live.ts';

/** How the command line wants a run shown. */
export interface Showing {
  json?: boolean;
  background?: boolean;
  debug?: boolean;
}

export const canShowLive = (): boolean => isTerminal() && process.stdin.isTTY && process.env.TERM !== 'dumb';

export const exitCodeOf = ({ endedAt, status }: Run): number => (endedAt && status !== 'completed' ? 1 : 0);

export const printJson = (reply: Reply): void => print(JSON.stringify(reply, null, 2));

export function printRun(run: Run, { json }: Showing): void {
  if (json || !isTerminal()) printJson(run);
  else writeLine(reportText(run));
}

async function inLiveView(client: Client, started: Run, look: Look): Promise<Run> {
  let { id } = started;
  let remark = '';
  for (;;) {
    const { run, next } = await showLive(client, id, look, remark);
    if (next === 'leave') {
      if (run.plan.tasksDone) writeLine(look.paint('signal', ALL_TASKS_DONE));
      return run;
    }
    remark = '';
    try {
      if (next === 'resume') id = String((await client.call('runs_resume', { run: id })).id);
      else await adjust(client, new Prompts(), run);
    } catch (error) {
      remark = messageOf(error);
    }
  }
}

/** Only a hold is told, on stderr, since the run would wait for ever. */
async function silently(client: Client, started: Run): Promise<Run> {
  const log = new Log({ since: Infinity });
  let run = started;
  for await (const update of updatesOf(client, run.id)) {
    run = update.run;
    for (const entry of log.entriesFor(update, Date.now()))
      if (entry.body) printError(linesOf(entry, (_, text) => text));
  }
  return run;
}

async function sayingWhatGoesOn(id: string, following: Promise<Run>): Promise<Run> {
  const interrupted = (): void => {
    printError(`Run ${shortId(id)} goes on. "maestro runs stop ${shortId(id)}" stops it.`);
    process.kill(process.pid, 'SIGINT');
  };
  process.once('SIGINT', interrupted);
  return following.finally(() => process.off('SIGINT', interrupted));
}

/** Prints nothing of the outcome. `since` is a time before the call that started or found the run. */
export async function follow(client: Client, run: Run, { json, debug }: Showing, since: number): Promise<Run> {
  if (json) return sayingWhatGoesOn(run.id, silently(client, run));
  const look = await lookOf(client, run.cwd);
  if (canShowLive() && !debug) return inLiveView(client, run, look);
  return sayingWhatGoesOn(run.id, printLines(client, run, look.paint, { since, debug }));
}

/** Resolves with the exit code. */
export async function report(client: Client, run: Run, { json }: Showing): Promise<number> {
  if (json) printJson(run);
  else writeLine(reportText(run, (await lookOf(client, run.cwd)).paint));
  if (!run.endedAt) print('It goes on in the background.');
  return exitCodeOf(run);
}

/** Sees through the run that a tool starts, resumes or finds. Resolves with the exit code. */
export async function seeThrough(client: Client, find: () => Promise<Reply>, showing: Showing): Promise<number> {
  const since = Date.now();
  const run = (await find()) as Run;
  if (run.plan && !showing.background) return report(client, await follow(client, run, showing, since), showing);
  if (run.plan) printRun(run, showing);
  else printJson(run);
  return exitCodeOf(run);
}
