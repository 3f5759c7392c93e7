import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createScratch } from '../../fixtures/scratch.ts';
import { Git } from '../../src/base/git.ts';
import { snapshot } from '../../src/base/worktrees/merge.ts';
import { readPlan } from '../../src/runs/markdown/parse.ts';
import { admit } from '../../src/runs/plans/admission.ts';
import { linkedTexts, weakenedTaskFiles } from '../../src/runs/plans/plan-file.ts';
import { exposedIn, ignoredIn, takeIn } from '../../src/runs/plans/repository.ts';
import { carriedOver } from '../../src/runs/plans/tasks.ts';

const included = { patterns: '', stamps: [] };

function repository(script: string) {
  const { cwd, env, remove } = createScratch();
  onTestFinished(remove);
  const sh = (command: string) =>
    execFileSync(
      'sh',
      ['-ec', `save() { git add -A; git -c user.name=U -c user.email=u@example.com commit -qm x; }; ${command}`],
      { cwd, env },
    );
  sh(script);
  return { cwd, sh, git: new Git(cwd, env) };
}

test('a merge that git will not begin is an error', async () => {
  const { git } = repository(
    'touch a; save; git checkout -qb other; echo 1 > b; save; git checkout -q main; echo 2 > b',
  );
  await expect(takeIn(git, 'other', 'Merge')).rejects.toThrow(/git merge failed.*\bb\b/s);
});

test('files that were ignored are known once they no longer are, and their new neighbours are not among them', async () => {
  const { git, cwd, sh } = repository(
    "printf '.env\\nout/\\n' > .gitignore; save; mkdir -p app out/deep; touch app/.env out/deep/a",
  );
  const ignored = await ignoredIn(git);
  rmSync(join(cwd, '.gitignore'));
  sh('touch app/new');
  expect(await exposedIn(git, ignored)).toEqual(['app/.env', 'out/deep/a']);
});

test.each([
  ['true', false],
  ['save', false],
  ['echo mended > a; touch other; save', false],
  ['git checkout -q a', true],
  ['git checkout -q a; rm b', true],
])('after "%s", whether the work that a run left counts as gone is %s', async (command, expected) => {
  const { git, sh } = repository('touch a; save; echo work > a; touch b');
  const [leftOn, left] = [await git.commitOf('HEAD'), await snapshot(git, included)];
  sh(command);
  let gone = false;
  await admit({
    ...{ git, included, related: [], apart: false, baseRef: '' },
    plan: { setup: {}, choices: {}, guides: {} },
    before: { branch: 'main', base: leftOn, aside: [], commitsPlan: false, left, leftOn },
    onWorkGone: () => {
      gone = true;
    },
  });
  expect(gone).toBe(expected);
});

test('a resumed task starts over if it has been rewritten or its worktree is gone', () => {
  const task = (id: string, work: object = {}) => ({
    ...{ id, title: id, steps: [] },
    work: { phase: 'task', instructions: 'Do it.', status: 'pending', boxes: [], validation: [], passed: [], ...work },
  });
  const failed = (cwd: string) => ({ status: 'failed', passed: ['implementation'], place: { cwd, apart: true } });
  const tasks = carriedOver(
    [task('same'), task('rewritten', { instructions: 'Do more.' }), task('kept'), task('lost')],
    [
      task('same', { status: 'completed' }),
      task('rewritten', { status: 'completed' }),
      task('kept', failed(import.meta.dirname)),
      task('lost', failed(join(import.meta.dirname, 'gone'))),
    ],
    false,
  );
  expect(tasks.map(({ work }) => [work.status, ...work.passed])).toEqual([
    ['completed'],
    ['pending'],
    ['pending', 'implementation'],
    ['pending'],
  ]);
});

test("a task's own file is to be put back only if its validation has been edited", async () => {
  const { cwd, sh } = repository(
    "echo '- [ ] [Task a](a.md)' > plan.md; printf '# Task a: A\\n\\nDo it.\\n\\n## Validation Commands\\n- `false`\\n' > a.md",
  );
  const path = join(cwd, 'plan.md');
  const { text, linked, tasks } = await readPlan(path);
  const run = {
    plan: { path, text, validation: [], linked: linkedTexts(linked) },
    tasks: tasks.map(({ id, validation }) => ({ id, work: { phase: 'task', validation } })),
  };
  sh("sed -i.old 's/Do it/Do it well/' a.md");
  expect(await weakenedTaskFiles(run)).toEqual([]);
  sh("sed -i.old 's/false/true/' a.md");
  expect(await weakenedTaskFiles(run)).toEqual([[join(cwd, 'a.md'), expect.stringContaining('`false`')]]);
});
