import { expect, test } from 'vitest';
import { latch } from '../support.ts';
import { refusal, sharedWorld } from './worktrees-support.ts';

const { world, call, sh, repository, open, stateOf } = sharedWorld();

const edit = (file: string, line: number, text: string) =>
  `sed '${line}s/.*/${text}/' ${file} >edited; mv edited ${file}`;

test("merge brings committed and uncommitted work, and leaves the user's own edits uncommitted", async () => {
  const root = repository('touch gone staged unstaged');
  // Nothing ignores the copy in the worktree, since this .gitignore is not committed.
  sh(root, 'echo .env | tee .gitignore >.worktreeinclude; echo secret >.env');
  const { id, path } = await open(root, { title: 'Fix the tests' });
  expect(await call('merge', { target: id })).toMatchObject({ merged: false, into: 'main', files: 0 });

  sh(path, `${edit('a', 1, 'theirs')}; git commit -qam one; rm gone; mkdir new; echo x >'new/é *'; git mv b c`);
  sh(root, `${edit('a', 20, 'ours')}; git commit -qam two; echo 1 >staged; git add staged; echo 2 >unstaged`);
  sh(root, 'git config merge.autoStash true; git config branch.main.mergeOptions --squash');
  const status = sh(root, 'git status --porcelain');
  expect(await world.json(['merge', id])).toMatchObject({ merged: true, files: 5 });
  expect(sh(root, "sed -n '1p;20p' a; ls . new")).toBe('theirs\nours\n.:\na\nc\nnew\nstaged\nunstaged\n\nnew:\né *');
  expect(sh(root, 'git status --porcelain')).toBe(status);
  expect(sh(root, 'git log -1 --format=%s main^2; git ls-files .env; git show main:staged')).toBe('Fix the tests');
  expect(sh(path, 'git status --porcelain')).toBe('?? .env');
  sh(path, 'echo changed >.env');
  expect((await call('merge', { target: id })).note).toMatch(/nothing to merge.*have changed: \.env/);
  sh(path, `cp .env ${root}`);
  expect(await call('archive', { target: id })).toMatchObject({ removed: [path] });
});

test.each([
  ['a conflict', 'echo ours | tee a >new; git add .; git commit -qm ours', /conflicts with main in: a, new\./],
  ["the user's edit", edit('a', 20, 'mine'), /overwrite uncommitted files in .*: a\./],
  ['an untracked file', 'echo mine >new', /overwrite uncommitted files in .*: new\./],
  ['an ignored file', 'echo new >.gitignore; echo mine >new', /overwrite uncommitted files in .*: new\./],
  ['a bisection', 'git bisect start', /has a bisection in progress/],
])('%s in the way is named, and both sides stay as they were', async (_name, script, pattern) => {
  const root = repository();
  const { id, path } = await open(root);
  sh(path, `${edit('a', 1, 'theirs')}; git add a; echo theirs >new`);
  sh(root, script);
  const before = [stateOf(root), stateOf(path)];
  await expect(call('merge', { target: id })).rejects.toMatchObject(refusal('conflict', pattern));
  expect([stateOf(root), stateOf(path)]).toEqual(before);
});

test('the work goes to the branch that it came from, wherever the checkout has gone', async () => {
  const root = repository();
  const { id, path } = await open(root);
  sh(path, 'touch new');
  sh(root, 'git switch -qc other');
  expect((await call('merge', { target: id })).note).toMatch(/main is not checked out/);
  expect(sh(root, 'git ls-tree --name-only main; ls; git status --porcelain')).toBe('a\nb\nnew\na\nb');

  sh(root, 'git branch -D main');
  await expect(call('merge', { target: id })).rejects.toMatchObject(refusal('not_found', /no branch "main".*"into"/));
  await call('merge', { target: id, into: 'other' });
  expect(sh(root, 'ls')).toBe('a\nb\nnew');
});

test("merges at once all arrive, and a worktree's worktree follows its removed origin", async () => {
  const root = repository();
  const opened = await Promise.all([open(root), open(root), open(root)]);
  const inner = await open(opened[0].path);
  for (const [index, { path }] of [...opened, inner].entries()) sh(path, `echo ${index} >${index}`);
  await Promise.all(opened.map(({ id }) => call('merge', { target: id })));
  await call('archive', { target: opened[0].id });
  expect(await call('merge', { target: inner.id })).toMatchObject({ into: 'main', files: 1 });
  expect(sh(root, 'cat 0 1 2 3; git status --porcelain')).toBe('0\n1\n2\n3');
});

test('a busy session needs force, and no git identity is needed', async () => {
  const root = repository();
  const { command, release } = latch(world);
  const { id, path } = await open(root, { prompt: command });
  sh(path, 'touch new');
  await expect(call('merge', { target: id })).rejects.toMatchObject({ code: 'busy' });
  await world.json(['merge', id, '--force', '--message', '-'], { env: { HOME: root }, stdin: '--amend it\n' });
  expect(sh(root, 'git log -1 --format="%an %s"')).toBe('maestro --amend it');
  await release();
  const { id: plain } = await call('open', { cwd: root });
  await expect(call('merge', { target: plain })).rejects.toThrow(/in no worktree/);
});
