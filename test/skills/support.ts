import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeEach } from 'vitest';
import { type Files, startSkillServer, writeFiles } from '../../fixtures/skills.ts';
import { World } from '../../fixtures/world.ts';

/** One daemon for a whole file. Each test starts with a home and a project that have no skills. */
export async function skillWorld() {
  const world = new World();
  const { root, home, cwd } = world.scratch;
  const server = await startSkillServer(world.scratch);
  const settings = { 'skills.catalogUrl': server.url, 'skills.githubUrl': server.url };
  world.configure(settings);
  const mcp = await world.mcp('stdio', { toolsets: 'all' });
  const owner = await world.owner();
  afterAll(() => world.close().finally(server.close));
  beforeEach(() => {
    for (const folder of [home, cwd])
      for (const name of readdirSync(folder))
        if (!['project', '.git', '.zshrc'].includes(name)) rmSync(join(folder, name), { recursive: true });
  });
  return {
    world,
    mcp,
    server,
    home,
    cwd,
    skills: (...args: string[]) => world.json(['skills', ...args]),
    own: (verb: string, input = {}) => owner.call(`skills_${verb}`, input),
    owner,
    source: (name: string, files: Files) => writeFiles(join(root, 'sources', name), files),
    read: (path: string) => readFileSync(join(home, path), 'utf8'),
    tree: (folder = home) => readdirSync(folder, { recursive: true }).sort(),
  };
}
