// Ends processes: asks first, then kills, and follows whatever they start meanwhile.
import { setTimeout as sleep } from 'node:timers/promises';
import { errnoOf } from '../../base/errors.ts';
import { identityOf, type ProcessEntry, type ProcessReader } from '../../base/process-table.ts';
import type { Owned } from './owners.ts';

const KILL_AFTER_MS = 2000;
/** A process that waits for a dead disk or network share outlasts even a kill. */
const GIVE_UP_AFTER_MS = 4000;
/** Nothing signals the end of a process that is not our own child, so we look, ever less often. */
const FIRST_LOOK_MS = 2;
const LAST_LOOK_MS = 100;

export interface Ended extends Owned {
  outcome: 'terminated' | 'killed' | 'survived';
}

/** False if we may not, as with a program under sudo. */
function send({ pid, state }: ProcessEntry, signal: NodeJS.Signals): boolean {
  try {
    process.kill(pid, signal);
    // A suspended process acts on nothing but a kill.
    if (state === 'T') process.kill(pid, 'SIGCONT');
    return true;
  } catch (error) {
    return errnoOf(error) === 'ESRCH';
  }
}

async function untilGone(reader: ProcessReader, entries: ProcessEntry[], deadline: number): Promise<void> {
  let left = entries;
  for (let pause = FIRST_LOOK_MS; left.length > 0 && performance.now() < deadline; pause *= 2) {
    await sleep(Math.min(pause, LAST_LOOK_MS));
    left = reader.survivors(left);
  }
}

/** Ends those that were `found`, then those that `findAgain` gives, until there are none. */
export async function endAll(reader: ProcessReader, found: Owned[], findAgain: () => Owned[]): Promise<Ended[]> {
  const began = performance.now();
  const ended = new Map<string, Ended>();
  const isUntried = ({ entry }: Owned): boolean => ended.get(identityOf(entry))?.outcome !== 'survived';
  for (let targets = found; targets.length > 0; targets = findAgain().filter(isUntried)) {
    const elapsed = performance.now() - began;
    const asking = elapsed < KILL_AFTER_MS;
    const late = elapsed >= GIVE_UP_AFTER_MS;
    const living = new Set(reader.survivors(targets.map(({ entry }) => entry)));
    const signalled: ProcessEntry[] = [];
    for (const target of targets.filter(({ entry }) => living.has(entry))) {
      const sent = send(target.entry, asking ? 'SIGTERM' : 'SIGKILL') && !late;
      ended.set(identityOf(target.entry), {
        ...target,
        outcome: !sent ? 'survived' : asking ? 'terminated' : 'killed',
      });
      if (sent) signalled.push(target.entry);
    }
    if (late) break;
    await untilGone(reader, signalled, began + (asking ? KILL_AFTER_MS : GIVE_UP_AFTER_MS));
  }
  return [...ended.values()];
}
