// Tools that set plan runs up: a project's workflow, saved workflows and the samples.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import type { Layers } from '../base/settings/layers.ts';
import { rootOf } from '../base/settings/places.ts';
import { stageId } from '../base/settings/stages.ts';
import { createSample, sampleName } from '../runs/samples/samples.ts';
import { assertSupported, choicesIn, executorSchema, executorsIn, inheriting } from '../runs/setup/executors.ts';
import { stepTextsIn } from '../runs/setup/step-files.ts';
import { readTemplate, templateName, WorkflowTemplates } from '../runs/setup/templates.ts';
import {
  type Change,
  changeWorkflow,
  executionSchema,
  stagesGiven,
  withStageField,
  workflowIn,
} from '../runs/setup/workflow.ts';
import { pathNamed } from '../sessions/caller.ts';
import { firstInstalledAgent } from '../sessions/providers/index.ts';
import { demand } from '../sessions/rights.ts';
import { agentChoices, flag, someOf } from './fields.ts';
import { assertMayChange, cwd, fileToChange, layersFor, readable } from './settings.ts';
import { type Call, defineTool, type Tool } from './tool.ts';

const workflow = z.object({ stages: stagesGiven, execution: executionSchema });
const changed = workflow.extend({ savedIn: z.string() });
const saved = z.object({ name: z.string(), path: z.string() });
const replace = flag('Take the place of a template that has this name.');
const { mode, orchestrator, maxRepairs } = executionSchema.partial().shape;

const pathOf = async (given: string, { caller }: Call): Promise<string> =>
  pathNamed(given, caller, await caller.environment());

async function change(
  call: Call,
  folder: string | undefined,
  make: (layers: Layers) => Change,
): Promise<z.input<typeof changed>> {
  const layers = layersFor(call, 'write', folder);
  const file = fileToChange(layers, true);
  assertMayChange(call, 'stages');
  await changeWorkflow(layers, file, () => make(layers), await call.caller.environment());
  return { ...workflowIn(layers), savedIn: file.path };
}

function templatesToChange(call: Call): WorkflowTemplates {
  const layers = layersFor(call, 'write', undefined);
  if (call.caller.role !== 'owner')
    demand(call.caller, 'manage workflow templates', 'An agent may not manage workflow templates by itself.');
  return new WorkflowTemplates(layers);
}

const workflowGet = defineTool({
  name: 'workflow_get',
  toolset: 'workflows',
  summary: "Give a project's workflow, and the executors, models and templates that it could use.",
  effect: 'read',
  access: 'anyone',
  input: z.strictObject({ cwd }),
  output: workflow.extend({
    configured: z.boolean().describe("The project's or the user's settings have stages."),
    executors: z.array(executorSchema),
    plan: z.string().nullable().describe('The path of plan.md, if there is one.'),
    requirements: z.string().nullable().describe('The path of prompt.md, if there is one.'),
    templates: z.array(z.string()),
  }),
  cli: { verb: 'workflow get' },
  async run({ cwd }, call) {
    const layers = readable(call, cwd);
    const folders = [await pathOf(cwd ?? '.', call), ...(layers.project ? [rootOf(layers.project[0])] : [])];
    const find = (name: string): string | null => folders.map((folder) => join(folder, name)).find(existsSync) ?? null;
    const { stages, execution } = workflowIn(layers);
    return {
      configured: stages.length > 0,
      stages,
      execution,
      executors: await executorsIn(await call.caller.environment()),
      plan: find('plan.md'),
      requirements: find('prompt.md'),
      templates: new WorkflowTemplates(layers).names,
    };
  },
});

const workflowSet = defineTool({
  name: 'workflow_set',
  toolset: 'workflows',
  summary: "Change a project's workflow. What is left out stays, and a refused change writes nothing.",
  effect: 'write',
  access: 'anyone',
  repeatable: true,
  input: z
    .strictObject({
      cwd,
      stages: stagesGiven.optional().describe('All of them, in order. Each is `{id, executor, model, effort}`.'),
      mode,
      orchestrator,
      maxRepairs,
      steps: z
        .record(z.string().max(107), z.string())
        .optional()
        .describe('Instructions by the name of a custom step. A file that is there is never overwritten.'),
    })
    .check(someOf('stages', 'mode', 'orchestrator', 'maxRepairs', 'steps')),
  output: changed,
  cli: { verb: 'workflow set', examples: ['workflow set --mode parallel --max-repairs 3'] },
  run: ({ cwd, stages, steps, ...execution }, call) => change(call, cwd, () => ({ stages, execution, steps })),
});

const workflowStage = defineTool({
  name: 'workflow_stage',
  toolset: 'workflows',
  summary: "Change one stage's executor, model or effort in the project's workflow.",
  effect: 'write',
  access: 'anyone',
  repeatable: true,
  input: z.strictObject({
    id: stageId.describe('Such as planning.'),
    field: z.enum(['executor', 'model', 'effort']),
    value: z.string().trim().max(200).describe("Empty: the default. Another executor drops the stage's model."),
    cwd,
  }),
  output: changed,
  cli: {
    verb: 'workflow stage',
    positionals: ['id', 'field', 'value'],
    examples: ['workflow stage testing effort low'],
  },
  run: ({ id, field, value, cwd }, call) =>
    change(call, cwd, (layers) => ({ stages: withStageField(layers, id, field, value) })),
});

