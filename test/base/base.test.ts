import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createScratch } from '../../fixtures/scratch.ts';
import { EventLog } from '../../src/base/events.ts';
import { Settings } from '../../src/base/settings.ts';
import { Trust } from '../../src/base/workspaces.ts';

function newScratch() {
  const scratch = createScratch();
  onTestFinished(() => scratch.remove());
  return scratch;
}

describe('settings', () => {
  const depthIn = (text: string) => new Settings(newScratch().write('config.json', text)).get('limits.depth');

  test.each([
    ['{"limits.depth": 2}', 2],
    ['\uFEFF{\r\n  // shallow\r\n  "limits": {"depth": 2,},\r\n}\r\n\r\n', 2],
    ['', 4],
    ['{"$schema": "x", "outsideAgents.maxMode": "Edits", "limits": {}, "limits": {"depth": 3}}', 3],
  ])('%j gives %i', (text, depth) => expect(depthIn(text)).toBe(depth));

  test.each([
    ['{\n"limits.depth": two}', /not valid JSON on line 2/],
    ['{"limits.depth": 0}', /"limits.depth" must be at least 1/],
    ['{"limits": {"deep": 1}}', /no setting "limits.deep" .the settings are: .*limits.depth/],
    ['{"outsideAgents.maxMode": "yolo"}', /no outsideAgents.maxMode "yolo".*plan, ask/],
    ['{"limits.depth": 2, "limits.depth": 3}', /"limits.depth" is set twice/],
    ['{\0}\0', /not saved as UTF-8/],
    ['{"limits.depth": 2, "limits": {"depth": 3}}', /"limits.depth" is set twice/],
    ['[]', /expected a JSON object/],
  ])('%j is refused with its cause', (text, message) => expect(() => depthIn(text)).toThrow(message));
});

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
