import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { groupLives } from '../../src/base/processes.ts';
import { Trust } from '../../src/base/workspaces.ts';
import { runs } from './processes/support.ts';
import { refusal, sharedWorld } from './worktrees-support.ts';

const { world, call, sh, ask, repository, open, stateOf, worktreesOf } = sharedWorld();

function configure(settings: object) {
  world.configure(settings);
  onTestFinished(() => world.configure({}));
}

test('a session starts on its own branch, in the same subfolder, and its children share the worktree', async () => {
  const root = repository('mkdir api; echo x >api/x');
  sh(root, 'echo mine >>a');
  const id = await world.open(['--worktree', '--trust', '--title', 'Café: API tests'], { cwd: join(root, 'api') });
  const row = await world.session(id);
  expect(row).toMatchObject({ projectRoot: root, branch: 'maestro/cafe-api-tests', dirty: false });
  expect(row.cwd).toBe(join(row.worktree, 'api'));
  expect(sh(root, 'git status --porcelain --ignored')).toBe(' M a');
  expect(new Trust(join(world.scratch.env.MAESTRO_HOME, 'trust.json')).covers(row.cwd)).toBe(true);

  const child = (await ask(id, 'touch new; maestro open')).text;
  expect(await world.session(child)).toMatchObject({ worktree: row.worktree, dirty: true });
  expect(await worktreesOf(root)).toMatchObject([
    { fromBranch: 'main', sessions: [id, child], wouldLose: ['1 untracked file (api/new)'] },
  ]);
  sh(row.worktree, 'rm api/new');
  expect(await call('archive', { target: child })).toMatchObject({ kept: [{ path: row.worktree }] });
  expect(await call('archive', { target: id })).toMatchObject({ removed: [row.worktree] });
  expect(sh(root, 'git branch --format="%(refname:short)"; git worktree list | wc -l')).toMatch(/^main\s+1$/);
});

test('what cannot have a worktree is refused, and leaves nothing behind', async () => {
  const plain = mkdtempSync(join(world.scratch.root, 'plain-'));
  await expect(open(plain)).rejects.toMatchObject(refusal('invalid_input', /in no git repository/));
  await expect(open(world.scratch.cwd)).rejects.toMatchObject(refusal('invalid_input', /has no commit yet/));
  const root = repository();
  const before = stateOf(root);
  for (const branch of ['--force', 'a b', 'HEAD', 'main~1'])
    await expect(open(root, { branch })).rejects.toMatchObject(refusal('invalid_input', /name of a branch/));
  await expect(open(root, { model: 'none' })).rejects.toThrow(/A shell has no model/);
  expect(stateOf(root)).toBe(before);
  expect(await worktreesOf(root)).toEqual([]);
});

test("a worktree on the checked-out branch and a forced delete leave the user's repository intact", async () => {
  const root = repository();
  sh(root, 'git branch free; echo mine >>a; touch untracked');
  const before = stateOf(root);
  await expect(open(root, { branch: 'main' })).rejects.toMatchObject(refusal('conflict', /"main" is checked out in/));
  const { id: inPlace } = await call('open', { cwd: root });
  for (const name of ['main', root]) {
    await expect(call('delete', { target: inPlace, discard: [name] })).rejects.toMatchObject({ code: 'not_found' });
    await expect(call('worktrees_remove', { worktree: name, discard: true })).rejects.toThrow(/No worktree/);
  }
  await call('delete', { target: inPlace, force: true });
  const { id, path } = await open(root, { branch: 'free' });
  sh(path, 'touch scrap');
  await call('delete', { target: id, force: true, discard: ['free'] });
  expect(existsSync(path)).toBe(false);
  expect(stateOf(root)).toBe(before);
});

test('a branch that one remote has starts there and tracks it, and one that two have is refused', async () => {
  const source = repository();
  const root = `${source}-clone`;
  sh(source, `git switch -qc feature; echo x >>a; git commit -qam x; git switch -q main; git clone -q . ${root}`);
  const { id, path } = await open(root, { branch: 'feature' });
  expect(sh(path, 'tail -1 a; git rev-parse --abbrev-ref @{upstream}')).toBe('x\norigin/feature');
  expect(await call('archive', { target: id })).toMatchObject({ removed: [path] });
  sh(root, `git remote add -f fork ${source}`);
  await expect(open(root, { branch: 'feature' })).rejects.toThrow(/fork\/feature, origin\/feature/);
});

