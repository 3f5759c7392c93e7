import { execFileSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect } from 'vitest';
import { type Json, type Mcp, World } from '../../fixtures/world.ts';

/** One daemon serves all the tests of a file, each in a repository of its own. */
export function sharedWorld() {
  const world = new World();
  const { home, env, write } = world.scratch;
  let mcp: Mcp;
  write('.gitconfig', '[user]\nname = Test\nemail = test@localhost\n[init]\ndefaultBranch = main\n');
  beforeAll(async () => {
    mcp = await world.mcp('stdio', { toolsets: 'all' });
  });
  afterAll(() => world.close());

  const call = (name: string, input: Json = {}) => mcp.call(name, input);
  const sh = (cwd: string, script: string) =>
    execFileSync('/bin/sh', ['-ec', script], { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trimEnd();

  /** `before` adds to its first commit. */
  function repository(before = '') {
    const root = mkdtempSync(join(home, 'repository-'));
    sh(root, `git init -q; seq 20 >a; seq 20 >b\n${before}\ngit add .; git commit -qm first`);
    return root;
  }

  async function open(cwd: string, fields: Json = {}) {
    const { id } = await call('open', { cwd, worktree: true, ...fields });
    const [{ worktree, branch, cwd: started }] = (await call('list', { target: id, full: true })).sessions;
    return { id, path: worktree, branch, cwd: started };
  }

  /** All that a refusal must leave as it was. */
  const stateOf = (checkout: string) =>
    sh(
      checkout,
      `git for-each-ref; git rev-parse HEAD; cksum <"$(git rev-parse --git-path index)"
       find . -name .git -prune -o -type f -exec cksum {} + | sort`,
    );

  const worktreesOf = async (root: string) =>
    (await call('worktrees_list')).worktrees.filter(({ projectRoot }: Json) => projectRoot === root);

  return {
    world,
    call,
    sh,
    repository,
    open,
    stateOf,
    worktreesOf,
    ask: (id: string, text: string) => mcp.ask(id, text),
  };
}

export const refusal = (code: string, pattern: RegExp) => ({ code, message: expect.stringMatching(pattern) });
