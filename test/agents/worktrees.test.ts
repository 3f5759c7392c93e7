import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agentWorld, jsonIn } from './support.ts';

async function repositoryWorld() {
  const parts = await agentWorld();
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@localhost'];
  await parts.world.run('git', [...identity, 'commit', '--allow-empty', '--message=first']);
  let round = 0;
  /** Has the agent make the call, and resolves with its reply. */
  async function calls(id: string, tool: string, input: object) {
    const marker = `Call ${++round}.`;
    parts.script.on(marker, { maestro: { name: 'call', input: { tool, arguments: input } } });
    await parts.world.json(['send', id, marker, '--wait']);
    return jsonIn((await parts.script.seen(marker, 1)).toolResults[0]);
  }
  return { ...parts, calls };
}

test.each(['claude', 'codex'])('%s works in a trusted worktree, and resumes there after its removal', async (kind) => {
  const { world, mcp, script, open } = await repositoryWorld();
  script.on('Write it', { shell: { command: 'echo work >new' } });
  // Claude Code refuses mode full to root without it.
  world.scratch.env.IS_SANDBOX = '1';
  const id = await open(kind, '--worktree', '--mode', 'full');
  await mcp.ask(id, 'Write it');
  await mcp.call('merge', { target: id });
  expect(readFileSync(join(world.scratch.cwd, 'new'), 'utf8')).toBe('work\n');
  expect((await mcp.call('archive', { target: id })).removed).toHaveLength(1);

  await mcp.call('unarchive', { target: id });
  script.on('Go on', { text: 'Going on.' });
  expect((await world.json(['send', id, 'Go on', '--wait'])).result.text).toBe('Going on.');
  expect(JSON.stringify(await script.seen('Go on', 0))).toContain('Write it');
});

test('a narrow agent neither changes files through merge nor runs the set-up command', async () => {
  const { world, open, calls } = await repositoryWorld();
  const asks = await open('claude', '--worktree', '--mode', 'ask');
  const edits = await open('claude', '--worktree', '--mode', 'edits');
  for (const id of [asks, edits]) await world.run('touch', [id], { cwd: (await world.session(id)).cwd });
  expect((await calls(asks, 'merge', { target: asks })).error.message).toMatch(/needs mode edits, and yours is ask/);
  expect(existsSync(join(world.scratch.cwd, asks))).toBe(false);
  expect((await calls(edits, 'merge', { target: edits, into: 'other' })).error.code).toBe('needs_approval');
  expect(await calls(edits, 'merge', { target: edits })).toMatchObject({ merged: true });
  const discard = [(await world.session(edits)).branch];
  expect((await calls(edits, 'archive', { target: edits, discard })).error.message).toMatch(/not made for you/);

  await world.run('git', ['branch', 'production']);
  expect((await calls(asks, 'open', { kind: 'codex', worktree: true })).error.message).toMatch(/needs mode edits/);
  const production = { kind: 'codex', branch: 'production' };
  expect((await calls(edits, 'open', production)).error.message).toMatch(/"production" needs mode full/);

  const ran = join(world.scratch.root, 'ran');
  world.configure({ 'sessions.startupSeconds': 60, 'worktrees.setup': `touch ${ran}` });
  const child = { kind: 'codex', worktree: true };
  expect((await calls(edits, 'open', child)).error.message).toMatch(/needs mode full, and yours is edits/);
  expect(existsSync(ran)).toBe(false);
  await world.json(['answer', (await world.json(['questions'])).at(-1).id, 'always']);
  const { id } = await calls(edits, 'open', { ...child, title: 'another call' });
  expect(existsSync(ran)).toBe(true);
  const { worktree } = await world.session(id);
  expect(await calls(edits, 'archive', { target: id, discard: [worktree] })).toMatchObject({ removed: [worktree] });
});
