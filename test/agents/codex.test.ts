import { expect, test } from 'vitest';
import { codex } from '../../fixtures/kinds/codex.ts';
import { contract } from './contract/index.ts';
import { agentWorld, NEVER } from './support.ts';

contract(codex);

test('a subagent that is still running is named in the result', async () => {
  const { mcp, script, open } = await agentWorld();
  script.on('Delegate inside', { subagent: 'Dig deep' }, { text: 'Launched.' });
  script.on('Dig deep', { before: NEVER });
  expect(await mcp.ask(await open('codex'), 'Delegate inside')).toMatchObject({ background: ['subagent /root/dig'] });
});

test('a refusal that comes the moment that the dialog opens is taken', async () => {
  const { world, script, open } = await agentWorld();
  script.on('Touch it', { shell: { command: 'touch x', escalate: true } });
  const id = await open('codex', '--mode', 'ask');
  for (let round = 0; round < 5; round++) {
    await world.json(['send', id, 'Touch it', '--wait']);
    await world.json(['answer', id, 'deny']);
    expect((await world.json(['wait', id])).result.outcome).toBe('interrupted');
  }
});
