import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { latch, newWorld } from '../support.ts';

test("the diff has changed and new files, leaves the index alone, and runs nothing of the repository's", async () => {
  const world = newWorld();
  const { scratch } = world;
  const sh = (command: string) => world.run('sh', ['-c', command]);
  const id = await world.open();
  const diff = async () => (await world.cli(['read', id, '--view', 'diff'])).stdout;
  expect(await diff()).toBe('');
  scratch.write('project/old.txt', 'before\n');
  expect(await diff()).toContain('+before');

  await sh('git add . && git -c user.name=test -c user.email=test@example.invalid commit -qm first');
  scratch.write('project/old.txt', 'after\n');
  scratch.write('project/sub/日本語 new.txt', 'fresh\n');
  scratch.write('project/.gitignore', 'ignored\n');
  scratch.write('project/ignored', 'secret\n');
  scratch.write('project/.gitattributes', '*.txt filter=a=b diff=own\n');
  for (const key of ['core.fsmonitor', 'diff.external', 'diff.own.textconv', 'filter.a=b.clean'])
    await sh(`git config ${key} 'touch ${scratch.root}/ran; cat'`);
  await sh(`git config core.worktree ${scratch.home}`);
  scratch.write('outside', 'secret\n');
  const patch = await diff();
  expect(patch).toMatch(/-before\n\+after.*日本語 new\.txt.*\+fresh/s);
  expect(patch).not.toContain('secret');
  expect(existsSync(join(scratch.root, 'ran'))).toBe(false);
  expect((await sh('git --work-tree=. -c core.fsmonitor=false ls-files')).stdout).toBe('old.txt\n');

  const elsewhere = await world.open(['--cwd', scratch.root]);
  expect((await world.cli(['read', elsewhere, '--view', 'diff'])).stderr).toContain('no git repository');
});

test('the transcript has each message with its result, also once the session is archived', async () => {
  const world = newWorld();
  const id = await world.open(['--prompt', 'echo one']);
  await world.json(['wait', id]);
  await (await world.mcp()).ask(id, 'echo two; false');
  await world.json(['archive', id]);
  expect((await world.cli(['read', id, '--view', 'Transcript'])).stdout).toMatch(
    /^## .* from owner, .*\n\necho one\n\n### completed\n\none\n\n## .* from outside, .*\n\necho two; false\n\n### failed\n\ntwo\n$/,
  );
});

test('a status that is set lasts until the next turn, and never passes a running turn off as over', async () => {
  const world = newWorld();
  const id = await world.open(['--prompt', 'maestro status-set $MAESTRO_SESSION_ID review --reason "have a look"']);
  expect(await world.json(['wait', id])).toMatchObject({ matched: true, finalStatus: 'review' });
  expect(await world.session(id)).toMatchObject({ status: 'review', statusReason: 'have a look' });
  await world.json(['status-set', id, 'working']);
  expect(await world.json(['wait', id, '--timeout', '0.1'])).toMatchObject({ timedOut: true });

  const { command, release } = latch(world);
  await world.json(['send', id, command]);
  await world.json(['status-set', id, 'idle']);
  expect(await world.json(['wait', id, '--timeout', '0.1'])).toMatchObject({ timedOut: true });
  expect(await world.json(['status-set', id, '--clear'])).toEqual({ status: 'working' });
  await release();
  expect(await world.json(['wait', id])).toMatchObject({ matched: true, finalStatus: 'done' });
});

test('a long list comes to an agent in pages', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const ids = [];
  for (let count = 0; count < 60; count++) {
    ids.unshift((await mcp.call('open', { title: 'x'.repeat(200) })).id);
    await mcp.call('wait', { target: ids[0] });
    await mcp.call('archive', { target: ids[0] });
  }
  const first = await mcp.call('list', { archived: true, full: true });
  const rest = await mcp.call('list', { archived: true, full: true, cursor: first.cursor });
  expect(JSON.stringify(first.sessions).length).toBeLessThan(30_100);
  expect([...first.sessions, ...rest.sessions].map(({ id }) => id)).toEqual(ids);
});

test('a dormant shell whose last folder has gone wakes where it was opened', async () => {
  const world = newWorld();
  const id = await world.open(['--prompt', 'mkdir gone && cd gone']);
  await world.json(['wait', id]);
  await world.json(['daemon', 'stop', '--all']);
  rmSync(join(world.scratch.cwd, 'gone'), { recursive: true });
  expect((await world.json(['send', id, 'pwd', '--wait'])).result.text).toBe(world.scratch.cwd);
});
