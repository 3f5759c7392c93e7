// The settings of plan runs. Their aliases are the names that other plan runners' files use.
import * as z from 'zod';
import { MODES } from '../modes.ts';
import { STAGE_NAMES, stagesSchema } from './stages.ts';
import type { Marks } from './table.ts';

const shared = <Schema extends z.ZodType>(schema: Schema, meaning: string, marks: Marks = {}): Schema =>
  schema.describe(meaning).meta({ project: true, ...marks });

const count = (value: number, least = 0): z.ZodDefault<z.ZodInt> => z.int().min(least).default(value);
const text = (value = ''): z.ZodDefault<z.ZodString> => z.string().trim().default(value);
const off = (): z.ZodDefault<z.ZodBoolean> => z.boolean().default(false);

const colour = (name: string, value: string, what: string): z.ZodDefault<z.ZodString> =>
  shared(
    z
      .string()
      .regex(/^#[\da-f]{6}$/i)
      .default(value),
    `The colour of ${what} in a run's output.`,
    { harmless: true, aliases: [`color_${name}`], allowed: 'a colour such as #00ff00' },
  );

const command = (kind: string): z.ZodDefault<z.ZodString> =>
  shared(text(), `The program that runs start in place of \`${kind}\`.`, {
    approval: true,
    aliases: [`${kind}_command`],
  });

const args = (kind: string): z.ZodDefault<z.ZodString> =>
  shared(text(), `Further arguments for \`${kind}\` in runs. With no \`runs.mode\`, they decide what it may do.`, {
    approval: true,
    aliases: [`${kind}_args`],
  });

const errorPatterns = (kind: string): z.ZodDefault<z.ZodArray<z.ZodString>> =>
  shared(z.array(z.string().min(1)).default([]), `Texts that stop a task if a reply of \`${kind}\` has one.`, {
    aliases: [`${kind}_error_patterns`],
  });

export const RUN_SETTINGS = {
  stages: shared(stagesSchema.default([]), "The stages of a task, and each one's executor, model and effort.", {
    allowed: `a list such as [{"id": "testing", "executor": "codex", "model": "...", "effort": "low"}], with each id once: ${STAGE_NAMES}`,
  }),
  'runs.kind': shared(z.string().trim().toLowerCase().default(''), 'The agent for plans. Empty: the first installed.', {
    aliases: ['ai_provider'],
  }),
  'runs.model': shared(text(), "Its model. Empty: the agent's own default."),
  'runs.effort': shared(text(), 'Its effort.'),
  'runs.mode': shared(z.enum(MODES).default('auto'), 'What it may do unasked.', { approval: true }),
  'runs.workflow': shared(
    z.enum(['auto', 'reviews', 'stages']).default('auto'),
    '`auto`: `reviews` for a plan of checkboxes with no `Steps`, unless `stages` is set.',
  ),
  'execution.mode': shared(z.enum(['sequential', 'parallel']).default('sequential'), 'How tasks run.'),
  'execution.maxParallel': shared(count(4, 1), 'How many tasks work at once in parallel.'),
  'execution.orchestrator': shared(
    z.enum(['off', 'plan', 'agent']).default('off'),
    "`plan`: a main task heads the plan's tasks. `agent`: the planning stage's agent makes tasks and follows them up.",
  ),
  'execution.maxRepairs': shared(count(5), 'Repairs of one task in one run, in the workflow `stages`.'),
  'execution.stepSeconds': shared(count(7200), 'How long an agent may work on one step, holds aside. 0: no limit.'),
  'runs.retries': shared(count(1), 'Repairs of one task in the workflow `reviews`.', { aliases: ['task_retry_count'] }),
  'runs.maxIterations': shared(count(50, 1), 'Sessions for one task while boxes are left.', {
    aliases: ['max_iterations'],
  }),
  'runs.maxReviewRounds': shared(count(0), 'Rounds of specialist reviews. 0: a fifth of the iterations, at least 3.', {
    aliases: ['max_external_iterations'],
  }),
  'runs.delayMs': shared(count(0), 'A pause before each further iteration.', { aliases: ['iteration_delay_ms'] }),
  'runs.validationMs': shared(count(60_000), 'How long a validation command may take. 0: no limit.', {
    aliases: ['validation_timeout_ms'],
  }),
  'runs.finalize': shared(off(), 'Tidy up after the reviews.', { aliases: ['finalize_enabled'] }),
  'runs.worktree': shared(off(), 'Run plans in a worktree of their own.', { aliases: ['use_worktree'] }),
  'runs.plansDir': shared(text('docs/plans'), 'Where plans are looked for, and written.', { aliases: ['plans_dir'] }),
  'runs.baseRef': shared(text(), 'What reviews compare with. Empty: the default branch.', {
    aliases: ['default_branch'],
  }),
  'runs.git': shared(text(), 'The program that runs use in place of `git`.', {
    approval: true,
    aliases: ['vcs_command'],
  }),
  'runs.push': shared(off(), 'Push the branch once a run has completed.', {
    approval: true,
    aliases: ['push_on_complete'],
  }),
  'claude.command': command('claude'),
  'claude.args': args('claude'),
  'claude.errorPatterns': errorPatterns('claude'),
  'copilot.command': command('copilot'),
  'copilot.args': args('copilot'),
  'copilot.errorPatterns': errorPatterns('copilot'),
  'colors.task': colour('task', '#00ff00', 'tasks'),
  'colors.review': colour('review', '#00ffff', 'reviews'),
  'colors.signal': colour('signal', '#ff6464', 'ALL_TASKS_DONE and the outcome'),
  'colors.warn': colour('warn', '#ffff00', 'warnings'),
  'colors.error': colour('error', '#ff0000', 'errors'),
  'colors.info': colour('info', '#b4b4b4', 'other text'),
  'colors.timestamp': colour('timestamp', '#8a8a8a', 'times'),
  'view.layout': shared(z.enum(['tree', 'flowchart']).default('tree'), "What a run's live view shows first.", {
    harmless: true,
  }),
  'view.direction': shared(z.enum(['horizontal', 'vertical']).default('horizontal'), 'Which way its flowchart runs.', {
    harmless: true,
  }),
  'view.steps': shared(off(), "Whether it shows every task's steps.", { harmless: true }),
};
