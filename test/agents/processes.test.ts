import { expect, test } from 'vitest';
import { TEST_AGENTS } from '../../fixtures/kinds/index.ts';
import { exitShell, lingerer, openShell, runs, SETSID, start } from '../sessions/processes/support.ts';
import { agentWorld, jsonIn } from './support.ts';

test.each(TEST_AGENTS)(
  "$name's dev server ends with reap, which the agent survives, and with its session",
  async ({ kind }) => {
    const { world, mcp, script } = await agentWorld();
    const id = await world.open(['--kind', kind, '--trust', '--mode', 'full'], { env: { IS_SANDBOX: '1' } });
    async function serve(marker: string) {
      const { path, pid } = lingerer(world);
      script.on(marker, { shell: { command: `${SETSID} ${path} </dev/null >/dev/null 2>&1` } }, { text: 'Serving.' });
      expect((await mcp.ask(id, marker)).text).toBe('Serving.');
      return pid();
    }

    const first = await serve('Serve once.');
    expect((await mcp.call('reap', { dryRun: true })).processes).toEqual([]);
    expect((await mcp.call('reap', { session: id })).processes).toMatchObject([{ pid: first, outcome: 'terminated' }]);
    const second = await serve('Serve again.');
    await mcp.call('archive', { target: id });
    expect(runs(second)).toBe(false);
  },
);

test('a detached server outlasts a swap, and an agent neither sees nor reaps beyond its rights', async () => {
  const { world, mcp, script } = await agentWorld();
  const [id, owners] = await Promise.all([openShell(mcp), openShell(mcp)]);
  const server = await start(world, mcp, id, `${SETSID} %`);
  const leaked = await start(world, mcp, owners, `${SETSID} %`);
  await exitShell(mcp, owners);
  await world.open(['--trust']);
  await world.json(['swap', id, '--to', 'codex', '--mode', 'ask']);

  const calls = [{ tool: 'ps' }, { tool: 'reap' }, { tool: 'reap', arguments: { session: owners } }];
  script.on('Clean up.', ...calls.map((input) => ({ maestro: { name: 'call', input } })));
  await world.json(['send', id, 'Clean up.', '--wait']);
  const [ps, sweep, named] = (await script.seen('Clean up.', calls.length)).toolResults.map(jsonIn);
  expect(ps.sessions).toMatchObject([{ id, measured: true, cpu: expect.any(Number) }]);
  expect(sweep.processes).toEqual([]);
  expect(named.error.code).toBe('needs_approval');
  expect([server, leaked].map(runs)).toEqual([true, true]);

  await mcp.call('archive', { target: id, force: true });
  expect([server, leaked].map(runs)).toEqual([false, true]);
});
