// What callers do with plans: preview, start, resume and instruct their runs, and have one written.
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import type * as z from 'zod';
import { MaestroError } from '../../base/errors.ts';
import { GIT_PROGRAM } from '../../base/git.ts';
import { checkoutOf } from '../../base/workspaces.ts';
import { Lanes } from '../../base/worktrees/turn-taking.ts';
import { type Caller, folderNamed } from '../../sessions/caller.ts';
import { programOf } from '../../sessions/launcher.ts';
import { assertSize, cleanText } from '../../sessions/messages.ts';
import { byKind, PROVIDERS } from '../../sessions/providers/index.ts';
import type { Engine, EngineParts, NewRun } from '../engine.ts';
import { isPlanRun, nameOf, type PlanRun, type WorkTask } from '../model.ts';
import { admit } from './admission.ts';
import { findPlan, newPlanPath, readRequirements, usualPlan } from './finding.ts';
import type { Choices } from './model.ts';
import { textOf } from './plan-file.ts';
import { given, NO_PLAN, type PlanRequest, type Prepared, type Project, pathIn, prepare } from './preparation.ts';
import type { previewTaskSchema } from './rows.ts';
import { setupFor } from './setup.ts';
import { plannerOf } from './tasks.ts';
import { previewOf, sessionsOf } from './views.ts';
import { rootOf, Workspace } from './workspace.ts';

export interface WritingRequest extends Choices {
  description?: string;
  file?: string;
  output?: string;
  cwd?: string;
  replace?: boolean;
}

export class Plans {
  readonly #parts: EngineParts;
  readonly #engine: Engine;
  /** By project, so that two callers cannot both find no run and start one. */
  readonly #starts = new Lanes();

  constructor(parts: EngineParts, engine: Engine) {
    this.#parts = parts;
    this.#engine = engine;
  }

  /** The project's open run, else its latest. With `path`, only that plan's count. */
  current(cwd: string, path?: string): PlanRun | undefined {
    const root = rootOf(cwd);
    const { open, history } = this.#engine;
    const going = [...open.values()]
      .filter(isPlanRun)
      .findLast((run) => rootOf(run.cwd) === root && (!path || run.plan.path === path));
    const last = going
      ? undefined
      : history.index.all.findLast(({ project, plan }) => project === root && (!path || plan === path));
    const run = going ?? (last && history.read(last.id));
    return run && isPlanRun(run) ? run : undefined;
  }

