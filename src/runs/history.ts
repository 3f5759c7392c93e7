// The runs that have ended: a file for each, and an index that is read on first need. A listing opens only what it shows.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { AppendLog } from '../base/append-log.ts';
import { MaestroError } from '../base/errors.ts';
import { replaceFile } from '../base/files.ts';
import { jsonLine, readJson } from '../base/lines.ts';
import { assertKnownFormat } from '../base/store.ts';
import { checkoutOf } from '../base/workspaces.ts';
import { END_STATUSES, type Run, runSchema } from './model.ts';

const FORMAT = 1;

const summarySchema = z.object({
  id: z.string(),
  automationId: z.string().optional(),
  key: z.string().optional(),
  /** For the run of a plan: the project's folder, and the plan's path. */
  project: z.string().optional(),
  plan: z.string().optional(),
  status: z.enum(END_STATUSES),
  endedAt: z.number(),
});

export type Summary = z.infer<typeof summarySchema>;

const entrySchema = z.union([summarySchema, z.object({ deleted: z.string() })]);
const fileSchema = z.object({ format: z.int(), data: z.unknown() });

class Index {
  /** Oldest first, as are those of each automation. */
  all: Summary[] = [];
  readonly byId = new Map<string, Summary>();
  readonly byKey = new Map<string, Summary>();
  readonly byAutomation = new Map<string | undefined, Summary[]>();

  constructor(summaries: Iterable<Summary>) {
    for (const summary of summaries) this.add(summary);
  }

  add(summary: Summary): void {
    if (this.byId.has(summary.id)) return;
    const siblings = this.byAutomation.get(summary.automationId) ?? [];
    siblings.push(summary);
    this.all.push(summary);
    this.byAutomation.set(summary.automationId, siblings);
    this.byId.set(summary.id, summary);
    if (summary.key) this.byKey.set(summary.key, summary);
  }
}

export class RunHistory {
  readonly #folder: string;
  readonly #indexPath: string;
  readonly #log: AppendLog<z.infer<typeof entrySchema>>;
  #index: Index | undefined;
  #lines = 0;

  constructor(folder: string) {
    this.#folder = folder;
    this.#indexPath = join(folder, 'index.jsonl');
    this.#log = new AppendLog(this.#indexPath, FORMAT, entrySchema);
  }

  get index(): Omit<Index, 'add'> {
    return this.#load();
  }

  read(id: string): Run {
    const path = this.#pathOf(id);
    const file = fileSchema.safeParse(readJson(path)).data;
    if (file) assertKnownFormat(path, file.format, FORMAT);
    const run = runSchema.safeParse(file?.data).data;
    if (run) return run;
    const summary = this.index.byId.get(id);
    if (!summary) throw new MaestroError('not_found', `There is no run ${id}.`);
    // One damaged file must not take a whole listing with it.
    const { automationId, status, endedAt } = summary;
    const verdict = { status, report: `${path} cannot be read.` };
    const blank = { name: '?', trigger: 'manual', role: 'owner', cwd: '', worktree: false, timeLimit: 0 } as const;
    return { ...blank, id, automationId, tasks: [], createdAt: endedAt, verdict, endedAt };
  }

  write(run: Run): void {
    const { id, automationId, key, verdict, endedAt = Date.now() } = run;
    replaceFile(this.#pathOf(id), jsonLine({ format: FORMAT, data: run }));
    if (this.index.byId.has(id)) return;
    const where = run.plan && { project: checkoutOf(run.cwd) ?? run.cwd, plan: run.plan.path };
    const summary = { id, automationId, key, ...where, status: verdict?.status ?? 'failed', endedAt };
    this.#log.append(summary, true);
    this.#lines++;
    this.#load().add(summary);
  }

  delete(ids: string[]): void {
    const gone = new Set(ids);
    const kept = this.index.all.filter(({ id }) => !gone.has(id));
    for (const id of ids) this.#log.append({ deleted: id }, id === ids.at(-1));
    this.#lines += ids.length;
    this.#index = new Index(kept);
    for (const id of ids) rmSync(this.#pathOf(id), { force: true });
    if (this.#lines <= 2 * kept.length || this.#log.damaged) return;
    this.#log.close();
    replaceFile(this.#indexPath, [{ format: FORMAT }, ...kept].map(jsonLine).join(''));
    this.#lines = kept.length;
  }

  #pathOf(id: string): string {
    return join(this.#folder, id.slice(0, 2), `${id}.json`);
  }

  #load(): Index {
    if (this.#index) return this.#index;
    const summaries = new Map<string, Summary>();
    for (const { entry } of this.#log.read()) {
      this.#lines++;
      if ('deleted' in entry) summaries.delete(entry.deleted);
      else summaries.set(entry.id, entry);
    }
    this.#index = new Index(summaries.values());
    return this.#index;
  }
}
