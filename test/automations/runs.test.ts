import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { attachCommand, Person } from '../../fixtures/viewer.ts';
import { latch, resourceMatching } from '../support.ts';
import { automationWorld } from './support.ts';

test("a run's worktree goes if it has nothing to lose; else it is kept with the reason, by retention and delete too", async () => {
  const { world, mcp, create, runNow, runs, commit, git, configure } = await automationWorld();
  await expect(create('clean', 'true', { worktree: true })).rejects.toThrow('a worktree needs one');
  commit();
  await create('clean', 'git branch --show-current', { worktree: true });
  await create('dirty', 'touch notes', { worktree: true });
  const [clean, dirty] = await Promise.all([runNow('clean'), runNow('dirty')]);
  expect(clean).toMatchObject({ status: 'completed', report: clean.worktree.branch, worktree: { removed: true } });
  expect(dirty.worktree).toMatchObject({ removed: false, kept: expect.stringMatching(/untracked.*notes/) });
  expect(git('branch', '--list', 'maestro/*').trim()).toBe(`+ ${dirty.worktree.branch}`);
  expect(await world.json(['list'])).toEqual([]);

  configure({ runs: { keepLast: 1, keepDays: 0 } });
  const newest = [await runNow('dirty'), await runNow('clean')];
  await expect.poll(async () => (await runs()).map(({ id }) => id)).toEqual([newest[1].id, newest[0].id, dirty.id]);
  await expect(mcp.call('id', { target: clean.sessionId })).rejects.toMatchObject({ code: 'not_found' });
  await expect(mcp.call('runs_delete', { run: dirty.id })).rejects.toMatchObject({ code: 'work_at_risk' });
  expect(existsSync(join(dirty.worktree.path, 'notes'))).toBe(true);
  await world.json(['runs', 'delete', dirty.id.slice(0, 8), '--discard', dirty.worktree.branch]);
  expect([existsSync(dirty.worktree.path), git('branch', '--list', dirty.worktree.branch)]).toEqual([false, '']);

  await create('leads', 'maestro wait "$(maestro open --child --worktree --prompt "touch work")"');
  const lead = await runNow('leads');
  expect(lead.alsoKept).toMatchObject([{ reason: expect.stringContaining('work') }]);

  // A session that a person has picked up no longer goes with its run.
  const { id } = await mcp.call('runs_open', { run: newest[1].id });
  await mcp.call('runs_delete', { run: newest[1].id });
  expect((await mcp.ask(id, 'pwd')).text).toBe(newest[1].worktree.path);
});

test('a run is answered, joined, stopped, promoted, or ended by its time limit', async () => {
  const { world, mcp, create, runNow, runs, ended, configure } = await automationWorld();
  const start = async (automation: string) => {
    const { runId } = await mcp.call('automations_run', { automation });
    return JSON.parse(await resourceMatching(mcp, `maestro://runs/${runId}`, /"sessionId":"/));
  };
  await create('asks', 'maestro ask "Which database?" | grep answer\\"', { cron: '@yearly', paused: true });
  const asked = await runNow('asks');
  expect(asked).toMatchObject({ matched: false, status: 'needs-input', question: { text: 'Which database?' } });
  const waiter = new Person(world, [...attachCommand().slice(0, 2), 'runs', 'wait', asked.id]);
  await waiter.sees(/\[needs-input\].*Which database\?.*maestro answer/s);
  expect(await runs({ status: 'needs-input' })).toMatchObject([{ id: asked.id }]);
  await world.json(['runs', 'answer', asked.id, 'SQLite']);
  expect((await ended(asked.id)).report).toContain('SQLite');

  await create('hangs', `echo under way; ${latch(world).command}`);
  const joined = await start('hangs');
  const person = new Person(world, [...attachCommand().slice(0, 2), 'runs', 'join', joined.id]);
  await person.sees(/^under way/m);
  configure({ 'limits.runs': 1 });
  const { runId: waiting } = await mcp.call('automations_run', { automation: 'hangs' });
  await expect(mcp.call('automations_delete', { automation: 'hangs' })).rejects.toMatchObject({ code: 'busy' });
  await expect(mcp.call('runs_delete', { run: joined.id })).rejects.toMatchObject({ code: 'busy' });
  expect(await mcp.call('runs_stop', { run: waiting })).toMatchObject({ status: 'stopped', startedAt: null });
  expect(await mcp.call('runs_stop', { run: joined.id })).toMatchObject({
    status: 'stopped',
    report: expect.stringMatching(/until then:\nunder way/),
  });
  expect(await person.exited()).toBe(0);

  const promoted = await start('hangs');
  await world.json(['promote', promoted.sessionId]);
  expect(await ended(promoted.id)).toMatchObject({ status: 'promoted' });
  await mcp.call('automations_update', { automation: 'hangs', timeLimit: 0.3 });
  const late = await runNow('hangs');
  expect(late).toMatchObject({ status: 'failed', report: expect.stringContaining('time limit') });
  expect(await world.json(['list'])).toMatchObject([{ id: promoted.sessionId, status: 'working' }]);
  expect(await runs({ automation: 'hangs', status: 'failed' })).toMatchObject([{ id: late.id }]);
  expect(await mcp.call('runs_list', { limit: 2, cursor: 2 })).toMatchObject({
    runs: [{ id: joined.id }, { id: waiting }],
    cursor: 4,
  });
  expect(await mcp.call('automations_get', { automation: 'hangs' })).toMatchObject({ runCount: 4, openRuns: 0 });
});

test('each of twelve built-in templates makes an automation, and one of your own keeps no agent or workspace', async () => {
  const { world, mcp, create } = await automationWorld();
  const { templates } = await mcp.call('automations_templates');
  expect(templates).toHaveLength(12);
  for (const { id, name } of templates) {
    const made = await mcp.call('automations_create', { template: id, kind: 'claude', paused: true });
    expect(made).toMatchObject({ name, mode: 'auto', prompt: expect.stringMatching(/reply/i) });
    expect(made.trigger).not.toBe('none');
  }
  await create('mine', 'make check', { cron: 'hourly', tz: 'Asia/Tokyo', cwd: '~' });
  await expect(create('MINE', 'true')).rejects.toMatchObject({ code: 'conflict' });
  await expect(create('wide', 'Go.', { kind: 'claude', mode: 'full' })).rejects.toMatchObject({
    code: 'needs_approval',
  });
  await world.json(['automations', 'save-template', 'mine']);
  await expect(mcp.call('automations_delete', { automation: 'min' })).rejects.toThrow('whole name');
  await mcp.call('automations_delete', { automation: 'mine' });
  await world.json(['daemon', 'restart']);
  expect(await mcp.call('automations_create', { template: 'mine', kind: 'codex' })).toMatchObject({
    prompt: 'make check',
    summary: 'Every hour (Asia/Tokyo)',
    cwd: world.scratch.cwd,
  });
  await expect(mcp.call('automations_delete_template', { template: 'weekly-changelog' })).rejects.toThrow('built in');
  await mcp.call('automations_delete_template', { template: 'mine' });
  expect(await world.json(['automations', 'templates'])).toHaveLength(12);
});