  async preview(
    caller: Caller,
    request: PlanRequest,
  ): Promise<{
    title: string;
    workflow: string;
    parallel: boolean;
    tasks: z.infer<typeof previewTaskSchema>[];
    afterwards: string[];
  }> {
    const project = await this.#projectOf(caller, request.cwd);
    const { name, state, tasks } = await prepare(project, request, ...this.#planFor(project, request));
    const { workflow, parallel } = state.setup;
    const [own, others] = [true, false].map((wanted) => tasks.filter(({ work }) => (work.phase === 'task') === wanted));
    return {
      title: name,
      workflow,
      parallel,
      tasks: (own ?? []).map((task) => previewOf(task, state.validation)),
      afterwards: (others ?? []).map(({ title }) => title),
    };
  }

  /** Starts the plan, resumes its unfinished run, or gives the one that is open. */
  async start(caller: Caller, request: PlanRequest, key?: string): Promise<string> {
    const project = await this.#projectOf(caller, request.cwd);
    return this.#starts.run(project.root, async () => {
      const earlier = key && this.#engine.idByKey(key);
      if (earlier) return earlier;
      const [path, last] = this.#planFor(project, request);
      if (last && !last.endedAt && !request.review) {
        if (!request.fresh) return last.id;
        throw new MaestroError('busy', `Run ${nameOf(last)} of this plan is still going. "runs_stop" ends it.`);
      }
      return this.#submit(project, await prepare(project, request, path, last), key);
    });
  }

  async resume(caller: Caller, run: PlanRun): Promise<string> {
    const project = await this.#projectOf(caller, run.cwd);
    return this.#starts.run(project.root, async () => {
      if (this.#engine.open.has(run.id)) return run.id;
      if (!this.#isResumable(run)) {
        const why =
          run.verdict?.status === 'completed'
            ? 'has completed'
            : run.plan.onlyPlans
              ? 'only wrote a plan'
              : 'has lost its worktree';
        throw new MaestroError(
          'invalid_input',
          `Run ${nameOf(run)} ${why}, so there is nothing to resume. Start a new one.`,
        );
      }
      return this.#submit(project, await prepare(project, {}, run.plan.path, run));
    });
  }

  /** A run in which an agent writes a plan, and that is all. */
  async write(caller: Caller, request: WritingRequest, key?: string): Promise<string> {
    const project = await this.#projectOf(caller, request.cwd);
    const earlier = key && this.#engine.idByKey(key);
    if (earlier) return earlier;
    const { description, file = 'prompt.md', output, replace } = request;
    const requirements = description?.trim() || readRequirements(pathIn(project, file));
    const isStaged =
      project.settings.get('stages').length > 0 || project.settings.get('runs.workflow') === 'stages' || !description;
    const choices = given({ workflow: isStaged ? 'stages' : 'reviews', ...given(request) });
    const setup = { ...setupFor(undefined, choices, project.settings, project.env), push: false };
    const usual = (): string => (setup.workflow === 'stages' ? usualPlan(project) : newPlanPath(requirements, project));
    const path = output ? pathIn(project, output) : usual();
    const old = textOf(path);
    if (old && !replace)
      throw new MaestroError('conflict', `${path} exists. Choose another "output", or set "replace".`);
    const state = { ...NO_PLAN, path, requirements, onlyPlans: true, guides: {}, choices, setup, notes: [] };
    const name = `Write ${basename(path)}`;
    const id = await this.#submit(
      project,
      { name, state, tasks: [plannerOf(setup, 'Planning')], related: [], worktree: false },
      key,
    );
    const run = this.#engine.open.get(id);
    if (old && run && isPlanRun(run)) {
      const workspace = new Workspace(this.#engine.stepParts, run, () => this.#engine.save(run));
      workspace.note(`The plan that it replaces is kept as ${workspace.keep(old)}.`);
    }
    return id;
  }

  taskIn(run: PlanRun, name: string): WorkTask {
    const found =
      run.tasks.find(({ id }) => id === name) ?? run.tasks.find(({ id }) => id.toLowerCase() === name.toLowerCase());
    if (found) return found;
    const ids = run.tasks.slice(0, 30).map(({ id }) => id);
    throw new MaestroError('not_found', `Run ${nameOf(run)} has no task "${name}". It has: ${ids.join(', ')}.`);
  }

  /** The task's later steps get them too. Resolves with whether an agent has been sent them now. */
  async instruct(caller: Caller, run: PlanRun, task: WorkTask, text: string): Promise<boolean> {
    if (run.verdict || !['pending', 'running'].includes(task.work.status))
      throw new MaestroError('invalid_input', `Task ${task.id} has ended, and takes no instructions.`);
    assertSize(text, this.#parts.settings);
    const words = cleanText(text).trim();
    if (!words) throw new MaestroError('invalid_input', 'The instructions are empty.');
    const sessions = sessionsOf(this.#parts, task);
    for (const session of sessions) this.#parts.rights.assert(caller, 'message', session);
    task.work.told.push(words);
    this.#engine.save(run, task);
    await Promise.all(
      sessions.map((session) =>
        this.#parts.sessions.send(caller, session, { text: `Instructions for this task: ${words}`, steer: true }),
      ),
    );
    return sessions.length > 0;
  }

  async #projectOf(caller: Caller, folder = '.'): Promise<Project> {
    const env = await caller.environment();
    const cwd = folderNamed(folder, caller, env);
    const settings = this.#parts.settings.inProject(cwd);
    return { caller, env, cwd, root: rootOf(cwd), settings, plans: settings.get('runs.plansDir') };
  }

  #isResumable({ verdict, plan, worktree, workspace }: PlanRun): boolean {
    // One that went with the run's end held no work, and is made anew.
    const isLost = worktree && workspace && !workspace.removed && !existsSync(workspace.path);
    return verdict?.status !== 'completed' && !plan.onlyPlans && !isLost;
  }

  /** The plan's path, and its run that is open or can be resumed. */
  #planFor(project: Project, request: PlanRequest): [string | undefined, PlanRun | undefined] {
    const { plan: name, review, fresh, worktree } = request;
    const usable = (run: PlanRun | undefined): PlanRun | undefined => {
      const resumes = run && !fresh && !review && this.#isResumable(run) && (worktree ?? run.worktree) === run.worktree;
      return run && !run.plan.onlyPlans && (!run.endedAt || resumes) ? run : undefined;
    };
    const latest = name || review ? undefined : this.current(project.cwd);
    const unfinished = usable(latest);
    if (unfinished && (!unfinished.endedAt || existsSync(unfinished.plan.path ?? '')))
      return [unfinished.plan.path, unfinished];
    if (review && !name) return [undefined, undefined];
    const isAgents = (request.orchestrator ?? project.settings.get('execution.orchestrator')) === 'agent' && !review;
    const named = name && pathIn(project, name);
    const justWritten = latest?.plan.onlyPlans && existsSync(latest.plan.path ?? '') ? latest.plan.path : undefined;
    const path = isAgents ? named || usualPlan(project) : (justWritten ?? findPlan(name, named, project));
    return [path, usable(this.current(project.cwd, path))];
  }

  async #submit(
    project: Project,
    { name, state, tasks, related, worktree, old }: Prepared,
    key?: string,
  ): Promise<string> {
    const { caller, env, root, settings } = project;
    const { rights, worktrees, trust } = this.#parts;
    const cwd = old?.cwd ?? project.cwd;
    worktrees.assertSettingsApproved(caller, cwd);
    const specs = new Map(
      tasks.flatMap(({ work }) => work.stages.map(({ spec }) => [`${spec.kind} ${spec.mode}`, spec] as const)),
    );
    for (const spec of specs.values()) {
      const provider = byKind(PROVIDERS, spec.kind);
      programOf(provider, spec, env);
      rights.modeFor(caller, provider, spec.mode);
    }
    if (!state.onlyPlans) {
      const rival = [...this.#engine.open.values()]
        .filter(isPlanRun)
        .find((run) => !run.worktree && !run.plan.onlyPlans && rootOf(run.cwd) === root);
      if (rival && !worktree)
        throw new MaestroError(
          'busy',
          `Run ${nameOf(rival)} is working in ${root}. Wait for it, or run with --worktree.`,
        );
      if (checkoutOf(cwd)) {
        const own = {
          ...caller,
          environment: async () => ({ ...env, ...(state.setup.git && { [GIT_PROGRAM]: state.setup.git }) }),
        };
        // A name such as HEAD~2 has moved on with the run's own commits.
        const keepsBase = old && old.plan.choices.baseRef === state.choices.baseRef;
        const baseRef = keepsBase ? '' : (state.choices.baseRef ?? settings.get('runs.baseRef'));
        const git = await worktrees.gitIn(own, root);
        state.git = await admit({
          git,
          plan: state,
          related,
          apart: worktree,
          baseRef,
          included: worktrees.includedIn(cwd),
          before: old?.plan.git,
          onWorkGone: () => {
            for (const { work } of tasks)
              if (work.place?.apart === false && work.status !== 'completed') work.passed = [];
          },
        });
      } else if (worktree || state.setup.parallel || state.choices.review)
        throw new MaestroError(
          'invalid_input',
          `${cwd} is in no git repository, which worktrees, parallel tasks and reviews need.`,
        );
      else state.notes.push(`${cwd} is in no git repository, so nothing is committed or reviewed.`);
    }
    if (caller.role === 'owner') trust.set(cwd, true);
    const run: NewRun = {
      name,
      trigger: 'manual',
      key,
      role: caller.role,
      cwd,
      worktree,
      timeLimit: 0,
      tasks,
      plan: state,
    };
    return this.#engine.submit(run, env, old).id;
  }
}
