// Settles how a plan is to run, from the caller's choices and the project's settings.
import { MaestroError } from '../../base/errors.ts';
import type { Environment } from '../../base/home.ts';
import { wordsIn } from '../../base/programs.ts';
import type { Layers } from '../../base/settings/layers.ts';
import { findKey } from '../../base/settings/names.ts';
import { ASSIGNMENTS } from '../../base/settings/stages.ts';
import { AGENTS, byKind, installedAgents, PROVIDERS } from '../../sessions/providers/index.ts';
import { assertSupported } from '../../sessions/sessions.ts';
import type { Plan } from '../markdown/plan.ts';
import { inheriting } from '../setup/executors.ts';
import type { AgentSpec, Assignment, Choices, Setup } from './model.ts';
import { workflowNamed } from './workflows.ts';

export const TASK_STAGES = ['implementation', 'testing', 'review'];
const IDLE_ITERATIONS = 3;
const LEAST_REVIEW_ROUNDS = 3;

function workflowFor(plan: Plan | undefined, choices: Choices, settings: Layers): Setup['workflow'] {
  const wanted = choices.workflow ?? (choices.review ? 'reviews' : settings.get('runs.workflow'));
  if (wanted !== 'auto') return wanted;
  const isStaged = settings.get('stages').length > 0 || plan?.tasks.some(({ steps }) => steps) || plan?.linked.length;
  return !isStaged && plan?.tasks.some(({ boxes }) => boxes.length > 0) ? 'reviews' : 'stages';
}

function programsIn(settings: Layers): Setup['programs'] {
  const programs = PROVIDERS.map(({ kind }) => {
    const [command, args, patterns] = ['command', 'args', 'errorPatterns'].map((name) => {
      const key = findKey(`${kind}.${name}`);
      return key ? settings.get(key) : '';
    });
    const errorPatterns = Array.isArray(patterns) ? patterns.map(String) : [];
    return [kind, { command: String(command), args: wordsIn(String(args)), errorPatterns }];
  });
  return Object.fromEntries(programs);
}

/** With no `plan`, one is yet to be written, or the run only reviews. */
export function setupFor(plan: Plan | undefined, choices: Choices, settings: Layers, env: Environment): Setup {
  const orchestrator = choices.review ? 'off' : (choices.orchestrator ?? settings.get('execution.orchestrator'));
  const workflow = workflowFor(plan, choices, settings);
  const { steps, repairs } = workflowNamed(workflow);
  const stages = settings.get('stages');
  const ownSteps = stages.map(({ id }) => id).filter((id) => !ASSIGNMENTS.includes(id));
  // Tasks that do not say what they depend on were written to run in order, whatever the settings prefer.
  const parallel = choices.parallel ?? (settings.get('execution.mode') === 'parallel' && (plan?.declaresOrder ?? true));
  const iterations = choices.maxIterations ?? settings.get('runs.maxIterations');
  const iterationsAreDefault = !choices.maxIterations && settings.sourceOf('runs.maxIterations') === 'default';
  const rounds = choices.maxExternalIterations ?? settings.get('runs.maxReviewRounds');
  const finalizes = settings.get('runs.finalize') && !choices.skipFinalize;
  return {
    workflow,
    orchestrator,
    parallel,
    atOnce: parallel ? settings.get('execution.maxParallel') : 1,
    steps: workflow === 'stages' && ownSteps.length > 0 ? ownSteps : steps,
    usual: {
      // A preview needs no agent, and a run says which one it lacks.
      executor: settings.get('runs.kind') || (installedAgents(env)[0] ?? AGENTS[0])?.kind,
      model: settings.get('runs.model'),
      effort: settings.get('runs.effort'),
    },
    byStage: Object.fromEntries(
      stages.map(({ id, executor, model, effort }) => [id.toLowerCase(), { executor, model, effort }]),
    ),
    chosen: { executor: choices.provider, model: choices.model, effort: choices.effort },
    mode: choices.mode ?? settings.get('runs.mode'),
    modeIsDefault: !choices.mode && settings.sourceOf('runs.mode') === 'default',
    programs: programsIn(settings),
    repairs: settings.get(repairs),
    iterations,
    idleIterations: iterationsAreDefault ? IDLE_ITERATIONS : iterations,
    reviewRounds: rounds || Math.max(LEAST_REVIEW_ROUNDS, Math.floor(iterations / 5)),
    afterwards: choices.tasksOnly ? [] : finalizes ? ['review', 'finalize'] : ['review'],
    delayMs: settings.get('runs.delayMs'),
    validationMs: settings.get('runs.validationMs'),
    stepSeconds: settings.get('execution.stepSeconds'),
    git: settings.get('runs.git'),
    push: settings.get('runs.push'),
  };
}

/** `own` is what the task's agent file says. */
export function specFor(setup: Setup, stage: string, own?: Assignment): AgentSpec {
  const { usual, byStage, chosen, programs, mode, modeIsDefault } = setup;
  const layers = [byStage.planning, byStage[stage.toLowerCase()], own, chosen];
  const { executor, model, effort } = layers.reduce<Assignment>((base, layer) => inheriting(layer, base), usual);
  const spec = { kind: executor ?? '', model: model ?? undefined, effort: effort ?? undefined };
  const provider = byKind(PROVIDERS, spec.kind);
  if (!provider.agent)
    throw new MaestroError('invalid_input', `A plan's steps need an agent, and ${spec.kind} is none.`);
  assertSupported(provider, spec);
  const { command, args = [] } = programs[spec.kind] ?? {};
  const program = command || args.length > 0 ? { kind: spec.kind, command: command || undefined, args } : undefined;
  return { ...spec, mode: args.length > 0 && modeIsDefault ? undefined : mode, program };
}
