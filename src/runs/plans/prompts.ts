// What a step's agent is told. The words are in ../prompts.
import { withoutMentions } from '../../sessions/messages.ts';
import type { WorkTask } from '../model.ts';
import boxes from '../prompts/boxes.md';
import broadReview from '../prompts/broad-review.md';
import conflict from '../prompts/conflict.md';
import correctness from '../prompts/correctness.md';
import custom from '../prompts/custom.md';
import finalize from '../prompts/finalize.md';
import findings from '../prompts/findings.md';
import followUp from '../prompts/follow-up.md';
import formatReviews from '../prompts/format-reviews.md';
import formatStages from '../prompts/format-stages.md';
import implementation from '../prompts/implementation.md';
import planning from '../prompts/planning.md';
import repair from '../prompts/repair.md';
import reporting from '../prompts/reporting.md';
import review from '../prompts/review.md';
import security from '../prompts/security.md';
import specialist from '../prompts/specialist.md';
import testing from '../prompts/testing.md';
import tests from '../prompts/tests.md';
import { filled } from '../templates.ts';
import type { PlanState } from './model.ts';
import { TASK_STAGES } from './setup.ts';

const TEXTS = new Map(
  Object.entries({
    ...{ boxes, conflict, correctness, custom, finalize, findings, implementation, planning, repair, review },
    ...{ security, specialist, testing, tests },
    'broad-review': broadReview,
    'follow-up': followUp,
    'format-reviews': formatReviews,
    'format-stages': formatStages,
  }),
);

/** For each of the parts that an agent can read for itself. */
const MAX_PART_CHARS = 30_000;
const REPORTS_GIVEN = 6;

export interface Brief {
  /** Names of prompts. One that has no text is a custom step's. */
  prompts: string[];
  /** Keys of the plan's guides. */
  guides?: string[];
  evidence?: string;
  changes?: string;
}

const section = (heading: string, text: string | undefined): string =>
  text?.trim() ? `## ${heading}\n\n${text.trim()}` : '';

const cut = (text = '', rest: string): string =>
  text.length > MAX_PART_CHARS ? `${text.slice(0, MAX_PART_CHARS).toWellFormed()}\n[${rest}]` : text;

function fenced(text: string | undefined): string {
  const longest = (text?.match(/`{3,}/g) ?? []).reduce((most, { length }) => Math.max(most, length), 2);
  const fence = '`'.repeat(longest + 1);
  return text ? `${fence}\n${text}\n${fence}` : '';
}

export function promptOf(plan: PlanState, task: WorkTask, stage: string, brief: Brief, planFile = ''): string {
  const { id, title, work, steps } = task;
  const values = { plan: planFile, steps: [...new Set([...plan.setup.steps, ...TASK_STAGES])].join(', ') };
  const orders = brief.prompts.map((name) =>
    filled(TEXTS.get(name) ?? custom, { ...values, name: name.replace(/^custom:/i, '') }),
  );
  const reports = steps.filter(({ spec, text, verdict }) => spec && text && verdict).slice(-REPORTS_GIVEN);
  const commands = work.phase === 'planning' ? [] : [...plan.validation, ...work.validation];
  const parts = [
    `Task ${id}, step ${stage}: ${title}`,
    ...orders,
    ...(brief.guides ?? []).map((key) => plan.guides[key]),
    reporting.trim(),
    section('The task', [work.target && `Target: ${work.target}`, work.instructions].filter(Boolean).join('\n\n')),
    section('Requirements', work.phase === 'planning' ? plan.requirements : ''),
    section('Commands that must pass afterwards', fenced(commands.join('\n'))),
    section('From the people in charge', work.told.join('\n\n')),
    section(
      'Earlier steps',
      reports.map((step) => `${step.stage} (${step.verdict}): ${step.text?.slice(0, 1000)}`).join('\n'),
    ),
    section('Evidence', fenced(brief.evidence)),
    section('The changes', fenced(cut(brief.changes, 'git shows the rest.'))),
    section(planFile ? `From the plan, ${planFile}` : 'From the plan', cut(plan.context, 'The plan has the rest.')),
  ];
  // Files and a command's output are no person's words, and must not make the agent attach other files.
  return withoutMentions(parts.filter(Boolean).join('\n\n').toWellFormed());
}
