// A run as plain lines with times, for a pipe or a log.
import type { Client } from '../../base/client/client.ts';
import { indent, oneLine } from '../grid.ts';
import { writeLine } from '../output.ts';
import { answerCommand, shortId, timeOf } from '../values.ts';
import { evidenceOf, type Update, updatesOf } from './feed.ts';
import { type Paint, phaseTone, type Tone } from './look.ts';
import { ownQuestion, plain, type Question, type Run, type Task } from './shapes.ts';

export const ALL_TASKS_DONE = 'ALL_TASKS_DONE';

export interface Entry {
  at: number;
  tone: Tone;
  text: string;
  /** Further lines. */
  body?: string;
  /** The step whose output belongs under it. */
  output?: { task: string; step: number };
}

export interface LogOptions {
  /** What had ended before then is not told again. */
  since: number;
  debug?: boolean;
}

const labelOf = ({ id, title, phase }: Task): string => (phase === 'task' ? `Task ${id} (${title})` : title);

const holdEntry = (who: string, question: Question): Entry => ({
  at: question.at,
  tone: 'warn',
  text: `${who} is on hold`,
  body: `${question.text}\nTo answer: ${answerCommand(question) ?? question.hint}`,
});

/** Turns updates into entries, each of them once. */
export class Log {
  readonly #options: LogOptions;
  readonly #told = new Set<string>();

  constructor(options: LogOptions) {
    this.#options = options;
  }

  entriesFor({ run, tasks, changed }: Update, now: number): Entry[] {
    const inPhase = (tone: Tone): Entry[] =>
      changed
        .filter((task) => phaseTone(task) === tone)
        .flatMap((task) => this.#ofTask(task, now))
        .sort((one, other) => one.at - other.at);
    const notes = run.plan.notes.filter((_, index) => this.#isNew('note', index));
    const question = ownQuestion(run, tasks);
    const [own, reviews] = [inPhase('task'), inPhase('review')];
    const done = run.plan.tasksDone && this.#isNew(ALL_TASKS_DONE);
    return [
      ...notes.map((text): Entry => ({ at: own[0]?.at ?? now, tone: 'warn', text })),
      ...own,
      ...(done ? [{ at: reviews[0]?.at ?? now, tone: 'signal', text: ALL_TASKS_DONE } as const] : []),
      ...reviews,
      ...(question && this.#isNew(question.id) ? [holdEntry('The run', question)] : []),
    ];
  }

  #isNew(...parts: unknown[]): boolean {
    const { size } = this.#told;
    return this.#told.add(JSON.stringify(parts)).size > size;
  }

  #ofTask(task: Task, now: number): Entry[] {
    const { since, debug } = this.#options;
    const { id, status, steps, question, reason, commit } = task;
    const [label, tone] = [labelOf(task), phaseTone(task)];
    const entries: Entry[] = [];
    for (const [step, { stage, verdict, sessionId, startedAt, endedAt }] of steps.entries()) {
      if (endedAt !== null && endedAt < since) continue;
      const session = debug && sessionId ? `, session ${shortId(sessionId)}` : '';
      if (this.#isNew(id, step, 'start')) entries.push({ at: startedAt, tone, text: `${label}: ${stage} started` });
      if (endedAt === null || !this.#isNew(id, step, 'end')) continue;
      const passed = verdict === 'passed';
      entries.push({
        at: endedAt,
        tone: passed ? tone : verdict === 'failed' || verdict === 'error' ? 'error' : 'warn',
        text: `${label}: ${stage} ${verdict ?? 'stopped'} (${((endedAt - startedAt) / 1000).toFixed(1)} s${session})`,
        output: debug || !passed ? { task: id, step } : undefined,
      });
    }
    if (question && this.#isNew(question.id)) entries.push(holdEntry(label, question));
    if (status === 'needs-input' && !question && this.#isNew(id, steps.length, status))
      entries.push({
        at: now,
        tone: 'warn',
        text: `${label} is on hold`,
        body: `${reason}\n"maestro runs instruct" gives them.`,
      });
    const at = status === 'blocked' ? now : (steps.at(-1)?.endedAt ?? now);
    const isOver = status === 'failed' || status === 'blocked' || (status === 'completed' && steps.length > 0);
    if (isOver && at >= since && this.#isNew(id, status))
      entries.push({
        at,
        tone: status === 'completed' ? tone : 'error',
        text: `${label} ${status}${commit ? `, commit ${shortId(commit)}` : ''}`,
        body: reason,
      });
    return entries;
  }
}

/** Further lines are indented, so that nothing in them can pass for a line of ours. */
export function linesOf({ at, tone, text, body }: Entry, paint: Paint): string {
  const head = `${paint('timestamp', `[${timeOf(at)}]`)} ${paint(tone, oneLine(plain(text)))}`;
  const rest = body?.trim() ? indent(plain(body).trimEnd()).split('\n') : [];
  return [head, ...rest.map((line) => paint('info', line))].join('\n');
}

/** Resolves with the run once it has ended. */
export async function printLines(client: Client, started: Run, paint: Paint, options: LogOptions): Promise<Run> {
  const log = new Log(options);
  let run = started;
  writeLine(linesOf({ at: options.since, tone: 'info', text: `Run ${shortId(run.id)}: ${run.name}` }, paint));
  for await (const update of updatesOf(client, run.id)) {
    run = update.run;
    for (const entry of log.entriesFor(update, Date.now())) {
      const { output, body } = entry;
      const step = output && (await evidenceOf(client, run.id, output.task)).task.steps[output.step];
      writeLine(linesOf({ ...entry, body: step?.text ?? body }, paint));
    }
  }
  return run;
}
