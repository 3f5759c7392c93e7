import { expect, test } from 'vitest';
import { echoOf } from '../../fixtures/models/script.ts';
import { deferred, resourceMatching, screenShows } from '../support.ts';
import { agentWorld, jsonIn, NEVER } from './support.ts';

const ASKS_FOR_HANDOFF = 'Reply with a handoff document';

test('an automatic handoff from Claude Code to Codex keeps the id and the place, and reaches the new model', async () => {
  const { world, mcp, script, open } = await agentWorld();
  const written = deferred();
  script.on(ASKS_FOR_HANDOFF, { text: 'The retry logic is half done.', before: written.promise });
  const parent = await world.open();
  const id = await open(
    'claude',
    '--title',
    'api',
    '--parent',
    parent,
    '--mode',
    'edits',
    '--prompt',
    'Remember the word zebra',
  );
  const child = await world.open(['--parent', id]);
  await mcp.call('wait', { target: id });

  const swapping = world.json(['swap', id, '--to', 'codex', '--handoff-auto', '--include', 'the retries']);
  expect((await script.seen(ASKS_FOR_HANDOFF)).prompt).toContain('Also: the retries');
  await mcp.call('send', { target: id, text: 'for whoever is there' });
  process.kill((await world.json(['daemon', 'status'])).pid, 'SIGKILL');
  written.resolve();
  const swapped = await swapping;
  expect(swapped).toMatchObject({ id, swapped: true, kind: 'codex', turnId: expect.any(String) });
  expect((await mcp.call('wait', { target: id })).result.text).toBe(echoOf('for whoever is there'));
  const [handoff, next] = script.requests.slice(-2);
  expect(handoff).toMatchObject({
    prompt: expect.stringMatching(/taking over.*half done\.$/s),
    body: { input: expect.any(Array) },
  });
  expect(JSON.stringify(next?.body)).not.toContain('zebra');
  expect(await world.session(id)).toMatchObject({
    kind: 'codex',
    title: 'api',
    parentId: parent,
    mode: 'edits',
    earlier: [{ kind: 'claude', agentSessionId: swapped.previous }],
  });
  expect((await world.session(child)).parentId).toBe(id);
  expect((await world.cli(['read', id, '--view', 'transcript'])).stdout).toMatch(
    /zebra.*swapped to codex.*taking over/s,
  );

  expect(await world.json(['swap', id, '--resume', swapped.previous])).toMatchObject({ kind: 'claude' });
  await mcp.ask(id, 'Which word?');
  expect(JSON.stringify((await script.seen('Which word?')).body)).toContain('echo: Remember the word zebra');
});

test('an agent that writes no handoff stays', async () => {
  const { world, mcp, script, open } = await agentWorld();
  script.on(ASKS_FOR_HANDOFF, { status: 400 });
  const id = await open('claude');
  const { code, stdout } = await world.cli(['swap', id, '--to', 'codex', '--handoff-auto']);
  expect([code, JSON.parse(stdout)]).toMatchObject([
    3,
    { swapped: false, kind: 'claude', reason: expect.stringContaining('no handoff') },
  ]);
  expect((await mcp.ask(id, 'still there?')).text).toBe(echoOf('still there?'));
});

test('a swap is refused during a turn or over a draft unless forced, and takes a handoff file as people save it', async () => {
  const { world, mcp, script, open } = await agentWorld();
  script.on('Hang', { before: NEVER });
  const id = await open('codex');
  const { turnId } = await mcp.call('send', { target: id, text: 'Hang' });
  const swap = (...flags: string[]) => world.cli(['swap', id, '--to', 'claude', ...flags]);
  const refusal = (text: string) => ({ stderr: expect.stringContaining(text) });
  expect(await swap()).toMatchObject(refusal('work under way'));
  world.scratch.write('project/empty.md', '\r\n');
  for (const [file, why] of [
    ['missing.md', 'does not exist'],
    ['empty.md', 'is empty'],
    ['.git', 'not a file'],
  ])
    expect(await swap('--force', '--handoff', file ?? '')).toMatchObject(refusal(why ?? ''));
  expect(await swap('--handoff-auto', '--handoff', 'x')).toMatchObject({ code: 2, ...refusal('only one of') });
  expect(await world.session(id)).toMatchObject({ kind: 'codex', status: 'working' });

  world.scratch.write('project/handoff.md', '\uFEFF/plan\r\n\r\nGo on.\r\n');
  await swap('--force', '--handoff', 'handoff.md', '--model', 'claude-sonnet-4-6');
  expect(await script.seen('Go on.')).toMatchObject({
    prompt: '[message] /plan\n\nGo on.',
    body: { model: 'claude-sonnet-4-6' },
  });
  expect((await mcp.call('read', { target: id, turn: turnId })).outcome).toBe('interrupted');

  await mcp.call('wait', { target: id });
  await world.json(['send', id, 'staged', '--no-enter']);
  await mcp.call('send', { target: id, text: 'parked' });
  await world.json(['parked', id, '--drop']);
  expect(await swap()).toMatchObject(refusal('draft'));
});

