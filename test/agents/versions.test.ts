// Stand-ins for versions that lack a signal: the real agents, started so that they do not send it.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { AGENTS_BIN } from '../../fixtures/scratch.ts';
import { agentWorld } from './support.ts';

/** `edit` is the source of a function from an argument to its replacement. */
async function openWithout(kind: string, edit: string, setUp = '') {
  const { world, mcp } = await agentWorld();
  world.configure({ 'sessions.startupSeconds': 3 });
  const wrapper = `#!/usr/bin/env node
${setUp}
require('child_process').spawnSync(${JSON.stringify(join(AGENTS_BIN, kind))}, process.argv.slice(2).map(${edit}), { stdio: 'inherit' });`;
  world.scratch.write(`old/${kind}`, wrapper, 0o755);
  const env = { PATH: `${world.scratch.home}/old:${world.scratch.env.PATH}` };
  const id = await world.open(['--kind', kind, '--trust', '--prompt', 'hello'], { env });
  return mcp.call('wait', { target: id });
}

test('Claude Code with no status reports becomes a question that says so', async () => {
  expect(
    await openWithout(
      'claude',
      `(word) => word.replace('TERMINAL_TITLE":""', 'TERMINAL_TITLE":"1"')`,
      "process.env.CLAUDE_CODE_DISABLE_TERMINAL_TITLE = '1';",
    ),
  ).toMatchObject({
    matched: false,
    finalStatus: 'needs-input',
    question: { hint: expect.stringMatching(/not reported that it is ready.*tested with 2\.1/) },
  });
});

test.each([
  ['claude', `(word) => word.replace('"Stop":', '"SessionStart":')`],
  ['claude', `(word) => word.replace('"disableAllHooks":false', '"disableAllHooks":true')`],
  ['codex', `(word) => word.replace('features.hooks=true', 'features.hooks=false')`],
])('%s with hooks missing fails the turn and says why (%#)', async (kind, edit) => {
  expect((await openWithout(kind, edit)).result).toMatchObject({
    outcome: 'failed',
    text: expect.stringContaining('version may lack'),
  });
});
