// Claude Code's state, from its status reports and hooks.
//
// Hooks carry the content: the receipt and the reply. Only the status says that a turn is over, because Stop also fires
// when another hook then sends the model back to work, and does not fire on an interrupt.
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { Mode } from '../../../base/modes.ts';
import type { Details, Ending } from '../../model.ts';
import { type Dialogs, firstDialog, trackDialogs } from '../dialogs.ts';
import type { Fact, Observation, Signal, Stance, Windows } from '../provider.ts';
import { readReset } from './limit.ts';
import { ALLOWED, isMaestroCall, type Request, requestOf } from './requests.ts';
import { readStatusFile } from './status-line.ts';

/** Each hook that fires in a turn costs it about 5 ms. */
export const HOOK_EVENTS = ['UserPromptSubmit', 'Stop', 'StopFailure', 'PreCompact', 'PostCompact', 'SessionEnd'];

/** A first message typed sooner goes to the model without maestro's tools. After this long it goes anyway. */
const TOOLS_PATIENCE_MS = 5000;
const STOP_PATIENCE_MS = 2000;
/** The report of a dialog and the hook that describes it come within milliseconds, if the hook comes at all. */
const REQUEST_PATIENCE_MS = 500;
/** How the status reads when the turn is over and only background commands keep it at `working`. */
const ONLY_BACKGROUND = /^\d+ [\w ,]+ still running$/;
/** Background work that may run for ever. Any other kind reports back, and its turn lasts until then. */
const DETACHED_TASKS = ['shell', 'monitor'];
const USAGE_LIMIT = /hit your .*limit/;

const MODES: Record<string, Mode> = {
  plan: 'plan',
  default: 'ask',
  manual: 'ask',
  dontAsk: 'ask',
  acceptEdits: 'edits',
  auto: 'auto',
  bypassPermissions: 'full',
};

const hookSchema = z.object({
  hook_event_name: z.string(),
  session_id: z.string().optional(),
  transcript_path: z.string().optional(),
  permission_mode: z.string().optional(),
  model: z.string().optional(),
  agent_id: z.string().optional(),
  prompt: z.string().optional(),
  prompt_id: z.string().optional(),
  reason: z.string().optional(),
  tool_name: z.string().default(''),
  tool_input: z.unknown().optional(),
  last_assistant_message: z.string().nullish(),
  background_tasks: z.array(z.object({ type: z.string(), description: z.string().default('') })).default([]),
});

type Hook = z.infer<typeof hookSchema>;

export interface ClaudeState {
  /** `finishing`: reported done, but the hook with the reply has not come. */
  phase: 'starting' | 'idle' | 'working' | 'compacting' | 'finishing' | 'exiting';
  hasTools: boolean;
  dialogs: Dialogs;
  /** The requests for permission that are held open, oldest first. */
  requests: Request[];
  /** No request will come for the dialog that is open. */
  bare?: boolean;
  /** A question is about to open, and would take a paste for its answer. */
  asking?: boolean;
  statusFile?: string;
  /** The open turn. `ending` is what it comes to if nothing more happens; `extended` says that more will. */
  turn?: { promptId?: string; ending?: Ending; extended?: boolean };
  /** The status has said `working` since the last turn ended. Of a turn that is over within a frame, it says nothing. */
  reported?: boolean;
  limit?: string;
  /** `unread` while the transcript, which trails the status, may still tell. */
  reset?: number | 'unread';
  transcript?: string;
  windows?: Windows;
  home?: string;
}

export const INITIAL: ClaudeState = { phase: 'starting', hasTools: false, dialogs: {}, requests: [] };

const INTERRUPTED: Ending = { outcome: 'interrupted', text: '' };

const NO_REPLY: Ending = {
  outcome: 'failed',
  text: 'Claude Code ended the turn, and no Stop hook brought a reply. A hook of yours may have blocked the message, or this version may lack the hook. Read the screen.',
};

function end(state: ClaudeState, ending: Ending): Observation<ClaudeState> {
  const limited = (ending.outcome === 'failed' && USAGE_LIMIT.test(ending.text)) || undefined;
  const facts: Fact[] = [{ type: 'ended', ending, limited }];
  // Interrupted before the first token, or blocked by a hook, Claude Code puts the prompt back in the composer.
  if (ending.outcome === 'interrupted' || ending === NO_REPLY) facts.push({ type: 'leftover' });
  const rested: ClaudeState = { ...state, phase: 'idle', turn: undefined, asking: undefined, reported: undefined };
  return { state: limited ? withReset({ ...rested, limit: ending.text, reset: 'unread' }) : rested, facts };
}

function withReset(state: ClaudeState, lastLook = false): ClaudeState {
  const { reset, transcript, limit = '' } = state;
  return reset === 'unread'
    ? { ...state, reset: transcript ? (readReset(transcript, limit) ?? (lastLook ? undefined : reset)) : undefined }
    : state;
}