const templateSave = defineTool({
  name: 'template_save',
  toolset: 'workflows',
  summary: "Save a project's stages, execution settings and step instructions as a template.",
  effect: 'write',
  access: 'anyone',
  repeatable: true,
  input: z.strictObject({ name: templateName, replace, cwd }),
  output: saved,
  cli: { verb: 'template save', positionals: ['name'], examples: ['template save my-workflow'] },
  run({ name, replace, cwd }, call) {
    const templates = templatesToChange(call);
    const layers = readable(call, cwd);
    const { stages, execution } = workflowIn(layers);
    if (stages.length === 0)
      throw new MaestroError('invalid_input', 'This project has no stages to save. Set them up with "maestro init".');
    const steps = layers.project ? stepTextsIn(rootOf(layers.project[0])) : {};
    return { name, path: templates.save({ name, stages, execution, steps }, replace) };
  },
});

const templateList = defineTool({
  name: 'template_list',
  toolset: 'workflows',
  summary: 'List the saved workflow templates.',
  effect: 'read',
  access: 'anyone',
  input: z.strictObject({}),
  output: z.object({ templates: z.array(saved) }),
  cli: { verb: 'template list', print: 'templates' },
  run(_input, call) {
    const templates = new WorkflowTemplates(layersFor(call, 'read', undefined));
    return { templates: templates.names.map((name) => ({ name, path: templates.pathOf(name) })) };
  },
});

const templateExport = defineTool({
  name: 'template_export',
  toolset: 'workflows',
  summary: 'Write a template to one portable file, which must be new.',
  effect: 'write',
  access: 'anyone',
  input: z.strictObject({ name: templateName, file: z.string().min(1).optional().describe('Default: <name>.json.') }),
  output: saved,
  cli: { verb: 'template export', positionals: ['name', 'file'], examples: ['template export my-workflow team.json'] },
  async run({ name, file = `${name}.json` }, call) {
    const templates = templatesToChange(call);
    const path = await pathOf(file, call);
    call.rights.assertWorkspace(call.caller, path);
    templates.export(name, path);
    return { name, path };
  },
});

const templateImport = defineTool({
  name: 'template_import',
  toolset: 'workflows',
  summary: 'Save an exported template.',
  effect: 'write',
  access: 'anyone',
  repeatable: true,
  input: z.strictObject({
    file: z.string().min(1),
    name: templateName.optional().describe('Default: the one in the file.'),
    replace,
  }),
  output: saved,
  cli: { verb: 'template import', positionals: ['file', 'name'], examples: ['template import team.json'] },
  async run({ file, name, replace }, call) {
    const templates = templatesToChange(call);
    const path = await pathOf(file, call);
    call.rights.assertWorkspace(call.caller, path);
    const found = readTemplate(path);
    const template = { ...found, name: name ?? found.name };
    return { name: template.name, path: templates.save(template, replace) };
  },
});

const templateApply = defineTool({
  name: 'template_apply',
  toolset: 'workflows',
  summary: "Give a project a template's workflow. Its other settings and its step files stay as they are.",
  effect: 'write',
  access: 'anyone',
  repeatable: true,
  input: z.strictObject({ name: templateName, cwd }),
  output: changed,
  cli: { verb: 'template apply', positionals: ['name'], examples: ['template apply my-workflow'] },
  run: ({ name, cwd }, call) => change(call, cwd, (layers) => new WorkflowTemplates(layers).get(name)),
});

const templateDelete = defineTool({
  name: 'template_delete',
  toolset: 'workflows',
  summary: 'Delete a saved template. Projects that it was applied to keep their workflow.',
  effect: 'destroy',
  access: 'anyone',
  input: z.strictObject({ name: templateName }),
  output: z.object({ deleted: z.string() }),
  cli: { verb: 'template delete', positionals: ['name'] },
  run({ name }, call) {
    templatesToChange(call).delete(name);
    return { deleted: name };
  },
});

const sampleCreate = defineTool({
  name: 'sample_create',
  toolset: 'workflows',
  summary: 'Make a sample project in a new folder, ready for the tool run.',
  effect: 'write',
  access: 'full',
  input: z.strictObject({
    name: sampleName.optional().describe('Default simple.'),
    provider: z.string().trim().toLowerCase().optional().describe('Default: that of your own workflow.'),
    model: agentChoices.model,
    effort: agentChoices.effort,
    folder: z.string().min(1).optional().describe('A new or empty folder. Default: a temporary one.'),
  }),
  output: z.object({ cwd: z.string(), run: z.looseObject({}).describe('The input for the tool run.') }),
  // Its verb is `sample`, which also runs it.
  cli: { hidden: true },
  async run({ name = 'simple', provider, model, effort, folder }, call) {
    const env = await call.caller.environment();
    const { usual } = choicesIn(call.settings.inProject(call.caller.cwd));
    const choice = inheriting({ executor: provider, model, effort: effort?.toLowerCase() }, usual);
    choice.executor ??= firstInstalledAgent(env).kind;
    await assertSupported([choice], env);
    return createSample(name, choice, folder && (await pathOf(folder, call)), env);
  },
});

export const WORKFLOW_TOOLS: Tool[] = [
  workflowGet,
  workflowSet,
  workflowStage,
  templateSave,
  templateList,
  templateExport,
  templateImport,
  templateApply,
  templateDelete,
  sampleCreate,
];
