import * as z from 'zod';
import { checkedSchedule, PRESETS, slotsAfter, summaryOf } from '../automations/cron.ts';
import type { Definition } from '../automations/definitions.ts';
import { type Automation, OVERLAPS, type Template } from '../automations/model.ts';
import {
  automationDetail,
  automationDetailSchema,
  automationRow,
  automationRowSchema,
  inWords,
} from '../automations/rows.ts';
import { scheduleOf } from '../automations/scheduler.ts';
import { MaestroError } from '../base/errors.ts';
import { localTime, zoneOf } from '../base/zones.ts';
import { byKind, PROVIDERS } from '../sessions/providers/index.ts';
import { findTool } from './discovery.ts';
import { agentChoices, automationName as automation, callKey, flag, oneOf, timeoutSeconds } from './fields.ts';
import { moreOf, rowsOf } from './paging.ts';
import { runWaitSchema, waitForRun } from './runs.ts';
import { type Call, defineTool, type Tool } from './tool.ts';

const DEFAULT_SLOTS = 5;

const aboutAutomations = { toolset: 'automations', access: 'full' } as const;

const name = z.string().max(100);
const cron = z
  .string()
  .max(200)
  .describe(`Five cron fields, or one of: ${Object.keys(PRESETS).join(', ')}.`);
const tz = z.string().min(1).describe('An IANA zone. Default: yours.');
const list = (meaning: string): z.ZodOptional<z.ZodArray<z.ZodString>> =>
  z.array(z.string().max(2000)).max(100).optional().describe(meaning);
const template = z.string().trim().min(1).describe("A template's id or name.");

const definition = {
  name: name.optional(),
  prompt: z.string().optional().describe('What to do, and what to leave behind. For a shell, the command.'),
  kind: z
    .enum(PROVIDERS.map(({ kind }) => kind))
    .optional()
    .describe('Default: the first agent that is installed.'),
  ...agentChoices,
  mode: agentChoices.mode.describe('Default auto.'),
  account: z.string().min(1).optional(),
  cwd: z.string().min(1).optional().describe('Default: yours.'),
  worktree: flag('A worktree and branch for each run. The default for a webhook.'),
  cron: cron.optional(),
  tz: tz.optional(),
  webhook: flag('Run when its URL is called.'),
  events: list('Only these, such as push or pull_request.opened.'),
  overlap: z.enum(OVERLAPS).optional().describe('While a run is going. Default: queue for a webhook, else refuse.'),
  timeLimit: z.number().min(0).optional().describe('Seconds for each run. Default 7200; 0: none.'),
  env: list("Names of further variables for a webhook's runs."),
  allow: list("Further maestro tools for a webhook's runs."),
};

const secret = z.string().describe('For a webhook. It is shown only this once.');
const savedSchema = automationDetailSchema.extend({ secret: secret.optional(), note: z.string().optional() });

async function save(
  call: Call,
  wanted: Omit<Definition, 'checkTool'>,
  base: () => Automation | Template | undefined,
): Promise<z.input<typeof savedSchema>> {
  const checkTool = (tool: string): unknown => findTool(call.catalog, tool);
  const { automation, secret } = await call.automations.save(call.caller, { ...wanted, checkTool }, base);
  const { kind, mode, cwd } = automation.spec;
  const notes = [
    secret && 'Keep the secret: it is not shown again.',
    mode &&
      !call.trust.covers(cwd) &&
      `The owner has not trusted ${cwd}, so a run may wait on that question. Their "maestro automations run" settles it.`,
    mode === 'auto' &&
      byKind(PROVIDERS, kind).agent?.lacksAuto &&
      `${kind} has no mode auto, so each run will first ask what to allow. Mode edits or full settles that now.`,
    mode && !['auto', 'full'].includes(mode) && `In mode ${mode}, a run waits whenever ${kind} asks for permission.`,
  ];
  return { ...automationDetail(call, automation), secret, note: notes.filter(Boolean).join(' ') || undefined };
}

const create = defineTool({
  ...aboutAutomations,
  name: 'automations_create',
  summary: 'Save a prompt, an agent and a workspace, to be run on a schedule, by a webhook, or by hand.',
  effect: 'write',
  input: z
    .strictObject({ ...definition, template: template.optional(), paused: flag('Leave its trigger off.') })
    .check(oneOf('cron', 'webhook')),
  output: savedSchema,
  cli: {
    verb: 'automations create',
    stdin: ['prompt'],
    examples: [
      'automations create --name standup --prompt "Summarize yesterday\'s commits." --cron weekdays',
      'automations create --template review-pull-request --kind claude',
    ],
  },
  run: (request, call) =>
    save(call, request, () => (request.template ? call.templates.find(request.template) : undefined)),
});

