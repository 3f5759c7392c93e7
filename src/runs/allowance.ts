// Where an agent has no mode `auto`, a run asks once, at its start, what to allow. Otherwise it would stop at each command.
import { until } from '../base/listeners.ts';
import type { Parts } from '../sessions/parts.ts';
import { byKind, PROVIDERS } from '../sessions/providers/index.ts';
import { OWNER, type StoredQuestion } from '../sessions/questions.ts';
import { nameOf, type Run, stepsOf } from './model.ts';

/** A run that is resumed asks again. */
const keyOf = ({ id, startedAt }: Run): string => `allowance of run ${id} at ${startedAt}`;

export const allowanceQuestionOf = ({ questions }: Parts, run: Run): StoredQuestion | undefined =>
  questions.all.find(({ key }) => key === keyOf(run));

/** Gives the steps their mode. `asked` is called if there is a question to wait for. */
export async function settleAllowance(parts: Parts, run: Run, signal: AbortSignal, asked: () => void): Promise<void> {
  const { questions } = parts;
  const specs = [
    ...stepsOf(run),
    ...run.tasks.flatMap(({ work }) => (work?.status === 'completed' ? [] : (work?.stages ?? []))),
  ].flatMap(({ spec }) => (spec?.mode === 'auto' && byKind(PROVIDERS, spec.kind).agent?.lacksAuto ? [spec] : []));
  if (!specs[0]) return;
  const text = [
    `Run ${nameOf(run)} is about to start ${specs[0].kind}, which cannot guard commands by itself.`,
    'With "edits" it changes files, and asks you before each command. With "full" it does anything unasked.',
    'A run or an automation that is given one of these modes does not ask.',
  ].join(' ');
  const question =
    allowanceQuestionOf(parts, run) ??
    questions.add({ kind: 'approval', text, options: ['edits', 'full'], to: OWNER, holds: false, key: keyOf(run) });
  asked();
  if (!(await until([questions.closed], () => question.closed !== undefined, Infinity, signal)))
    questions.close(question);
  for (const spec of specs) spec.mode = question.closed?.answer === 'full' ? 'full' : 'edits';
}
