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
