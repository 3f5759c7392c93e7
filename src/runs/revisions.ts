// Tells a follower which of a run's tasks have changed since it last looked. Nothing of this is stored.
import { randomUUID } from 'node:crypto';
import type { Run, Task } from './model.ts';

interface Counts {
  /** Differs for another daemon, a resumed run, and a run whose list of tasks has been replaced. */
  epoch: string;
  list: Task[];
  latest: number;
}

export class Revisions {
  readonly #runs = new WeakMap<Run, Counts>();
  readonly #tasks = new WeakMap<Task, number>();

  note(run: Run, task?: Task): void {
    const revision = ++this.#countsOf(run).latest;
    if (task) this.#tasks.set(task, revision);
  }

  cursorOf(run: Run): string {
    const { epoch, latest } = this.#countsOf(run);
    return `${epoch}:${latest}`;
  }

  since<Kind extends Run>(run: Kind, cursor = ''): { tasks: Kind['tasks']; whole: boolean } {
    const [epoch, seen] = cursor.split(':');
    const whole = epoch !== this.#countsOf(run).epoch;
    return { whole, tasks: run.tasks.filter((task) => whole || (this.#tasks.get(task) ?? 0) > Number(seen)) };
  }

  #countsOf(run: Run): Counts {
    const known = this.#runs.get(run);
    const counts = known?.list === run.tasks ? known : { epoch: randomUUID().slice(0, 8), list: run.tasks, latest: 0 };
    this.#runs.set(run, counts);
    return counts;
  }
}
