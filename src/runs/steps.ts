// One step of a run: an ordinary session, from its start until it has come to rest.
import { randomUUID } from 'node:crypto';
import { MaestroError } from '../base/errors.ts';
import { Listeners, until } from '../base/listeners.ts';
import type { Caller } from '../sessions/caller.ts';
import type { Ending, Shelf } from '../sessions/model.ts';
import { byKind, PROVIDERS } from '../sessions/providers/index.ts';
import { BeyondRights, rightToUse } from '../sessions/rights.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions, SessionsOptions } from '../sessions/sessions.ts';
import type { Attachments } from './attachments.ts';
import type { Environments } from './environments.ts';
import type { Run, Step } from './model.ts';
import type { AgentSpec } from './plans/model.ts';

/** Nobody is there to turn its pages. */
export const NO_PAGER = { PAGER: 'cat', GIT_PAGER: 'cat' };
const HOST_ATTEMPTS = 3;
const NO_RESULT: Ending = { outcome: 'failed', text: 'Its session has no result.' };

export interface StepParts extends SessionsOptions {
  sessions: Sessions;
  environments: Environments;
  attachments: Attachments;
}

/** Whoever made the run had the rights for all that it does. Untrusted data makes its words nobody's command. */
export const callerOf = (run: Run, environment: Caller['environment']): Caller => ({
  role: run.role === 'owner' && !run.attachment ? 'owner' : 'outside',
  identity: `run ${run.id}`,
  cwd: run.cwd,
  approved: 'start a run',
  environment,
});

/** For a step whose folder, title and prompt are not the run's own. */
interface Site {
  cwd: string;
  title: string;
  prompt: string;
}

const keyOf = (run: Run, step: Step): string => `run:${run.id}:${step.id}`;

function hasRoom({ tree, settings }: StepParts, spec: AgentSpec): boolean {
  const agents = (): number => tree.live.filter(({ provider, running }) => provider.agent && running).length;
  const fits = tree.live.length < settings.getOrDefault('limits.sessions');
  return fits && (!byKind(PROVIDERS, spec.kind).agent || agents() < settings.get('limits.agents'));
}

/** A repeat, after a restart, finds the worktree and the session that the first try made. */
function open(
  parts: StepParts,
  run: Run,
  step: Step & { spec: AgentSpec },
  signal: AbortSignal,
  site?: Site,
): Promise<{ session: Session; turnId?: string }> {
  const { sessions, worktrees, environments, attachments } = parts;
  const provider = byKind(PROVIDERS, step.spec.kind);
  const title = site?.title ?? `${run.name} ${run.id.slice(0, 8)}`;
  const key = { name: keyOf(run, step) };
  const sessionId = randomUUID();
  const openIn = (cwd: string): ReturnType<Sessions['open']> => {
    signal.throwIfAborted();
    if (!site) run.workspace = { path: cwd, branch: run.worktree ? worktrees.holding(cwd)?.branch : undefined };
    const environment: Caller['environment'] = async () => ({
      ...(await environments.whole(run)),
      MAESTRO_RUN_ID: run.id,
      ...(!provider.agent && { ...NO_PAGER, ...attachments.forShell(run) }),
    });
    return sessions.open(callerOf(run, environment), {
      ...step.spec,
      cwd,
      title,
      prompt: [site?.prompt ?? step.prompt, provider.agent && attachments.forAgent(run, cwd)]
        .filter(Boolean)
        .join('\n\n'),
      key,
      sessionId,
      run: {
        runId: run.id,
        confined: run.confined && { variables: run.confined.variables },
        grants: run.confined?.tools.map(rightToUse),
      },
    });
  };
  const earlier = parts.tree.live.find(({ record }) => record.key?.name === key.name);
  if (earlier || site || !run.worktree) return openIn(earlier?.record.spec.cwd ?? site?.cwd ?? run.cwd);
  // The set-up command runs before any untrusted data is there, and needs what the user would have.
  const maker = callerOf(run, () => environments.whole(run));
  return worktrees.opening(maker, { cwd: run.cwd, title, key, sessionId }, openIn);
}

async function settingsMended({ settings }: StepParts, signal: AbortSignal): Promise<void> {
  const changed = new Listeners();
  const look = (): void => changed.emit();
  const watcher = (await import('chokidar')).watch(settings.layers.user.map(({ path }) => path));
  watcher.on('all', look).on('raw', look).on('ready', look).on('error', look);
  await until([changed], () => !settings.problem, Infinity, signal).finally(() => watcher.close());
}