function refresh(state: ClaudeState): Observation<ClaudeState> {
  const { facts = [], windows } = state.statusFile ? readStatusFile(state.statusFile) : {};
  // The file is written anew at each redraw, with what was last heard.
  const isNews = windows && !isDeepStrictEqual({ ...windows, at: 0 }, { ...state.windows, at: 0 });
  return { state: withReset(isNews ? { ...state, windows } : state), facts };
}

/** Back at the prompt with no turn open: start-up, or a local command, has finished. */
const rest = (state: ClaudeState): Observation<ClaudeState> =>
  state.phase === 'working' || state.phase === 'compacting'
    ? end(state, { outcome: 'completed', text: '' })
    : { state: { ...state, phase: 'idle' } };

function onStatus(before: ClaudeState, fields: Record<string, string>): Observation<ClaudeState> {
  const { id, kind, msg = '' } = fields;
  const trust = msg === 'trust this folder' ? ({ kind: 'trust' } as const) : {};
  const state = { ...before, dialogs: trackDialogs(before.dialogs, fields, trust) };
  if (id) return { state };
  const { turn } = state;
  const failure = turn?.ending?.outcome === 'failed' ? turn.ending : undefined;
  switch (fields.state) {
    case 'working':
      if (!ONLY_BACKGROUND.test(msg) || turn?.extended) {
        return { state: { ...state, reported: true, phase: state.phase === 'compacting' ? state.phase : 'working' } };
      }
      return turn ? end(state, turn.ending ?? INTERRUPTED) : rest(state);
    case 'done':
      if (!turn) return rest(state);
      return turn.ending ? end(state, turn.ending) : { state: { ...state, phase: 'finishing' } };
    case 'idle':
      if (!turn && state.phase === 'compacting') {
        // It had too little to compact, or was interrupted and has the command back in its composer.
        const rested = rest(state);
        return { ...rested, facts: [...(rested.facts ?? []), { type: 'leftover' }] };
      }
      return turn ? end(state, failure ?? INTERRUPTED) : rest(state);
    case 'error':
      return end(state, failure ?? { outcome: 'failed', text: msg });
    case 'blocked':
      return failure || (turn && kind === 'auth') ? end(state, failure ?? { outcome: 'failed', text: msg }) : { state };
    case 'clear':
      return { state: { ...state, phase: 'exiting' } };
    default:
      return { state };
  }
}

/** A request that was allowed in the terminal stays open, so the end of its dialog has to release it. */
function onReport(before: ClaudeState, fields: Record<string, string>): Observation<ClaudeState> {
  const { state, facts = [] } = onStatus(before, fields);
  if (firstDialog(state.dialogs)) return { state: { ...state, asking: undefined }, facts };
  if (!firstDialog(before.dialogs) && state.phase !== 'idle') return { state, facts };
  const released = state.requests.map(({ post }): Fact => ({ type: 'released', post }));
  return { state: { ...state, requests: [], bare: undefined }, facts: [...facts, ...released] };
}

function onRequest(
  state: ClaudeState,
  { tool_name, tool_input, agent_id }: Hook,
  post: number,
): Observation<ClaudeState> {
  if (isMaestroCall(tool_name, tool_input)) return { state, facts: [{ type: 'released', post, body: ALLOWED }] };
  // A subagent's dialog is not drawn until its hook has returned, so holding it would hide it from the person.
  if (agent_id) return { state: { ...state, bare: true }, facts: [{ type: 'released', post }] };
  return { state: { ...state, requests: [...state.requests, requestOf(post, tool_name, tool_input)] } };
}

function detailsOf(hook: Hook): Fact {
  const details: Details = { conversationId: hook.session_id, transcript: hook.transcript_path };
  if (hook.model) details.model = hook.model;
  if (hook.permission_mode) details.mode = MODES[hook.permission_mode];
  return { type: 'details', details };
}

function onStop(state: ClaudeState, hook: Hook): Observation<ClaudeState> {
  const tasks = hook.background_tasks;
  const background = tasks.filter(({ type }) => DETACHED_TASKS.includes(type)).map(({ description }) => description);
  const ending: Ending = { outcome: 'completed', text: hook.last_assistant_message ?? '' };
  if (background.length > 0) ending.background = background;
  const turn = { ...state.turn, ending, extended: tasks.length > background.length };
  const next = state.phase === 'finishing' ? end(state, ending) : { state: { ...state, turn } };
  const unannounced: Fact[] = state.turn ? [] : [{ type: 'started', byItself: true }];
  return { state: next.state, facts: [detailsOf(hook), ...unannounced, ...(next.facts ?? [])] };
}

