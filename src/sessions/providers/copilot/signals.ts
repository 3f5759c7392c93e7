// Copilot's state. The screen says that it is ready, a hook that a turn has begun and in which conversation, and that
// conversation's log all the rest.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Mode } from '../../../base/modes.ts';
import type { Details } from '../../model.ts';
import type { Screen } from '../../terminal/protocol.ts';
import { showing } from '../dialogs.ts';
import type { Dialog, Fact, Observation, Signal, Stance } from '../provider.ts';
import { type Conversation, conversationFrom, INTERRUPTED, Progress, type Turn } from './conversation.ts';
import { readEvents } from './events.ts';
import { readComposer, showsWork } from './input.ts';

export interface CopilotState {
  /** `trust`: the trust dialog is waiting for the owner. */
  phase: 'starting' | 'trust' | 'ready';
  hasTools: boolean;
  trusted: boolean;
  /** Whether the second half of the start, after a trust dialog that we answer ourselves, is still within its time. */
  pastTrust?: boolean;
  /** After a trust dialog it loads its servers a second time, and refuses a call that crosses with that. */
  reloading?: boolean;
  /** It is not ready before it has switched to manual approval. */
  narrowing: boolean;
  /** A person has typed since the last prompt. */
  typed?: boolean;
  baseMode: Mode;
  /** The folder that holds a folder for each conversation. */
  logs: string;
  conversation: Conversation;
}

/** A first message typed sooner may go to the model without maestro's tools. After this long it goes anyway. */
const TOOLS_PATIENCE_MS = 5000;
/** Copilot loads the folder's settings and servers only once it is trusted. */
const TRUST_PATIENCE_MS = 10_000;
/** A person may have opened a menu over the composer. */
const SETTLE_PATIENCE_MS = 10_000;

/** How long a turn may stay in a stage with nothing in the log, and what is wrong if it does. */
const PATIENCE: Partial<Record<Turn['stage'], { ms: number; fault?: string }>> = {
  // The user's own hooks for the prompt come first, and each may take 30 s.
  announced: {
    ms: 35_000,
    fault:
      'Copilot took the message, but its events.jsonl does not show it. A hook of yours may have blocked it, or this version may lack that log. Read the screen.',
  },
  stepped: {
    ms: 15_000,
    fault: 'Copilot went quiet and ran no agentStop hook. This version may lack the hook. Read the screen.',
  },
  // What wakes the model does so within milliseconds. Nothing tells that it will not, as when autopilot has run out.
  held: { ms: 3000 },
};

const POLICIES: Record<string, Mode> = { on: 'full', 'allow-all': 'full', auto: 'auto', assisted: 'auto' };
const MANUAL = ['off', 'manual'];

const hookSchema = z.object({
  sessionId: z.string().regex(/^[\w-]+$/),
  timestamp: z.number(),
  agentId: z.string().optional(),
  prompt: z.string().default(''),
  trigger: z.string().optional(),
});

export const asksForTrust = showing(/^│ Confirm folder trust +│$/);

const hasReloaded = showing(/^ \S MCP Servers reloaded/);

const logOf = ({ logs, conversation }: CopilotState): string => join(logs, conversation.id, 'events.jsonl');

function modeOf({ baseMode, conversation: { policy = 'off', agentMode, prompted } }: CopilotState): Mode | undefined {
  // Until then the log may still show a mode that the launch has undone.
  if (!prompted) return undefined;
  if (baseMode === 'full') return baseMode;
  if (!MANUAL.includes(policy)) return POLICIES[policy];
  return agentMode === 'plan' ? 'plan' : baseMode;
}

function detailsOf(state: CopilotState): Fact {
  const { id, model, title } = state.conversation;
  const details: Details = { conversationId: id, transcript: logOf(state), model, title, mode: modeOf(state) };
  return { type: 'details', details };
}

/** Catches up with the log, and `then` does more. */
function follow(before: CopilotState, then?: (progress: Progress) => void): Required<Observation<CopilotState>> {
  const progress = new Progress(before.conversation);
  const { conversation, facts } = progress;
  for (const { event, end } of readEvents(logOf(before), conversation.offset)) {
    if (event) progress.apply(event);
    conversation.offset = end;
  }
  then?.(progress);
  const state = { ...before, conversation };
  return { state, facts: conversation.offset > before.conversation.offset ? [detailsOf(state), ...facts] : facts };
}