/** Waits for room under the limits. Does nothing more once the `signal` is aborted. */
export async function startStep(
  parts: StepParts,
  run: Run,
  step: Step,
  signal: AbortSignal,
  site?: Site,
): Promise<void> {
  const { spec } = step;
  if (!spec) return;
  let hostFailures = 0;
  const isStarted = (): boolean => parts.tree.live.some(({ record }) => record.key?.name === keyOf(run, step));
  while (await until([parts.tree.changed], () => hasRoom(parts, spec) || isStarted(), Infinity, signal)) {
    if (signal.aborted) return;
    try {
      const { session, turnId } = await open(parts, run, { ...step, spec }, signal, site);
      Object.assign(step, { sessionId: session.id, turnId });
      return;
    } catch (error) {
      if (error instanceof BeyondRights)
        throw new MaestroError(
          'needs_approval',
          `${error.message} "maestro worktrees approve" in ${run.cwd} allows it.`,
        );
      const code = error instanceof MaestroError ? error.code : undefined;
      if (error instanceof MaestroError && error.code === 'program_missing' && run.trigger !== 'manual')
        error.message += ' A triggered run has the PATH of your login shell, so check your profile.';
      // What was accepted is to run, so only a fault of the run's own fails it.
      if (code === 'invalid_settings' && parts.settings.problem) await settingsMended(parts, signal);
      else if (code === 'host_unavailable' && ++hostFailures < HOST_ATTEMPTS) continue;
      else if (code !== 'limit_exceeded' || hasRoom(parts, spec)) throw error;
    }
  }
}

/** An interrupt is a person's, who may have more to say. So the step waits for them as it does for an answer. */
function awaitsPerson({ questions }: SessionsOptions, session: Session): boolean {
  const interrupted = session.running && session.turns.settled?.outcome === 'interrupted';
  return interrupted || (session.running && questions.of(session.id).some(({ kind }) => kind !== 'approval'));
}

export function needsInput(parts: SessionsOptions, session: Session): boolean {
  const isHeld = (each: Session): boolean => each.ownStatus === 'needs-input' && each.question?.to === 'owner';
  return awaitsPerson(parts, session) || parts.tree.subtree(session).some(isHeld);
}

/** Undefined while it goes on. An agent that has delegated is done only once the sessions below it are. */
function resultOf(parts: SessionsOptions, session: Session, turnId = ''): Ending | undefined {
  const { turns } = session;
  if (turns.hasOpen || awaitsPerson(parts, session)) return undefined;
  const delegates = parts.tree.subtree(session).filter((each) => each.turns.checkpoint.watchers?.length);
  if (session.running && delegates.some((each) => each.turns.hasOpen)) return undefined;
  const { turnId: _last, ...ending } = turns.settled ?? turns.resultOf(turnId) ?? { ...NO_RESULT, turnId };
  return ending;
}

/**
 * Resolves with the step's result, with the shelf if its session has been put away, and with nothing once the `signal` is
 * aborted. `look` is called at each change. While the daemon `isHalted`, what happens is for the next one to judge.
 */
export async function awaitRest(
  parts: SessionsOptions,
  { sessionId, turnId }: Step,
  signal: AbortSignal,
  isHalted: () => boolean,
  look = (): void => {},
): Promise<Ending | Exclude<Shelf, 'live'> | undefined> {
  const { tree } = parts;
  const session = tree.byId(sessionId);
  let rest: Ending | Exclude<Shelf, 'live'> | undefined;
  const isOver = (): boolean => {
    if (isHalted() || signal.aborted) return false;
    const { shelf = 'closed' } = session?.record ?? {};
    rest = shelf === 'live' ? session && resultOf(parts, session, turnId) : shelf;
    if (!rest) look();
    return rest !== undefined;
  };
  // A change is judged once it is whole, as when a child's result has been queued for its parent.
  const settled = new Listeners();
  const unsubscribe = tree.changed.add((changed) => {
    if (session && tree.descendsFrom(changed, session)) queueMicrotask(() => settled.emit());
  });
  await until([settled], isOver, Infinity, signal).finally(unsubscribe);
  return rest;
}
