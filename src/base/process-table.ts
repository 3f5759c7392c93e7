// What is known of the system's processes, whichever way it was read.

export interface ProcessEntry {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  /** The pid of the leader of its session, in the kernel's sense of that word. Absent where the system does not say. */
  readonly leader?: number;
  /** Its controlling terminal. On Linux, a terminal in a container may go by the same name as one outside. */
  readonly tty: string | undefined;
  /** Tells it from a later process with the same pid. Only its order has a meaning. */
  readonly start: number;
  /** The first letter of what `ps` shows, such as S for asleep and Z for ended. */
  readonly state: string;
  readonly cpuMs: number;
  /** Used by the children that it has waited for. 0 where the system does not say. */
  readonly childrenCpuMs: number;
  /** Grows whenever it has waited for a child, however short that child's life. 0 where the system does not say. */
  readonly childrenFaults: number;
  readonly command: string;
  rssBytes(): number;
  variable(name: string): string | undefined;
}

export interface ProcessReader {
  all(): ProcessEntry[];
  /** Those that have not ended, and whose pid has not passed to another process. */
  survivors<Entry extends ProcessEntry>(entries: Entry[]): Entry[];
  /** By pid, the working directory, even one that has been removed. */
  folders(pids: number[]): Promise<Map<number, string>>;
  /** For each of the servers, the candidates that have a TCP connection to it. */
  clients(servers: number[], candidates: number[]): Promise<Map<number, number[]>>;
}

export const identityOf = ({ pid, start }: ProcessEntry): string => `${pid}@${start}`;

export const hasEnded = ({ state }: ProcessEntry): boolean => state === 'Z' || state === 'X';
