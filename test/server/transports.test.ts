import { describe, expect, test } from 'vitest';
import { TRANSPORTS } from '../../fixtures/world.ts';
import { commonWorld, latch, newWorld, readResource, resourceMatching, screenShows, underWay } from '../support.ts';

const world = commonWorld();

describe.each(TRANSPORTS)('over %s', (transport) => {
  test('a reply is the same as text and as structured content, and an error is a result with a code', async () => {
    const { client } = await world.mcp(transport);
    const id = await world.open();
    const reply = await client.callTool({
      name: 'send',
      arguments: { target: id, text: 'echo hi', wait: true, key: null },
    });
    expect(reply.content).toEqual([{ type: 'text', text: JSON.stringify(reply.structuredContent) }]);
    expect(reply.structuredContent).toMatchObject({ delivered: true, result: { text: 'hi' } });
    expect(await client.callTool({ name: 'list', arguments: { fulll: true } })).toMatchObject({
      isError: true,
      structuredContent: {
        error: { code: 'invalid_input', message: expect.stringContaining('target, full, stashed') },
      },
    });
  });

  test('a wait reports progress', async () => {
    const mcp = await world.mcp(transport);
    const { command, release } = latch(world);
    const id = await world.open(['--title', 'slow']);
    await mcp.call('send', { target: id, text: command });
    const { reply, messages } = await underWay(mcp, 'wait', { target: id });
    await release();
    expect(await reply).toMatchObject({ matched: true });
    expect(messages).toEqual(['slow: working']);
  });

  test('a cancelled wait ends in the daemon, and leaves the result unread', async () => {
    const mcp = await world.mcp(transport);
    const { command, release } = latch(world);
    const id = await world.open(['--prompt', command]);
    const controller = new AbortController();
    const { reply } = await underWay(mcp, 'wait', { target: id }, controller.signal);
    controller.abort();
    await expect(reply).rejects.toThrow();
    await world.json(['list']);
    await release();
    await resourceMatching(mcp, `maestro://sessions/${id}`, /"status":"(done|idle)"/);
    expect((await world.session(id)).status).toBe('done');
  });

  test('subscribers hear of sessions, screens and events', async () => {
    const world = newWorld();
    const [sessions, screen, events] = [
      await world.mcp(transport),
      await world.mcp(transport),
      await world.mcp(transport),
    ];
    const id = await world.open();
    const { command, release } = latch(world);
    await sessions.call('send', { target: id, text: `${command}; echo now-$MAESTRO_SESSION_ID` });
    const { cursor } = JSON.parse(await readResource(events, 'maestro://events'));
    const heard = Promise.all([
      resourceMatching(sessions, 'maestro://sessions', /"status":"done"/),
      screenShows(screen, id, new RegExp(`now-${id}`)),
      resourceMatching(events, `maestro://events?after=${cursor}`, /"status":"done"/),
    ]);
    await world.json(['list']);
    await release();
    expect(JSON.parse((await heard)[2]).events).toMatchObject([
      { seq: cursor + 1, type: 'turn.ended', sessionId: id, outcome: 'completed' },
      { seq: cursor + 2, type: 'session.status' },
    ]);
    await expect(readResource(events, 'maestro://nothing')).rejects.toMatchObject({ code: -32002 });
  });

  test('a long wait returns pending, and its next call finishes it', async () => {
    const world = newWorld();
    world.configure({ 'outsideAgents.patienceSeconds': 0.2 });
    const mcp = await world.mcp(transport);
    const { command, release } = latch(world);
    const id = await world.open();
    const { turnId, next, ...reply } = await mcp.call('send', {
      target: id,
      text: `${command}; echo late`,
      wait: true,
    });
    expect(reply).toMatchObject({ pending: true, matched: false, timedOut: false });
    expect(next).toMatchObject({ tool: 'wait', arguments: { target: id, turn: turnId } });
    world.configure({});
    await release();
    expect((await mcp.call(next.tool, next.arguments)).result.text).toBe('late');
  });

  test('toolsets choose what is listed, not what can be called', async () => {
    const usual = await world.mcp(transport);
    const names = (await usual.client.listTools()).tools.map(({ name }) => name);
    const core = names.filter((name) => !/^(run$|(automations|runs|skills|servers)_)/.test(name));
    expect(core.join(' ')).toBe('open send wait read list archive compact swap ask answer finish help query call');
    expect(names).toEqual(expect.arrayContaining(['automations_create', 'runs_wait']));
    expect(names.length).toBeLessThanOrEqual(60);
    expect(await usual.call('query', { tool: 'daemon_status' })).toMatchObject({ running: true });
  });
});

test.each(['stdio', 'http'] as const)('a client on %s can choose its toolsets', async (transport) => {
  const { client } = await world.mcp(transport, { toolsets: 'sessions' });
  const names = (await client.listTools()).tools.map(({ name }) => name);
  expect([names.includes('send_key'), names.includes('open')]).toEqual([true, false]);
  const refusal =
    transport === 'http'
      ? await world.mcp(transport, { toolsets: 'nosuch' }).catch(String)
      : (await world.cli(['mcp', '--toolsets', 'nosuch'])).stderr;
  expect(refusal).toContain('There is no toolset');
});

test('the stdio bridge answers piped requests, and garbage, before it exits', async () => {
  const stdin = `oops\r\n\n${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' })}\r\n`;
  const { code, stdout } = await world.cli(['mcp'], { stdin });
  expect(code).toBe(0);
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toMatchObject([{ error: { code: -32700 } }, { id: 1, result: {} }]);
});