function onHook(state: ClaudeState, hook: Hook): Observation<ClaudeState> {
  if (hook.agent_id) return { state };
  switch (hook.hook_event_name) {
    case 'UserPromptSubmit': {
      // A message that joins a turn can be confirmed after a dialog has opened.
      const dialogs = firstDialog(state.dialogs)?.kind === 'auth' ? {} : state.dialogs;
      return {
        state: {
          ...state,
          phase: 'working',
          turn: { promptId: hook.prompt_id },
          dialogs,
          limit: undefined,
          reset: undefined,
          transcript: hook.transcript_path,
        },
        facts: [
          detailsOf(hook),
          { type: 'started', byItself: hook.prompt?.startsWith('<task-notification>') },
          { type: 'prompt', text: hook.prompt ?? '' },
        ],
      };
    }
    case 'Stop':
      return onStop(state, hook);
    case 'StopFailure': {
      // Claude Code does not wait for this hook, so it can come after the status has ended its turn.
      if (!state.turn || state.turn.promptId !== hook.prompt_id) return { state };
      const ending: Ending = { outcome: 'failed', text: hook.last_assistant_message ?? '' };
      return firstDialog(state.dialogs) ? end(state, ending) : { state: { ...state, turn: { ...state.turn, ending } } };
    }
    case 'PreToolUse':
      return { state: { ...state, asking: true } };
    case 'PreCompact':
      return { state: { ...state, phase: 'compacting' } };
    case 'PostCompact':
      return {
        state: state.phase === 'compacting' ? { ...state, phase: 'working' } : state,
        facts: [{ type: 'compacted' }],
      };
    case 'SessionEnd': {
      const details = { conversationId: undefined, transcript: undefined, title: undefined };
      return { state, facts: hook.reason === 'clear' ? [{ type: 'details', details }] : [] };
    }
    default:
      return { state };
  }
}

function onOverdue(state: ClaudeState): Observation<ClaudeState> {
  if (state.phase === 'finishing') return end(state, NO_REPLY);
  if (stance(state).awaits?.what === 'reset') return { state: withReset(state, true) };
  if (stance(state).awaits?.what === 'status') return state.turn?.ending ? end(state, state.turn.ending) : rest(state);
  return { state: stance(state).awaits?.what === 'request' ? { ...state, bare: true } : { ...state, hasTools: true } };
}

export function observe(state: ClaudeState, signal: Signal): Observation<ClaudeState> {
  switch (signal.type) {
    case 'status':
      return onReport(state, signal.fields);
    case 'hook': {
      const { post } = signal;
      const hook = hookSchema.safeParse(signal.body).data;
      if (!hook) return { state, facts: post ? [{ type: 'released', post }] : [] };
      return post ? onRequest(state, hook, post) : onHook(state, hook);
    }
    case 'hook-closed':
      return { state: { ...state, requests: state.requests.filter(({ post }) => post !== signal.post) } };
    case 'tools-listed':
      return { state: { ...state, hasTools: true } };
    case 'refresh':
      return refresh(state);
    case 'overdue':
      return onOverdue(state);
    default:
      return { state };
  }
}

export function stance({
  phase,
  hasTools,
  dialogs,
  requests,
  bare,
  asking,
  turn,
  reported,
  limit,
  reset,
  transcript,
  statusFile,
}: ClaudeState): Stance {
  const shown = firstDialog(dialogs);
  const requested = shown?.kind === 'permission' || shown?.kind === 'question';
  // An answer goes to the request that the question describes, whichever of several the terminal shows.
  const dialog = (requested && requests.at(-1)?.dialog) || shown;
  const busy = { listening: false, dialog };
  if (requested && requests.length === 0 && !bare && phase !== 'starting')
    return { listening: false, activity: 'working', awaits: { what: 'request', ms: REQUEST_PATIENCE_MS } };
  const status = { what: 'status', ms: STOP_PATIENCE_MS };
  if (phase === 'compacting') return { ...busy, activity: phase, awaits: turn || reported ? undefined : status };
  if (phase === 'starting') return { ...busy, activity: phase };
  if (phase === 'finishing') return { ...busy, activity: 'working', awaits: { what: 'reply', ms: STOP_PATIENCE_MS } };
  if (turn?.ending && !turn.extended && !reported) return { ...busy, activity: 'working', awaits: status };
  if (phase !== 'idle')
    return { ...busy, activity: 'working', steerable: phase === 'working' && !!turn && !dialog && !asking };
  if (!hasTools) return { ...busy, activity: 'starting', awaits: { what: 'tools', ms: TOOLS_PATIENCE_MS } };
  if (reset === 'unread') {
    const awaits = { what: 'reset', ms: STOP_PATIENCE_MS };
    return { listening: false, activity: 'working', awaits, watches: { file: transcript } };
  }
  // A failed sign-in is reported as a dialog, but the composer is there and the next message tries again.
  return {
    activity: 'idle',
    listening: !dialog || dialog.kind === 'auth',
    dialog,
    limit,
    limitResetsAt: reset,
    trailingFile: statusFile,
  };
}
