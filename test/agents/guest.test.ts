import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { TEST_AGENTS } from '../../fixtures/kinds/index.ts';
import { SYSTEM_SHELL } from '../../fixtures/scratch.ts';
import { openShell, writeStartUpFiles } from '../sessions/shell-support.ts';
import { deferred, resourceMatching, screenShows } from '../support.ts';
import { agentWorld, NEVER, readDialog } from './support.ts';

/** What a person types, and the keys with which they trust the folder. */
const BY_HAND: Record<string, { command: string; trust: string[] }> = {
  claude: { command: 'claude --permission-mode manual', trust: ['down', 'enter'] },
  codex: { command: 'codex --no-daemon --sandbox=read-only --ask-for-approval=on-request', trust: ['1', 'enter'] },
};

const UNKNOWN_REPLY = { text: '', note: expect.stringContaining('started by hand') };

describe.each(TEST_AGENTS.filter(({ kind }) => BY_HAND[kind]))('$name, started by hand', ({ kind, interrupt }) => {
  const { command, trust } = BY_HAND[kind];

  async function start(line = command) {
    const { world, mcp, script } = await agentWorld();
    world.scratch.write('project/AGENTS.md', 'Notes.');
    writeStartUpFiles(world, {});
    const id = await openShell(world, process.env.GUEST_SHELL ?? SYSTEM_SHELL);
    const send = (text: string, ...flags: string[]) => world.json(['send', id, text, ...flags]);
    const press = async (...keys: string[]) => {
      for (const key of keys) await world.json(['send-key', id, key]);
    };
    const ending = async (turnId: string) => {
      await resourceMatching(mcp, 'maestro://events', new RegExp(`"turnId":"${turnId}","outcome"`));
      return mcp.call('read', { target: id, turn: turnId });
    };
    const backInShell = () => resourceMatching(mcp, `maestro://sessions/${id}`, /"agent":null/);

    const asked = await send(line, '--wait');
    expect(asked).toMatchObject({ finalStatus: 'needs-input', question: { kind: 'permission' } });
    await screenShows(mcp, id, /Trust this folder/);
    await readDialog();
    await press(...trust);
    expect(await ending(asked.turnId)).toMatchObject({ outcome: 'completed', note: expect.stringContaining('ready') });
    const made = (file: string) => existsSync(join(world.scratch.cwd, file));
    return { world, mcp, script, id, send, press, ending, backInShell, made };
  }

  test('takes each message as one turn, with its outcome and no scraped reply, until it exits', async () => {
    const { world, mcp, script, id, send, press, ending } = await start();
    expect((await world.session(id)).agent).toMatchObject({ kind, origin: 'manual' });
    expect((await send('one\ntwo', '--wait')).result).toMatchObject({ outcome: 'completed', ...UNKNOWN_REPLY });
    expect(script.requests.at(-1)?.prompt).toContain('one\ntwo');
    for (let round = 0; round < 10; round++) {
      expect(await mcp.ask(id, `round ${round}`)).toMatchObject({ outcome: 'completed', ...UNKNOWN_REPLY });
      expect(script.requests.at(-1)?.prompt).toContain(`round ${round}`);
    }
    script.on('Fail', { status: 400 });
    expect((await send('Fail', '--wait')).result.outcome).toBe('failed');

    script.on('Think', { before: NEVER });
    const { turnId } = await send('Think');
    await script.seen('Think');
    await world.json(['daemon', 'restart']);
    expect(await mcp.call('read', { target: id })).toMatchObject({
      text: '',
      note: expect.stringContaining('working'),
    });
    const queued = await send('after that');
    expect(queued).toMatchObject({ delivered: false, queued: 1 });
    await press(...interrupt);
    expect((await ending(turnId)).outcome).toBe('interrupted');
    expect((await ending(queued.turnId)).outcome).toBe('completed');
    expect((await script.seen('after that')).prompt).not.toMatch(/Think ?x?after/);

    expect((await send('/exit', '--wait')).result).toMatchObject({ outcome: 'completed', text: '' });
    expect((await world.session(id)).agent).toBeNull();
    expect((await mcp.ask(id, 'echo shell')).text).toBe('shell');
    const started = await mcp.call('send', { target: id, text: command });
    expect(await mcp.ask(id, 'at once')).toMatchObject({ outcome: 'completed', ...UNKNOWN_REPLY });
    expect(script.requests.at(-1)?.prompt).toContain('at once');
    expect((await ending(started.turnId)).note).toContain('ready');
  });

  if (kind === 'claude')
    test('ends a turn that leaves a command running in the background', async () => {
      const { mcp, script, id } = await start('claude --allowedTools Bash');
      script.on(
        'Serve',
        { tool: { name: 'Bash', input: { command: 'sleep 100', run_in_background: true } } },
        { text: 'Up.' },
      );
      for (const text of ['Serve', 'next']) expect((await mcp.ask(id, text)).outcome).toBe('completed');
      expect(script.requests.at(-1)?.prompt).toContain('next');
    });

  test('holds messages behind its dialog and a draft, and never lets one reach the shell', async () => {
    const { world, mcp, script, id, send, press, ending, backInShell, made } = await start();
    script.on('Touch it', { shell: { command: 'touch x', escalate: true } });
    const asked = await send('Touch it', '--wait');
    expect(asked).toMatchObject({ finalStatus: 'needs-input', question: { kind: 'permission' } });
    expect(await send('yes', '--force')).toMatchObject({ delivered: false });
    await world.json(['parked', id, '--drop']);
    await screenShows(mcp, id, /\bYes\b/);
    await press(...interrupt);
    expect((await ending(asked.turnId)).outcome).toBe('interrupted');

    await mcp.ask(id, 'next');
    await press('a');
    const parked = await send('touch y');
    expect(parked.parked).toBe(true);
    await press('ctrl-z');
    await backInShell();
    expect((await ending(parked.turnId)).outcome).toBe('dropped');
    expect((await mcp.ask(id, 'echo shell')).text).toBe('shell');
    expect([made('x'), made('y')]).toEqual([false, false]);
  });

  test('is not given a command that was parked behind the line with which a person starts it', async () => {
    const { mcp, script, id, send, press, ending, backInShell } = await start();
    await mcp.ask(id, 'first');
    await send('/exit');
    await backInShell();
    await send(command, '--no-enter');
    await press('space');
    const { turnId, parked } = await send('touch x');
    expect(parked).toBe(true);
    await press('enter');
    expect((await ending(turnId)).outcome).toBe('dropped');
    await mcp.ask(id, 'hello');
    expect(JSON.stringify(script.requests)).not.toContain('touch x');
  });

  test('gives way to the shell at Ctrl-Z, and is back after fg, at rest or at work', async () => {
    const { world, mcp, script, id, send, press, ending, backInShell } = await start();
    await press('ctrl-z');
    await backInShell();
    expect((await mcp.ask(id, 'echo shell')).text).toBe('shell');
    expect((await send('fg', '--wait')).result.note).toContain('ready');

    const thought = deferred();
    script.on('Think', { before: thought.promise, text: 'Thought.' });
    const { turnId } = await send('Think');
    await script.seen('Think');
    await press('ctrl-z');
    expect(await ending(turnId)).toMatchObject({ outcome: 'interrupted', text: '' });
    const resumed = await send('fg');
    await resourceMatching(mcp, `maestro://sessions/${id}`, /"origin":"manual"/);
    expect((await world.session(id)).status).toBe('working');
    thought.resolve();
    expect(await ending(resumed.turnId)).toMatchObject({ outcome: 'completed', ...UNKNOWN_REPLY });
  });
});

test('Kimi Code, started by hand, takes a message as one turn', async () => {
  const { world, script } = await agentWorld();
  const id = await world.open([], { env: { KIMI_CODE_TRUST_WORKSPACE: '1' } });
  expect((await world.json(['send', id, 'kimi', '--wait'])).result.note).toContain('ready');
  expect((await world.session(id)).agent).toMatchObject({ kind: 'kimi', origin: 'manual' });
  expect((await world.json(['send', id, '!one\ntwo', '--wait'])).result).toMatchObject({
    outcome: 'completed',
    ...UNKNOWN_REPLY,
  });
  expect(script.requests.at(-1)?.prompt).toBe('!one\ntwo');
});
