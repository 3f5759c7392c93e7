// Follows a plan run from change to change.
import type { Client } from '../../base/client/client.ts';
import type { Evidence, Run, Task } from './shapes.ts';

export interface Update {
  run: Run;
  /** All of them, in the plan's order. One that has not changed is the same object as before. */
  tasks: Task[];
  changed: Task[];
}

type Followed = Run & { tasks: Task[]; whole?: boolean; cursor: string };

/** The last update is that of the run's end. */
export async function* updatesOf(client: Client, id: string): AsyncGenerator<Update> {
  const known = new Map<string, Task>();
  let cursor: string | undefined;
  for (;;) {
    const reply = (await client.call('runs_follow', { run: id, cursor })) as Followed;
    const { tasks: changed, whole, cursor: next, ...run } = reply;
    if (whole || cursor === undefined) known.clear();
    else if (changed.some((task) => !known.has(task.id))) {
      // Only the whole list says where a new task belongs.
      cursor = undefined;
      continue;
    }
    cursor = next;
    for (const task of changed) known.set(task.id, task);
    yield { run, tasks: [...known.values()], changed };
    if (run.endedAt) return;
  }
}

export const evidenceOf = async (client: Client, run: string, task: string): Promise<Evidence> =>
  (await client.call('runs_get', { run, task })) as Evidence;
