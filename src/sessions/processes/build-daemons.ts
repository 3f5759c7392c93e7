// Build daemons do a session's work outside its process tree. A session waits on one while it is connected to it.
import type { ProcessEntry, ProcessReader } from '../../base/process-table.ts';
import type { Owned } from './owners.ts';

/** By their command lines. The clients of each reach it over TCP on loopback. */
const BUILD_DAEMONS: [name: string, command: RegExp][] = [
  ['bazel', /^bazel\(.*A-server\.jar/],
  ['gradle', / org\.gradle\.launcher\.daemon\.bootstrap\.GradleDaemon\b/],
  ['mvnd', / org\.mvndaemon\.mvnd\.common\.MavenDaemon\b/],
];

export interface Adopted {
  name: string;
  /** The daemon, then its workers. */
  entries: [ProcessEntry, ...ProcessEntry[]];
  /** The terminals that wait on it. */
  waiting: Set<string>;
}

function treeOf(top: ProcessEntry, entries: ProcessEntry[]): Adopted['entries'] {
  const found = new Set([top]);
  for (const { pid } of found) for (const entry of entries) if (entry.parent === pid) found.add(entry);
  return [top, ...[...found].slice(1)];
}

export async function adoptedDaemons(
  reader: ProcessReader,
  entries: ProcessEntry[],
  owners: ReadonlyMap<number, Owned>,
): Promise<Adopted[]> {
  const daemons = entries.flatMap((entry) => {
    const [name] = BUILD_DAEMONS.find(([, command]) => command.test(entry.command)) ?? [];
    return name ? { name, entries: treeOf(entry, entries) } : [];
  });
  const workers = new Set(daemons.flatMap((daemon) => daemon.entries.slice(1).map(({ pid }) => pid)));
  const outermost = daemons.filter(({ entries: [{ pid }] }) => !workers.has(pid));
  if (outermost.length === 0) return [];
  const servers = outermost.map(({ entries: [{ pid }] }) => pid);
  const candidates = [...owners.keys()].filter((pid) => !workers.has(pid) && !servers.includes(pid));
  const clients = await reader.clients(servers, candidates);
  return outermost.flatMap((daemon) => {
    const [{ pid }] = daemon.entries;
    const waiting = new Set(clients.get(pid)?.flatMap((client) => owners.get(client)?.terminalId ?? []));
    const owner = owners.get(pid);
    const servesOnlyItsOwnTree = owner?.program && waiting.size === 1 && waiting.has(owner.terminalId);
    return waiting.size === 0 || servesOnlyItsOwnTree ? [] : { ...daemon, waiting };
  });
}
