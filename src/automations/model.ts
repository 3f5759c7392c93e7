// An automation: a prompt, an agent and a workspace, with the trigger that starts runs of them.
import * as z from 'zod';
import { launchSpecSchema, ROLES } from '../sessions/model.ts';

/** What becomes of a slot or a delivery while an earlier run is open. */
export const OVERLAPS = ['refuse', 'queue', 'parallel'] as const;

export const triggerSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('none') }),
  /** A template's may leave the zone to whoever uses it. */
  z.object({ type: z.literal('schedule'), cron: z.string(), tz: z.string().optional() }),
  z.object({ type: z.literal('webhook'), events: z.array(z.string()) }),
]);

export type Trigger = z.infer<typeof triggerSchema>;

export const automationSchema = z.object({
  id: z.string(),
  name: z.string(),
  prompt: z.string(),
  spec: launchSpecSchema,
  worktree: z.boolean(),
  trigger: triggerSchema,
  overlap: z.enum(OVERLAPS),
  paused: z.boolean(),
  /** Slots count from then: it was made, resumed or given its schedule. */
  since: z.number(),
  timeLimit: z.number(),
  /** The variables and tools that a webhook's run gets beyond the least. */
  env: z.array(z.string()),
  allow: z.array(z.string()),
  /** Of whoever last wrote its prompt. */
  role: z.enum(ROLES),
  createdAt: z.number(),
});

export type Automation = z.infer<typeof automationSchema>;

export const templateSchema = z.object({
  id: z.string(),
  name: z.string(),
  summary: z.string(),
  /** Its prompt makes commits, so it gets a worktree by default. */
  commits: z.boolean().optional(),
  prompt: z.string(),
  trigger: triggerSchema,
});

export type Template = z.infer<typeof templateSchema>;
