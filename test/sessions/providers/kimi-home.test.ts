import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createScratch } from '../../../fixtures/scratch.ts';
import { makeShadowHome, salvage } from '../../../src/sessions/providers/kimi/shadow-home.ts';

function user() {
  const { root, home, remove } = createScratch();
  onTestFinished(remove);
  const launch = (name: string) => {
    const folder = join(root, name);
    const shadow = makeShadowHome(home, folder, { 'config.toml': {}, 'mcp.json': {}, 'tui.toml': {} });
    return { shadow, stop: () => salvage(folder) };
  };
  return { home, launch };
}

const named = (folder: string) => readdirSync(folder).filter((name) => name.startsWith('made'));

test('a lock that a stopped Kimi Code has left is not brought home, and its other folders are', () => {
  const { home, launch } = user();
  const { shadow, stop } = launch('first');
  for (const name of ['made', 'made.lock']) mkdirSync(join(shadow, name));
  stop();
  expect(named(home)).toEqual(['made']);
});

test("a lock in the user's home is not linked into a session's, and stays", () => {
  const { home, launch } = user();
  for (const name of ['made', 'made.lock']) mkdirSync(join(home, name));
  const { shadow, stop } = launch('first');
  expect(named(shadow)).toEqual(['made']);
  stop();
  expect(named(home)).toEqual(['made', 'made.lock']);
});
