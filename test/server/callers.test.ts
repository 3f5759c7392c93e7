import { expect, test } from 'vitest';
import { TRANSPORTS } from '../../fixtures/world.ts';
import { newWorld } from '../support.ts';

const OWNERS_ONLY = expect.stringContaining('Only the owner may use connect');
/** An owner gets past the rights check to the missing program. */
const AS_OWNER = expect.stringContaining('There is no program "opencode"');
const PROBE = 'PATH=/nothing "$(command -v maestro)" connect opencode';

test.each(TRANSPORTS)(
  'an MCP client on %s is an outside agent, with no owner tools and at most mode auto',
  async (transport) => {
    const world = newWorld();
    const mcp = await world.mcp(transport);
    await expect(mcp.call('daemon_stop')).rejects.toMatchObject({ code: 'forbidden' });
    await expect(mcp.call('call', { tool: 'daemon_stop' })).rejects.toMatchObject({ code: 'forbidden' });
    await expect(mcp.call('open', { kind: 'claude', mode: 'full' })).rejects.toThrow(
      /at most mode auto.*outsideAgents.maxMode/,
    );
  },
);

test.each(['CLAUDECODE', 'CODEX_THREAD_ID'])('a CLI with %s in its environment is an outside agent', async (marker) => {
  const world = newWorld();
  expect((await world.cli(['connect', 'opencode'], { env: { [marker]: '1' } })).stderr).toEqual(OWNERS_ONLY);
  const id = await world.open(['--prompt', `echo "[$${marker}]"`], { env: { [marker]: '1' } });
  expect((await world.json(['wait', id])).result.text).toBe('[]');
});

test("a CLI in a shell has the rights of the shell's opener, even with its environment stripped", async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  expect((await world.json(['send', await world.open(), PROBE, '--wait'])).result.text).toEqual(AS_OWNER);
  const { id } = await mcp.call('open');
  expect((await mcp.ask(id, PROBE)).text).toEqual(OWNERS_ONLY);
  expect((await mcp.ask(id, 'env -i "$(command -v maestro)" connect opencode')).text).toEqual(OWNERS_ONLY);
});

test('the owner stays the owner while sessions are starting', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const opening = Promise.all(Array.from({ length: 30 }, () => mcp.call('open')));
  const probes = await Promise.all(
    Array.from({ length: 4 }, () => world.cli(['connect', 'opencode'], { env: { PATH: '/nothing' } })),
  );
  await opening;
  for (const { stderr } of probes) expect(stderr).toEqual(AS_OWNER);
});
