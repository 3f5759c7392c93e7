import { execFileSync, spawnSync } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { Mcp, World } from '../../../fixtures/world.ts';

/** An orphan that has ended may wait a while to be reaped. */
export const runs = (pid: number) =>
  /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'state=', '-p', String(pid)], { encoding: 'utf8' }).stdout);

export const PLAIN_SLEEP = 'exec sleep 600';

/** `setsid`, which macOS lacks. */
export const SETSID = `perl -MPOSIX -e 'fork and exit; setsid; exec @ARGV'`;

let count = 0;

/** A script that says its pid once it has run `prepare`, and then goes on with `stay`. */
export function lingerer(world: World, { prepare = '', stay = PLAIN_SLEEP } = {}) {
  const fifo = join(world.scratch.root, `pid-${++count}`);
  execFileSync('mkfifo', [fifo]);
  const script = `#!/bin/sh\nexec >/dev/null 2>&1\n${prepare}\necho $$ >${fifo}\n${stay}\n`;
  const path = world.scratch.write(`linger-${count}`, script, 0o700);
  async function pid() {
    const found = Number(await readFile(fifo, 'utf8'));
    onTestFinished(() => void (runs(found) && process.kill(found, 'SIGKILL')));
    return found;
  }
  return { path, pid };
}

/** Runs the command line, with a lingerer in place of `%`, and resolves with the lingerer's pid. */
export async function start(
  world: World,
  mcp: Mcp,
  id: string,
  line: string,
  options?: Parameters<typeof lingerer>[1],
) {
  const { path, pid } = lingerer(world, options);
  await mcp.ask(id, line.replace('%', path));
  return pid();
}

export async function openShell(mcp: Mcp, input: object = {}): Promise<string> {
  const { id } = await mcp.call('open', { kind: 'shell', ...input });
  await mcp.ask(id, 'true');
  return id;
}

export async function exitShell(mcp: Mcp, target: string) {
  await mcp.call('send', { target, text: 'exit', wait: true });
  await mcp.call('wait', { target, until: 'exited' });
}
