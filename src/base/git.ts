// Asking git about a workspace, without running anything that the workspace's own settings name.
import { cpSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { MaestroError } from './errors.ts';
import type { Environment } from './home.ts';
import { findProgram, runProgram } from './programs.ts';
import { checkoutOf } from './workspaces.ts';

/** An agent that may only edit files could otherwise have us run a program of its choice. */
const INERT = { 'core.fsmonitor': 'false', 'core.hooksPath': '/dev/null', 'core.quotePath': 'false' };

type GitSettings = Record<string, string>;

function git(args: string[], cwd: string, given: Environment, settings: GitSettings = {}): Promise<string> {
  // Unlike `-c`, these take a key that has an equals sign in it.
  const pairs = Object.entries({ ...INERT, ...settings });
  const env = {
    ...given,
    ...Object.fromEntries(
      pairs.flatMap(([key, value], index) => [
        [`GIT_CONFIG_KEY_${index}`, key],
        [`GIT_CONFIG_VALUE_${index}`, value],
      ]),
    ),
    GIT_CONFIG_COUNT: String(pairs.length),
    GIT_WORK_TREE: checkoutOf(cwd) ?? cwd,
    GIT_ALLOW_PROTOCOL: '',
  };
  return runProgram(findProgram('git', env, 'Install git.'), args, { cwd, env });
}

/** Undefined outside a repository, before its first commit, and without git. */
export async function headCommit(cwd: string, env: Environment): Promise<string | undefined> {
  try {
    return checkoutOf(cwd) && (await git(['rev-parse', '--verify', 'HEAD'], cwd, env)).trim();
  } catch {
    return undefined;
  }
}

/** Settings that switch off the filters which the repository itself defines. */
async function withoutOwnFilters(cwd: string, env: Environment): Promise<GitSettings> {
  const listed = await git(['config', '--list', '--name-only', '--show-scope'], cwd, env);
  return Object.fromEntries([...listed.matchAll(/^(?:local|worktree)\t(filter\..*)$/gm)].map(([, key]) => [key, '']));
}

/** What differs from `base`, else from the current commit, as a patch that has the untracked files too. */
export async function diffSince(base: string | undefined, cwd: string, env: Environment): Promise<string> {
  if (!checkoutOf(cwd)) throw new MaestroError('invalid_input', `${cwd} is in no git repository, so it has no diff.`);
  const [settings, index, from] = await Promise.all([
    withoutOwnFilters(cwd, env),
    git(['rev-parse', '--git-path', 'index'], cwd, env).then((path) => resolve(cwd, path.trim())),
    base ?? headCommit(cwd, env).then((head) => head ?? git(['hash-object', '-t', 'tree', '/dev/null'], cwd, env)),
  ]);
  // New files are announced in a copy of the index, which leaves the user's own as it is.
  const folder = mkdtempSync(join(tmpdir(), 'maestro-diff-'));
  try {
    const scratch = { ...env, GIT_INDEX_FILE: join(folder, 'index') };
    if (existsSync(index)) cpSync(index, scratch.GIT_INDEX_FILE, { preserveTimestamps: true });
    const untracked = await git(
      ['ls-files', '--others', '--exclude-standard', '--directory', ':/'],
      cwd,
      scratch,
      settings,
    );
    // This fails for a repository inside that has no commit, and adds the rest all the same.
    if (untracked)
      await git(['add', '--intent-to-add', '--ignore-errors', '--ignore-removal', ':/'], cwd, scratch, settings).catch(
        () => {},
      );
    const plain = ['--no-color', '--no-ext-diff', '--no-textconv', '--no-relative', '--ignore-submodules=dirty'];
    return (await git(['diff', ...plain, from.trim(), '--'], cwd, scratch, settings)).replace(/\n$/, '');
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
