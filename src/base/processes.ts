// The system's process tree.
import { entryFromProc, procReader } from './proc-reader.ts';
import { hasEnded, type ProcessReader } from './process-table.ts';
import { runProgram } from './programs.ts';
import { psReader } from './ps-reader.ts';

export const systemProcesses: ProcessReader = process.platform === 'linux' ? procReader : psReader;

/** Many programs may be ending at once, and one reading serves for all their groups. */
const GROUPS_FRESH_MS = 10;

let lastSeen = { at: -Infinity, groups: new Set<number>() };

export function groupLives(group: number): boolean {
  try {
    process.kill(-group, 0);
  } catch {
    return false;
  }
  if (process.platform !== 'linux') return true;
  if (lastSeen.groups.has(group) && performance.now() - lastSeen.at < GROUPS_FRESH_MS) return true;
  // In a container, an orphan that has ended may wait long to be reaped, and still takes signals.
  const groups = new Set(procReader.all().flatMap((entry) => (hasEnded(entry) ? [] : entry.group)));
  lastSeen = { at: performance.now(), groups };
  return groups.has(group);
}

type ParentLookup = (pid: number) => number | undefined;

const parentFromProc: ParentLookup = (pid) => entryFromProc(pid)?.parent;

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
