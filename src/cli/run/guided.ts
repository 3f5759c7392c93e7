// `init`, `start` and `sample`.
import { statSync } from 'node:fs';
import { relative } from 'node:path';
import type { Client } from '../../base/client/client.ts';
import type { Reply } from '../../base/client/contract.ts';
import { MaestroError } from '../../base/errors.ts';
import type { CheckResult } from '../../base/health/check.ts';
import { UsageError } from '../arguments.ts';
import { isTerminal } from '../output.ts';
import { editWorkflow } from './editor.ts';
import { printJson, report, type Showing, seeThrough } from './follow.ts';
import { previewOf, writePlan } from './planning.ts';
import { type Choice, Prompts, say, sayingWidth } from './prompts.ts';
import { previewText } from './reports.ts';
import { changesWorkflow, type SetUpFlags, setUp } from './set-up.ts';
import type { Run } from './shapes.ts';
import { chooseAgent, installedIn, showWorkflow, type Workflow, workflowOf } from './workflow.ts';

type Flags = SetUpFlags & {
  yes?: boolean;
  template?: string;
  requirements?: string;
  description?: string;
  replace?: boolean;
};

const PLAN_FILE = 'plan.md';
const PROMPT_FILE = 'prompt.md';

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    // Requirements in words can be too long for a path.
    return false;
  }
}

async function requirementsOf(prompts: Prompts, workflow: Workflow, flags: Flags): Promise<Reply> {
  const { requirements: file, description } = flags;
  if (file !== undefined || description !== undefined) return { file, description };
  for (;;) {
    const usual = workflow.requirements ? relative('', workflow.requirements) : PROMPT_FILE;
    const answer = await prompts.text('Requirements, as a file or in your own words', usual);
    if (isFile(answer)) return { file: answer };
    if (/\s/.test(answer)) return { description: answer };
    if (!prompts.asks) throw new UsageError(`There is no ${answer} to plan from. Write it, or give --requirements.`);
    say(`There is no file ${answer}.`);
  }
}

/** Resolves with the plan's path, or with the exit code if planning has not come to one. */
async function ensurePlan(
  client: Client,
  prompts: Prompts,
  flags: Flags,
  showing: Showing,
  offerNew: boolean,
): Promise<string | number> {
  const workflow = await workflowOf(client);
  const { plan } = workflow;
  if (plan && !flags.replace) {
    const name = relative('', plan);
    const isNew = flags.requirements !== undefined || flags.description !== undefined;
    if (isNew && !prompts.asks)
      throw new UsageError(`There is a plan already, ${name}. Give --replace for a new one, or no requirements.`);
    if (!(offerNew || isNew) || (await prompts.confirm(`Reuse ${name}? If not, ${PLAN_FILE} is written anew.`)))
      return plan;
  }
  const request = { ...(await requirementsOf(prompts, workflow, flags)), output: PLAN_FILE, replace: Boolean(plan) };
  const run = await writePlan(client, { ...request, workflow: 'stages' }, showing);
  return (run.status === 'completed' && run.plan.path) || report(client, run, showing);
}

const showPreview = async (client: Client, plan: string): Promise<void> =>
  say(`\n${previewText(await previewOf(client, { plan }), sayingWidth())}\n`);

async function applyTemplate(client: Client, prompts: Prompts, { templates }: Workflow, given: string): Promise<void> {
  if (!given && templates.length === 0)
    throw new MaestroError('not_found', 'There is no saved workflow. "maestro template save <name>" saves one.');
  if (!given) prompts.needAnswer('which template', `--template with one of ${templates.join(', ')}`);
  const choices = templates.map((name): Choice<string> => [name, name]);
  await client.call('template_apply', { name: given || (await prompts.choose('Template', choices)) });
}

export async function init(client: Client, flags: Flags, showing: Showing): Promise<number> {
  const prompts = new Prompts(flags.yes);
  const before = await workflowOf(client);
  if (flags.template !== undefined) await applyTemplate(client, prompts, before, flags.template);
  const isSettled = flags.template !== undefined && !changesWorkflow(flags);
  const chosen = isSettled ? undefined : await setUp(client, prompts, await workflowOf(client), flags);
  const workflow = await workflowOf(client);
  showWorkflow(workflow);
  if (chosen === 'orchestrator' || flags.requirements !== undefined) {
    const plan = await ensurePlan(client, prompts, flags, showing, true);
    if (typeof plan === 'number') return plan;
    await showPreview(client, plan);
    say(`Edit ${relative('', plan)} as you like. "maestro run --dry-run" previews it, and "maestro run" runs it.`);
  } else say('\n"maestro start" plans and runs with this workflow.');
  if (showing.json || !isTerminal()) printJson(await workflowOf(client));
  return 0;
}

async function checkEnvironment(client: Client, workflow: Workflow): Promise<void> {
  const checks = (await client.call('doctor', { skipNetwork: true })).checks as CheckResult[];
  const failed = checks.filter(({ status }) => status === 'fail');
  for (const { name, detail, remedy = '' } of failed) say(`✗ ${name}: ${detail} ${remedy}`);
  const kinds = installedIn(workflow).map(({ kind }) => kind);
  say(`${failed.length > 0 ? '' : '✓ The environment is in order. '}Installed: ${kinds.join(', ')}.`);
}

export async function start(client: Client, flags: Flags, showing: Showing): Promise<number> {
  const prompts = new Prompts(flags.yes);
  const current = (await client.call('runs_current', {})).run as Run | null;
  if (current && !current.endedAt) return seeThrough(client, async () => current, showing);
  prompts.needAnswer('whether to run the plan', '--yes');
  const found = await workflowOf(client);
  await checkEnvironment(client, found);
  if (!found.configured || changesWorkflow(flags)) await setUp(client, prompts, found, flags);
  for (;;) {
    const workflow = await workflowOf(client);
    showWorkflow(workflow);
    if (await prompts.confirm('Use these settings?')) break;
    await editWorkflow(client, prompts, workflow);
  }
  const plan = await ensurePlan(client, prompts, flags, showing, current?.status === 'completed');
  if (typeof plan === 'number') return plan;
  await showPreview(client, plan);
  if (await prompts.confirm('Run these tasks?')) return seeThrough(client, () => client.call('run', { plan }), showing);
  say(`Nothing was run. Edit ${relative('', plan)} as you like, and then "maestro run" runs it.`);
  return 0;
}

export async function sample(
  client: Client,
  flags: Flags & { name?: string; folder?: string },
  showing: Showing,
): Promise<number> {
  const { name, folder } = flags;
  const { executor, model, effort } = await chooseAgent(new Prompts(flags.yes), await workflowOf(client), flags, true);
  const { cwd, run } = await client.call('sample_create', { name, folder, provider: executor, model, effort });
  say(`The sample is in ${cwd}.`);
  return seeThrough(client, () => client.call('run', run as Reply), showing);
}
