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
import { countsOf, type Run } from './shapes.ts';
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
  workflow: Workflow,
  flags: Flags,
  showing: Showing,
  offerNew: boolean,
): Promise<string | number> {
  const { plan } = workflow;
  if (plan && !flags.replace) {
    const name = relative('', plan);
    const isNew = flags.requirements !== undefined || flags.description !== undefined;
    if (isNew && !prompts.asks)
      throw new UsageError(`There is a plan already, ${name}. Give --replace for a new one, or no requirements.`);
    if (!(offerNew || isNew) || (await prompts.confirm(`Reuse ${name}? If not, ${PLAN_FILE} is written anew.`)))
      return plan;
  }
  const request = {
    ...(await requirementsOf(prompts, workflow, flags)),
    output: PLAN_FILE,
    replace: Boolean(plan || flags.replace),
  };
  const run = await writePlan(client, { ...request, workflow: 'stages' }, showing);
  return (run.status === 'completed' && run.plan.path) || report(client, run, showing);
}

const showPreview = async (client: Client, plan: string): Promise<void> =>
  say(`\n${previewText(await previewOf(client, { plan }), sayingWidth())}\n`);

async function applyTemplate(client: Client, prompts: Prompts, found: Workflow, given: string): Promise<Workflow> {
  const { templates } = found;
  if (!given && templates.length === 0)
    throw new MaestroError('not_found', 'There is no saved workflow. "maestro template save <name>" saves one.');
  if (!given) prompts.needAnswer('which template', `--template with one of ${templates.join(', ')}`);
  const choices = templates.map((name): Choice<string> => [name, name]);
  const name = given || (await prompts.choose('Template', choices));
  return { ...found, ...(await client.call('template_apply', { name })), configured: true };
}

export async function init(client: Client, flags: Flags, showing: Showing): Promise<number> {
  const prompts = new Prompts(flags.yes);
  let workflow: Workflow & { preset?: string } = await workflowOf(client);
  if (flags.template !== undefined) workflow = await applyTemplate(client, prompts, workflow, flags.template);
  if (flags.template === undefined || changesWorkflow(flags)) workflow = await setUp(client, prompts, workflow, flags);
  showWorkflow(workflow);
  if (workflow.preset === 'orchestrator' || flags.requirements !== undefined) {
    const plan = await ensurePlan(client, prompts, workflow, flags, showing, true);
    if (typeof plan === 'number') return plan;
    await showPreview(client, plan);
    say(`Edit ${relative('', plan)} as you like. "maestro run --dry-run" previews it, and "maestro run" runs it.`);
  } else say('\n"maestro start" plans and runs with this workflow.');
  if (showing.json || !isTerminal()) printJson({ stages: workflow.stages, execution: workflow.execution });
  return 0;
}

async function checkEnvironment(client: Client): Promise<Workflow> {
  const [{ checks }, workflow] = await Promise.all([client.call('doctor', { skipNetwork: true }), workflowOf(client)]);
  const failed = (checks as CheckResult[]).filter(({ status }) => status === 'fail');
  for (const { name, detail, remedy = '' } of failed) say(`✗ ${name}: ${detail} ${remedy}`);
  const kinds = installedIn(workflow).map(({ kind }) => kind);
  say(`${failed.length > 0 ? '' : '✓ The environment is in order. '}Installed: ${kinds.join(', ')}.`);
  return workflow;
}

export async function start(client: Client, flags: Flags, showing: Showing): Promise<number> {
  const prompts = new Prompts(flags.yes);
  const current = (await client.call('runs_current', {})).run as Run | null;
  if (current && !current.endedAt) return seeThrough(client, async () => current, showing);
  prompts.needAnswer('whether to run the plan', '--yes');
  let workflow = await checkEnvironment(client);
  if (!workflow.configured || changesWorkflow(flags)) workflow = await setUp(client, prompts, workflow, flags);
  for (;;) {
    showWorkflow(workflow);
    if (await prompts.confirm('Use these settings?')) break;
    workflow = (await editWorkflow(client, prompts, workflow)) ?? workflow;
  }
  const last = current && countsOf(current) && isFile(current.plan.path ?? '') ? current : undefined;
  const isDone = last?.status === 'completed';
  if (last && !isDone) workflow.plan = last.plan.path;
  const plan = await ensurePlan(client, prompts, workflow, flags, showing, isDone);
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
  const prompts = new Prompts(flags.yes);
  // What is left open is taken from the person's own workflow.
  const given = { ...flags, executor: flags.provider };
  const { executor, model, effort } = prompts.asks
    ? await chooseAgent(prompts, await workflowOf(client), flags, true)
    : given;
  const { cwd, run } = await client.call('sample_create', { name, folder, provider: executor, model, effort });
  say(`The sample is in ${cwd}.`);
  return seeThrough(client, () => client.call('run', run as Reply), showing);
}
