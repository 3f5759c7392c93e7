// Small projects to try plan runs on. Their files are in files/, which the build copies.
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { MaestroError } from '../../base/errors.ts';
import { Git } from '../../base/git.ts';
import type { Environment } from '../../base/home.ts';
import { packagePath } from '../../base/install.ts';
import { writing } from '../../base/settings/editing.ts';
import type { Choice } from '../setup/executors.ts';
import { executionSchema, STANDARD_STAGES } from '../setup/workflow.ts';

export const sampleName = z.enum(['simple', 'advanced', 'orchestrator-plan', 'orchestrator-agent']);

type SampleName = z.infer<typeof sampleName>;

/** The run commits too, so a user whom git does not know gets this in the sample's own repository. */
const STAND_IN = { 'user.name': 'maestro', 'user.email': 'maestro@localhost' };

const source = (name: string): string => packagePath('dist/samples', name);

function newFolder(name: SampleName, given: string | undefined, env: Environment): string {
  if (!given) return mkdtempSync(join(env.TMPDIR || tmpdir(), `maestro-sample-${name}-`));
  mkdirSync(given, { recursive: true });
  if (readdirSync(given).length === 0) return given;
  throw new MaestroError('conflict', `${given} is not empty. A sample needs a new folder.`);
}

async function commitAll(folder: string, env: Environment): Promise<void> {
  const git = new Git(folder, env, {
    // The folder may lie in another repository.
    env: { GIT_DIR: join(folder, '.git'), GIT_WORK_TREE: folder },
    settings: { 'init.defaultBranch': 'main', 'commit.gpgSign': 'false' },
  });
  await git.run(['init', '--quiet', '--template=']);
  for (const [key, value] of Object.entries(STAND_IN))
    if (!(await git.ask(['config', key]))) await git.run(['config', key, value]);
  await git.run(['add', '--force', '.']);
  await git.run(['commit', '--quiet', '--message', 'Start the sample']);
}

/** `run` is the input that starts it. */
export async function createSample(
  name: SampleName,
  choice: Choice,
  folder: string | undefined,
  env: Environment,
): Promise<{ cwd: string; run: Record<string, string> }> {
  const executions = JSON.parse(readFileSync(source('execution.json'), 'utf8'));
  const execution = executionSchema.partial().parse(executions[name]);
  const stages = STANDARD_STAGES.map((id) => ({ id, ...choice }));
  const cwd = realpathSync(writing(folder ?? 'A temporary folder', () => newFolder(name, folder, env)));
  cpSync(source(name), cwd, { recursive: true });
  cpSync(source('check.mjs'), join(cwd, 'check.mjs'));
  mkdirSync(join(cwd, '.maestro'));
  const config = { version: 1, stages, execution, runs: { workflow: 'stages', worktree: false } };
  writeFileSync(join(cwd, '.maestro/config.json'), `${JSON.stringify(config, null, 2)}\n`);
  await commitAll(cwd, env);
  const plan = join(cwd, 'plan.md');
  return { cwd, run: existsSync(plan) ? { cwd, plan } : { cwd, requirements: join(cwd, 'prompt.md') } };
}