test('a forced swap gets past an open dialog, and allows nothing', async () => {
  const { world, script, open } = await agentWorld();
  script.on('Touch it', { shell: { command: 'touch x' } });
  const id = await open('claude', '--mode', 'ask', '--prompt', 'Touch it');
  await world.json(['wait', id]);
  expect(await world.json(['swap', id, '--to', 'codex', '--force'])).toMatchObject({ swapped: true, kind: 'codex' });
  expect(await world.json(['questions'])).toEqual([]);
  expect((await world.cli(['read', id, '--view', 'diff'])).stdout).toBe('');
});

test('an agent swaps itself after its turn, and gains no mode by it', async () => {
  const { world, script, open } = await agentWorld();
  script.on(
    'Hand over',
    { maestro: { name: 'swap', input: { target: 'lead', to: 'claude', handoffAuto: true } } },
    ({ toolResults }) => ({
      text: `detached: ${jsonIn(toolResults[0]).detached}`,
    }),
  );
  script.on(ASKS_FOR_HANDOFF, { text: 'Over to you.' });
  // Under the user's own settings Codex has mode edits, and Claude Code would have auto.
  const id = await open('codex', '--title', 'lead');
  expect((await world.json(['send', id, 'Hand over', '--wait'])).result.text).toBe('detached: true');
  expect((await world.json(['wait', id])).result.text).toMatch(/Over to you\.$/);
  expect(await world.session(id)).toMatchObject({ kind: 'claude', mode: 'edits' });
});

test('an agent compacts itself after its turn, and carries on', async () => {
  const { world, mcp, script, open } = await agentWorld();
  const command = 'maestro compact "$MAESTRO_SESSION_ID" keep the zebra --then-send "carry on"';
  script.on('Make room', { shell: { command } }, ({ toolResults }) => ({ text: toolResults[0] }));
  const id = await open('claude', '--mode', 'ask');
  await mcp.ask(id, 'hello');
  expect(jsonIn((await mcp.ask(id, 'Make room')).text)).toMatchObject({ detached: true, target: id, willSend: true });
  expect((await world.json(['wait', id])).result.text).toMatch(/carry on$/);
  expect(JSON.stringify(script.compactions)).toContain('keep the zebra');
});

test("the owner's /compact with words never reaches Codex as a prompt", async () => {
  const { world, script, open } = await agentWorld();
  const id = await open('codex', '--prompt', 'hello');
  const reply = await world.json(['send', id, '/compact keep the zebra', '--wait']);
  expect(reply).toMatchObject({ result: { outcome: 'completed' }, note: expect.stringContaining('left out') });
  expect(script.requests.map(({ prompt }) => prompt)).toEqual(['hello']);
});

test('a shell and an exited agent can be swapped for an agent', async () => {
  const { world, mcp } = await agentWorld();
  const id = await world.open(['--trust']);
  expect((await world.cli(['swap', id])).stderr).toContain('--to');
  await mcp.call('wait', { target: id });
  await world.json(['swap', id, '--to', 'claude']);
  process.kill((await world.session(id)).pid, 'SIGTERM');
  await mcp.call('wait', { target: id, until: 'exited' });
  await world.json(['swap', id, '--to', 'codex']);
  expect((await mcp.ask(id, 'hello')).text).toBe(echoOf('hello'));
});

test('a swap and its queue survive a crash of the daemon while the outgoing program is ending', async () => {
  const { world, mcp, script } = await agentWorld();
  const stubborn = `exec sh -c 'trap "echo hung up" HUP; echo deaf; while :; do sleep 0.1; done'`;
  const id = await world.open(['--trust', '--prompt', stubborn], { env: { OF_THE_OPENER: 'yes' } });
  await screenShows(mcp, id, /^deaf/m);
  const { pid } = await world.json(['daemon', 'status']);
  world.scratch.write('project/handoff.md', 'Take over.');
  script.on('Take over.', { shell: { command: 'echo "[$OF_THE_OPENER]"' } });
  const swapping = world.json(['swap', id, '--to', 'codex', '--force', '--handoff', 'handoff.md']);
  await resourceMatching(mcp, 'maestro://events', /session\.swapped/);
  const sending = mcp.call('send', { target: id, text: 'queued' });
  await resourceMatching(mcp, `maestro://sessions/${id}`, /"status":"starting"/);
  process.kill(pid, 'SIGKILL');
  expect(await swapping).toMatchObject({ swapped: true, kind: 'codex' });
  await sending;
  expect((await mcp.call('wait', { target: id })).result.text).toBe(echoOf('queued'));
  expect((await script.seen('Take over.', 1)).toolResults[0]).toContain('[yes]');
});

test('a swap parks behind a draft that is typed while the handoff is written', async () => {
  const { world, mcp, script, open } = await agentWorld();
  const written = deferred();
  script.on(ASKS_FOR_HANDOFF, { text: 'Over to you.', before: written.promise });
  const id = await open('claude');
  const swapping = world.json(['swap', id, '--to', 'codex', '--handoff-auto']);
  await script.seen(ASKS_FOR_HANDOFF);
  await world.json(['send-key', id, 'q']);
  await screenShows(mcp, id, /^❯\sq$/m);
  written.resolve();
  expect(await swapping).toMatchObject({ swapped: false, kind: 'claude', reason: expect.stringContaining('parked') });
  await world.json(['send-key', id, 'backspace']);
  expect((await script.seen('Over to you.')).body).toHaveProperty('input');
});
