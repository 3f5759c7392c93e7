// Finds the starts and ends of turns in a reading of the conversation.
import type { Ending } from '../../model.ts';
import type { Fact, Observation } from '../provider.ts';
import { isMessageOf } from './ids.ts';
import {
  conversationOf,
  type Entry,
  isAfter,
  type OpencodeState,
  type Reading,
  type Reply,
  type UserMessage,
} from './state.ts';

type Step = Required<Observation<OpencodeState>>;

const isReply = (entry: Entry): entry is Reply => entry.kind === 'reply';

/** The running turn's last response in `entries`, if that is complete and no message waits for another. */
function lastWord({ seen }: OpencodeState, entries: Entry[]): Reply | undefined {
  const reply = entries.findLast(isReply);
  if (reply?.completedAt === undefined) return undefined;
  // An interrupt or an error also ends the messages that were waiting behind the response.
  const cutShort = reply.outcome !== 'completed' && reply.completedAt >= seen.at;
  const afterUpkeep = entries.some(
    (each) => each.id === reply.parentId && each.kind === 'upkeep' && isAfter(each, seen),
  );
  return reply.parentId === seen.id || cutShort || afterUpkeep ? reply : undefined;
}

export function end({ state, facts }: Step, ending: Ending): Step {
  const compacted: Fact[] = state.running?.compacts && ending.outcome === 'completed' ? [{ type: 'compacted' }] : [];
  return { state: { ...state, running: undefined }, facts: [...facts, ...compacted, { type: 'ended', ending }] };
}

function endingOf({ seen, limit }: OpencodeState, entries: Entry[], last: Reply): Ending {
  // An interrupt between two requests leaves no mark.
  const { outcome = 'interrupted' } = last;
  if (limit && outcome !== 'completed') return { outcome: 'failed', text: limit };
  // When it compacts just after its answer, opencode has the model say something more.
  const answer = entries.filter(isReply).find((each) => each.parentId === seen.id && each.outcome === 'completed');
  return answer ? { outcome: 'completed', text: answer.text } : { outcome, text: last.text };
}

function take({ state, facts }: Step, { id, at, kind, text, choice }: UserMessage): Step {
  const { pending, running } = state;
  const ours = pending !== undefined && (pending.compacts ? kind === 'compact' : isMessageOf(pending.turnId, id));
  const typed = !ours && kind === 'prompt';
  const news: Fact[] = [];
  // Otherwise it would be taken for the receipt of the pending turn.
  if (ours || !running) news.push({ type: 'started', byItself: !ours && (kind === 'own' || pending !== undefined) });
  if (typed && !running) news.push({ type: 'prompt', text });
  return {
    state: {
      ...state,
      seen: { id, at },
      pending: ours ? undefined : pending,
      running: { ours: ours || running?.ours === true, compacts: kind === 'compact' },
      choice: typed ? choice : state.choice,
      limit: undefined,
    },
    facts: [...facts, ...news],
  };
}

export function applyReading(state: OpencodeState, { conversation, busy, limit, entries }: Reading): Step {
  if (conversation !== conversationOf(state)) return { state, facts: [] };
  let step: Step = { state: { ...state, followed: conversation }, facts: [] };
  for (const [index, entry] of entries.entries()) {
    if (isReply(entry) || entry.kind === 'upkeep' || !isAfter(entry, step.state.seen)) continue;
    // Another reading follows when its parts are there.
    if (entry.kind === 'empty' && index === entries.length - 1) return step;
    if (entry.kind === 'empty') continue;
    const before = entries.slice(0, index);
    const last = step.state.running ? lastWord(step.state, before) : undefined;
    // After a summary in mid-turn, opencode may store the prompt again.
    const goesOn = last?.summary && last.outcome === 'completed' && !step.state.running?.compacts;
    const wasOver = last?.outcome && !goesOn && last === before.at(-1) && (last.completedAt ?? Infinity) <= entry.at;
    if (wasOver) step = end(step, endingOf(step.state, before, last));
    step = take(step, entry);
  }
  const { running } = step.state;
  if (!running) return step;
  const last = busy ? undefined : lastWord(step.state, entries);
  if (last) return end(step, endingOf(step.state, entries, last));
  // opencode stores a message a moment before it gets busy, and reports idle a moment before it stores an error.
  const waiting = { ...running, stalled: !busy };
  // A person's turn is left to wait for the limit to lift.
  return { ...step, state: { ...step.state, running: waiting, limit: (running.ours && limit) || step.state.limit } };
}
