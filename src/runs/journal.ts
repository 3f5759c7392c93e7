// The runs that are open. Accepting one costs a single synced line, and a new daemon reads only these.
import { statSync } from 'node:fs';
import * as z from 'zod';
import { AppendLog } from '../base/append-log.ts';
import { replaceFile } from '../base/files.ts';
import { jsonLine } from '../base/lines.ts';
import { type Run, runSchema, type Task, taskSchema } from './model.ts';

const FORMAT = 1;
const MIN_BYTES_TO_COMPACT = 1024 * 1024;

/** The newest line for an id holds. One with a task replaces that task, and one with neither says that it has ended. */
const entrySchema = z.object({ id: z.string(), run: runSchema.optional(), task: taskSchema.optional() });

export class Journal {
  /** Oldest first. */
  readonly open = new Map<string, Run>();
  readonly #path: string;
  readonly #log: AppendLog<z.infer<typeof entrySchema>>;
  #compactedBytes = 0;

  constructor(path: string) {
    this.#path = path;
    this.#log = new AppendLog(path, FORMAT, entrySchema);
    for (const { entry } of this.#log.read()) {
      const { id, run, task } = entry;
      const tasks = this.open.get(id)?.tasks ?? [];
      const index = task ? tasks.findIndex((each) => each.id === task.id) : -1;
      if (run) this.open.set(id, run);
      else if (!task) this.open.delete(id);
      else if (index >= 0) tasks[index] = task;
    }
  }

  /** On disk before it returns; if it throws for a new run, the run does not exist. */
  save(run: Run, task?: Task): void {
    this.#log.append(task ? { id: run.id, task } : { id: run.id, run }, true);
    this.open.set(run.id, run);
  }

  close({ id }: Run): void {
    this.open.delete(id);
    const size = this.#log.append({ id });
    if (size < Math.max(MIN_BYTES_TO_COMPACT, 4 * this.#compactedBytes) || this.#log.damaged) return;
    this.#log.close();
    const entries = [...this.open.values()].map((run) => ({ id: run.id, run }));
    replaceFile(this.#path, [{ format: FORMAT }, ...entries].map(jsonLine).join(''));
    this.#compactedBytes = statSync(this.#path).size;
  }
}
