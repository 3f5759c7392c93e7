// One look at all the system's processes, with the terminal that each comes from.
import type { MaestroError } from '../../base/errors.ts';
import { hasEnded, identityOf, type ProcessEntry, type ProcessReader } from '../../base/process-table.ts';
import { systemProcesses } from '../../base/processes.ts';
import type { Parts } from '../parts.ts';
import type { Session } from '../session.ts';
import { markPrefixOf } from '../terminal/mark.ts';
import { type Owned, ownersOf } from './owners.ts';

export interface Counted {
  entries: ProcessEntry[];
  /** By pid. */
  owners: Map<number, Owned>;
}

export class Census {
  readonly reader: ProcessReader = systemProcesses;
  readonly #parts: Parts;
  readonly #markPrefix: string;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#markPrefix = markPrefixOf(parts.home);
  }

  /** The mistake in the user's settings, if it may hide which programs are to be kept. Nothing is ended then. */
  get doubt(): MaestroError | undefined {
    const { layers } = this.#parts.settings;
    return layers.sourceOf('processes.keep') === 'default' ? layers.refusal : undefined;
  }

  take(sessions = this.#parts.tree.live, pursued?: ReadonlyMap<string, string>): Counted {
    const { hosts, settings } = this.#parts;
    const entries = this.reader.all();
    const owners = ownersOf(entries, {
      markPrefix: this.#markPrefix,
      hostPid: hosts.current?.greeting.pid,
      programs: new Map(sessions.flatMap(({ process }) => (process?.pid ? [[process.pid, process.state.id]] : []))),
      keep: settings.getOrDefault('processes.keep'),
      pursued,
    });
    return { entries, owners };
  }

  /**
   * Returns a search that can be repeated. It remembers what it has picked, since a process with no mark cannot be
   * traced once its parent has ended. `closing` are sessions that may have left the tree while their programs still run.
   */
  search(picks: (owned: Owned) => boolean, closing: Session[] = []): (counted?: Counted) => Owned[] {
    const pursued = new Map<string, string>();
    return ({ owners } = this.take([...this.#parts.tree.live, ...closing], pursued)) => {
      const picked = [...owners.values()].filter((owned) => !owned.kept && !hasEnded(owned.entry) && picks(owned));
      for (const { entry, terminalId } of picked) pursued.set(identityOf(entry), terminalId);
      return picked;
    };
  }
}
