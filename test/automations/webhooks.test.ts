import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { deliver } from '../../fixtures/triggers.ts';
import { signatureOf } from '../../src/automations/deliveries.ts';
import { listenOnLoopback } from '../../src/base/sockets.ts';
import { latch } from '../support.ts';
import { automationWorld } from './support.ts';

const SHOW = 'echo "$MAESTRO_EVENT"; cat "$MAESTRO_BODY_FILE"';

test("a signature is that of GitHub's published example", () => {
  expect(signatureOf('Hello, World!', "It's a Secret to Everybody")).toBe(
    'sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17',
  );
});

test('a delivery needs the secret, acts once, and reaches a shell only as a file', async () => {
  const { world, mcp, create, ended, runs, configure, state } = await automationWorld();
  const hook = await create('hook', SHOW, { webhook: true, events: ['push,issues.opened'] });
  const push = { 'x-github-event': 'push' };
  const statusOf = async (...args: Parameters<typeof deliver>) => (await deliver(...args)).status;
  expect(await statusOf({ ...hook, secret: 'wrong' }, '{}', push)).toBe(401);
  expect(await statusOf(hook, '{}', { ...push, 'x-hub-signature-256': 'sha256=00' })).toBe(401);
  expect(await statusOf(hook, '{}', { ...push, authorization: 'Bearer wrong' })).toBe(401);
  expect(await statusOf({ ...hook, url: hook.url.replace(/hooks.*/, 'mcp') })).toBe(404);
  expect((await fetch(hook.url)).status).toBe(405);
  expect(await deliver(hook, '{"zen":"Yes."}', { 'x-github-event': 'ping' })).toEqual({
    status: 200,
    body: { pong: true },
  });
  expect((await deliver(hook, '{"action":"closed"}', { 'x-github-event': 'issues' })).body).toEqual({
    ignored: 'issues.closed',
  });
  configure({ 'limits.webhookBytes': 100_000 });
  expect(await statusOf(hook, 'x'.repeat(3_000_000), push)).toBe(413);
  expect(await runs()).toEqual([]);

  const json = '{ "number": 1,\n "action": "opened", "title": "$(touch pwned) naïve `touch pwned`" }';
  const form = { 'content-type': 'application/x-www-form-urlencoded', 'x-github-event': 'issues' };
  const plain = { ...push, 'content-type': 'text/plain', authorization: `Bearer ${hook.secret}` };
  const long = 'touch pwned\n'.repeat(2000) + 'x'.repeat(5000);
  for (const [body, headers, report] of [
    [json, push, `push.opened\n${json}`],
    [`payload=${encodeURIComponent(json)}`, form, `issues.opened\n${json}`],
    [json, form, `issues.opened\n${json}`],
    [long, plain, `push\n${long}`],
  ] as const) {
    const reply = await deliver(hook, body, headers);
    expect(reply.status).toBe(202);
    expect(await ended(reply.body.runId)).toMatchObject({ status: 'completed', trigger: 'webhook', report });
  }
  expect(existsSync(join(world.scratch.cwd, 'pwned'))).toBe(false);
  expect(readdirSync(state('runs/attachments'))).toEqual([]);

  const again = { ...push, 'x-github-delivery': 'one' };
  await mcp.call('automations_pause', { automation: 'hook' });
  expect(await statusOf(hook, '{}', again)).toBe(409);
  await mcp.call('automations_resume', { automation: 'hook' });
  const { runId } = (await deliver(hook, '{}', again)).body;
  await ended(runId);
  await world.json(['daemon', 'restart']);
  expect(await deliver(hook, '{}', again)).toEqual({ status: 202, body: { runId, duplicate: true } });
  expect(await runs()).toHaveLength(5);

  await expect(mcp.call('automations_rotate_secret', { automation: 'hook' })).rejects.toMatchObject({
    code: 'forbidden',
  });
  const { secret } = await world.json(['automations', 'rotate-secret', 'hook']);
  expect([await statusOf(hook, '{}', again), await statusOf({ ...hook, secret }, '{}', again)]).toEqual([401, 202]);
  const holders = readdirSync(state(''), { recursive: true })
    .map((name) => state(String(name)))
    .filter((path) => statSync(path).isFile() && readFileSync(path, 'utf8').includes(secret));
  expect(holders.map((path) => [path.startsWith(state('secrets/')), statSync(path).mode & 0o777])).toEqual([
    [true, 0o600],
  ]);
  expect(JSON.stringify(await mcp.call('automations_get', { automation: 'hook' }))).not.toContain(secret);
});

