import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { resourceMatching } from '../support.ts';
import { agentWorld, jsonIn } from './support.ts';

type Parts = Awaited<ReturnType<typeof agentWorld>>;

let round = 0;

/** Has the agent make these calls in one turn, and resolves with their replies. */
async function calls({ world, script }: Parts, id: string, ...list: [string, object][]) {
  const marker = `Calls ${++round}.`;
  script.on(marker, ...list.map(([name, input]) => ({ maestro: { name, input } })));
  await world.json(['send', id, marker, '--wait']);
  return (await script.seen(marker, list.length)).toolResults.map(jsonIn);
}

const codes = (replies: { error?: { code: string } }[]) => replies.map(({ error }) => error?.code);

test('an agent in mode ask gains nothing through maestro', async () => {
  const parts = await agentWorld();
  const { world, script, open } = parts;
  const shell = await world.open();
  const wide = await open('codex', '--mode', 'full');
  const id = await open('claude', '--mode', 'ask', '--parent', wide);
  const stranger = await open('codex', '--mode', 'full');
  const outside = world.scratch.write('notes.md', 'Private.');
  script.on('Touch it', { shell: { command: 'touch x' } });

  const forTheOwner: [string, object][] = [
    ['open', { prompt: 'touch x' }],
    ['open', { kind: 'codex', mode: 'full' }],
    ['open', { kind: 'codex', cwd: '~' }],
    ['send', { target: shell, text: 'touch x' }],
    ['read', { target: shell, view: 'screen' }],
    ['send', { target: stranger, text: 'touch x' }],
    ['archive', { target: wide }],
    ['compact', { target: wide }],
    ['swap', { target: id, mode: 'full' }],
    ['swap', { target: id, handoff: outside }],
    ['call', { tool: 'send_key', arguments: { target: wide, key: 'enter' } }],
    ['call', { tool: 'parked', arguments: { target: wide, drop: true } }],
  ];
  expect(codes(await calls(parts, id, ...forTheOwner))).toEqual(forTheOwner.map(() => 'needs_approval'));
  const approvals = await world.json(['questions']);
  expect(approvals).toMatchObject(forTheOwner.map(() => ({ kind: 'approval', sessionId: id, to: 'owner' })));

  const replies = await calls(
    parts,
    id,
    ['open', { kind: 'claude', title: 'child', prompt: 'Touch it' }],
    ['wait', { target: 'child' }],
    ['answer', { target: 'child', text: 'allow' }],
    ['answer', { target: approvals[0].id, text: 'allow' }],
    ['call', { tool: 'daemon_stop' }],
    ['list', {}],
  );
  expect(codes(replies)).toEqual([undefined, undefined, 'forbidden', 'forbidden', 'forbidden', undefined]);
  expect(replies[1].question.kind).toBe('permission');
  expect(replies.at(-1).sessions.map((session: { id: string }) => session.id)).toEqual([
    wide,
    id,
    replies[0].id,
    stranger,
  ]);
  expect(existsSync(join(world.scratch.cwd, 'x'))).toBe(false);
});

test('the owner allows a call once, or its right for good, or refuses it', async () => {
  const parts = await agentWorld();
  const { world, script, open } = parts;
  const id = await open('claude', '--mode', 'ask');
  const openShell: [string, object] = ['open', { prompt: 'echo run >> log' }];
  const answer = async (text: string) => {
    const [question] = await world.json(['questions']);
    await world.json(['answer', question.id, text]);
    await world.json(['wait', id]);
    expect(script.requests.at(-1)?.prompt).toContain(
      `the answer to your approval ${question.id.slice(0, 8)}]\n${text}`,
    );
    return question;
  };

  expect(codes(await calls(parts, id, openShell, openShell))).toEqual(['needs_approval', 'needs_approval']);
  expect(await world.json(['wait', id])).toMatchObject({ matched: true, question: { kind: 'approval' } });
  await world.json(['daemon', 'restart']);
  expect((await answer('allow')).text).toContain('echo run >> log');
  const other: [string, object] = ['open', { prompt: 'echo other >> log' }];
  expect(codes(await calls(parts, id, openShell, other))).toEqual([undefined, 'needs_approval']);
  await answer('deny');
  expect(codes(await calls(parts, id, other, openShell))).toEqual(['forbidden', 'needs_approval']);
  await answer('always');

  const replies = await calls(
    parts,
    id,
    ['open', { title: 'mine' }],
    ['send', { target: 'mine', text: 'echo typed >> log', wait: true }],
    ['open', { kind: 'codex', mode: 'full' }],
  );
  expect(codes(replies)).toEqual([undefined, undefined, 'needs_approval']);
  expect(readFileSync(join(world.scratch.cwd, 'log'), 'utf8')).toBe('run\ntyped\n');
});

test('an agent can wait for an approval within its turn, and is not told a second time', async () => {
  const { world, mcp, script, open } = await agentWorld();
  const wide = { maestro: { name: 'open', input: { kind: 'codex', mode: 'edits', title: 'wide' } } };
  script.on(
    'Go wide',
    wide,
    ({ toolResults }) => ({ maestro: { name: 'ask', input: jsonIn(jsonIn(toolResults[0]).error.message) } }),
    wide,
  );
  const id = await open('codex', '--mode', 'ask', '--prompt', 'Go wide');
  expect((await mcp.call('wait', { target: id })).question.kind).toBe('approval');
  await world.json(['answer', id, 'allow']);
  expect((await world.json(['wait', id])).result.text).toBe('done');
  expect(await world.session('wide')).toMatchObject({ mode: 'edits', parentId: id });
  expect(new Set(script.requests.map(({ prompt }) => prompt)).size).toBe(1);
});

test('trust does not pass from an agent to its child in another repository', async () => {
  const { world, mcp, script } = await agentWorld();
  await world.run('git', ['init', '--quiet', '../other']);
  script.on('Open there', { maestro: { name: 'open', input: { kind: 'claude', cwd: '../other', mode: 'ask' } } });
  await world.open(['--kind', 'claude', '--trust', '--mode', 'full', '--prompt', 'Open there'], {
    env: { IS_SANDBOX: '1' },
  });
  expect(JSON.parse(await resourceMatching(mcp, 'maestro://questions', /"kind"/)).questions).toMatchObject([
    { kind: 'trust' },
  ]);
});
