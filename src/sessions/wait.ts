// Waiting for sessions. Each change of a session is judged as it happens, so nothing is polled and nothing slips by.
import { MaestroError } from '../base/errors.ts';
import { until } from '../base/listeners.ts';
import type { Caller } from './caller.ts';
import type { Question, Status, TurnResult } from './model.ts';
import { withdrawNotice } from './notices.ts';
import type { Hold, Session } from './session.ts';
import { assertHasTurn, noteRead, stated } from './views.ts';

export interface Condition {
  /** Wait for this turn to end, whatever the status. */
  turn?: string;
  until?: Status;
  untilNot?: Status;
}

export interface Verdict {
  session: Session;
  matched: boolean;
  /** False while there is still reason to wait. */
  settled: boolean;
  finalStatus: Status;
  result?: TurnResult;
  question?: Question;
  reason?: string;
  gone?: boolean;
  /** The hold that this verdict reports. */
  hold?: Hold;
}

const DORMANT = 'Its program is not running. The next message starts it and resumes the conversation.';

function isIn(session: Session, wanted: Status): boolean {
  const { status, ownStatus } = session;
  if (wanted !== 'idle') return status === wanted;
  // An agent that marks its work for review has come to rest all the same.
  return ['idle', 'done'].includes(status === 'review' ? ownStatus : status) && !session.turns.hasOpen;
}

function matches(session: Session, { turn, until: wanted = 'idle', untilNot }: Condition): boolean {
  if (turn) return session.turns.get(turn)?.state === 'ended';
  if (!untilNot) return isIn(session, wanted);
  // A session that is starting with a message to work on has not stopped working.
  const aboutToWork = session.status === 'starting' && session.turns.hasOpen;
  return !session.gone && !isIn(session, untilNot) && !(untilNot === 'working' && aboutToWork);
}

function judge(session: Session, condition: Condition, caller: Caller): Verdict {
  const { turns, hold, gone, question, status: finalStatus } = session;
  const matched = matches(session, condition);
  const stopped = gone ?? (session.ownStatus === 'dormant' && !turns.hasOpen ? DORMANT : undefined);
  const held = hold !== undefined && (caller.role === 'owner' || !hold.told.has(caller.identity));
  return {
    session,
    matched,
    settled: matched || held || stopped !== undefined,
    finalStatus,
    result: condition.turn ? turns.resultOf(condition.turn) : turns.settled,
    question,
    reason: stopped ?? hold?.reason,
    gone: gone ? true : undefined,
    hold,
  };
}

export function assertWaitable(caller: Caller, session: Session, turn?: string): void {
  if (session === caller.session) {
    throw new MaestroError('invalid_input', 'A session cannot wait for itself: its turn lasts as long as the wait.');
  }
  if (turn) assertHasTurn(session, turn);
}

export interface WaitOptions {
  /** Wait for every session rather than the first. A hold on any of them still ends the wait. */
  all?: boolean;
  timeoutMs: number;
  signal: AbortSignal;
  onStatus(summary: string): void;
}

/** `over` is false if the time ran out or the call was cancelled. */
export async function waitFor(
  caller: Caller,
  sessions: Session[],
  condition: Condition,
  { all, timeoutMs, signal, onStatus }: WaitOptions,
): Promise<{ over: boolean; verdicts: Verdict[] }> {
  for (const session of sessions) assertWaitable(caller, session, condition.turn);
  let verdicts: Verdict[] = [];
  const isOver = (): boolean => {
    verdicts = sessions.map((session, index) => {
      const earlier = verdicts[index];
      // A session that had come to rest and has been given more work is being waited for again.
      const keeps = earlier?.matched && (condition.untilNot || (condition.until ?? 'idle') !== 'idle');
      return keeps ? earlier : judge(session, condition, caller);
    });
    const settled = verdicts.filter((verdict) => verdict.settled);
    const over = all
      ? settled.length === sessions.length || settled.some(({ matched, hold }) => hold && !matched)
      : settled.length > 0;
    if (!over) onStatus(verdicts.map(({ session, finalStatus }) => `${session.title}: ${finalStatus}`).join(', '));
    return over;
  };
  const sources = sessions.map(({ changed }) => changed);
  return { over: await until(sources, isOver, timeoutMs, signal), verdicts };
}

/** Records that the caller is being told, so that it does not hear the same again. */
export async function handOver(caller: Caller, verdict: Verdict): Promise<Verdict> {
  const { session, hold, result, question } = verdict;
  hold?.told.add(caller.identity);
  if (result) noteRead(caller, session, result.turnId);
  if (question) withdrawNotice(caller.session, 'question', question.id);
  return { ...verdict, question: question && (await stated(question, session)) };
}

/** How long `send` stays for the receipt of a message that is next in line. */
const RECEIPT_PATIENCE_MS = 15_000;

/** Resolves once the turn is delivered, or it is plain that it has to wait. */
export async function awaitDelivery(
  session: Session,
  turnId: string,
  patienceMs: number,
  signal: AbortSignal,
): Promise<void> {
  const { turns } = session;
  const isDecided = (): boolean => {
    const turn = turns.get(turnId);
    const { process, hold } = session;
    if (!turn || turn.delivered || turn.state === 'ended') return true;
    const { activity, steerable } = process?.stance ?? {};
    const steers = turn.steer && steerable && !session.parking;
    if (hold && !steers) return true;
    if (!(process?.agent ?? session.provider.agent) || turn.state === 'sent' || steers) return false;
    const busy = activity === 'working' || activity === 'compacting' || turns.inState('sent', 'running').length > 0;
    return busy || turns.queue[0]?.id !== turnId;
  };
  await until([session.changed], isDecided, Math.min(RECEIPT_PATIENCE_MS, patienceMs), signal);
}
