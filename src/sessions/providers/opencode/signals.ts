// opencode's state machine. Its TUI plugin says what is on the screen, and its connection says the rest.
import * as z from 'zod';
import { showing } from '../dialogs.ts';
import type { Dialog, Fact, Observation, Signal, Stance } from '../provider.ts';
import { applyReading, end } from './progress.ts';
import type { OpencodeEvent, OpencodeState } from './state.ts';

/** A start takes 4 s of a whole core, and no dialog comes before the TUI. `sessions.startupSeconds` counts after this. */
const START_MS = 60_000;
const SERVER_MS = 20_000;
const STALL_MS = 10_000;
/** In mode `full`, the TUI allows each request by itself, unless a person has switched that off. */
const AUTO_APPROVAL_MS = 5000;

const isDrawn = showing(/Ask anything|\bcommands\s*$/);

const reportSchema = z.object({
  conversation: z.string().optional(),
  /** Set in answer to a command of ours: whether the TUI has it. */
  ran: z.object({ turnId: z.string(), known: z.boolean() }).optional(),
});

function onReport(before: OpencodeState, body: unknown): Observation<OpencodeState> {
  const report = reportSchema.safeParse(body).data;
  if (!report) return { state: before };
  const { conversation, ran } = report;
  const state: OpencodeState = { ...before, tui: 'ready', shown: conversation };
  if (!ran || ran.turnId !== state.pending?.turnId) return { state };
  const ended: Fact = {
    type: 'ended',
    ending: ran.known
      ? { outcome: 'completed', text: '', note: 'The screen shows what the command did.' }
      : { outcome: 'failed', text: 'opencode has no such command on this screen.' },
  };
  // If a person has started a turn meanwhile, the command shares its result.
  return { state: { ...state, pending: undefined }, facts: [{ type: 'started' }, ...(state.running ? [] : [ended])] };
}

function onEvent(state: OpencodeState, event: OpencodeEvent): Observation<OpencodeState> {
  const { pending, running } = state;
  switch (event.type) {
    case 'disconnected':
      return { state: { ...state, connected: false } };
    case 'connected': {
      const next = { ...state, connected: true, late: state.late === 'server' ? undefined : state.late };
      if (!pending || pending.turnId !== event.inherited) return { state: next };
      return { state: { ...next, pending: undefined }, facts: [{ type: 'returned', turnId: pending.turnId }] };
    }
    case 'reading':
      return applyReading(state, event.reading);
    case 'dialog':
      return { state: { ...state, dialog: event.dialog } };
    case 'described':
      return {
        state,
        facts: [
          { type: 'details', details: event.details },
          { type: 'usage', usage: event.usage },
        ],
      };
    case 'error':
      return { state: { ...state, running: running && { ...running, error: event.text } } };
    case 'posting': {
      const { messageId } = event;
      const posted = messageId ?? state.posted;
      return { state: { ...state, posted, pending: pending && { ...pending, compacts: !messageId } } };
    }
    case 'undelivered':
      return { state: { ...state, pending: undefined } };
  }
}

function awaited({ tui, connected, running, dialog, spec, seen }: OpencodeState): Stance['awaits'] {
  if (tui !== 'ready') return tui === 'starting' ? { what: 'start', ms: START_MS } : undefined;
  if (!connected) return { what: 'server', ms: SERVER_MS };
  if (dialog?.kind === 'permission' && spec.mode === 'full') return { what: `${dialog.ref}`, ms: AUTO_APPROVAL_MS };
  return running?.stalled ? { what: `reply to ${seen.id}`, ms: STALL_MS } : undefined;
}

function onOverdue(state: OpencodeState): Observation<OpencodeState> {
  const what = awaited(state)?.what;
  if (!what?.startsWith('reply')) return { state: { ...state, late: what } };
  const text = state.running?.error ?? 'opencode took the message, and stopped without answering it.';
  return end({ state, facts: [] }, { outcome: 'failed', text });
}

export function observe(state: OpencodeState, signal: Signal): Observation<OpencodeState> {
  switch (signal.type) {
    case 'hook':
      return onReport(state, signal.body);
    case 'event':
      return onEvent(state, signal.body as OpencodeEvent);
    case 'input':
      return { state: signal.turnId ? { ...state, pending: { turnId: signal.turnId } } : state };
    case 'screen':
      return { state: state.tui === 'starting' && isDrawn(signal.screen) ? { ...state, tui: 'drawn' } : state };
    case 'overdue':
      return onOverdue(state);
    default:
      return { state };
  }
}

const NO_SERVER: Dialog = {
  kind: 'screen',
  text: '',
  hint: "opencode's HTTP server does not answer as expected. This version may lack a signal that maestro relies on.",
};

export function stance(state: OpencodeState): Stance {
  const { tui, connected, running, shown, followed, late, limit } = state;
  const due = awaited(state);
  const awaits = due?.what === late ? undefined : due;
  const asking = awaits && awaits.what === state.dialog?.ref ? undefined : state.dialog;
  const open = connected && !state.dialog && shown === followed;
  const atRest = connected ? 'idle' : 'starting';
  return {
    activity: running ? (running.compacts ? 'compacting' : 'working') : atRest,
    listening: open && !running,
    steerable: open && running?.compacts === false && !limit,
    checksComposer: 'never',
    dialog: !connected && late === 'server' ? NO_SERVER : asking,
    limit,
    awaits,
    watches: { screen: tui === 'starting' },
  };
}
