// An automation as callers see it.
import * as z from 'zod';
import { MODES } from '../base/modes.ts';
import { runRowSchema } from '../runs/rows.ts';
import type { Runs } from '../runs/runs.ts';
import type { Automations } from './automations.ts';
import { summaryOf } from './cron.ts';
import { type Automation, OVERLAPS, type Trigger } from './model.ts';

const LAST_RUNS = 5;

export const automationRowSchema = z.object({
  id: z.string(),
  name: z.string(),
  trigger: z.enum(['none', 'schedule', 'webhook']),
  summary: z.string().describe('The trigger in words.'),
  paused: z.boolean(),
  nextRunAt: z.number().nullable(),
  kind: z.string(),
  model: z.string().nullable(),
  cwd: z.string(),
  worktree: z.boolean(),
  openRuns: z.int(),
  runCount: z.int(),
});

export const automationDetailSchema = automationRowSchema.extend({
  prompt: z.string(),
  effort: z.string().nullable(),
  mode: z.enum(MODES).nullable(),
  account: z.string().nullable(),
  cron: z.string().optional(),
  tz: z.string().optional(),
  url: z.string().optional(),
  events: z.array(z.string()).optional(),
  env: z.array(z.string()).optional(),
  allow: z.array(z.string()).optional(),
  overlap: z.enum(OVERLAPS),
  timeLimit: z.number(),
  createdAt: z.number(),
  lastRuns: z.array(runRowSchema),
});

interface Sources {
  automations: Automations;
  runs: Runs;
}

export function inWords(trigger: Trigger): string {
  if (trigger.type === 'schedule') return summaryOf(trigger);
  if (trigger.type === 'none') return 'Only by hand';
  return `On a webhook${trigger.events.length > 0 ? ` for ${trigger.events.join(', ')}` : ''}`;
}

export function automationRow(
  { automations, runs }: Sources,
  automation: Automation,
): z.infer<typeof automationRowSchema> {
  const { id, name, trigger, paused, spec, worktree } = automation;
  return {
    id,
    name,
    trigger: trigger.type,
    summary: inWords(trigger),
    paused,
    nextRunAt: automations.scheduler.nextOf(automation) ?? null,
    kind: spec.kind,
    model: spec.model ?? null,
    cwd: spec.cwd,
    worktree,
    openRuns: runs.openOf(id).length,
    runCount: runs.countOf(id),
  };
}

export function automationDetail(sources: Sources, automation: Automation): z.infer<typeof automationDetailSchema> {
  const { automations, runs } = sources;
  const { id, prompt, spec, trigger, overlap, timeLimit, env, allow, createdAt } = automation;
  return {
    ...automationRow(sources, automation),
    effort: spec.effort ?? null,
    mode: spec.mode ?? null,
    account: spec.account ?? null,
    ...(trigger.type === 'schedule' && { cron: trigger.cron, tz: trigger.tz }),
    ...(trigger.type === 'webhook' && {
      url: automations.webhooks.urlOf(automation),
      events: trigger.events,
      env,
      allow,
    }),
    overlap,
    timeLimit,
    createdAt,
    prompt,
    lastRuns: runs.newest({ automationId: id }, LAST_RUNS),
  };
}