function onHook(before: CopilotState, name: string | undefined, body: unknown): Observation<CopilotState> {
  const hook = hookSchema.safeParse(body).data;
  const compacts = name === 'compact';
  if (!hook || hook.agentId || (compacts && hook.trigger !== 'manual')) return { state: before };
  const { sessionId, timestamp, prompt } = hook;
  const byItself = prompt.startsWith('<system_notification>');
  if (sessionId !== before.conversation.id) {
    // Conversations that a person has left run on out of sight.
    if (byItself) return { state: before };
    const left = follow(before, (progress) => {
      progress.end(INTERRUPTED, Infinity);
      progress.settle();
    });
    const next = onHook({ ...before, conversation: conversationFrom(sessionId, timestamp) }, name, body);
    return { state: next.state, facts: [...left.facts, ...(next.facts ?? [])] };
  }
  return follow({ ...before, typed: undefined }, (progress) => {
    const { turn, endedAt } = progress.conversation;
    if (turn?.stage === 'held' && timestamp > turn.at && !compacts) turn.stage = 'running';
    // The log may have told of this turn first, and even of its end.
    if (turn || timestamp <= endedAt) return;
    progress.begin(compacts ? 'compacting' : 'announced', timestamp, byItself);
    // With no log there is nothing to compact, and nothing will say so.
    if (compacts && !existsSync(logOf(before))) progress.complete(timestamp);
  });
}

const settle = (state: CopilotState): Observation<CopilotState> => follow(state, (progress) => progress.settle());

const atRest = (state: CopilotState, screen: Screen): boolean =>
  readComposer(screen, state) !== 'hidden' && !showsWork(screen);

function onStartScreen(state: CopilotState, screen: Screen): CopilotState {
  if (asksForTrust(screen)) {
    const asked = { ...state, reloading: true };
    return state.trusted ? { ...asked, pastTrust: state.pastTrust ?? true } : { ...asked, phase: 'trust' };
  }
  const ready = atRest(state, screen) && (!state.narrowing || showing(/Manual Approval/)(screen));
  return { ...state, phase: ready ? 'ready' : 'starting' };
}

function onOverdue(state: CopilotState): Observation<CopilotState> {
  if (state.phase !== 'ready') return { state: { ...state, pastTrust: false } };
  const { turn, offset } = state.conversation;
  if (!turn) return settle({ ...state, hasTools: true, reloading: undefined });
  return follow(state, (progress) => {
    if (progress.conversation.offset > offset) return;
    const { fault } = PATIENCE[turn.stage] ?? {};
    if (fault) progress.end({ outcome: 'failed', text: fault }, turn.at);
    else progress.complete(turn.at);
  });
}

export function observe(state: CopilotState, signal: Signal): Observation<CopilotState> {
  switch (signal.type) {
    case 'screen':
      if (state.phase !== 'ready') return { state: onStartScreen(state, signal.screen) };
      if (state.reloading && hasReloaded(signal.screen)) return { state: { ...state, reloading: undefined } };
      return atRest(state, signal.screen) ? settle(state) : { state };
    case 'tools-listed':
      return { state: { ...state, hasTools: true } };
    case 'input':
      return { state: signal.typed ? { ...state, typed: true } : state };
    case 'hook':
      return onHook(state, signal.name, signal.body);
    case 'refresh':
      return follow(state);
    case 'exit':
      return settle(state);
    case 'overdue':
      return onOverdue(state);
    default:
      return { state };
  }
}

function dialogOf({ requests: [first, second] }: Conversation): Dialog | undefined {
  if (!first) return undefined;
  const { call: _call, ...dialog } = first;
  // Of several requests, only the screen can say which one an answer would go to.
  return second ? { ...dialog, text: '' } : dialog;
}

export function stance(state: CopilotState): Stance {
  const { phase, hasTools, conversation } = state;
  if (phase !== 'ready') {
    const dialog: Dialog | undefined = phase === 'trust' ? { kind: 'trust', text: '' } : undefined;
    const awaits = state.pastTrust ? { what: 'trust', ms: TRUST_PATIENCE_MS } : undefined;
    return { activity: 'starting', listening: false, dialog, awaits, watches: { screen: true } };
  }
  const { turn, subagents, offset, limit } = conversation;
  const dialog = dialogOf(conversation);
  const busy = { listening: false, dialog, watches: { file: logOf(state) } };
  if (turn) {
    const patience = dialog || (turn.stage === 'held' && subagents.length > 0) ? undefined : PATIENCE[turn.stage];
    const awaits = patience && { what: `${turn.stage} ${offset}`, ms: patience.ms };
    return { ...busy, activity: turn.stage === 'compacting' ? 'compacting' : 'working', awaits };
  }
  if (conversation.settling) {
    const watches = { ...busy.watches, screen: true };
    return { ...busy, activity: 'working', watches, awaits: { what: 'screen', ms: SETTLE_PATIENCE_MS } };
  }
  // A subagent that has outlived an interrupt may open a dialog at any moment, and the Enter would approve it.
  if (subagents.length > 0) return { ...busy, activity: 'working' };
  if (state.reloading) {
    const watches = { ...busy.watches, screen: true };
    return { ...busy, activity: 'starting', watches, awaits: { what: 'reload', ms: TRUST_PATIENCE_MS } };
  }
  if (!hasTools) return { ...busy, activity: 'starting', awaits: { what: 'tools', ms: TOOLS_PATIENCE_MS } };
  return { ...busy, activity: 'idle', listening: !dialog, limit };
}
