// Grok's state. Hooks say which conversation is on the screen and when a dialog opens; the transcript says the rest.
import { basename } from 'node:path';
import * as z from 'zod';
import type { Mode } from '../../../base/modes.ts';
import type { Ending } from '../../model.ts';
import type { Screen } from '../../terminal/protocol.ts';
import type { Fact, Observation, Signal, Stance } from '../provider.ts';
import { announcedCard, type Card, describeCard, followCard } from './cards.ts';
import {
  type Choice,
  eventsIn,
  findFolder,
  hasServersSince,
  ignoredChoice,
  readDetails,
  summaryIn,
  transcriptIn,
} from './folder.ts';
import { modeInEffect } from './modes.ts';
import { showsCard, showsReady, showsTrust } from './screen.ts';
import { type Conversation, completeTurn, endTurn, readOn } from './turns.ts';

/** How long each thing that is due may take. */
const PATIENCE_MS = {
  /** A first message typed sooner goes without maestro's tools, or with another effort. */
  setup: 5000,
  /** Or tells the model not to use a registered server. This stays within the default time for a start. */
  servers: 8000,
  /** For an announced dialog to be drawn and described. One that Grok answers by itself never is. */
  card: 2000,
  /** For the model to be prompted with a subagent's result. */
  wake: 3000,
  /** After this long with nothing new, the screen is looked at for a dialog that no hook has announced. */
  quiet: 5000,
  /** For the record of a /compact, once the screen is ready again. One that failed or was interrupted leaves none. */
  compacted: 2000,
};

const hookSchema = z.object({
  hook_event_name: z.string(),
  sessionId: z.string(),
  timestamp: z.string(),
  permissionMode: z.string().default(''),
  notificationType: z.string().default(''),
  message: z.string().default(''),
});

type Hook = z.infer<typeof hookSchema>;

export interface GrokState {
  /** The folder of all conversations. */
  store: string;
  /** What the process may do while Grok calls its mode `default`. */
  baseMode: Mode;
  /** What was asked for at the launch, until the first turn. */
  wanted?: Choice;
  trusted?: boolean;
  asksForTrust?: boolean;
  hasTools?: boolean;
  /** When it was launched, for as long as registered MCP servers may still be connecting. */
  serversSince?: number;
  /** Start-up is over. */
  ready?: boolean;
  conversation?: Conversation;
  card?: Card;
  /** A /compact is still open, though the screen is ready. */
  stoppedCompacting?: boolean;
  /** The look at the screen for the silence at this offset of the transcript. */
  look?: { offset: number; done?: boolean };
}

type Step = Observation<GrokState>;

const NO_END: Ending = {
  outcome: 'failed',
  text: 'Grok Build is idle, but its transcript does not say how the turn ended. This version may not record that. Read the screen.',
};

const NOT_COMPACTED: Ending = { outcome: 'failed', text: 'Grok Build did not compact. Its screen says why.' };

const LEFT: Ending = { outcome: 'interrupted', text: 'The terminal went on to another conversation.' };

const NO_CONTEXT: Fact = { type: 'usage', usage: { contextTokens: undefined } };

const isBusy = (conversation?: Conversation): boolean => Boolean(conversation?.turn || conversation?.compacting);

/** Whether a /compact is running. A compaction inside a turn ends with that turn at the latest. */
const onlyCompacts = (conversation?: Conversation): boolean => Boolean(conversation?.compacting && !conversation.turn);

function then({ state, facts = [] }: Step, next: (state: GrokState) => Step): Step {
  const step = next(state);
  return { state: step.state, facts: [...facts, ...(step.facts ?? [])] };
}

function withConversation(state: GrokState, { state: conversation, facts = [] }: Observation<Conversation>): Step {
  const has = (type: Fact['type']): boolean => facts.some((fact) => fact.type === type);
  const over = has('ended') && !conversation.turn && conversation.subagents.length === 0;
  const card = state.card && !over ? describeCard(state.card, conversation, state.store) : undefined;
  const wanted = has('started') ? undefined : state.wanted;
  const { folder } = conversation;
  const connecting = !state.ready && state.serversSince && !hasServersSince(folder, state.serversSince);
  const serversSince = connecting ? state.serversSince : undefined;
  const ready =
    state.ready || has('started') || (state.hasTools && !connecting && !ignoredChoice(folder, wanted ?? {}));
  const stoppedCompacting = has('ended') ? undefined : state.stoppedCompacting;
  return { state: { ...state, conversation, card, wanted, ready, serversSince, stoppedCompacting }, facts };
}

const catchUp = (state: GrokState): Step =>
  state.conversation ? withConversation(state, readOn(state.conversation)) : { state };

const abandon = (state: GrokState, ending: Ending): Step =>
  state.conversation && isBusy(state.conversation)
    ? withConversation(state, endTurn(state.conversation, ending))
    : { state };