test('overlap refuses, queues ten in order or runs alongside, and what was accepted outlasts a kill', async () => {
  const { world, mcp, create, ended, runs } = await automationWorld();
  const { command, release } = latch(world);
  const hook = await create(
    'hook',
    `grep -q first "$MAESTRO_BODY_FILE" && ${command}; cat "$MAESTRO_BODY_FILE" >>order`,
    { webhook: true, overlap: 'refuse' },
  );
  const overlap = (overlap: string) => mcp.call('automations_update', { automation: 'hook', overlap });
  await deliver(hook, 'first ');
  expect((await deliver(hook, 'refused ')).status).toBe(409);
  await overlap('parallel');
  await ended((await deliver(hook, 'alongside ')).body.runId);
  await overlap('queue');
  const replies = [];
  for (let number = 1; number <= 11; number++) replies.push(await deliver(hook, `${number} `));
  expect(replies.map(({ status }) => status)).toEqual([...Array(10).fill(202), 429]);
  expect(await runs({ status: 'queued' })).toHaveLength(10);

  process.kill((await world.json(['daemon', 'status'])).pid, 'SIGKILL');
  await release();
  await ended(replies[9]?.body.runId);
  expect(readFileSync(join(world.scratch.cwd, 'order'), 'utf8')).toBe('alongside first 1 2 3 4 5 6 7 8 9 10 ');
});

test('the port is open only while there is a webhook, and is held through a crash with no session running', async () => {
  const { world, mcp, create, configure } = await automationWorld();
  const squatter = createServer();
  onTestFinished(() => void squatter.close());
  const port = await listenOnLoopback(squatter, 0);
  configure({ 'webhooks.port': port });
  await expect(create('hook', 'true', { webhook: true })).rejects.toThrow(/EADDRINUSE.*webhooks\.port/);
  expect((await mcp.call('automations_list')).automations).toEqual([]);
  await once(squatter.close(), 'close');
  const hook = await create('hook', 'true', { webhook: true });
  expect(hook.url).toBe(`http://127.0.0.1:${port}/hooks/${hook.id}`);

  await mcp.client.close();
  process.kill((await world.json(['daemon', 'status'])).pid, 'SIGKILL');
  // The first may still reach the daemon that is dying. Nobody but the host starts the next.
  const keyed = { 'idempotency-key': 'one' };
  const { body } = await deliver(hook, '{}', keyed).catch(() => deliver(hook, '{}', keyed));
  expect(await world.json(['runs', 'wait', body.runId])).toMatchObject({ status: 'completed' });

  await world.json(['config', 'webhooks.publicUrl', 'https://tunnel.example/base/']);
  expect((await world.json(['automations', 'get', 'hook'])).url).toBe(`https://tunnel.example/base/hooks/${hook.id}`);
  await world.json(['automations', 'update', 'hook', '--no-trigger']);
  await once(squatter.listen(port, '127.0.0.1'), 'listening');
});

test("a webhook's run has only the variables and the tools that it was given, also when it is woken", async () => {
  const { world, mcp, create, ended } = await automationWorld();
  const prompt =
    'echo "[$OF_THE_LOGIN|$LISTED]"; maestro status-set "$MAESTRO_SESSION_ID" review; env -i PATH="$PATH" maestro open';
  await expect(create('hook', prompt, { webhook: true, env: ['A=secret'] })).rejects.toThrow('never their values');
  await expect(create('hook', prompt, { webhook: true, allow: ['nosuch'] })).rejects.toThrow('no tool "nosuch"');
  await expect(create('hook', prompt, { webhook: true, env: ['LISTED'] })).rejects.toMatchObject({
    code: 'needs_approval',
  });
  const hook = await create('hook', `maestro read secre; ${prompt}`, { webhook: true });
  await world.json(['automations', 'update', 'hook', '--env', 'LISTED', '--allow', 'status-set']);
  await expect(mcp.call('automations_update', { automation: 'hook', trigger: false })).rejects.toThrow(
    'void the secret',
  );
  for (const title of ['secret one', 'secret two']) await mcp.call('open', { title });
  const run = await ended((await deliver(hook)).body.runId);
  expect(run).toMatchObject({
    status: 'failed',
    exitCode: 1,
    report: expect.stringMatching(/\[\|yes\].*review.*untrusted data/s),
  });
  expect(run.report).not.toContain('secret one');
  expect(await world.json(['list'])).toHaveLength(2);
  const { id } = await mcp.call('runs_open', { run: run.id });
  const woken = await world.json(['send', id, 'echo "[$OF_THE_WAKER|$LISTED]"', '--wait'], {
    env: { OF_THE_WAKER: 'no', LISTED: 'yes' },
  });
  expect(woken.result.text).toBe('[|yes]');
});

test('a delivery that is accepted while the settings have a mistake runs once they are mended', async () => {
  const { mcp, create, ended, configure } = await automationWorld();
  const hook = await create('hook', 'echo ran', { webhook: true });
  configure({ 'limits.depth': 'many' });
  const { runId } = (await deliver(hook)).body;
  expect(await mcp.call('runs_wait', { run: runId, timeout: 0.5 })).toMatchObject({ timedOut: true });
  configure();
  expect(await ended(runId)).toMatchObject({ status: 'completed', report: 'ran' });
});
