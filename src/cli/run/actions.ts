// What the verbs of plan runs do. Each resolves with its exit code, or with a reply to be printed like any other.
import { readFileSync } from 'node:fs';
import { relative } from 'node:path';
import { Client } from '../../base/client/client.ts';
import type { Reply } from '../../base/client/contract.ts';
import { MaestroError } from '../../base/errors.ts';
import type { Home } from '../../base/home.ts';
import { packagePath } from '../../base/install.ts';
import { UsageError } from '../arguments.ts';
import { isTerminal, outputWidth, print, switchColourOff } from '../output.ts';
import { canShowLive, exitCodeOf, printJson, printRun, report, type Showing, seeThrough } from './follow.ts';
import { init, sample, start } from './guided.ts';
import { previewOf, writePlan } from './planning.ts';
import { previewText } from './reports.ts';
import type { Run } from './shapes.ts';

type Action = (client: Client, input: Reply, showing: Showing, home: Home) => Promise<Reply | number | undefined>;

function planTips(): string {
  const page = readFileSync(packagePath('docs', 'plan-format.md'), 'utf8');
  return (page.split(/^## /m).find((section) => section.startsWith('Tips')) ?? '').trim();
}

/** The tool's own wait, which also returns at a hold. */
const waitsInTool = ({ wait, timeout }: Reply): boolean => wait !== undefined || timeout !== undefined;

async function waitInTool(client: Client, tool: string, input: Reply): Promise<Reply | number> {
  const reply = await client.call(tool, { wait: true, ...input });
  if (exitCodeOf(reply as Run) === 0) return reply;
  printJson(reply);
  return exitCodeOf(reply as Run);
}

const run: Action = async (client, { status, ...input }, showing) => {
  if (status) {
    const found = (await client.call('runs_current', { cwd: input.cwd, plan: input.plan })).run as Run | null;
    if (!found) throw new MaestroError('not_found', 'No plan has been run here. "maestro run" starts one.');
    printRun(found, showing);
    return exitCodeOf(found);
  }
  if (input.dryRun) {
    const preview = await previewOf(client, input);
    if (showing.json || !isTerminal()) printJson(preview);
    else print(previewText(preview, outputWidth()));
    return 0;
  }
  if (waitsInTool(input)) return waitInTool(client, 'run', input);
  return seeThrough(client, () => client.call('run', input), showing);
};

const plan: Action = async (client, input, showing) => {
  if (waitsInTool(input)) return waitInTool(client, 'runs_plan', input);
  if (showing.background) return seeThrough(client, () => client.call('runs_plan', input), showing);
  const written = await writePlan(client, input, showing);
  const { path } = written.plan;
  if (written.status !== 'completed' || showing.json || !path) return report(client, written, showing);
  const { cwd, provider, model, effort, workflow } = input;
  print(previewText(await previewOf(client, { plan: path, cwd, provider, model, effort, workflow }), outputWidth()));
  print(`\nThe plan is in ${relative('', path)}. Edit it as you like, and give it to "maestro run".`);
  return 0;
};

const join: Action = async (client, input, showing, home) => {
  const found = await client.call('runs_get', input);
  if (found.plan) return seeThrough(client, async () => found, showing);
  const { id } = await client.call('runs_open', input);
  return (await import('../attach/attach.ts')).attach(home, { target: String(id) });
};

/** Undefined if there is none to join. */
const joinActive: Action = async (client, _input, showing) => {
  if (!canShowLive()) return undefined;
  // Whatever stands in the way, the tree is still to be had, or says why not.
  const found = (await client.call('runs_current', {}).catch(() => undefined))?.run as Run | null | undefined;
  return found && !found.endedAt ? seeThrough(client, async () => found, showing) : undefined;
};

const resume: Action = (client, input, showing) => seeThrough(client, () => client.call('runs_resume', input), showing);

const ACTIONS = { run, plan, join, joinActive, resume, start, init, sample } satisfies Record<string, Action>;

export type RunAction = keyof typeof ACTIONS;

export async function act(name: RunAction, home: Home, given: Reply, json: boolean): ReturnType<Action> {
  const { background, debug, noColor, planTips: tips, ...input } = given;
  if (tips) return void print(planTips());
  if (noColor) switchColourOff();
  if (background && waitsInTool(input))
    throw new UsageError('--background does not wait, so drop --wait and --timeout.');
  const client = new Client(home);
  try {
    return await ACTIONS[name](client, input, { json, background: background === true, debug: debug === true }, home);
  } finally {
    client.close();
  }
}
