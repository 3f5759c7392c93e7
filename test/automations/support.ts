import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { exportAtLogin } from '../../fixtures/triggers.ts';
import type { Json, Mcp, World } from '../../fixtures/world.ts';
import { newWorld } from '../support.ts';

export function helpersFor(world: World, mcp: Mcp, settings: object = {}) {
  const { cwd, env } = world.scratch;
  const configure = (more: object = {}) => world.configure({ 'webhooks.port': 0, ...settings, ...more });
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@localhost', ...args], {
      cwd,
      env,
      encoding: 'utf8',
    });
  configure();
  return {
    configure,
    git,
    commit: () => git('commit', '--quiet', '--allow-empty', '--message=first'),
    state: (path: string) => join(env.MAESTRO_HOME ?? '', path),
    ended: (run: string): Promise<Json> => mcp.call('runs_wait', { run }),
    runs: async (input = {}): Promise<Json[]> => (await mcp.call('runs_list', input)).runs,
  };
}

/** Its automations are of kind shell. */
export async function automationWorld() {
  const world = newWorld();
  exportAtLogin(world.scratch, { OF_THE_LOGIN: 'yes', LISTED: 'yes' });
  const mcp = await world.mcp('stdio');
  const create = (name: string, prompt: string, more = {}) =>
    mcp.call('automations_create', { name, prompt, kind: 'shell', ...more });
  const runNow = (automation: string) => mcp.call('automations_run', { automation, wait: true });
  return { world, mcp, create, runNow, ...helpersFor(world, mcp) };
}
