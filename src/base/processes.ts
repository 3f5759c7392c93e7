// The system's process tree.
import { readdirSync, readFileSync } from 'node:fs';
import { runProgram } from './programs.ts';

type ParentLookup = (pid: number) => number | undefined;

function statFromProc(pid: number | string): { state?: string; parent: number; group: number } | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    // The name in brackets may hold anything.
    const [state, parent, group] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return { state, parent: Number(parent), group: Number(group) };
  } catch {
    return undefined;
  }
}

const parentFromProc: ParentLookup = (pid) => statFromProc(pid)?.parent;

export function groupLives(group: number): boolean {
  try {
    process.kill(-group, 0);
  } catch {
    return false;
  }
  if (process.platform !== 'linux') return true;
  // In a container, an orphan that has ended may wait long to be reaped, and still takes signals.
  const stats = readdirSync('/proc').flatMap((name) => (/^\d/.test(name) && statFromProc(name)) || []);
  return stats.some((stat) => stat.group === group && stat.state !== 'Z');
}

async function parentsFromPs(): Promise<ParentLookup> {
  const table = await runProgram('ps', ['-A', '-o', 'pid=', '-o', 'ppid=']);
  const parents = new Map([...table.matchAll(/(\d+) +(\d+)/g)].map(([, pid, parent]) => [Number(pid), Number(parent)]));
  return (pid) => parents.get(pid);
}

/** The process and its ancestors, nearest first. */
export async function lineageOf(pid: number): Promise<number[]> {
  const parentOf = process.platform === 'linux' ? parentFromProc : await parentsFromPs();
  const lineage: number[] = [];
  for (let next: number | undefined = pid; next && !lineage.includes(next); next = parentOf(next)) lineage.push(next);
  return lineage;
}
