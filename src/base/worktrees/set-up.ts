// Running the set-up command in a new worktree.
import { MaestroError } from '../errors.ts';
import type { Environment } from '../home.ts';
import { runCommand } from '../shell-command.ts';
import type { SetUp, Worktree } from './model.ts';

export async function runSetUp(setUp: SetUp, { path, branch, origin }: Worktree, given: Environment): Promise<void> {
  const place = { PWD: path, MAESTRO_WORKTREE: path, MAESTRO_BRANCH: branch, MAESTRO_ORIGIN: origin.checkout };
  const env = { ...given, ...setUp.variables, ...place };
  const limit = { ms: setUp.seconds * 1000, setting: 'worktrees.setupSeconds' };
  const { problem, output } = await runCommand(setUp.command, { cwd: path, env, limit });
  if (problem)
    throw new MaestroError('program_failed', `The set-up command \`${setUp.command}\` ${problem}. ${output}`);
}