test('git need not read the files of a new worktree again, yet sees an edit made at once', async () => {
  const root = repository();
  const { path } = await open(root);
  const secondOf = (file: string) => Math.floor(statSync(file).mtimeMs / 1000);
  expect(secondOf(join(path, 'a'))).toBeLessThan(secondOf(sh(path, 'git rev-parse --git-path index')));
  expect(sh(path, 'seq 20 | tr 1 2 >b; git diff-files --name-only')).toBe('b');
  expect(await worktreesOf(root)).toMatchObject([{ missing: false }]);
  rmSync(path, { recursive: true });
  expect(await worktreesOf(root)).toMatchObject([{ missing: true }]);
});

test('opens at once get a worktree each, and those with one key share one', async () => {
  const root = repository();
  sh(root, 'git branch maestro');
  const fields = [{}, {}, {}, { key: 'k' }, { key: 'k' }, { key: 'k' }];
  const opened = await Promise.all(fields.map((each) => open(root, { title: 'same', ...each })));
  expect(new Set(opened.map(({ id }) => id)).size).toBe(4);
  const branches = (await worktreesOf(root)).map(({ branch }) => branch).sort();
  expect(branches).toEqual(['', '-2', '-3', '-4'].map((end) => `maestro-same${end}`));
});

test('a submodule and a worktree of a bare repository can be the origin', async () => {
  const root = repository();
  const outer = repository(`git -c protocol.file.allow=always submodule -q add ${root} inner`);
  sh(root, 'git clone -q --bare . ../bare.git; git -C ../bare.git worktree add -q ../of-bare main');
  const projects = {
    [join(outer, 'inner')]: join(outer, 'inner'),
    [join(root, '../of-bare')]: join(root, '../bare.git'),
  };
  for (const [origin, projectRoot] of Object.entries(projects)) {
    const { id, path } = await open(origin);
    expect(await worktreesOf(projectRoot)).toHaveLength(1);
    sh(path, 'echo work >new');
    await call('merge', { target: id });
    expect(sh(origin, 'cat new; git status --porcelain')).toBe('work');
    expect(await call('archive', { target: id })).toMatchObject({ removed: [path] });
  }
});

test('.worktreeinclude copies the files that it lists and git ignores', async () => {
  const root = repository(`printf '.env*\\nkeys/\\nbuild/\\n*.local\\n' >.gitignore`);
  writeFileSync(
    join(root, '.worktreeinclude'),
    '\ufeff.env*\r\n\r\n# Secrets\r\nkeys/\r\nnotes\r\n*.local\r\n!.env.no',
  );
  sh(
    root,
    `mkdir -p keys/deep build; echo secret >.env; touch .env.no notes build/out 'keys/deep/a b' :odd.local
     chmod 700 .env; git init -q keys/repository; ln -s .env .env.near; ln -s ../.gitconfig .env.far`,
  );
  const { path } = await open(root);
  const found = sh(path, 'git ls-files --others').split('\n');
  expect(found).toEqual(['.env', '.env.far', '.env.near', ':odd.local', 'keys/deep/a b']);
  expect(sh(path, 'test -x .env; readlink .env.near; head -1 .env.far')).toBe('.env\n[user]');

  configure({ 'worktrees.copyMegabytes': 0.000001 });
  await expect(open(root)).rejects.toMatchObject(refusal('limit_exceeded', /worktrees.copyMegabytes/));
});

test('nothing is copied through a link that the branch has in place of a folder', async () => {
  const elsewhere = mkdtempSync(join(world.scratch.root, 'elsewhere-'));
  const root = repository('echo "*.key" | tee .gitignore >.worktreeinclude');
  sh(root, `git switch -qc linked; ln -s ${elsewhere} keys; git add keys; git commit -qm link; git switch -q main`);
  sh(root, 'mkdir keys; touch keys/a.key');
  const { cwd, path } = await open(join(root, 'keys'), { branch: 'linked' });
  expect(sh(elsewhere, 'ls')).toBe('');
  expect(cwd).toBe(path);
});

