import { expect, test } from 'vitest';
import type { Script } from '../../fixtures/models/script.ts';
import { deferred, resourceMatching } from '../support.ts';
import { agentWorld, jsonIn, NEVER } from './support.ts';

const opening = (kind: string, title: string, prompt: string) => ({
  maestro: { name: 'open', input: { kind, title, prompt, notify: true } },
});

/** The first line of each message that maestro or a child has sent. */
const notices = ({ requests }: Script, about: RegExp) =>
  requests
    .filter(({ prompt, round }) => round === 0 && about.test(prompt.split('\n')[0] ?? ''))
    .map(({ prompt }) => prompt);

test('a lead opens three children of three kinds with notify, ends its turn, and receives each result once', async () => {
  const { world, mcp, script, open } = await agentWorld();
  const kinds = ['codex', 'kimi', 'grok'];
  const released = deferred();
  script.on('Lead them', ...kinds.map((kind, index) => opening(kind, `child ${index}`, `Task ${index}`)), {
    text: 'Waiting.',
  });
  for (const index of kinds.keys()) script.on(`Task ${index}`, { text: `Result ${index}.`, before: released.promise });
  const id = await open('claude', '--mode', 'edits', '--prompt', 'Lead them');
  expect((await world.json(['wait', id])).result.text).toBe('Waiting.');
  for (const index of kinds.keys()) await script.seen(`Task ${index}`);

  process.kill((await world.json(['daemon', 'status'])).pid, 'SIGKILL');
  released.resolve();
  for (const index of kinds.keys()) await script.seen(`Result ${index}.`);
  await mcp.call('wait', { target: id });
  await world.json(['daemon', 'restart']);
  await mcp.ask(id, 'anything else?');
  expect(notices(script, /: turn /).sort((a, b) => (a.at(-2) ?? '').localeCompare(b.at(-2) ?? ''))).toEqual(
    [0, 1, 2].map((index) =>
      expect.stringMatching(
        `^\\[From maestro session \\w{8} "child ${index}": turn \\w{8} completed]\nResult ${index}\\.$`,
      ),
    ),
  );
});

test('a result that the lead has waited for is not sent again, and a later one is', async () => {
  const { world, mcp, script, open } = await agentWorld();
  script.on(
    'Lead it',
    opening('codex', 'child', 'first task'),
    { maestro: { name: 'wait', input: { target: 'child' } } },
    { maestro: { name: 'send', input: { target: 'child', text: 'second task' } } },
  );
  const id = await open('claude', '--mode', 'edits', '--prompt', 'Lead it');
  await script.seen('echo: [From maestro session');
  await mcp.call('wait', { target: id });
  expect(notices(script, /: turn /)).toEqual([expect.stringMatching(/second task$/)]);
  expect((await world.cli(['read', id, '--view', 'transcript'])).stdout).not.toContain('no longer needed');
});

test("a child's ask reaches its idle parent, whose answer is the reply", async () => {
  const { world, script, open } = await agentWorld();
  script.on('Lead it', opening('codex', 'child', 'Build it'), { text: 'Waiting.' });
  script.on(
    'Build it',
    { maestro: { name: 'ask', input: { text: 'Which database?', options: ['Postgres', 'SQLite'] } } },
    ({ toolResults }) => ({
      text: `Built on ${jsonIn(toolResults[0]).answer}.`,
    }),
  );
  script.on('Which database?', { maestro: { name: 'answer', input: { target: 'child', text: 'sqlite' } } });
  const id = await open('claude', '--mode', 'edits', '--prompt', 'Lead it');
  await script.seen('Built on SQLite.');
  await world.json(['wait', id, 'child', '--all']);
  expect(notices(script, /is open/)).toEqual([expect.stringContaining('Which database?\nOptions: Postgres, SQLite')]);
  expect(notices(script, /the answer to/)).toEqual([]);
});

test("a lead is told of its child's permission dialog, and then of the result", async () => {
  const { world, script, open } = await agentWorld();
  script.on('Lead it', opening('claude', 'child', 'Touch it'), { text: 'Waiting.' });
  script.on('Touch it', { shell: { command: 'touch x' } }, { text: 'Touched.' });
  await open('codex', '--mode', 'ask', '--prompt', 'Lead it');
  expect((await script.seen('is open')).prompt).toMatch(
    /permission \w{8} is open]\napprove Bash: touch x\n.*\nOnly the owner/,
  );
  await world.json(['answer', 'child', 'allow']);
  await script.seen('completed]\nTouched.');
});

test('an answer that comes after the ask has timed out arrives as a message; an interrupt withdraws the question', async () => {
  const { world, mcp, script, open } = await agentWorld();
  script.on('Ask briefly', { maestro: { name: 'ask', input: { text: 'Ship it?', timeout: 0.1 } } }, { text: 'Asked.' });
  script.on('Ask for ever', { maestro: { name: 'ask', input: { text: 'Really?', timeout: 0 } } }, { before: NEVER });
  const id = await open('claude');
  const { turnId } = await mcp.call('send', { target: id, text: 'Ask briefly' });
  await resourceMatching(mcp, 'maestro://events', new RegExp(`turn.ended[^}]*${turnId}`));
  expect(await world.json(['wait', id])).toMatchObject({
    matched: true,
    question: { kind: 'ask', to: 'owner' },
  });
  await world.json(['answer', id, 'not', 'yet']);
  expect((await world.json(['wait', id])).result.text).toMatch(
    /From the owner: the answer to your ask \w{8}]\nnot yet$/,
  );

  await world.json(['send', id, 'Ask for ever', '--wait']);
  await world.json(['send-key', id, 'escape']);
  await resourceMatching(mcp, 'maestro://questions', /"questions":\[\]/);
});

test('a dormant lead is woken for a result', async () => {
  const { world, script, open } = await agentWorld();
  script.on('Lead it', opening('codex', 'child', 'Hang'), { text: 'Waiting.' });
  script.on('Hang', { before: NEVER });
  const id = await open('claude', '--mode', 'edits', '--prompt', 'Lead it');
  await script.seen('Hang');
  await world.json(['wait', id]);
  await world.json(['daemon', 'stop', '--all']);
  await world.json(['send', 'child', 'go on']);
  expect((await script.seen('interrupted]')).prompt).toContain('maestro was stopped.');
});

test("a lead hears of the turns that follow from a refusal's reason and from a compaction", async () => {
  const { world, script, open } = await agentWorld();
  script.on('Lead it', opening('codex', 'child', 'Touch it'), { text: 'Waiting.' });
  script.on('Touch it', { shell: { command: 'touch x', escalate: true } });
  script.on('That was refused', { text: 'Made a folder.' });
  script.on('carry on', { text: 'Carried on.' });
  script.on('Made a folder.', { maestro: { name: 'compact', input: { target: 'child', thenSend: 'carry on' } } });
  await open('claude', '--mode', 'ask', '--prompt', 'Lead it');
  await script.seen('is open');
  await world.json(['answer', 'child', 'deny', 'use mkdir']);
  expect((await script.seen('Carried on.')).prompt).toContain('completed]');
});
