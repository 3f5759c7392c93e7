import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { refusal, sharedWorld } from './worktrees-support.ts';

const { world, call, sh, ask, repository, open, stateOf, worktreesOf } = sharedWorld();

const COMMIT = 'echo work >>a; git commit -qam work';
const SUBMODULE = 'git -c protocol.file.allow=always submodule -q';

const library = repository();
const template = repository(
  `printf '.env*\\nbuild/\\n' >.gitignore; echo '.env*' >.worktreeinclude; echo secret >.env; ${SUBMODULE} add ${library} lib`,
);

/** Opens a worktree, and runs the script there with `$root` for the checkout that it came from. */
async function after(script: string) {
  const root = sh(template, 'root=$(mktemp -d "$HOME/copy-XXXXXX"); cp -R . "$root"; echo "$root"');
  const opened = await open(root, { title: 'work' });
  sh(opened.path, `root=${root}; ${script}`);
  return { root, ...opened };
}

test.concurrent.for([
  ['an untracked file', 'git config status.showUntrackedFiles no; touch new', /1 untracked file \(new\)/],
  ['a staged change', 'echo x >>a; git add a', /1 uncommitted change \(a\)/],
  ['a change that git is told to overlook', 'git update-index --skip-worktree a; echo x >>a', /1 unwatched file/],
  ['a commit', COMMIT, /1 unmerged commit on maestro\/work/],
  ['a pushed commit', `${COMMIT}; git update-ref refs/remotes/origin/maestro/work HEAD`, /1 unmerged commit/],
  ['a reverted commit', `${COMMIT}; git revert --no-edit HEAD`, /2 unmerged commits/],
  ['a detached commit', `git switch -q --detach; ${COMMIT}`, /1 unmerged commit on a detached HEAD/],
  ['commits on two branches', `${COMMIT}; git switch -qc other main; echo x >>b; git commit -qam x`, /other; .*work/],
  ['a rebase', `${COMMIT}; git rebase -q --exec false main || true`, /a rebase in progress/],
  ['changed and new included files', 'echo SECRET >.env; touch .env.new', /2 changed ignored files/],
  ['an edit in a submodule', `${SUBMODULE} update; echo x >>lib/a`, /1 uncommitted change \(a\) in lib/],
  ['a commit in a submodule', `${SUBMODULE} update; cd lib; ${COMMIT}`, /1 unpushed commit in lib/],
  ['an ignored repository', 'git init -q build/r; git -C build/r commit -qm x --allow-empty', /commit in build\/r/],
  ['a lock', 'git worktree lock .', /a lock/],
  ['a lost link', 'rm .git', /git cannot vouch for/],
] as const)('a worktree with %s stays', async ([, script, pattern], { expect }) => {
  const { id, path } = await after(script);
  const reply = await call('archive', { target: id, force: true });
  expect(reply.kept).toEqual([{ path, reason: expect.stringMatching(pattern) }]);
  expect(existsSync(`${path}/a`)).toBe(true);
});

test.concurrent.for([
  ['build output, and copies that the origin has too', 'mkdir build; touch build/out; echo new | tee .env >$root/.env'],
  ['an untouched submodule', `${SUBMODULE} update`],
  ['a commit that another branch has', `${COMMIT}; git branch release`],
  [
    'a squashed commit',
    `${COMMIT}; cd $root; git merge -q --squash maestro/work; git commit -qm squash; (echo 0; cat a) >c; mv c a; git commit -qam on`,
  ],
  ['its folder deleted by hand', 'rm -rf "$PWD"'],
] as const)('a worktree with %s goes', async ([, script], { expect }) => {
  const { id, path, root } = await after(script);
  expect(await call('archive', { target: id })).toMatchObject({ removed: [path] });
  expect(existsSync(path)).toBe(false);
  expect(sh(root, 'git branch --list "maestro/*"; git worktree list --porcelain')).not.toMatch(/maestro\/work/);
});

