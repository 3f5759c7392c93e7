// The processes that sessions start: measuring them, and ending those that would be left behind.
import { log, warn } from '../../base/log.ts';
import type { Caller } from '../caller.ts';
import { sessionIdOfTerminal } from '../launcher.ts';
import type { Parts } from '../parts.ts';
import type { Session } from '../session.ts';
import { Census } from './census.ts';
import { endAll } from './ending.ts';
import { Meter, type UsageRow } from './meter.ts';
import type { Owned } from './owners.ts';
import { type Reaped, type ReapRequest, reap } from './reaper.ts';

const LEFT_RUNNING =
  'Processes of a closed session were left running, since a mistake in the settings may have hidden "processes.keep". Once that is corrected, "maestro reap" ends them.';

export class Processes {
  readonly #parts: Parts;
  readonly #census: Census;
  readonly #meter: Meter;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#census = new Census(parts);
    this.#meter = new Meter(this.#census);
  }

  measure(caller: Caller, instant?: boolean): Promise<UsageRow[]> {
    const { tree, rights } = this.#parts;
    const visible = [...tree.live, ...tree.stashed].filter((session) => rights.canSee(caller, session));
    return this.#meter.measure(visible, instant);
  }

  reap(caller: Caller, request: ReapRequest): Promise<Reaped[]> {
    return reap(caller, request, this.#census, this.#parts);
  }

  async end(picks: (owned: Owned) => boolean): Promise<Owned[]> {
    const search = this.#census.search((owned) => owned.pursued || picks(owned));
    return endAll(this.#census.reader, search(), search);
  }

  /**
   * Calls `stop` at once, which is to end the sessions' programs, and then ends all that they have ever started.
   * `all` takes in every session that this home has had.
   */
  async closing(sessions: Session[] | 'all', stop: () => Promise<unknown>): Promise<void> {
    const ids = sessions === 'all' ? undefined : new Set(sessions.map(({ id }) => id));
    let stopped = false;
    const picks = ({ terminalId }: Owned): boolean => {
      const id = sessionIdOfTerminal(terminalId);
      const isBack = stopped && this.#parts.tree.liveById(id)?.process?.state.id === terminalId;
      return (ids?.has(id) ?? true) && !isBack;
    };
    const search = this.#census.search(picks, sessions === 'all' ? [] : sessions);
    const look = (): Owned[] => {
      try {
        return search();
      } catch (error) {
        log('cannot read the processes', error);
        return [];
      }
    };
    // Only while the programs run can their children with no mark be told from anybody else's.
    look();
    await stop();
    stopped = true;
    const left = look();
    if (left.length > 0 && this.#census.doubt) return warn(LEFT_RUNNING);
    const ended = await endAll(this.#census.reader, left, look);
    for (const { entry, outcome } of ended) if (outcome === 'survived') log(`cannot end process ${entry.pid}`);
  }
}
