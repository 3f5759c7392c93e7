import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { type AddressInfo, createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { newWorld } from '../support.ts';

const PING = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' });

async function statusOf(url: string, headers: Record<string, string>, body = PING, method = 'POST') {
  const [response] = await once(request(url, { method, headers, agent: false }).end(body), 'response');
  response.resume();
  return response.statusCode;
}

test('HTTP is on loopback, and needs a token and a local Host and Origin', async () => {
  const { url, tokenFile } = await newWorld().json(['daemon', 'start']);
  const authorization = `Bearer ${readFileSync(tokenFile, 'utf8')}`;
  expect(new URL(url).hostname).toBe('127.0.0.1');
  expect(await statusOf(url, { authorization })).toBe(200);
  expect(await statusOf(url, {})).toBe(401);
  expect(await statusOf(url, { authorization: `${authorization}x` })).toBe(401);
  expect(await statusOf(url, { authorization, host: 'rebound.example' })).toBe(403);
  expect(await statusOf(url, { authorization, origin: 'http://localhost:1' })).toBe(403);
  expect(await statusOf(url, { authorization }, '{not json')).toBe(400);
  expect(await statusOf(url, { authorization, 'content-length': '999999999' })).toBe(413);

  const session = { authorization, 'mcp-session-id': 'mine' };
  expect(await statusOf(url, session, '', 'DELETE')).toBe(200);
  expect(await statusOf(url, session)).toBe(404);
});

test("a session's token works while the session lives, and never shows in a reply", async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const id = await world.open();
  const { text } = await mcp.ask(id, 'echo $MAESTRO_TOKEN | tee token');
  expect(text).toBe('[redacted]');
  const authorization = `Bearer ${readFileSync(`${world.scratch.cwd}/token`, 'utf8').trim()}`;
  const { url } = await world.json(['daemon', 'status']);
  expect(await statusOf(url, { authorization })).toBe(200);
  await world.json(['archive', id]);
  expect(await statusOf(url, { authorization })).toBe(401);
});

test('a configured port that is taken is an error; a remembered one that is taken is given up', async () => {
  const world = newWorld();
  const { url } = await world.json(['daemon', 'start']);
  await world.json(['daemon', 'stop']);
  const squatter = createServer().listen(Number(new URL(url).port), '127.0.0.1');
  onTestFinished(() => void squatter.close());
  await once(squatter, 'listening');

  world.configure({ http: { port: (squatter.address() as AddressInfo).port } });
  expect(await world.cli(['list'])).toMatchObject({ code: 1, stderr: expect.stringContaining('is in use') });
  world.configure({});
  const moved = await world.json(['daemon', 'start']);
  expect(moved.url).not.toBe(url);
  expect(moved.warnings).toEqual([expect.stringContaining('has moved')]);
});
