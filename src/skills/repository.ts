// Fetches the skills of a git repository into a scratch folder.
import { existsSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { MaestroError } from '../base/errors.ts';
import { Git, joinPaths, splitPaths } from '../base/git.ts';
import type { Environment } from '../base/home.ts';
import { upwards } from '../base/workspaces.ts';
import { realPathInside } from './contents.ts';
import { MANIFEST_NAMES, type Yaml } from './manifest.ts';
import { type Offer, offersIn } from './offers.ts';
import type { Source } from './sources.ts';

/** For all the skills of one repository together. */
const MAX_CHECKOUT_BYTES = 500 * 1024 * 1024;
const MAX_CHECKOUT_FILES = 50_000;

const UNATTENDED = {
  GIT_ALLOW_PROTOCOL: 'https:http:ssh:git:file',
  GIT_TERMINAL_PROMPT: '0',
  GIT_ASKPASS: '',
  SSH_ASKPASS_REQUIRE: 'never',
  GCM_INTERACTIVE: 'never',
  GIT_LITERAL_PATHSPECS: '1',
};

/** It outranks the repository's own attributes, so no filter runs and each file has the bytes that were committed. */
const AS_COMMITTED = '* -filter -text -ident -working-tree-encoding\n';

export interface Fetching {
  source: Source;
  url: string;
  env: Environment;
  deadline: number;
  scratch: string;
}

/** They travel in the environment, go to that host alone, and are saved by none of the user's helpers. */
function withCredentials(git: Git, { source: { secrets }, url }: Fetching): Git {
  if (!secrets?.username && !secrets?.password) return git;
  const helper = `!f() { printf 'username=%s\\npassword=%s\\n' "$SOURCE_USER" "$SOURCE_PASSWORD"; }; f`;
  return git.with({
    env: { SOURCE_USER: secrets.username, SOURCE_PASSWORD: secrets.password },
    settings: { 'credential.helper': '', [`credential.${new URL(url).origin}.helper`]: helper },
  });
}

async function fetchCommit(fetching: Fetching): Promise<Git> {
  const { source, url, env, deadline, scratch } = fetching;
  const [gitFolder, checkout] = [join(scratch, 'git'), join(realpathSync(scratch), 'files')];
  for (const folder of [join(gitFolder, 'info'), checkout]) mkdirSync(folder, { recursive: true });
  writeFileSync(join(gitFolder, 'info/attributes'), AS_COMMITTED);
  const git = new Git(checkout, env, { deadline, env: { ...UNATTENDED, GIT_DIR: gitFolder, GIT_WORK_TREE: checkout } });
  await git.run(['init', '--quiet', '--template=']);
  try {
    await withCredentials(git, fetching).run([
      'fetch',
      '--quiet',
      '--depth=1',
      '--no-tags',
      '--',
      url,
      source.ref ?? 'HEAD',
    ]);
  } catch (error) {
    if (!(error instanceof MaestroError)) throw error;
    const cause = error.message.replace(`git fetch failed in ${checkout}: `, '').replace(/^fatal: /gm, '');
    const why = /terminal prompts disabled/.test(cause)
      ? 'it does not exist, or it is private and git has no login for it.'
      : cause;
    throw new MaestroError('network_failed', `Cannot fetch ${url}: ${why}`);
  }
  return git;
}

/** If the source's path is no folder of the repository, all its skills are offered: the catalog names one that way. */
export async function offersOfRepository(yaml: Yaml, fetching: Fetching): Promise<{ offers: Offer[]; named?: string }> {
  const { source, url } = fetching;
  const git = await fetchCommit(fetching);
  const entries = splitPaths(await git.run(['ls-tree', '-r', '-t', '-l', '-z', 'FETCH_HEAD'])).map((line) => {
    const [, type, id = '', size, path = ''] = /^\d+ (\w+) (\w+) +(\S+)\t(.*)$/s.exec(line) ?? [];
    return { type, id, size: Number(size), path };
  });
  const trees = new Map(entries.flatMap(({ type, path, id }) => (type === 'tree' ? [[path, id]] : [])));
  const below = source.path && trees.has(source.path) ? source.path : '';
  const files = entries.filter(({ type, path }) => type === 'blob' && (!below || path.startsWith(`${below}/`)));
  const skills = new Set(files.flatMap(({ path }) => (MANIFEST_NAMES.includes(basename(path)) ? dirname(path) : [])));
  const wanted = files.filter(({ path }) => [...upwards(dirname(path))].some((folder) => skills.has(folder)));
  if (wanted.length > MAX_CHECKOUT_FILES || wanted.reduce((sum, { size }) => sum + size, 0) > MAX_CHECKOUT_BYTES)
    throw new MaestroError(
      'limit_exceeded',
      `The skills in ${url} have more than ${MAX_CHECKOUT_FILES} files or ${MAX_CHECKOUT_BYTES / 2 ** 20} MiB. Give the path of one.`,
    );
  await git.run(['read-tree', 'FETCH_HEAD']);
  await git.run(['checkout-index', '-z', '--stdin'], joinPaths(wanted.map(({ path }) => path)));
  trees.set('.', await git.line(['rev-parse', 'FETCH_HEAD^{tree}']));
  if (!existsSync(join(git.folder, below))) return { offers: [] };
  const type = source.onGithub || /^https:\/\/github\.com\//.test(url) ? 'github' : 'git';
  const rootName = basename(below || url.replace(/\.git\/?$/, ''));
  const offers = offersIn(yaml, realPathInside(git.folder, below), rootName, (inner) => {
    const path = join(below, inner);
    return { type, source: source.text, url, ref: source.ref, path: path === '.' ? '' : path, tree: trees.get(path) };
  });
  return { offers, named: below ? undefined : source.path };
}
