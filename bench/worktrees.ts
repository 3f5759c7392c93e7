// Opening, merging and removing a worktree, against doing the same with git alone.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Mcp, World } from '../fixtures/world.ts';
import { compared, medians, type Row, timed } from './measure.ts';

const FILES = 5000;

export async function worktreeRows({ scratch }: World, mcp: Mcp): Promise<Row[]> {
  const cwd = join(scratch.home, 'large');
  const git = (folder: string, ...args: string[]): void =>
    void execFileSync('git', ['-c', 'user.name=Bench', '-c', 'user.email=bench@localhost', ...args], {
      cwd: folder,
      env: scratch.env,
      stdio: 'pipe',
    });
  for (let file = 0; file < FILES; file++) scratch.write(`large/${file % 100}/${file}`, `${file}\n`);
  for (const args of [['init'], ['add', '.'], ['commit', '--message=first']]) git(cwd, ...args);

  const [ours, bare] = await medians(
    7,
    50,
    (round) =>
      timed(async () => {
        const { id: target } = await mcp.call('open', { cwd, worktree: true });
        const [session] = (await mcp.call('list', { target })).sessions;
        writeFileSync(join(session.cwd, `ours-${round}`), 'work');
        await mcp.call('call', { tool: 'merge', arguments: { target } });
        await mcp.call('archive', { target });
      }),
    (round) =>
      timed(() => {
        const path = join(scratch.root, 'bare');
        git(cwd, 'worktree', 'add', '-b', 'bare', path);
        writeFileSync(join(path, `bare-${round}`), 'work');
        git(path, 'add', '--all');
        git(path, 'commit', '--message=work');
        git(cwd, 'merge', 'bare');
        git(cwd, 'worktree', 'remove', path);
        git(cwd, 'branch', '--delete', 'bare');
      }),
  );
  return [compared(`Worktree of ${FILES} files: open, merge, archive`, ours, 'the git commands alone', bare, 2)];
}
