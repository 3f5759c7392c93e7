// Stand-ins for versions that lack a signal: the real agents, started so that they do not send it.
import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, type TestContext, test } from 'vitest';
import { AGENTS_BIN } from '../../fixtures/scratch.ts';
import { agentWorld, openWrapped } from './support.ts';

/** `edit` is the source of a function from an argument to its replacement. */
async function openWithout(context: TestContext, kind: string, edit: string, setUp = '', startupSeconds = 60) {
  const { world, mcp } = await agentWorld(context);
  world.configure({ 'sessions.startupSeconds': startupSeconds });
  const wrapper = `#!/usr/bin/env node
${setUp}
require('child_process').spawnSync(${JSON.stringify(join(AGENTS_BIN, kind))}, process.argv.slice(2).map(${edit}), { stdio: 'inherit' });`;
  world.scratch.write(`old/${kind}`, wrapper, 0o755);
  const env = { PATH: `${world.scratch.home}/old:${world.scratch.env.PATH}` };
  const id = await world.open(['--kind', kind, '--trust', '--prompt', 'hello'], { env });
  return mcp.call('wait', { target: id });
}

test('Claude Code with no status reports becomes a question that says so', async (context) => {
  expect(
    await openWithout(
      context,
      'claude',
      `(word) => word.replace('TERMINAL_TITLE":""', 'TERMINAL_TITLE":"1"')`,
      "process.env.CLAUDE_CODE_DISABLE_TERMINAL_TITLE = '1';",
      3,
    ),
  ).toMatchObject({
    matched: false,
    finalStatus: 'needs-input',
    question: { hint: expect.stringMatching(/not reported that it is ready.*tested with 2\.1/) },
  });
});

const failedWith = (text: RegExp) => ({ outcome: 'failed', text: expect.stringMatching(text) });

test.for([
  ['claude', `(word) => word.replace('"Stop":', '"SessionStart":')`],
  ['codex', `(word) => word.replace('features.hooks=true', 'features.hooks=false')`],
])('%s with a hook missing fails the turn and says why', async ([kind, edit], context) => {
  expect((await openWithout(context, kind, edit)).result).toMatchObject(failedWith(/version may lack/));
});

async function expectOpencodeToAsk(context: TestContext, wrapper: string, hint: string, startupSeconds = 60) {
  const { world, script } = await agentWorld(context);
  world.configure({ 'sessions.startupSeconds': startupSeconds });
  const id = await openWrapped(world, 'opencode', wrapper, '--prompt', 'hello');
  expect((await world.json(['wait', id])).question).toMatchObject({
    kind: 'screen',
    hint: expect.stringContaining(hint),
  });
  expect(script.requests).toEqual([]);
}

test('opencode without TUI plugins is a question, and gets no message', (context) =>
  expectOpencodeToAsk(context, 'exec "$REAL" --pure "$@"', 'has not reported that it is ready', 1));

// Each waits out a limit of 15 to 35 seconds, in which nothing runs.
describe.concurrent('when a signal stays away', () => {
  test.for([
    ['log', 'export COPILOT_HOME="$HOME/elsewhere"', /events\.jsonl/],
    [
      'hooks',
      'for arg; do shift; case $arg in --plugin-dir=*) ;; *) set -- "$@" "$arg" ;; esac; done',
      /agentStop hook/,
    ],
  ] as const)('a Copilot without its %s fails the turn and says so', async ([, change, message], context) => {
    const { world } = await agentWorld(context);
    const id = await openWrapped(world, 'copilot', `${change}\nexec "$REAL" "$@"`, '--trust', '--prompt', 'hello');
    expect((await world.json(['wait', id])).result).toMatchObject(failedWith(message));
  });

  test('opencode without a server is a question, and gets no message', (context) =>
    expectOpencodeToAsk(context, '[ "$1" = db ] || shift 2; exec "$REAL" "$@"', 'server does not answer'));

  test('Claude Code with no hooks fails the turn and says why', async (context) => {
    const edit = `(word) => word.replace('"disableAllHooks":false', '"disableAllHooks":true')`;
    expect((await openWithout(context, 'claude', edit)).result).toMatchObject(failedWith(/version may lack/));
  });

  test('Grok Build fails the message if its transcript stays empty', async (context) => {
    const { world, mcp, open } = await agentWorld(context);
    const id = await open('grok');
    await mcp.call('wait', { target: id });
    const { agentSessionId } = (await world.session(id)).agent;
    const transcript = join(
      world.scratch.home,
      '.grok/sessions',
      encodeURIComponent(world.scratch.cwd),
      agentSessionId,
      'updates.jsonl',
    );
    rmSync(transcript, { force: true });
    symlinkSync('/dev/null', transcript);
    const { result } = await world.json(['send', id, 'hello', '--wait']);
    expect(result).toMatchObject({ outcome: 'failed', text: expect.stringContaining('1.0.41') });
  });
});
