import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { AGENTS_BIN, MAESTRO_BIN, NEWER_NODE } from '../../fixtures/scratch.ts';
import { newWorld } from '../support.ts';

/** The suite's other scenarios need fixture tools of its own on the server. */
const SCENARIOS = [
  'server-initialize',
  'ping',
  'logging-set-level',
  'tools-list',
  'resources-list',
  'prompts-list',
  'dns-rebinding-protection',
  'server-sse-multiple-streams',
];

/** The suite cannot send a token, so this adds one and changes nothing else. */
async function withToken(url: string, token: string) {
  const proxy = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${token}` };
    const forwarded = request(url, { method: incoming.method, headers }, (response) => {
      outgoing.writeHead(response.statusCode ?? 502, response.headers).flushHeaders();
      response.on('error', () => outgoing.destroy()).pipe(outgoing);
    });
    incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
  });
  onTestFinished(() => proxy.close().closeAllConnections());
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/mcp`;
}

test.each(SCENARIOS)('passes the MCP conformance scenario %s', async (scenario) => {
  const world = newWorld();
  const { url, tokenFile } = await world.json(['daemon', 'start']);
  const args = ['server', '--url', await withToken(url, readFileSync(tokenFile, 'utf8')), '--scenario', scenario];
  const { code, stdout, stderr } = await world.run(NEWER_NODE, [join(AGENTS_BIN, 'conformance'), ...args]);
  expect(stdout, `${stderr}\nOn Node 20, set NEWER_NODE to a newer node.`).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed/);
  expect(code).toBe(0);
});

test("MCP Inspector's CLI calls a tool over HTTP and over stdio", async () => {
  const world = newWorld();
  const id = await world.open();
  const { url, tokenFile } = await world.json(['daemon', 'start']);
  const servers = [
    [url, '--transport', 'http', '--header', `Authorization: Bearer ${readFileSync(tokenFile, 'utf8')}`],
    [process.execPath, MAESTRO_BIN, 'mcp', '-e', `MAESTRO_HOME=${world.scratch.env.MAESTRO_HOME}`],
  ];
  for (const server of servers) {
    const call = [
      '--method',
      'tools/call',
      '--tool-name',
      'send',
      '--tool-arg',
      `target=${id}`,
      'text=echo inspected',
      'wait=true',
    ];
    const { stdout, stderr } = await world.run(join(AGENTS_BIN, 'mcp-inspector'), ['--cli', ...server, ...call]);
    expect(stdout, stderr).not.toBe('');
    expect(JSON.parse(stdout).structuredContent.result.text).toBe('inspected');
  }
});
