// What the daemon and the host cost while two agents sit idle.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import type { Mcp, World } from '../fixtures/world.ts';
import type { Row } from './measure.ts';

const MAX_MEGABYTES = 130;
/** V8 gives memory back some seconds after the last work, which is itself the last CPU that it uses. */
const SETTLE_MS = 30_000;
const WATCH_MS = 10_000;
/** Less than a clock tick, which is all that `top` could show. */
const MAX_IDLE_CPU_MS = 10;

const ps = (...args: string[]): string[] => execFileSync('ps', args, { encoding: 'utf8' }).trim().split('\n');

function cpuMs(pid: number): number {
  if (process.platform !== 'linux') {
    const [minutes = 0, seconds = 0] = (ps('-o', 'time=', '-p', String(pid))[0] ?? '').split(':').map(Number);
    return (minutes * 60 + seconds) * 1000;
  }
  const threads = readdirSync(`/proc/${pid}/task`);
  return sum(
    threads.map((thread) => parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'), 10) / 1e6),
  );
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** The command lines of all processes below the given ones. */
function descendants(pids: number[]): string[] {
  const table = ps('-A', '-o', 'pid=', '-o', 'ppid=', '-o', 'args=').map((line) => line.trim().split(/\s+/));
  const below = (pid: number): string[] =>
    table
      .filter(([, parent]) => Number(parent) === pid)
      .flatMap(([child, , ...args]) => [args.slice(0, 2).join(' '), ...below(Number(child))]);
  return pids.flatMap(below);
}

/** The CPU that the daemon and the host use once they have come to rest. */
export async function idleCpuRow(work: string, mcp: Mcp): Promise<Row> {
  const { pid, hostPid } = await mcp.call('daemon_status');
  await pause(SETTLE_MS);
  const before = sum([pid, hostPid].map(cpuMs));
  await pause(WATCH_MS);
  const cpu = sum([pid, hostPid].map(cpuMs)) - before;
  const row = { work: `CPU in ${WATCH_MS / 1000} s ${work}`, ours: `${cpu.toFixed(1)} ms`, baseline: '' };
  return { ...row, target: 'none', met: cpu < MAX_IDLE_CPU_MS };
}

export async function restRows(world: World, mcp: Mcp): Promise<Row[]> {
  for (const kind of ['claude', 'codex']) await mcp.ask(await world.open(['--kind', kind, '--trust']), 'hello');
  const { pid, hostPid } = await mcp.call('daemon_status');
  const pids: number[] = [pid, hostPid];
  const idle = await idleCpuRow('at rest', mcp);
  const sizes = pids.map((each) => Number(ps('-o', 'rss=', '-p', String(each))[0]) / 1024);
  const extra = descendants([hostPid]).filter((command) => /bin\/(maestro|service)\.js|hook\.cjs/.test(command)).length;
  const emptyNode =
    Number(execFileSync(process.execPath, ['-p', 'process.memoryUsage.rss()'], { env: {}, encoding: 'utf8' })) /
    2 ** 20;
  return [
    {
      work: 'Daemon + host at rest after all the above: memory (RSS)',
      ours: `${sum(sizes).toFixed(0)} MB (${sizes.map((size) => size.toFixed(0)).join(' + ')})`,
      baseline: `two empty Nodes ${(2 * emptyNode).toFixed(0)} MB`,
      ratio: sum(sizes) / (2 * emptyNode),
      target: `at most ${MAX_MEGABYTES} MB`,
      met: sum(sizes) <= MAX_MEGABYTES,
    },
    idle,
    {
      work: "Processes of maestro's per agent",
      ours: String(extra / 2),
      baseline: '',
      target: 'none',
      met: extra === 0,
    },
  ];
}
