// Running git, without running anything that the repository's own settings name.
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { MaestroError } from './errors.ts';
import type { Environment } from './home.ts';
import { findProgram } from './programs.ts';
import { checkoutOf } from './workspaces.ts';

/** Only ends a git that hangs. Checking out a huge repository takes minutes. */
const TIMEOUT_MS = 600_000;
const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;

/** An agent that may only edit files could otherwise have us run a program of its choice. */
const INERT = {
  'core.fsmonitor': '',
  'core.hooksPath': '/dev/null',
  'core.quotePath': 'false',
  'submodule.recurse': 'false',
  'maintenance.auto': 'false',
  'gc.auto': '0',
};

/** Programs that decide what a file or a commit holds. Writing without them could commit a secret in the clear. */
const SHAPING = /^(filter\..*\.(clean|smudge|process)|merge\..*\.driver|lfs\.extension\..*|gpg\..*(program|command))$/s;
/** A filter of the user's, such as Git LFS, would run these to reach the network. */
const FETCHING = /^(credential\..*helper|core\.(sshcommand|askpass)|lfs\.customtransfer\..*)$/s;
/** A caller that runs under a git hook has these, and they would aim every command at its checkout. */
const AIMING = /^GIT_(DIR|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|PREFIX|NAMESPACE|\w+_PATHSPECS)$/;

/** The variable that names another program to run in place of git. */
export const GIT_PROGRAM = 'MAESTRO_GIT';

type GitSettings = Record<string, string>;

export interface GitOptions {
  env?: Environment;
  settings?: GitSettings;
  /** In epoch milliseconds. */
  deadline?: number;
}

interface Setting {
  key: string;
  value: string;
  /** It comes from the repository, not from the user. */
  own: boolean;
}

/** Throws unless these programs of the repository's own, each as `key=command`, may run. */
export type Permit = (programs: string[]) => void;

export const joinPaths = (paths: string[]): string => paths.map((path) => `${path}\0`).join('');

export const splitPaths = (text = ''): string[] => text.split('\0').slice(0, -1);

/** Git in one folder. It runs no hook and uses no network. */
export class Git {
  readonly folder: string;
  readonly #env: Environment;
  readonly #options: GitOptions;
  readonly #config: Setting[];

  /** Fit only for commands that read no file of the checkout. */
  constructor(folder: string, env: Environment, options: GitOptions = {}, config: Setting[] = []) {
    this.folder = folder;
    this.#env = Object.fromEntries(Object.entries(env).filter(([name]) => !AIMING.test(name)));
    this.#options = options;
    this.#config = config;
  }

  /** With the repository's own filters switched off, and every merge driver failing. */
  static async reading(folder: string, env: Environment, deadline?: number): Promise<Git> {
    const git = await Git.#configured(folder, env, deadline);
    const drivers = git.#config.filter(({ key }) => /^merge\..*\.driver$/s.test(key));
    return git
      .#without(/^filter\./)
      .#without(SHAPING)
      .with({ settings: Object.fromEntries(drivers.map(({ key }) => [key, 'false'])) });
  }

  static async writing(folder: string, env: Environment, permit: Permit): Promise<Git> {
    const git = await Git.#configured(folder, env);
    permit(git.programs);
    return git;
  }

