import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createScratch } from '../../fixtures/scratch.ts';
import { EventLog } from '../../src/base/events.ts';
import { Trust } from '../../src/base/workspaces.ts';

function newScratch() {
  const scratch = createScratch();
  onTestFinished(() => scratch.remove());
  return scratch;
}

test('events keep their numbers across files and restarts', () => {
  const folder = join(newScratch().root, 'events');
  const before = new EventLog(folder);
  for (let count = 0; count < 10_000; count++) before.append('tick');
  const events = new EventLog(folder);
  events.append('tock');
  expect([...events.after(4998)].map(({ seq }) => seq)).toEqual(
    Array.from({ length: 5003 }, (_, index) => 4999 + index),
  );
});

test('trust covers a repository with its worktrees, and no other repository inside or beside it', () => {
  const { root, home, cwd, env, write } = newScratch();
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], {
      cwd,
      env,
      stdio: 'ignore',
    });
  git('commit', '--allow-empty', '-m', 'start');
  git('worktree', 'add', '../worktree');
  git('init', 'vendored');
  write('impostor/.git', `gitdir: ${cwd}/.git/worktrees/worktree\n`);
  const trust = new Trust(join(root, 'trust.json'));
  const covered = () =>
    ['project', 'project/src', 'worktree', 'project/vendored', 'impostor', '.'].filter((path) =>
      trust.covers(join(home, path)),
    );

  trust.set(join(cwd, 'src'), true);
  expect(covered()).toEqual(['project', 'project/src', 'worktree']);
  trust.set(cwd, false);
  trust.set(home, true);
  expect(covered()).toEqual(['.']);
});
