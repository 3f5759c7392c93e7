import { execFileSync } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ResourceUpdatedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import { afterAll, onTestFinished, type TestContext } from 'vitest';
import { type Mcp, World } from '../fixtures/world.ts';

/** Property tests fail the same way every time. */
export const SEEDED = { seed: 20270102, numRuns: 300 };

export const hasFailed = ({ task }: TestContext) => task.result?.state === 'fail';

/** A test that has hung says nothing of where. The screens do. */
export async function printScreens(world: World) {
  for (const session of await world.json(['list', '--full']).catch(() => [])) {
    const { stdout } = await world.cli(['read', session.id, '--view', 'screen']);
    console.error(`${JSON.stringify(session)}\n${stdout}`);
  }
}

/** A concurrent test must pass its context. */
export function newWorld(context?: TestContext) {
  const world = new World();
  (context?.onTestFinished ?? onTestFinished)(async (finished) => {
    if (hasFailed(finished)) await printScreens(world);
    await world.close();
  });
  return world;
}

/** For the tests of a file that neither mind other sessions nor change the settings, which spares each a daemon. */
export function commonWorld() {
  const world = new World();
  afterAll(() => world.close());
  return world;
}

export function isAlive(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

let latches = 0;

/** A shell command that blocks, without reading its terminal, until the test releases it. */
export function latch(world: World, name = `latch-${++latches}`) {
  const path = join(world.scratch.root, name);
  execFileSync('mkfifo', [path]);
  return { command: `cat ${path}`, release: () => writeFile(path, '') };
}

export function deferred() {
  let resolve = () => {};
  const promise = new Promise<void>((done) => {
    resolve = done;
  });
  return { promise, resolve };
}

export async function readResource({ client }: Mcp, uri: string) {
  const [content] = (await client.readResource({ uri })).contents;
  return content && 'text' in content ? content.text : '';
}

/** Resolves with the resource's text once it matches, reading it again only when the server says it has changed. */
export async function resourceMatching(mcp: Mcp, uri: string, pattern: RegExp) {
  let updated = deferred();
  mcp.client.setNotificationHandler(ResourceUpdatedNotificationSchema, () => updated.resolve());
  await mcp.client.subscribeResource({ uri });
  for (;;) {
    const text = await readResource(mcp, uri);
    if (pattern.test(text)) return text;
    await updated.promise;
    updated = deferred();
  }
}

export const screenShows = (mcp: Mcp, id: string, pattern: RegExp) =>
  resourceMatching(mcp, `maestro://sessions/${id}/screen`, pattern);

/** Starts a call and resolves once the daemon is waiting in it. */
export async function underWay(mcp: Mcp, name: string, input: Record<string, unknown>, signal?: AbortSignal) {
  const waiting = deferred();
  const messages: unknown[] = [];
  const onprogress = ({ message }: { message?: string }) => {
    messages.push(message);
    waiting.resolve();
  };
  const reply = mcp.client
    .callTool({ name, arguments: input }, undefined, { onprogress, signal })
    .then((result) => result.structuredContent);
  await Promise.race([waiting.promise, reply]);
  return { reply, messages };
}
