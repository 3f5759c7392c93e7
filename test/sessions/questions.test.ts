import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decisionOf, repliesOf, replyOf } from '../../src/sessions/answers.ts';
import { withoutMentions } from '../../src/sessions/messages.ts';
import { newWorld, resourceMatching, SEEDED, underWay } from '../support.ts';

test("a script's ask holds its shell until the owner answers, across a restart", async () => {
  const world = newWorld();
  const id = await world.open(['--prompt', 'maestro ask "Which database?" --options Postgres --options SQLite --json']);
  const { question } = await world.json(['wait', id]);
  expect(question).toMatchObject({ kind: 'ask', to: 'owner', sessionId: id, options: ['Postgres', 'SQLite'] });
  await world.json(['daemon', 'restart']);
  expect(await world.json(['questions', id])).toEqual([question]);

  expect(await world.json(['answer', id, '2'])).toMatchObject({ id: question.id, answer: 'SQLite' });
  const { result } = await world.json(['wait', id]);
  expect(JSON.parse(result.text)).toMatchObject({ answered: true, answer: 'SQLite', by: 'owner' });
  expect(await world.cli(['answer', question.id, '1'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no longer open'),
  });
  expect(await world.cli(['answer', id, '1'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no open question'),
  });
});

test.each(['stdio', 'http'] as const)(
  'an outside agent asks over %s, is told to wait on, and fetches the answer',
  async (via) => {
    const world = newWorld();
    world.configure({ 'outsideAgents.patienceSeconds': 0.2, 'limits.questions': 1 });
    const mcp = await world.mcp(via);
    const { id, next } = await mcp.call('ask', { text: 'Ship it?' });
    expect(await mcp.call('ask', { text: 'Ship it?' })).toMatchObject({ id, answered: false, pending: true });
    await expect(mcp.call('ask', { text: 'And this?' })).rejects.toThrow(/limits\.questions/);
    await expect(mcp.call('answer', { target: id, text: 'yes' })).rejects.toThrow(/your own question/);
    await world.json(['answer', id, 'after', 'lunch']);
    expect(await mcp.call(next.tool, next.arguments)).toMatchObject({ answered: true, answer: 'after lunch' });
  },
);

test('archiving a session withdraws its question, and subscribers hear of both', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const id = await world.open(['--prompt', 'maestro ask "Go on?"']);
  const [{ id: questionId }] = JSON.parse(await resourceMatching(mcp, 'maestro://questions', /Go on/)).questions;
  const waiting = await underWay(mcp, 'ask', { id: questionId });
  await world.json(['archive', id, '--force']);
  expect(await waiting.reply).toMatchObject({ answered: false, withdrawn: true });
  await resourceMatching(mcp, 'maestro://questions', /"questions":\[\]/);
});

test("a script's ask that times out is withdrawn", async () => {
  const world = newWorld();
  const id = await world.open(['--prompt', 'maestro ask "Anybody?" --timeout 0.1']);
  await resourceMatching(await world.mcp(), 'maestro://events', /question\.closed/);
  expect(await world.json(['wait', id])).toMatchObject({ matched: true });
  expect((await world.cli(['read', id, '--view', 'transcript'])).stdout).toMatch(/timedOut +true/);
});

test('finish puts a report in the result, and is refused outside a turn', async () => {
  const world = newWorld();
  const id = await world.open(['--prompt', 'maestro finish failed "No schema." >/dev/null']);
  expect((await world.json(['wait', id])).result).toMatchObject({
    outcome: 'failed',
    exitCode: 0,
    report: { summary: 'No schema.' },
  });
  expect(await world.cli(['finish', 'completed'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('in a turn'),
  });
});

test('notify is refused to a caller that cannot be sent a message', async () => {
  const world = newWorld();
  const id = await world.open();
  const { result } = await world.json(['send', id, 'maestro open --notify --prompt "echo rm -rf"', '--wait']);
  expect(result).toMatchObject({ exitCode: 2, text: expect.stringContaining('use "wait"') });
  expect(await world.json(['list'])).toHaveLength(1);
});

test("a command that an outside agent types into the owner's shell has the agent's rights", async () => {
  const world = newWorld();
  const id = await world.open();
  expect((await (await world.mcp()).ask(id, 'maestro daemon stop')).text).toContain('Only the owner');
  expect((await world.json(['send', id, 'maestro open --no-trust', '--wait'])).result.text).not.toContain(
    'Only the owner',
  );
});

test('only a plain yes allows', () => {
  const question = {
    id: '',
    to: '',
    at: 0,
    text: '',
    hint: '',
    kind: 'permission' as const,
    options: ['allow', 'deny'],
  };
  const words = fc.array(fc.constantFrom('allow', 'Yes', 'no', 'deny', 'not', 'always', 'but', 'y?', ''), {
    minLength: 1,
    maxLength: 3,
  });
  const property = fc.property(words, (parts) => {
    const text = parts.join(' ').trim();
    let decision = 'unclear';
    try {
      decision = decisionOf(text, question).decision;
    } catch {}
    expect(decision === 'allow', text).toBe(text === 'allow' || text === 'Yes');
    expect(decision === 'deny', text).toBe(/^(no|deny)\b/.test(text));
  });
  fc.assert(property, SEEDED);
});

test('a reply names an option by its words or its number, unless the options are numbers', () => {
  expect(['red', '2', '3', 'green'].map((text) => replyOf(text, ['Red', 'Blue']))).toEqual([
    'Red',
    'Blue',
    '3',
    'green',
  ]);
  expect(replyOf('2', ['4 workers', '8 workers'])).toBe('2');
  expect(repliesOf('one\ntwo', [{ text: '', options: [] }])).toEqual(['one\ntwo']);
});

test('only mentions that lead out of the workspace are disarmed', () => {
  const kept = ['@types/node', 'a@b.c', "from '@/lib/x'", '@Override', 'see @src/main.ts'];
  expect(kept.map(withoutMentions)).toEqual(kept);
  for (const path of ['/etc/hosts', '~/.ssh/id', '../x', 'a/../../x', '"/a b"', '"a b/../../c"'])
    expect(withoutMentions(`see @${path}`)).toBe(`see \\@${path}`);
});
