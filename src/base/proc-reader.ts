// Reads processes from Linux's /proc.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { hasEnded, type ProcessEntry, type ProcessReader } from './process-table.ts';

/** /proc counts in hundredths of a second, whatever the kernel's own tick. */
const TICK_MS = 10;
const KERNEL_THREAD = 0x200000;
const ESTABLISHED = '01';

/** A process may end at any moment, and another user's keeps most of its files closed. */
function attempt<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

const read = (path: string): string => attempt(() => readFileSync(`/proc/${path}`, 'utf8')) ?? '';

class ProcEntry implements ProcessEntry {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  readonly leader: number;
  readonly tty: string | undefined;
  readonly start: number;
  readonly state: string;
  readonly cpuMs: number;
  readonly childrenCpuMs: number;
  readonly childrenFaults: number;
  readonly inKernel: boolean;
  #command: string | undefined;

  constructor(pid: number, stat: string) {
    // The name in brackets may hold anything. The numbers are those of proc(5).
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ', 20);
    const field = (number: number): number => Number(fields[number - 3]);
    this.pid = pid;
    // A process whose first thread has ended shows as Z while its others run on.
    this.state = fields[0] === 'Z' && field(20) > 1 ? 'S' : (fields[0] ?? '');
    this.parent = field(4);
    this.group = field(5);
    this.leader = field(6);
    this.tty = field(7) ? String(field(7)) : undefined;
    this.inKernel = (field(9) & KERNEL_THREAD) !== 0;
    this.childrenFaults = field(11);
    this.cpuMs = (field(14) + field(15)) * TICK_MS;
    this.childrenCpuMs = (field(16) + field(17)) * TICK_MS;
    this.start = field(22);
  }

  get command(): string {
    this.#command ??= read(`${this.pid}/cmdline`).replaceAll('\0', ' ').trim();
    return this.#command;
  }

  /** `stat` has it too, but in pages, whose size Node does not tell. */
  rssBytes(): number {
    return Number(/^VmRSS:\s*(\d+)/m.exec(read(`${this.pid}/status`))?.[1] ?? 0) * 1024;
  }

  variable(name: string): string | undefined {
    const environment = `\0${read(`${this.pid}/environ`)}`;
    const start = environment.indexOf(`\0${name}=`);
    return start < 0 ? undefined : environment.slice(start + name.length + 2).split('\0', 1)[0];
  }
}

export function entryFromProc(pid: number): ProcessEntry | undefined {
  const stat = read(`${pid}/stat`);
  const entry = stat ? new ProcEntry(pid, stat) : undefined;
  return entry?.inKernel ? undefined : entry;
}

/** Their inode numbers. */
function socketsOf(pid: number): string[] {
  const descriptors = attempt(() => readdirSync(`/proc/${pid}/fd`)) ?? [];
  const links = descriptors.map((descriptor) => attempt(() => readlinkSync(`/proc/${pid}/fd/${descriptor}`)) ?? '');
  return links.flatMap((link) => /^socket:\[(\d+)/.exec(link)?.[1] ?? []);
}

/** For each connection that has both its ends on this machine, the socket at the other end. */
function socketPeers(): Map<string, string | undefined> {
  const ends = (read('net/tcp') + read('net/tcp6'))
    // Java reaches IPv4 addresses through IPv6 sockets.
    .replaceAll(' 0000000000000000FFFF0000', ' ')
    .split('\n')
    .map((line) => line.trim().split(/ +/))
    .flatMap(({ 1: near, 2: far, 3: state, 9: inode }) => (state === ESTABLISHED && inode ? { near, far, inode } : []));
  const byAddresses = new Map(ends.map(({ near, far, inode }) => [`${near} ${far}`, inode]));
  return new Map(ends.map(({ near, far, inode }) => [inode, byAddresses.get(`${far} ${near}`)]));
}

export const procReader: ProcessReader = {
  all: () => readdirSync('/proc').flatMap((name) => (/^\d/.test(name) && entryFromProc(Number(name))) || []),

  survivors: (entries) =>
    entries.filter(({ pid, start }) => {
      const now = entryFromProc(pid);
      return now?.start === start && !hasEnded(now);
    }),

  async folders(pids) {
    const folderOf = (pid: number): string => attempt(() => readlinkSync(`/proc/${pid}/cwd`)) ?? '';
    return new Map(pids.map((pid) => [pid, folderOf(pid).replace(/ \(deleted\)$/, '')]));
  },

  async clients(servers, candidates) {
    const peers = socketPeers();
    const farEnds = new Map(servers.map((pid) => [pid, socketsOf(pid).flatMap((socket) => peers.get(socket) ?? [])]));
    const holders =
      [...farEnds.values()].flat().length > 0 ? candidates.map((pid) => [pid, socketsOf(pid)] as const) : [];
    const holding = (ends: string[]): number[] =>
      holders.flatMap(([pid, sockets]) => (sockets.some((socket) => ends.includes(socket)) ? pid : []));
    return new Map([...farEnds].map(([server, ends]) => [server, holding(ends)]));
  },
};
