// The built-in workflows: a task's usual steps, how it is judged, and what follows the plan's own tasks.
import * as z from 'zod';
import reviews from '../workflows/reviews.json' with { type: 'json' };
import stages from '../workflows/stages.json' with { type: 'json' };
import { PHASES } from './rows.ts';

const laterTaskSchema = z.object({
  id: z.string(),
  title: z.string(),
  phase: z.enum(PHASES),
  stage: z.string(),
  prompt: z.string().optional(),
  /** Their prompts. They review side by side, and again after each mending, until none has a finding. */
  specialists: z.array(z.string()).optional(),
});

const workflowSchema = z.object({
  steps: z.array(z.string()),
  judgedByBoxes: z.boolean(),
  /** The setting that limits them. */
  repairs: z.enum(['runs.retries', 'execution.maxRepairs']),
  afterwards: z.array(laterTaskSchema),
});

export type LaterTask = z.infer<typeof laterTaskSchema>;

export const workflowNamed = (name: 'reviews' | 'stages'): z.infer<typeof workflowSchema> =>
  workflowSchema.parse({ reviews, stages }[name]);

/** A plan's own ids have no colon. */
export const laterId = ({ id }: LaterTask, taken: Set<string>): string => (taken.has(id) ? `run:${id}` : id);
