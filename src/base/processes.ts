// The system's process tree.
import { readFileSync } from 'node:fs';
import { runProgram } from './programs.ts';

type ParentLookup = (pid: number) => number | undefined;

function parentFromProc(pid: number): number | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    // The name in brackets may hold anything. After it come the state and the parent.
    return Number(stat.slice(stat.lastIndexOf(')') + 2).split(' ')[1]);
  } catch {
    return undefined;
  }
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