function follow(before: GrokState, { sessionId, timestamp }: Hook): Step {
  if (basename(before.conversation?.folder ?? '') === sessionId) return { state: before };
  const folder = findFolder(before.store, sessionId);
  if (!folder) return { state: before };
  const conversation = {
    folder,
    since: Date.parse(timestamp),
    offset: 0,
    subagents: [],
    background: [],
  };
  const details = { conversationId: sessionId, transcript: transcriptIn(folder), title: undefined };
  return then(abandon(before, LEFT), (state) => ({
    state: { ...state, conversation, asksForTrust: undefined, card: undefined, look: undefined },
    facts: [{ type: 'details', details }, ...(state.conversation ? [NO_CONTEXT] : [])],
  }));
}

function onNotification(state: GrokState, { notificationType, message, sessionId, timestamp }: Hook): Step {
  const card = announcedCard(notificationType, message, timestamp);
  if (card) return { state: { ...state, card } };
  const { folder = '', turn, promptedAt = 0 } = state.conversation ?? {};
  const rests = notificationType === 'idle_prompt' && basename(folder) === sessionId;
  const stuck = rests && !turn?.paused && promptedAt < Date.parse(timestamp);
  return stuck ? abandon(state, NO_END) : { state };
}

function onHook(state: GrokState, hook: Hook): Step {
  const mode = modeInEffect(hook.permissionMode, state.baseMode);
  const step = hook.hook_event_name === 'Notification' ? onNotification(state, hook) : follow(state, hook);
  return { state: step.state, facts: [...(step.facts ?? []), { type: 'details', details: mode ? { mode } : {} }] };
}

function onScreen(state: GrokState, screen: Screen): Step {
  const { conversation, card, look } = state;
  if (!conversation) return { state: { ...state, asksForTrust: showsTrust(screen) } };
  if (card) return catchUp({ ...state, card: followCard(card, screen) });
  if (onlyCompacts(conversation)) return { state: { ...state, stoppedCompacting: showsReady(screen) } };
  if (!look || look.done) return { state };
  const unannounced: Card = { dialog: { kind: 'screen', text: '' }, seen: true, described: true };
  return { state: { ...state, look: { ...look, done: true }, card: showsCard(screen) ? unannounced : undefined } };
}

function dueOf({
  conversation,
  ready,
  serversSince,
  card,
  look,
  stoppedCompacting,
}: GrokState): keyof typeof PATIENCE_MS | undefined {
  if (!conversation) return undefined;
  if (!ready) return serversSince ? 'servers' : 'setup';
  if (card) return card.seen && card.described ? undefined : 'card';
  if (stoppedCompacting) return 'compacted';
  const { turn, subagents, offset } = conversation;
  if (turn?.paused && subagents.length === 0) return 'wake';
  return turn && look?.offset !== offset ? 'quiet' : undefined;
}

function onOverdue(state: GrokState): Step {
  const { conversation, card } = state;
  if (!conversation) return { state };
  switch (dueOf(state)) {
    case 'servers':
    case 'setup':
      return { state: { ...state, ready: true } };
    case 'card':
      return { state: { ...state, card: card?.seen ? { ...card, described: true } : undefined, look: undefined } };
    case 'wake':
      return withConversation(state, completeTurn(conversation, conversation.turn?.paused ?? { at: 0 }));
    case 'compacted':
      return abandon(state, NOT_COMPACTED);
    case 'quiet':
      return { state: { ...state, look: { offset: conversation.offset } } };
    default:
      return { state };
  }
}

export function observe(state: GrokState, signal: Signal): Step {
  switch (signal.type) {
    case 'hook': {
      const hook = hookSchema.safeParse(signal.body).data;
      return hook
        ? then(
            then(catchUp(state), (now) => onHook(now, hook)),
            catchUp,
          )
        : { state };
    }
    case 'tools-listed':
      return catchUp({ ...state, hasTools: true });
    case 'refresh':
      return then(catchUp(state), (now) => ({
        state: now,
        facts: now.conversation && readDetails(now.conversation.folder),
      }));
    case 'screen':
      return onScreen(state, signal.screen);
    case 'overdue':
      return then(catchUp(state), (now) => (dueOf(now) === dueOf(state) ? onOverdue(now) : { state: now }));
    case 'exit':
      return catchUp(state);
    default:
      return { state };
  }
}

export function stance(state: GrokState): Stance {
  const { conversation, asksForTrust, ready, card, look } = state;
  if (!conversation) {
    const dialog = asksForTrust ? ({ kind: 'trust', text: '' } as const) : undefined;
    return { activity: 'starting', listening: false, dialog, watches: { screen: !state.trusted } };
  }
  const { folder, turn, compacting, offset, limit } = conversation;
  const due = dueOf(state);
  const awaits = due && { what: `${due} ${due === 'quiet' ? offset : (card?.dialog.ref ?? '')}`, ms: PATIENCE_MS[due] };
  const file = due === 'servers' ? eventsIn(folder) : summaryIn(folder);
  if (!ready) return { activity: 'starting', listening: false, awaits, watches: { file } };
  return {
    activity: compacting ? 'compacting' : turn || card ? 'working' : 'idle',
    listening: !isBusy(conversation) && !card,
    dialog: card?.seen && card.described ? card.dialog : undefined,
    limit,
    awaits,
    watches: {
      file: transcriptIn(folder),
      screen: Boolean(card || (look && !look.done)) || onlyCompacts(conversation),
    },
  };
}
