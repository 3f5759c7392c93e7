import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { parse } from 'jsonc-parser';
import { afterAll, afterEach, type TestContext } from 'vitest';
import { installAgents } from '../../fixtures/kinds/index.ts';
import { startModelServer } from '../../fixtures/models/server.ts';
import { AGENTS_BIN } from '../../fixtures/scratch.ts';
import { type Json, World } from '../../fixtures/world.ts';
import { hasFailed, newWorld, printScreens } from '../support.ts';

export const NEVER = new Promise(() => {});

async function withAgents(world: World) {
  const model = await startModelServer();
  world.afterClose(() => model.close());
  // On a busy machine a real agent can take longer to start than the default allows.
  world.configure({ 'sessions.startupSeconds': 60 });
  installAgents(world.scratch, model.url);
  const mcp = await world.mcp('stdio', { toolsets: 'all' });
  const open = (kind: string, ...flags: string[]) => world.open(['--kind', kind, '--trust', ...flags]);
  return { world, mcp, script: model.script, open };
}

/** A user with the real agents installed, signed in to a scripted model. */
export const agentWorld = (context?: TestContext) => withAgents(newWorld(context));

/**
 * One session for the tests of a `describe`, since starting an agent is most of what a test costs. The first test gets
 * it as it starts. Each gets an empty script, and leaves the agent at rest. After a failure, the next gets a new one.
 */
export function sharedAgent(kind: string, ...flags: string[]) {
  let world: World | undefined;
  let shared: (Awaited<ReturnType<typeof withAgents>> & { id: string }) | undefined;
  async function close() {
    const closing = world;
    world = shared = undefined;
    await closing?.close();
  }
  afterAll(close);
  afterEach(async (context) => {
    if (!world || !hasFailed(context)) return;
    await printScreens(world);
    await close();
  });
  return async () => {
    if (!shared) {
      world = new World();
      const parts = await withAgents(world);
      shared = { ...parts, id: await parts.open(kind, ...flags) };
    }
    shared.script.clear();
    return shared;
  };
}

export type SharedAgent = ReturnType<typeof sharedAgent>;

/** Opens a session whose program is this shell script, to which the real one is $REAL. */
export function openWrapped(world: World, kind: string, script: string, ...flags: string[]) {
  const folder = dirname(world.scratch.write(`bin/${kind}`, `#!/bin/sh\n${script}\n`, 0o755));
  const env = { PATH: `${folder}:${world.scratch.env.PATH}`, REAL: join(AGENTS_BIN, kind) };
  return world.open(['--kind', kind, ...flags], { env });
}

/** The JSON in a tool result as the model got it. Agents put lines of their own round it, or give it twice. */
export const jsonIn = (text = ''): Json => parse(text.slice(text.indexOf('{')));

/** Agents ignore keys in a dialog's first moments, which a person spends reading it, and signal no end of them. */
export const readDialog = () => setTimeout(1500);
