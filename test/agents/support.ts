import { setTimeout } from 'node:timers/promises';
import { parse } from 'jsonc-parser';
import { onTestFinished } from 'vitest';
import { installAgents } from '../../fixtures/kinds/index.ts';
import { startModelServer } from '../../fixtures/models/server.ts';
import type { Json } from '../../fixtures/world.ts';
import { newWorld } from '../support.ts';

export const NEVER = new Promise(() => {});

/** A user with the real agents installed, signed in to a scripted model. */
export async function agentWorld() {
  const model = await startModelServer();
  onTestFinished(() => model.close());
  const world = newWorld();
  // On a busy machine a real agent can take longer to start than the default allows.
  world.configure({ 'sessions.startupSeconds': 60 });
  installAgents(world.scratch, model.url);
  const mcp = await world.mcp('stdio', { toolsets: 'all' });
  const open = (kind: string, ...flags: string[]) => world.open(['--kind', kind, '--trust', ...flags]);
  return { world, mcp, script: model.script, open };
}

/** The JSON in a tool result as the model got it. Agents put lines of their own round it, or give it twice. */
export const jsonIn = (text = ''): Json => parse(text.slice(text.indexOf('{')));

/** Agents ignore keys in a dialog's first moments, which a person spends reading it, and signal no end of them. */
export const readDialog = () => setTimeout(1500);