test('the set-up command runs first; one that fails or hangs says so and loses nothing', async () => {
  const root = repository('echo "*.log" >.gitignore');
  configure({ 'worktrees.setup': 'echo "$MAESTRO_ORIGIN $MAESTRO_BRANCH" >set-up.log; sleep 60 & echo $! >pid.log' });
  const { id, branch, cwd } = await open(root);
  expect((await ask(id, 'cat set-up.log')).text).toBe(`${root} ${branch}`);
  for (const restored of [false, true]) {
    if (restored) await call('unarchive', { target: id });
    const server = Number(readFileSync(join(cwd, 'pid.log'), 'utf8'));
    expect(runs(server)).toBe(true);
    await call('archive', { target: id });
    expect(runs(server)).toBe(false);
  }

  configure({ 'worktrees.setup': 'echo out; echo err >&2; exit 3' });
  await expect(open(root)).rejects.toMatchObject(refusal('program_failed', /code 3. Its output:\nout\nerr$/));
  expect(await worktreesOf(root)).toEqual([]);

  configure({ 'worktrees.setup': 'sleep 600', 'worktrees.setupSeconds': 0.05 });
  await expect(open(root)).rejects.toThrow(/did not finish in 0.05 s/);

  configure({ 'worktrees.setup': 'sleep 600 & echo $$ >made; exit 1' });
  await expect(open(root)).rejects.toThrow(/is kept. It has 1 untracked file \(made\)/);
  const [{ path }] = await worktreesOf(root);
  expect(groupLives(Number(readFileSync(join(path, 'made'), 'utf8')))).toBe(false);
});

test("a project's set-up command needs the owner's approval, once for each content", async () => {
  const root = repository('mkdir .maestro');
  const setUp = (command: string) =>
    writeFileSync(join(root, '.maestro/config.json'), JSON.stringify({ 'worktrees.setup': command }));
  const allow = async () => world.json(['answer', (await call('questions')).questions[0].id, 'allow']);
  setUp('touch first');
  expect((await world.cli(['open', '--worktree'], { cwd: root })).stderr).toMatch(/"touch first".*worktrees approve/);
  await expect(call('worktrees_approve', { cwd: root })).rejects.toMatchObject({ code: 'forbidden' });
  expect(await world.json(['worktrees', 'approve'], { cwd: root })).toEqual({ approved: ['touch first'] });
  expect(existsSync(join((await open(root)).path, 'first'))).toBe(true);

  setUp('touch shown');
  await expect(open(root)).rejects.toMatchObject(refusal('needs_approval', /"touch shown"/));
  await allow();
  setUp('touch swapped');
  await expect(open(root)).rejects.toMatchObject(refusal('needs_approval', /"touch swapped"/));
  setUp('touch shown');
  expect(existsSync(join((await open(root)).path, 'shown'))).toBe(true);
});

test("no hook runs, and the repository's own filter only once it is approved", async () => {
  const root = repository('echo "*.secret filter=rot" >.gitattributes');
  const ran = `${root}.ran`;
  const { id, path } = await open(root);
  sh(
    root,
    `mkdir -p .git/hooks; printf '#!/bin/sh\\necho $0 >>${ran}\\n' >.git/hook; chmod +x .git/hook
     for hook in post-checkout post-merge pre-commit reference-transaction post-index-change; do cp .git/hook .git/hooks/$hook; done
     git config core.fsmonitor ${root}/.git/hook; git config filter.rot.clean 'echo filter >>${ran}; tr a-z n-za-m'
     git config filter.rot.smudge 'tr a-z n-za-m'; echo plain >${path}/a.secret; touch a`,
  );
  await worktreesOf(root);
  await call('list', { full: true });
  expect((await world.cli(['merge', id])).stderr).toMatch(/asks to run "filter.rot.clean=/);
  expect((await world.cli(['open', '--worktree'], { cwd: root })).code).toBe(1);
  expect(existsSync(ran)).toBe(false);

  await world.json(['worktrees', 'approve', root]);
  await call('merge', { target: id });
  expect(await call('archive', { target: id })).toMatchObject({ removed: [path] });
  expect(readFileSync(ran, 'utf8')).toMatch(/^(filter\n)+$/);
  expect(sh(root, 'git cat-file blob main:a.secret; cat a.secret')).toBe('cynva\nplain');
});

test('list tells of plain folders, detached and broken checkouts without failing', async () => {
  const plain = mkdtempSync(join(world.scratch.root, 'plain-'));
  const [detached, broken] = [repository(), repository()];
  sh(detached, 'git switch -q --detach');
  sh(broken, 'echo nonsense >.git/index');
  const rows = [];
  for (const cwd of [plain, detached, broken])
    rows.push(...(await call('list', { target: (await call('open', { cwd })).id, full: true })).sessions);
  expect(rows).toMatchObject([
    { projectRoot: plain, branch: null, dirty: null, worktree: null },
    { projectRoot: detached, branch: null, dirty: false, worktree: null },
    { projectRoot: broken, branch: 'main', dirty: null, worktree: null },
  ]);
});
