// A conversation's turns, as its transcript tells them. One ordered file cannot race with itself.
import type { Ending } from '../../model.ts';
import type { Fact, Observation } from '../provider.ts';
import { transcriptIn } from './folder.ts';
import { readReply, type Stop } from './reply.ts';
import { readUpdates, type Update } from './transcript.ts';

const KINDS =
  '(user|agent)_message_chunk|turn_completed|retry_state|subagent_(spawned|finished)|background_tasks|auto_compact_\\w+|hook_execution';

const USAGE_LIMIT = /status 402|usage[- ](limit|exhausted|balance)|out of credits|spending[- ]limit/i;

interface Turn {
  /** Where it starts in the transcript. */
  start: number;
  /** Where the model last stopped, while the turn goes on for the sake of subagents. */
  paused?: Stop;
  /** A subagent has finished, and Grok will prompt the model with its result. */
  wakes?: boolean;
  error?: string;
}

export interface Conversation {
  folder: string;
  /** The time from which on it is followed. What the transcript holds from before that is history. */
  since: number;
  /** How far the transcript has been read. */
  offset: number;
  turn?: Turn;
  /** The time at which the newest turn or compaction began. */
  promptedAt?: number;
  compacting?: boolean;
  /** The ids of those that are running. */
  subagents: string[];
  background: string[];
  limit?: string;
}

type Step = Observation<Conversation>;

export function endTurn(conversation: Conversation, ending: Ending): Step {
  const limit = ending.outcome === 'failed' && USAGE_LIMIT.test(ending.text) ? ending.text : undefined;
  return {
    state: { ...conversation, turn: undefined, compacting: undefined, limit },
    facts: [{ type: 'ended', ending }],
  };
}

export function completeTurn(conversation: Conversation, stop: Stop): Step {
  const { background } = conversation;
  const text = readReply(conversation, stop);
  return endTurn(conversation, { outcome: 'completed', text, ...(background.length > 0 && { background }) });
}

function failureOf({ stop_reason, agent_result, meta }: Update, turn: Turn | undefined): Ending {
  if (meta.cancellationCategory === 'HookDenied')
    return {
      outcome: 'failed',
      text: `A hook of yours blocked the message: ${meta.cancellationContext?.reason ?? ''}`,
    };
  if (stop_reason === 'cancelled') return { outcome: 'interrupted', text: '' };
  return { outcome: 'failed', text: agent_result ?? turn?.error ?? `Grok Build ended the turn: ${stop_reason}.` };
}

function onCompleted(conversation: Conversation, update: Update): Step {
  const { turn, subagents, compacting } = conversation;
  if (update.stop_reason !== 'end_turn') {
    const { state, facts = [] } = endTurn(conversation, failureOf(update, turn));
    // A message that is stopped while its hooks run is never recorded.
    return { state, facts: turn || compacting ? facts : [{ type: 'started' }, ...facts] };
  }
  if (!turn) return { state: conversation };
  const stop = { at: update.start, responses: update.usage?.modelCalls };
  if (subagents.length === 0 && !turn.wakes) return completeTurn(conversation, stop);
  return { state: { ...conversation, turn: { ...turn, paused: stop } } };
}

function onPrompt(conversation: Conversation, { start, content, _meta, meta }: Update): Step {
  const state = { ...conversation, turn: { start }, promptedAt: meta.agentTimestampMs, limit: undefined };
  if (conversation.turn) return { state };
  const started: Fact = { type: 'started', byItself: _meta?.hideFromScrollback };
  return { state, facts: [started, { type: 'prompt', text: content?.text ?? '' }] };
}

/** Outside a turn it is a /compact, and so a turn of its own. */
function onCompacting(conversation: Conversation): Step {
  const known = conversation.turn || conversation.compacting;
  return { state: { ...conversation, compacting: true }, facts: known ? [] : [{ type: 'started' }] };
}

function onCompacted(before: Conversation, ending: Ending): Step {
  const { state, facts = [] } = onCompacting(before);
  const compacted: Fact[] = ending.outcome === 'completed' ? [{ type: 'compacted' }] : [];
  const next = state.turn ? { state: { ...state, compacting: undefined } } : endTurn(state, ending);
  return { state: next.state, facts: [...facts, ...compacted, ...(next.facts ?? [])] };
}

function onSubagentFinished(conversation: Conversation, { subagent_id, will_wake }: Update): Step {
  const { turn } = conversation;
  const subagents = conversation.subagents.filter((id) => id !== subagent_id);
  return { state: { ...conversation, subagents, turn: turn && { ...turn, wakes: turn.wakes || will_wake } } };
}

function apply(state: Conversation, update: Update): Step {
  switch (update.sessionUpdate) {
    case 'user_message_chunk':
      return onPrompt(state, update);
    case 'turn_completed':
      return onCompleted(state, update);
    case 'retry_state':
      return { state: { ...state, turn: state.turn && { ...state.turn, error: update.reason ?? undefined } } };
    case 'subagent_spawned':
      return { state: { ...state, subagents: [...state.subagents, update.subagent_id ?? ''] } };
    case 'subagent_finished':
      return onSubagentFinished(state, update);
    case 'background_tasks': {
      const tasks = (update.tasks ?? []).filter(({ status }) => status === 'running');
      return { state: { ...state, background: tasks.map((task) => task.description ?? task.command ?? '') } };
    }
    case 'hook_execution':
      return update.event_name === 'pre_compact'
        ? onCompacting({ ...state, promptedAt: update.meta.agentTimestampMs })
        : { state };
    case 'auto_compact_completed':
      return onCompacted(state, { outcome: 'completed', text: '' });
    case 'auto_compact_failed':
    case 'auto_compact_cancelled':
      return state.compacting
        ? onCompacted(state, { outcome: 'failed', text: update.error ?? update.reason ?? '' })
        : { state };
    default:
      return { state };
  }
}

/** A turn's usage is a sum over its requests. Where it had several, Grok's count from before the last one has to do. */
const contextOf = ({ usage, tokens_after, meta }: Update): number | undefined =>
  usage?.modelCalls === 1 ? usage.totalTokens : (tokens_after ?? meta.totalTokens);

/** Reads on from where the conversation had got to. */
export function readOn(conversation: Conversation): Step {
  const { updates, end } = readUpdates(transcriptIn(conversation.folder), conversation.offset, KINDS);
  let state = { ...conversation, offset: end };
  const facts: Fact[] = [];
  for (const update of updates.filter(({ meta }) => meta.agentTimestampMs >= conversation.since)) {
    const next = apply(state, update);
    state = next.state;
    const contextTokens = contextOf(update);
    if (contextTokens) facts.push({ type: 'usage', usage: { contextTokens } });
    facts.push(...(next.facts ?? []));
  }
  return { state, facts };
}