  static async #configured(folder: string, env: Environment, deadline?: number): Promise<Git> {
    const listed = await new Git(folder, env, { deadline }).run(['config', '--list', '--show-scope', '-z']);
    const config = [...listed.matchAll(/(\w+)\0([^\n\0]*)(?:\n([^\0]*))?\0/g)].map(
      ([, scope, key = '', value = 'true']) => ({ key, value, own: scope === 'local' || scope === 'worktree' }),
    );
    return new Git(folder, env, { deadline }, config).#without(FETCHING);
  }

  /** What the repository's own settings would have git run. */
  get programs(): string[] {
    const own = this.#config.filter(({ key, own }) => own && SHAPING.test(key));
    return own.map(({ key, value }) => `${key}=${value}`);
  }

  /** `key` is in lower case. */
  setting(key: string): string | undefined {
    return this.#config.findLast((each) => each.key === key)?.value;
  }

  with({ env, settings }: GitOptions): Git {
    const before = this.#options;
    const options = { ...before, env: { ...before.env, ...env }, settings: { ...before.settings, ...settings } };
    return new Git(this.folder, this.#env, options, this.#config);
  }

  /** Resolves with what git printed. */
  async run(args: string[], input?: string): Promise<string> {
    return (await this.#execute(args, input, false)) ?? '';
  }

  /** For a command whose exit code 1 means "no" or "none", which gives undefined. */
  async ask(args: string[], input?: string): Promise<string | undefined> {
    return (await this.#execute(args, input, true))?.replace(/\n$/, '');
  }

  async line(args: string[], input?: string): Promise<string> {
    return (await this.run(args, input)).replace(/\n$/, '');
  }

  async paths(command: string, ...args: string[]): Promise<string[]> {
    return splitPaths(await this.run([command, '-z', ...args]));
  }

  commitOf(revision: string): Promise<string | undefined> {
    return this.ask(['rev-parse', '--verify', '--quiet', `${revision}^{commit}`]);
  }

  /** Works on a copy of the index, which leaves the user's own as it is. */
  onCopyOfIndex<Result>(use: (git: Git) => Promise<Result>): Promise<Result> {
    return inScratchFolder(async (folder) => {
      const index = resolve(this.folder, await this.line(['rev-parse', '--git-path', 'index']));
      const copy = join(folder, 'index');
      if (existsSync(index)) cpSync(index, copy, { preserveTimestamps: true });
      return use(this.with({ env: { GIT_INDEX_FILE: copy } }));
    });
  }

  #without(keys: RegExp): Git {
    const found = this.#config.filter(({ key, own }) => own && keys.test(key));
    return this.with({ settings: Object.fromEntries(found.map(({ key }) => [key, ''])) });
  }

  #execute(args: string[], input: string | undefined, mayDecline: boolean): Promise<string | undefined> {
    const { settings, deadline } = this.#options;
    const pairs = Object.entries({ ...INERT, ...settings });
    // The variables take a key that has an equals sign in it, but only from git 2.31 on.
    const flags = pairs.flatMap(([key, value]) => (key.includes('=') ? [] : ['-c', `${key}=${value}`]));
    const variables = pairs.flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]);
    const env = {
      ...this.#env,
      ...Object.fromEntries(variables),
      GIT_CONFIG_COUNT: String(pairs.length),
      GIT_WORK_TREE: checkoutOf(this.folder) ?? this.folder,
      GIT_ALLOW_PROTOCOL: '',
      GIT_OPTIONAL_LOCKS: '0',
      GIT_FLUSH: '0',
      ...this.#options.env,
    };
    const timeout = deadline ? Math.max(deadline - Date.now(), 1) : TIMEOUT_MS;
    const options = { cwd: this.folder, env, timeout, maxBuffer: MAX_OUTPUT_BYTES };
    return new Promise((done, fail) => {
      execFile(
        findProgram(this.#env[GIT_PROGRAM] || 'git', env, 'Install git.'),
        [...flags, ...args],
        options,
        (error, stdout, stderr) => {
          if (!error) return done(stdout);
          if (mayDecline && error.code === 1) return done(undefined);
          const cause = error.killed ? 'it did not finish in time' : stderr.trim() || `it ended with ${error.code}`;
          fail(new MaestroError('program_failed', `git ${args[0]} failed in ${this.folder}: ${cause}`));
        },
      )
        .stdin?.on('error', () => {})
        .end(input);
    });
  }
}

export async function inScratchFolder<Result>(use: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), 'maestro-git-'));
  try {
    return await use(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Undefined outside a repository, before its first commit, and without git. */
export async function headCommit(cwd: string, env: Environment): Promise<string | undefined> {
  return checkoutOf(cwd) && new Git(cwd, env).commitOf('HEAD').catch(() => undefined);
}

/** What differs from `base`, else from the current commit, as a patch that has the untracked files too. */
export async function diffSince(base: string | undefined, cwd: string, env: Environment): Promise<string> {
  if (!checkoutOf(cwd)) throw new MaestroError('invalid_input', `${cwd} is in no git repository, so it has no diff.`);
  const reader = await Git.reading(cwd, env);
  const from = base ?? (await headCommit(cwd, env)) ?? (await reader.line(['hash-object', '-t', 'tree', '/dev/null']));
  return reader.onCopyOfIndex(async (git) => {
    const untracked = await git.run(['ls-files', '--others', '--exclude-standard', '--directory', ':/']);
    // This fails for a repository inside that has no commit, and adds the rest all the same.
    if (untracked)
      await git.run(['add', '--intent-to-add', '--ignore-errors', '--ignore-removal', ':/']).catch(() => {});
    const plain = ['--no-color', '--no-ext-diff', '--no-textconv', '--no-relative', '--ignore-submodules=dirty'];
    return git.line(['diff', ...plain, from, '--']);
  });
}