const update = defineTool({
  ...aboutAutomations,
  name: 'automations_update',
  summary: 'Change an automation. Runs that are open go on as they were.',
  effect: 'write',
  input: z
    .strictObject({ automation, ...definition, trigger: flag('False (--no-trigger) leaves it to be run by hand.') })
    .check(oneOf('cron', 'webhook')),
  output: savedSchema,
  cli: {
    verb: 'automations update',
    positionals: ['automation'],
    stdin: ['prompt'],
    examples: ['automations update standup --cron "30 8 * * 1-5"'],
  },
  run: (request, call) => save(call, request, () => call.automations.find(request.automation)),
});

const listAll = defineTool({
  ...aboutAutomations,
  name: 'automations_list',
  summary: 'List the automations, with their triggers and next runs.',
  effect: 'read',
  input: z.strictObject({ cursor: z.int().min(0).optional() }),
  output: z.object({
    automations: z.array(automationRowSchema),
    cursor: z.int().optional(),
    more: z.string().optional(),
  }),
  cli: { verb: 'automations list', print: 'automations' },
  run(request, call) {
    const { rows, cursor } = rowsOf(
      call.automations.all,
      (each) => automationRow(call, each),
      call.pageChars,
      request.cursor,
    );
    return { automations: rows, cursor, more: moreOf('automations_list', request, { cursor }) };
  },
});

const get = defineTool({
  ...aboutAutomations,
  name: 'automations_get',
  summary: 'Give an automation in full, with its last runs.',
  effect: 'read',
  input: z.strictObject({ automation }),
  output: automationDetailSchema,
  cli: { verb: 'automations get', positionals: ['automation'] },
  run: (request, call) => automationDetail(call, call.automations.find(request.automation)),
});

const switching = (verb: 'pause' | 'resume', summary: string): Tool =>
  defineTool({
    ...aboutAutomations,
    name: `automations_${verb}`,
    summary,
    effect: 'write',
    repeatable: true,
    input: z.strictObject({ automation }),
    output: automationRowSchema,
    cli: { verb: `automations ${verb}`, positionals: ['automation'] },
    run: async (request, call) =>
      automationRow(call, await call.automations.pause(call.automations.find(request.automation).id, verb === 'pause')),
  });

const runNow = defineTool({
  ...aboutAutomations,
  name: 'automations_run',
  summary: 'Start a run now, even if the automation is paused or has a run going.',
  effect: 'write',
  repeatable: true,
  input: z.strictObject({ automation, wait: flag('Wait for its report.'), timeout: timeoutSeconds, key: callKey }),
  output: z.object({ runId: z.string(), ...runWaitSchema.partial().shape }),
  cli: { verb: 'automations run', positionals: ['automation'], examples: ['automations run standup --wait'] },
  async run({ automation, wait, timeout }, call) {
    const found = call.automations.find(automation);
    const key = call.key()?.name;
    const runId = await call.automations.runNow(call.caller, found, key && `${found.id} ${key}`);
    return { runId, ...(wait && (await waitForRun(runId, timeout, call))) };
  },
});

const remove = defineTool({
  ...aboutAutomations,
  name: 'automations_delete',
  summary: 'Delete an automation. Its past runs stay in the history.',
  effect: 'destroy',
  input: z.strictObject({
    automation: automation.describe('Its whole name, or its id.'),
    force: flag('Stop its open runs.'),
  }),
  output: z.object({ deleted: z.string(), name: z.string() }),
  cli: { verb: 'automations delete', positionals: ['automation'] },
  async run({ automation, force }, { automations }) {
    const { id, name } = automations.find(automation, true);
    await automations.delete(id, force);
    return { deleted: id, name };
  },
});

