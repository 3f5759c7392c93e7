import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { attach, PREFIX } from '../../fixtures/viewer.ts';
import { newWorld } from '../support.ts';

async function threeShells() {
  const world = newWorld();
  const mcp = await world.mcp('stdio');
  const open = async (title: string) => {
    const cwd = join(world.scratch.cwd, title);
    mkdirSync(cwd);
    const { id } = await mcp.call('open', { title, cwd });
    await mcp.ask(id, `echo here is ${title}`);
    return id;
  };
  const [one, two, three] = await Promise.all(['one', 'two', 'three'].map(open));
  const focus = async (input: object) => (await mcp.call('focus', { ...input })).focus;
  return { world, mcp, one, two, three, focus };
}

test('each window has a focus and a history, which places --child and outlasts a restart', async () => {
  const { world, mcp, one, two, three, focus } = await threeShells();
  await expect(focus({ back: true })).rejects.toThrow('no earlier session');
  for (const target of [one, two, three]) await focus({ target });
  await mcp.call('stash', { target: two });
  await world.json(['daemon', 'restart']);
  expect([await focus({ back: true }), await focus({ forward: true })]).toEqual([one, three]);
  await expect(focus({ target: two })).rejects.toThrow('unstash');
  await mcp.call('unstash', { target: two });
  await focus({ target: two });
  expect(await world.session(two)).toMatchObject({ pid: expect.any(Number) });
  const child = await world.open(['--child']);
  expect(await world.session(child)).toMatchObject({ parentId: two, cwd: join(world.scratch.cwd, 'two') });

  const copy = (await mcp.call('duplicate_window')).windowId;
  await focus({ target: one, window: copy });
  const { windowId } = await mcp.call('move', { target: three, newWindow: true });
  expect(await mcp.call('focus', { target: three })).toEqual({ windowId, focus: three, shownIn: 0 });
  expect((await mcp.call('windows')).windows).toMatchObject([
    { windowId, focus: three },
    { windowId: copy, focus: one, duplicateOf: 'main' },
    { windowId: 'main', focus: two },
  ]);
  await mcp.call('move', { target: two, toWindow: windowId });
  expect(await world.session(child)).toMatchObject({ windowId, parentId: two });
  await mcp.call('close_window', { window: windowId });
  expect(await world.session(child)).toMatchObject({ windowId: 'main' });
});

test('attach follows the focus and moves it, unless it was given a session', async () => {
  const { world, mcp, one, two, three, focus } = await threeShells();
  await focus({ target: one });
  const [follower, pinned] = await Promise.all([attach(world), attach(world, three)]);
  await follower.sees(/here is one/);
  expect(await mcp.call('focus', { target: two })).toMatchObject({ shownIn: 1 });
  await follower.sees(/here is two.*two: Ctrl/s);
  await world.json(['daemon', 'restart']);
  await focus({ back: true });
  await follower.sees(/here is one/);
  follower.type(`${PREFIX}n`);
  await follower.sees(/here is (two|three)/);
  follower.type('echo typed in $(basename $PWD)\r');
  await follower.sees(/typed in (two|three)/);
  const [window] = (await mcp.call('windows')).windows;
  expect(window.focus).toBe(follower.screen.includes('typed in two') ? two : three);
  expect(pinned.screen).toContain('here is three');

  await mcp.call('wait', { target: window.focus });
  await mcp.call('archive', { target: window.focus });
  await follower.sees(/here is one.*has ended/s);
});
