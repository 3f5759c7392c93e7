// What can be read of a session without waiting.
import { MaestroError } from '../base/errors.ts';
import { diffSince } from '../base/git.ts';
import type { Caller } from './caller.ts';
import type { Question, TurnResult } from './model.ts';
import { withdrawNotice } from './notices.ts';
import { type StoredQuestion, shown } from './questions.ts';
import type { Session } from './session.ts';
import type { Tree } from './tree.ts';

/** Fills in a question that only the screen can state. */
export async function stated(question: Question, session: Session | undefined): Promise<Question> {
  if (question.text) return question;
  return { ...question, text: (await session?.process?.text('screen').catch(() => '')) ?? '' };
}

export const questionsShown = (questions: StoredQuestion[], tree: Tree): Promise<Question[]> =>
  Promise.all(questions.map((question) => stated(shown(question), tree.liveById(question.sessionId))));

export function noteRead(caller: Caller, session: Session, turnId: string): void {
  session.markRead(turnId);
  withdrawNotice(caller.session, 'result', turnId);
}

export function assertHasTurn(session: Session, turnId: string): void {
  if (session.turns.get(turnId)) return;
  throw new MaestroError(
    'not_found',
    `Session ${session.name} has no turn "${turnId}". Use the turnId that "send" gave.`,
  );
}

/** While a turn is open this gives no earlier result in its place; only a running command's output so far. */
export async function readResult(
  caller: Caller,
  session: Session,
  turnId?: string,
): Promise<TurnResult | { text: string; note: string }> {
  const { turns, process } = session;
  if (turnId) assertHasTurn(session, turnId);
  const result = turnId ? turns.resultOf(turnId) : turns.settled;
  if (result) {
    noteRead(caller, session, result.turnId);
    return result;
  }
  if (!turns.hasOpen) return { text: '', note: 'The session has had no turn yet.' };
  const waiting = turnId && turns.get(turnId)?.state !== 'running';
  const text = (!waiting && !process?.stance.guest && (await process?.text('command'))) || '';
  return { text, note: `The turn is not over: the session's status is ${session.status}. "wait" gives its result.` };
}

export async function readTerminal(session: Session, view: 'screen' | 'scrollback'): Promise<string> {
  const text = (await session.process?.text(view)) ?? session.turns.checkpoint.exit?.screen;
  if (text !== undefined) return text;
  if (session.running) return '';
  throw new MaestroError(
    'session_gone',
    `Session ${session.name} is not running, so it has no screen. Its result can be read.`,
  );
}

/** Every message that was delivered and what came of it, across compactions and swaps. */
export function readTranscript({ turns }: Session): string {
  const entries = turns
    .history()
    .flatMap(({ id, delivered, quiet, origin, from = origin, at, message, ending, joined, swap }) => {
      const heading = (what: string): string => `## ${new Date(at).toISOString()} ${what}`;
      if (swap && ending?.outcome === 'completed') return [heading(`swapped to ${swap.spec.kind}`)];
      if (!delivered || quiet) return [];
      const text = message?.compact ? `/compact ${message.text}` : (message?.text ?? '[Its text is not recorded.]');
      const result = ending ? [`### ${ending.outcome}`, ending.text] : [joined && `### joined turn ${joined}`];
      return [heading(`from ${from}, turn ${id}`), text, ...result];
    });
  return entries.filter(Boolean).join('\n\n');
}

export const readDiff = async (caller: Caller, { cwd, record }: Session): Promise<string> =>
  diffSince(record.baseCommit, cwd, await caller.environment());
