// Brings a task's worktree to the run's branch. The branch only ever moves to a commit that has passed validation.
import { MaestroError } from '../../base/errors.ts';
import type { Git } from '../../base/git.ts';
import { operationIn } from '../../base/worktrees/checkouts.ts';
import { someOf } from '../../base/worktrees/model.ts';
import { type Outcome, TaskFailure } from './attempt.ts';
import { assertOnBranch, conflictsIn, land, takeIn, withMarkers } from './repository.ts';
import type { TaskWork } from './task-work.ts';

const GIVE_UP = 'give up';

type Obstacle = 'conflict' | 'validation' | 'files' | 'moved';

const mergeSubject = ({ attempt }: TaskWork): string => `Merge the run's work into task ${attempt.task.id}`;

/** `mark` tells whether all that conflicts has markers. */
const conflictIn = (git: Git, files: string[]): Outcome => ({
  verdict: 'failed',
  text: `These files conflict: ${someOf(files, 100)}`,
  mark: withMarkers(git, files).length < files.length ? 'unmarked' : 'marked',
});

/** If it passes, the step's `mark` tells whether anything came in. */
function merge(work: TaskWork): Promise<Outcome> {
  const { attempt } = work;
  const { context, task, cwd } = attempt;
  const { workspace, run } = context;
  return attempt.step('merge', async (step) => {
    const [own, main] = await Promise.all([workspace.git(cwd), workspace.git()]);
    await assertOnBranch(main, run.plan.git?.branch);
    step.mark ??= await own.commitOf('HEAD');
    context.save(task);
    const tip = (await main.commitOf('HEAD')) ?? '';
    // The copy of the plan is no work, and must not stand in the way of a plan that has been committed meanwhile.
    if (!operationIn(own.folder)) await workspace.tidy(cwd);
    const conflicts = await workspace.mergeTicks(own, task, await takeIn(own, tip, mergeSubject(work)));
    if (!run.plan.git?.commitsPlan) workspace.furnish(cwd);
    if (conflicts.length > 0) return conflictIn(own, conflicts);
    if (operationIn(own.folder)) await workspace.commit(cwd, task, mergeSubject(work));
    return { verdict: 'passed', mark: (await own.commitOf('HEAD')) === step.mark ? 'current' : 'merged' };
  });
}

function landing({ attempt }: TaskWork): Promise<Outcome> {
  const { workspace, run } = attempt.context;
  return attempt.step('land', async () => {
    const [own, main] = await Promise.all([workspace.git(attempt.cwd), workspace.git()]);
    await assertOnBranch(main, run.plan.git?.branch);
    const head = (await own.commitOf('HEAD')) ?? '';
    try {
      return (await workspace.withCommittedPlan(main, () => land(main, head)))
        ? { verdict: 'passed', text: head }
        : { verdict: 'unfinished' };
    } catch (error) {
      if (error instanceof MaestroError && error.code === 'conflict') return { verdict: 'failed', text: error.message };
      throw error;
    }
  });
}

/** One task at a time gets here, so what was validated is what lands. */
async function tryToLand(work: TaskWork): Promise<[Obstacle | undefined, Outcome]> {
  const merged = await merge(work);
  if (merged.verdict === 'failed') return ['conflict', merged];
  const checked = merged.mark === 'merged' ? await work.attempt.validate() : undefined;
  if (checked?.verdict === 'failed') return ['validation', checked];
  const landed = await landing(work);
  return [landed.verdict === 'passed' ? undefined : landed.verdict === 'failed' ? 'files' : 'moved', landed];
}

/** One repair, and after that only what a person says. */
async function resolve(work: TaskWork, { text: evidence = '', mark }: Outcome): Promise<void> {
  const { attempt } = work;
  const { workspace } = attempt.context;
  const remaining = (): Promise<Outcome> =>
    attempt.step('conflicts', async () => {
      const git = await workspace.git(attempt.cwd);
      const marked = withMarkers(git, await conflictsIn(git));
      return marked.length > 0
        ? { verdict: 'failed', text: `Conflict markers are left in ${someOf(marked)}.` }
        : { verdict: 'passed' };
    });
  // A file that one side has deleted, or a binary one, has no markers, so only the agent's word says that it is settled.
  const mend = async (more = ''): Promise<Outcome> => {
    const mended = await work.mend(
      'repair',
      { prompts: ['conflict'], evidence: evidence + more },
      undefined,
      (report) => (report || mark === 'marked' ? {} : { verdict: 'failed' }),
    );
    return mended.verdict === 'failed' ? mended : remaining();
  };
  let left = await mend();
  while (left.verdict !== 'passed') {
    const text = `its work conflicts with the run's branch, and a repair has not settled that. ${evidence}. ${left.text ?? ''}\nResolve it in ${attempt.cwd} and answer "resolved", or say how an agent is to.`;
    const answer = await attempt.ask(text, ['resolved', GIVE_UP]);
    if (answer === GIVE_UP) throw new TaskFailure(`merge: ${evidence}. Its work is kept in ${attempt.cwd}.`);
    left = answer === 'resolved' ? await remaining() : await mend(`\nA person says: ${answer}`);
  }
  await work.commit(mergeSubject(work));
}

/** An earlier attempt may have ended amid a conflict, whose markers the task's next commit would take in. */
export async function finishMerge(work: TaskWork): Promise<void> {
  const { attempt } = work;
  const { task, context, cwd } = attempt;
  if (!task.work.place?.apart || !task.steps.slice(0, task.work.from).some(({ stage }) => stage === 'merge')) return;
  const found = await attempt.step('conflicts', async () => {
    const git = await context.workspace.git(cwd);
    const conflicts = await conflictsIn(git);
    return conflicts.length > 0 ? conflictIn(git, conflicts) : { verdict: 'passed' };
  });
  if (found.verdict === 'failed') await resolve(work, found);
}

/** `inPlaceEnded` resolves true once a task that is working in the run's own folder has ended, and false if there is none. */
export async function integrate(work: TaskWork, inPlaceEnded: () => Promise<boolean>): Promise<void> {
  const { attempt } = work;
  const { id } = attempt.task;
  for (;;) {
    const [obstacle, outcome] = await attempt.context.lanes.run('branch', () => tryToLand(work));
    if (!obstacle) return;
    if (obstacle === 'conflict') await resolve(work, outcome);
    if (obstacle === 'validation') await work.repair(outcome, 'validation');
    if (obstacle === 'conflict' || obstacle === 'validation')
      await work.validateAndCommit(`Task ${id}: repair after merging`);
    if (obstacle !== 'files') continue;
    const { verdict } = await attempt.step('wait', async () => ({
      verdict: (await inPlaceEnded()) ? 'passed' : 'failed',
    }));
    if (verdict === 'failed' && (await attempt.ask(`${outcome.text}`, ['retry', GIVE_UP])) === GIVE_UP)
      throw new TaskFailure(`land: ${outcome.text} Its work is kept in ${attempt.cwd}.`);
  }
}
