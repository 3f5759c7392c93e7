import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { Script } from '../../fixtures/models/script.ts';
import { deferred } from '../support.ts';
import { agentWorld, jsonIn } from './support.ts';

const ANSWER = 'It is 42.\n\n  Indented, with "quotes", `code` and 日本語 🎉.';

/** The lead opens a child, sends it a task, waits, and repeats the reply. */
function delegateTo(script: Script, kind: string) {
  script.on(
    'Lead the work',
    { maestro: { name: 'open', input: { kind, title: 'helper' } } },
    ({ toolResults }) => ({
      maestro: { name: 'send', input: { target: jsonIn(toolResults[0]).id, text: 'Do the sum' } },
    }),
    { maestro: { name: 'wait', input: { target: 'helper' } } },
    ({ toolResults }) => ({ text: jsonIn(toolResults[2]).result.text }),
  );
}

const PAIRS = [
  ['claude', 'codex'],
  ['codex', 'claude'],
];

test.each(PAIRS)(
  '%s opens %s, sends a task, waits and gets the exact reply, under default settings',
  async (lead, child) => {
    const { world, script, open } = await agentWorld();
    delegateTo(script, child);
    script.on('Do the sum', { text: ANSWER });

    const id = await open(lead, '--title', 'lead', '--prompt', 'Lead the work');
    expect(await world.json(['wait', id])).toMatchObject({
      matched: true,
      result: { outcome: 'completed', text: ANSWER },
    });

    expect((await script.seen('Do the sum')).prompt).toBe(
      `[From maestro session ${id.slice(0, 8)} "lead"]\nDo the sum`,
    );
    expect(JSON.stringify((await script.seen('Lead the work')).body)).toContain('Wait until a session has finished');
    const [parent, helper] = await Promise.all([world.session(id), world.session('helper')]);
    expect(parent.mode).toBe({ claude: 'auto', codex: 'edits' }[lead]);
    expect(helper).toMatchObject({
      kind: child,
      parentId: id,
      status: 'idle',
      cwd: world.scratch.cwd,
      mode: parent.mode,
    });
  },
);

test.each(PAIRS)('%s still gets its reply from %s when the daemon is killed during its wait', async (lead, child) => {
  const { world, script, open } = await agentWorld();
  const answered = deferred();
  delegateTo(script, child);
  script.on('Do the sum', { text: ANSWER, before: answered.promise });
  const id = await open(lead, '--prompt', 'Lead the work');
  await script.seen('Lead the work', 2);
  await (await world.mcp()).call('wait', { target: id, timeout: 1 });

  process.kill((await world.json(['daemon', 'status'])).pid, 'SIGKILL');
  answered.resolve();
  expect((await world.json(['wait', id])).result.text).toBe(ANSWER);
});

test("the CLI works from Claude Code's shell, as that session", async () => {
  const { world, script, open } = await agentWorld();
  script.on('Do the sum', { text: ANSWER });
  script.on(
    'Use the CLI',
    { shell: { command: 'maestro open --kind codex --child --title helper --prompt "Do the sum"' } },
    ({ toolResults }) => ({ shell: { command: `maestro wait ${toolResults[0]} --until idle --timeout 600` } }),
    { shell: { command: 'maestro open --kind claude --mode full' } },
    ({ toolResults }) => ({ text: jsonIn(toolResults[1]).result.text }),
  );
  const id = await open('claude', '--prompt', 'Use the CLI');
  expect((await world.json(['wait', id])).result.text).toBe(ANSWER);
  expect(await world.session('helper')).toMatchObject({ parentId: id, kind: 'codex' });
  expect((await script.seen('Use the CLI', 3)).toolResults[2]).toContain('at most mode auto');
});

test('an id kept in a shell variable needs no permission in Claude Code, and any other command beside it does', async () => {
  const { world, script, open } = await agentWorld();
  script.on('Do the sum', { text: ANSWER });
  const command = 'SID=$(maestro open --kind codex --child --prompt "Do the sum") && maestro wait "$SID" --until idle';
  script.on('Use the CLI', { shell: { command } }, { shell: { command: `${command}; touch x` } });
  const id = await open('claude', '--mode', 'ask', '--prompt', 'Use the CLI');
  expect((await world.json(['wait', id])).question.text).toContain('touch x');
  expect(jsonIn((await script.seen('Use the CLI', 1)).toolResults[0]).result.text).toBe(ANSWER);
});

test("in Codex's sandbox the CLI starts no daemon and names the tool to use", async () => {
  const { world, script, open } = await agentWorld();
  script.on('Try the CLI', { shell: { command: 'maestro list; echo "exit $? in $MAESTRO_SESSION_ID"' } });
  const id = await open('codex', '--prompt', 'Try the CLI');
  await world.json(['wait', id]);
  const [output] = (await script.seen('Try the CLI', 1)).toolResults;
  expect(output).toContain('Use the maestro MCP tool "list"');
  expect(output).toContain(`exit 1 in ${id}`);
  const { logFile } = await world.json(['daemon', 'status']);
  expect(readFileSync(logFile, 'utf8').match(/maestro-daemon/g)).toHaveLength(1);
});

test("a child inherits its opener's environment, without the traces of the opener's agent", async () => {
  const { world, mcp, script } = await agentWorld();
  script.on('Open a shell', { shell: { command: 'maestro open --title inner' } });
  const flags = ['--kind', 'claude', '--trust', '--mode', 'full', '--prompt', 'Open a shell'];
  const id = await world.open(flags, { env: { IS_SANDBOX: '1', OF_THE_OPENER: 'yes' } });
  await world.json(['wait', id]);
  const { text } = await mcp.ask('inner', 'env');
  expect(text).toContain('OF_THE_OPENER=yes');
  expect(text).toContain('MAESTRO_TOKEN=[redacted]');
  expect(text).not.toMatch(
    /^(CLAUDECODE|CLAUDE_PID|AI_AGENT|GIT_EDITOR|CLAUDE_CODE_(SANDBOXED|SESSION|CHILD|MESSAGING|MCP|DISABLE_TERMINAL))|rm-guard/m,
  );
});

test('an agent that archives itself finishes its turn first', async () => {
  const { world, script, open } = await agentWorld();
  script.on('Wrap up', { maestro: { name: 'archive', input: { target: 'lead' } } }, { text: 'Goodbye.' });
  const id = await open('claude', '--title', 'lead', '--prompt', 'Wrap up');
  expect(await world.json(['wait', id, '--until', 'exited'])).toMatchObject({
    gone: true,
    result: { text: 'Goodbye.' },
  });
  expect(await world.json(['list'])).toEqual([]);
});
