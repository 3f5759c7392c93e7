// The full editor of a workflow. Nothing is written until it is saved.
import type { Client } from '../../base/client/client.ts';
import { MaestroError, messageOf } from '../../base/errors.ts';
import { type Choice, type Prompts, say } from './prompts.ts';
import { type Run, stageName } from './shapes.ts';
import { chooseAgent, chooseMode, STANDARD_STAGES, save, showWorkflow, type Workflow, workflowOf } from './workflow.ts';

/** `steps` holds the instructions of new custom steps, by name. */
type Draft = Workflow & { steps: Record<string, string> };

type Edit = (prompts: Prompts, draft: Draft) => Promise<void>;

const stageChoices = ({ stages }: Draft): Choice<number>[] => stages.map(({ id }, index) => [stageName(id), index]);

const assign: Edit = async (prompts, draft) => {
  const chosen = await prompts.choose('Stage', [['All stages', -1], ...stageChoices(draft)]);
  const agent = await chooseAgent(prompts, draft, {}, true);
  if (draft.stages.length === 0) draft.stages = STANDARD_STAGES.map((id) => ({ id }));
  draft.stages = draft.stages.map((stage, index) => (chosen < 0 || chosen === index ? { ...stage, ...agent } : stage));
};

const add: Edit = async (prompts, draft) => {
  const unused = [...STANDARD_STAGES, 'review'].filter((id) => !draft.stages.some((stage) => stage.id === id));
  let id = await prompts.choose('Stage to add', [
    ['A custom step', ''],
    ...unused.map((id): Choice<string> => [stageName(id), id]),
  ]);
  if (!id) {
    const name = await prompts.text('Its name');
    if (!name) return;
    const instructions = await prompts.text('Its instructions');
    if (instructions) draft.steps[name] = instructions;
    id = `custom:${name}`;
  }
  const at = await prompts.choose('Its place', [
    ['Last', draft.stages.length],
    ...stageChoices(draft).map(([name, index]): Choice<number> => [`Before ${name}`, index]),
  ]);
  draft.stages.splice(at, 0, { ...draft.stages[0], id });
};

const remove: Edit = async (prompts, draft) => {
  const chosen = await prompts.choose('Stage to remove', [['None', -1], ...stageChoices(draft)]);
  draft.stages = draft.stages.filter((_, index) => index !== chosen);
};

const execute: Edit = async (prompts, { execution }) => {
  execution.mode = await chooseMode(prompts);
  execution.orchestrator = await prompts.choose('Coordination', [
    ['None', 'off'],
    ["Orchestrator: a main task heads the plan's tasks", 'plan'],
    ['Orchestrator agent: the Planning model creates and coordinates tasks', 'agent'],
  ]);
};

const limitRepairs: Edit = async (prompts, { execution }) => {
  const answer = await prompts.text('Repairs for each task, or 0 for none', String(execution.maxRepairs));
  if (/^\d+$/.test(answer)) execution.maxRepairs = Number(answer);
  else say(`"${answer}" is not a whole number.`);
};

const MENU: Choice<Edit | 'save' | 'leave'>[] = [
  ['Save', 'save'],
  ["Assign a stage's executor, model and effort", assign],
  ['Add a stage or a custom step', add],
  ['Remove a stage', remove],
  ['Execution: sequential or parallel, and the orchestrator', execute],
  ['Repair limit', limitRepairs],
  ['Leave without saving', 'leave'],
];

/** Resolves with what was saved, if anything was. */
export async function editWorkflow(
  client: Client,
  prompts: Prompts,
  from: Workflow,
  cwd?: string,
): Promise<Workflow | undefined> {
  const draft: Draft = { ...structuredClone(from), steps: {} };
  for (;;) {
    showWorkflow(draft);
    const chosen = await prompts.choose('What next', MENU);
    if (chosen === 'leave') return undefined;
    try {
      if (chosen === 'save') return await save(client, draft, { cwd, steps: draft.steps });
      await chosen(prompts, draft);
    } catch (error) {
      if (!prompts.asks || !(error instanceof MaestroError) || error.code === 'interrupted') throw error;
      say(error.message);
    }
  }
}

/** The workflow `reviews` has no stages, and giving it some would make it another workflow. */
const REVIEWS_SETTINGS = [
  'runs.retries',
  'runs.maxIterations',
  'runs.validationMs',
  'runs.kind',
  'runs.model',
  'runs.effort',
];

/** Lets the person change what bears on a run that has failed. */
export async function adjust(client: Client, prompts: Prompts, { cwd, plan }: Run): Promise<void> {
  if (plan.workflow !== 'reviews')
    return void (await editWorkflow(client, prompts, await workflowOf(client, cwd), cwd));
  for (;;) {
    const settings = await Promise.all(REVIEWS_SETTINGS.map((key) => client.call('settings_get', { key, cwd })));
    const key = await prompts.choose<unknown>('Setting to change', [
      ['Done', undefined],
      ...settings.map(({ key, value }): Choice<unknown> => [`${key}: ${JSON.stringify(value)}`, key]),
    ]);
    if (!key) return;
    const value = await prompts.text('Its value');
    if (value)
      await client.call('settings_set', { key, value, cwd, project: true }).catch((error) => say(messageOf(error)));
  }
}
