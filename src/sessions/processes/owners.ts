// Which terminal each of the system's processes comes from.
import { basename } from 'node:path';
import { identityOf, type ProcessEntry } from '../../base/process-table.ts';
import { MARK } from '../terminal/mark.ts';

const SERVICE_TITLE = /^maestro-(daemon|host)$/;
/** Until it has set its title. */
const SERVICE_COMMAND = /\/bin\/service\.js (daemon|host)$/;

export interface Claims {
  markPrefix: string;
  hostPid: number | undefined;
  /** By the pid of a running program, its terminal's id. */
  programs: ReadonlyMap<number, string>;
  /** Names of programs that are to be left alone. */
  keep: string[];
  /** By identity, the terminals of processes that were picked out earlier, and may have lost their parents since. */
  pursued?: ReadonlyMap<string, string>;
}

export interface Owned {
  entry: ProcessEntry;
  terminalId: string;
  /** The terminal's program, while this is that program or still descends from it. */
  program?: ProcessEntry;
  /** It, or a process above it, is one to keep. */
  kept: boolean;
  /** It, or a process above it, was picked out earlier. */
  pursued: boolean;
}

/** A daemon runs git and the like with its caller's environment, so below a daemon a mark says nothing. */
const OF_A_DAEMON = 'of a daemon';

type Verdict = Owned | typeof OF_A_DAEMON | undefined;

/** A login shell's name starts with a dash, and a title such as "ssh: ... [mux]" has a colon after it. */
const nameOf = ({ command }: ProcessEntry): string => basename(command.split(' ', 1)[0] ?? '').replace(/^-|:$/g, '');

/** By pid. maestro's own services, of any home, and the processes of other homes belong to no terminal. */
export function ownersOf(entries: ProcessEntry[], claims: Claims): Map<number, Owned> {
  const { markPrefix, hostPid, programs } = claims;
  const keep = new Set(claims.keep.map((name) => basename(name).toLowerCase()));
  const byPid = new Map(entries.map((entry) => [entry.pid, entry]));
  const programsTerminal = ({ pid, parent }: ProcessEntry): string | undefined =>
    parent === hostPid ? programs.get(pid) : undefined;
  const byTty = new Map(entries.flatMap((entry) => (entry.tty && programsTerminal(entry) ? [[entry.tty, entry]] : [])));
  const verdicts = new Map<number, Verdict>();

  // An orphan passes to the first process, or to one above the host that has asked for orphans, as systemd does.
  const adopters = new Set([1, hostPid]);
  for (const pid of adopters) adopters.add(byPid.get(pid ?? 0)?.parent);

  /** Else its living parent was only handed a session's environment, as an editor or a terminal is for a new window. */
  function isOrphan({ parent }: ProcessEntry): boolean {
    const holder = byPid.get(parent);
    return !holder?.command || adopters.has(parent) || nameOf(holder) === 'systemd';
  }

  /** Every container numbers its terminals from 0, so the name serves only where the leader is not known. */
  function terminalUnder({ leader, tty = '' }: ProcessEntry): string | undefined {
    const program = leader === undefined ? byTty.get(tty) : byPid.get(leader);
    return program && programsTerminal(program);
  }

  function judge(entry: ProcessEntry): Verdict {
    const started = programsTerminal(entry);
    if (started) return { entry, terminalId: started, program: entry, kept: false, pursued: false };
    const mark = entry.variable(MARK);
    const [, service] = SERVICE_TITLE.exec(entry.command) ?? (mark ? null : SERVICE_COMMAND.exec(entry.command)) ?? [];
    if (service) return service === 'daemon' ? OF_A_DAEMON : undefined;
    const above = verdictOn(byPid.get(entry.parent));
    if (above === OF_A_DAEMON) return above;
    if (mark && !mark.startsWith(markPrefix)) return undefined;
    const earlier = claims.pursued?.get(identityOf(entry));
    const marked = mark && isOrphan(entry) ? mark.slice(markPrefix.length) : undefined;
    const terminalId = above?.terminalId ?? marked ?? earlier ?? terminalUnder(entry);
    if (!terminalId) return undefined;
    return {
      entry,
      terminalId,
      program: entry.parent === hostPid ? entry : above?.program,
      kept: above?.kept || keep.has(nameOf(entry).toLowerCase()),
      pursued: above?.pursued || earlier !== undefined,
    };
  }

  function verdictOn(entry: ProcessEntry | undefined): Verdict {
    if (!entry) return undefined;
    // The table is not read in one instant, so a reused pid could make a ring of parents.
    if (!verdicts.has(entry.pid)) verdicts.set(entry.pid, undefined).set(entry.pid, judge(entry));
    return verdicts.get(entry.pid);
  }

  const owned = entries.map(verdictOn).filter((verdict) => typeof verdict === 'object');
  return new Map(owned.map((each) => [each.entry.pid, each]));
}