const preview = defineTool({
  ...aboutAutomations,
  name: 'automations_preview',
  access: 'anyone',
  summary: "Say a schedule, or an automation's, in words, with its next runs.",
  effect: 'read',
  input: z
    .strictObject({
      automation: automation.optional(),
      cron: cron.optional(),
      tz: tz.optional(),
      from: z.iso.datetime({ offset: true }).optional().describe('Such as 2027-03-14T00:00:00Z. Default: now.'),
      count: z.int().min(1).max(100).optional().describe(`Default ${DEFAULT_SLOTS}.`),
    })
    .check(oneOf('automation', 'cron')),
  output: z.object({
    cron: z.string().optional(),
    tz: z.string().optional(),
    summary: z.string().optional(),
    next: z.array(z.object({ at: z.number(), inZone: z.string() })).optional(),
    presets: z
      .array(z.object({ name: z.string(), cron: z.string(), summary: z.string() }))
      .optional()
      .describe('With no schedule.'),
  }),
  cli: {
    verb: 'automations preview',
    positionals: ['automation'],
    examples: ['automations preview --cron "0 9 * * 1-5" --tz Europe/Paris'],
  },
  async run({ automation, cron, tz, from, count = DEFAULT_SLOTS }, { automations, caller }) {
    if (automation === undefined && cron === undefined)
      return { presets: Object.entries(PRESETS).map(([name, cron]) => ({ name, cron, summary: summaryOf({ cron }) })) };
    const own = automation === undefined ? undefined : scheduleOf(automations.find(automation));
    if (automation && !own) throw new MaestroError('invalid_input', `"${automation}" has no schedule.`);
    const schedule = checkedSchedule(own?.cron ?? cron ?? '', zoneOf(tz ?? own?.tz, await caller.environment()));
    const next: { at: number; inZone: string }[] = [];
    for (const at of slotsAfter(schedule, from ? Date.parse(from) : Date.now()))
      if (next.push({ at, inZone: localTime(at, schedule.tz) }) === count) break;
    return { ...schedule, summary: summaryOf(schedule), next };
  },
});

const rotateSecret = defineTool({
  ...aboutAutomations,
  name: 'automations_rotate_secret',
  access: 'owner',
  summary: 'Give a webhook a new secret. The old one stops working at once.',
  effect: 'destroy',
  input: z.strictObject({ automation }),
  output: z.object({ url: z.string(), secret }),
  cli: { verb: 'automations rotate-secret', positionals: ['automation'] },
  async run(request, { automations, caller }) {
    const found = automations.find(request.automation, true);
    return { secret: await automations.newSecret(caller, found), url: automations.webhooks.urlOf(found) };
  },
});

const templateSchema = z.object({
  id: z.string(),
  name: z.string(),
  trigger: z.string(),
  summary: z.string(),
  builtIn: z.boolean(),
  prompt: z.string().optional(),
});

const rowOf = ({ templates }: Call, each: Template): z.infer<typeof templateSchema> => {
  const { id, name, summary, trigger } = each;
  return { id, name, trigger: inWords(trigger), summary, builtIn: !templates.isOwn(each) };
};

const templates = defineTool({
  ...aboutAutomations,
  name: 'automations_templates',
  summary: 'List the templates that an automation can start from, or give one with its prompt.',
  effect: 'read',
  input: z.strictObject({ template: template.optional() }),
  output: z.object({ templates: z.array(templateSchema) }),
  cli: { verb: 'automations templates', positionals: ['template'], print: 'templates' },
  run({ template }, call) {
    const one = template === undefined ? undefined : call.templates.find(template);
    return {
      templates: one
        ? [{ ...rowOf(call, one), prompt: one.prompt }]
        : call.templates.all.map((each) => rowOf(call, each)),
    };
  },
});

const saveTemplate = defineTool({
  ...aboutAutomations,
  name: 'automations_save_template',
  summary: "Keep an automation's name, prompt and trigger as a template.",
  effect: 'write',
  input: z.strictObject({
    automation,
    name: name.optional().describe("Default: the automation's."),
    replace: flag('Overwrite your own of that name.'),
  }),
  output: templateSchema,
  cli: { verb: 'automations save-template', positionals: ['automation'] },
  run: ({ automation, name, replace }, call) =>
    rowOf(call, call.templates.save(call.automations.find(automation), name, replace)),
});

const deleteTemplate = defineTool({
  ...aboutAutomations,
  name: 'automations_delete_template',
  summary: 'Delete a template of your own.',
  effect: 'destroy',
  input: z.strictObject({ template }),
  output: z.object({ deleted: z.string() }),
  cli: { verb: 'automations delete-template', positionals: ['template'] },
  run({ template }, { templates }) {
    const found = templates.find(template, true);
    templates.delete(found);
    return { deleted: found.id };
  },
});

export const AUTOMATION_TOOLS = [
  create,
  listAll,
  get,
  update,
  switching('pause', "Switch an automation's trigger off. Its open runs go on."),
  switching('resume', "Switch an automation's trigger on again. Slots that passed meanwhile do not run."),
  runNow,
  remove,
  preview,
  rotateSecret,
  templates,
  saveTemplate,
  deleteTemplate,
];