test('the commit that worktrees started at stays with the last that holds it', async () => {
  const root = repository();
  sh(root, `git switch -q --detach; ${COMMIT}`);
  const first = await open(root);
  const second = await open(first.path);
  sh(root, 'git switch -q main');
  expect(await call('archive', { target: first.id })).toMatchObject({ removed: [first.path] });
  await expect(call('archive', { target: second.id })).rejects.toMatchObject(refusal('work_at_risk', /1 unmerged/));
  sh(second.path, 'git tag kept');
  expect(await call('archive', { target: second.id })).toMatchObject({ removed: [second.path] });
});

test('a session that comes back while its worktree is being removed gets it again', async () => {
  const root = repository();
  const { id, path } = await open(root);
  const { id: other } = await call('open', { cwd: path });
  await call('archive', { target: other });
  // This caller's git pauses just before it removes the worktree.
  const gate = `${root}.gate`;
  const pause = `case "$*" in *"worktree remove"*) echo >${gate}.reached; cat ${gate};; esac`;
  sh(root, `mkfifo ${gate} ${gate}.reached`);
  const git = world.scratch.write('slow/git', `#!/bin/sh\n${pause}\nexec ${sh(root, 'command -v git')} "$@"\n`, 0o700);
  const archived = world.json(['archive', id], { env: { PATH: `${dirname(git)}:${world.scratch.env.PATH}` } });
  await readFile(`${gate}.reached`);
  const restored = call('unarchive', { target: other });
  await call('list');
  await writeFile(gate, '');
  expect(await archived).toMatchObject({ removed: [path] });
  await restored;
  expect((await ask(other, 'pwd; ls')).text).toMatch(new RegExp(`^${path}\\sa\\s+b$`));
});

test('only a discard that names the worktree loses its work, and only from one who may', async () => {
  const root = repository();
  const id = await world.open(['--worktree', '--title', 'owned'], { cwd: root });
  const { worktree: path } = await world.session(id);
  sh(path, 'touch new');
  const before = stateOf(path);
  for (const verb of ['archive', 'delete'])
    await expect(call(verb, { target: id })).rejects.toMatchObject(refusal('work_at_risk', /maestro\/owned.*\(new\)/));
  await expect(call('archive', { target: id, discard: ['owned'] })).rejects.toThrow(/There are: maestro\/owned/);
  await expect(call('archive', { target: id, discard: [path] })).rejects.toMatchObject({ code: 'needs_approval' });
  await expect(call('worktrees_remove', { worktree: path })).rejects.toMatchObject({ code: 'busy' });
  await call('stash', { target: id });
  await expect(call('worktrees_remove', { worktree: path })).rejects.toMatchObject({ code: 'busy' });
  await call('delete', { target: id, force: true });
  expect((await world.cli(['worktrees', 'remove', 'maestro/owned'])).stderr).toMatch(/stays. It has 1 untracked file/);
  expect(stateOf(path)).toBe(before);

  await world.json(['daemon', 'restart']);
  expect(await world.json(['worktrees', 'remove', 'maestro/owned', '--discard'])).toEqual({ removed: path });
  expect(await worktreesOf(root)).toEqual([]);
});

test('a removed worktree is made again at the same path, without taking a branch that is now another one', async () => {
  const { id, path, root } = await after('echo work >new');
  await call('merge', { target: id });
  await call('archive', { target: id });
  await call('unarchive', { target: id });
  const here = 'pwd; git branch --show-current; cat new .env';
  expect((await ask(id, here)).text).toBe(`${path}\nmaestro/work\nwork\nsecret`);

  expect(await call('delete', { target: id })).toMatchObject({ removed: [path] });
  sh(root, 'git branch maestro/work main^');
  await call('reopen', { target: id });
  expect((await ask(id, here)).text).toBe(`${path}\nmaestro/work-2\nwork\nsecret`);
  await call('archive', { target: id });
  expect(sh(root, 'git branch --list "maestro/*"')).toBe('  maestro/work');
});
