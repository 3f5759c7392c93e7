// Claude Code's state, from its status reports and hooks.
//
// Hooks carry the content: the receipt and the reply. Only the status says that a turn is over, because Stop also fires
// when another hook then sends the model back to work, and does not fire on an interrupt.
import * as z from 'zod';
import type { Mode } from '../../../base/modes.ts';
import type { Details, Ending } from '../../model.ts';
import { type Dialogs, firstDialog, trackDialogs } from '../dialogs.ts';
import type { Fact, Observation, Signal, Stance } from '../provider.ts';

/** Each hook that fires in a turn costs it about 5 ms. */
export const HOOK_EVENTS = ['UserPromptSubmit', 'Stop', 'StopFailure', 'PreCompact', 'PostCompact', 'SessionEnd'];

/** A first message typed sooner goes to the model without maestro's tools. After this long it goes anyway. */
const TOOLS_PATIENCE_MS = 5000;
const STOP_PATIENCE_MS = 5000;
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
  last_assistant_message: z.string().nullish(),
  background_tasks: z.array(z.object({ type: z.string(), description: z.string().default('') })).default([]),
});

type Hook = z.infer<typeof hookSchema>;

export interface ClaudeState {
  /** `finishing`: reported done, but the hook with the reply has not come. */
  phase: 'starting' | 'idle' | 'working' | 'compacting' | 'finishing' | 'exiting';
  hasTools: boolean;
  dialogs: Dialogs;
  /** The open turn. `ending` is what it comes to if nothing more happens; `extended` says that more will. */
  turn?: { promptId?: string; ending?: Ending; extended?: boolean };
  limit?: string;
}

export const INITIAL: ClaudeState = { phase: 'starting', hasTools: false, dialogs: {} };

const INTERRUPTED: Ending = { outcome: 'interrupted', text: '' };

function end(state: ClaudeState, ending: Ending): Observation<ClaudeState> {
  const facts: Fact[] = [{ type: 'ended', ending }];
  // Interrupted before the first token, Claude Code puts the prompt back in the composer.
  if (ending.outcome === 'interrupted') facts.push({ type: 'leftover' });
  const limit = ending.outcome === 'failed' && USAGE_LIMIT.test(ending.text) ? ending.text : state.limit;
  return { state: { ...state, phase: 'idle', turn: undefined, limit }, facts };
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
        return { state: state.phase === 'compacting' ? state : { ...state, phase: 'working' } };
      }
      return turn ? end(state, turn.ending ?? INTERRUPTED) : rest(state);
    case 'done':
      if (!turn) return rest(state);
      return turn.ending ? end(state, turn.ending) : { state: { ...state, phase: 'finishing' } };
    case 'idle':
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
    case 'UserPromptSubmit':
      return {
        state: { ...state, phase: 'working', turn: { promptId: hook.prompt_id }, dialogs: {}, limit: undefined },
        facts: [detailsOf(hook), { type: 'started', byItself: hook.prompt?.startsWith('<task-notification>') }],
      };
    case 'Stop':
      return onStop(state, hook);
    case 'StopFailure': {
      // Claude Code does not wait for this hook, so it can come after the status has ended its turn.
      if (!state.turn || state.turn.promptId !== hook.prompt_id) return { state };
      const ending: Ending = { outcome: 'failed', text: hook.last_assistant_message ?? '' };
      return firstDialog(state.dialogs) ? end(state, ending) : { state: { ...state, turn: { ...state.turn, ending } } };
    }
    case 'PreCompact':
      return { state: { ...state, phase: 'compacting' } };
    case 'PostCompact':
      return { state: state.phase === 'compacting' ? { ...state, phase: 'working' } : state };
    case 'SessionEnd': {
      const details = { conversationId: undefined, transcript: undefined };
      return { state, facts: hook.reason === 'clear' ? [{ type: 'details', details }] : [] };
    }
    default:
      return { state };
  }
}

export function observe(state: ClaudeState, signal: Signal): Observation<ClaudeState> {
  switch (signal.type) {
    case 'status':
      return onStatus(state, signal.fields);
    case 'hook': {
      const hook = hookSchema.safeParse(signal.body).data;
      return hook ? onHook(state, hook) : { state };
    }
    case 'tools-listed':
      return { state: { ...state, hasTools: true } };
    case 'overdue':
      return state.phase === 'finishing'
        ? end(state, { outcome: 'failed', text: 'Claude Code finished, but its Stop hook did not bring the reply.' })
        : { state: { ...state, hasTools: true } };
    default:
      return { state };
  }
}

export function stance({ phase, hasTools, dialogs, limit }: ClaudeState): Stance {
  const question = firstDialog(dialogs);
  const busy = { listening: false, question };
  if (phase === 'starting' || phase === 'compacting') return { ...busy, activity: phase };
  if (phase === 'finishing') return { ...busy, activity: 'working', awaits: { ms: STOP_PATIENCE_MS } };
  if (phase !== 'idle') return { ...busy, activity: 'working' };
  if (!hasTools) return { ...busy, activity: 'starting', awaits: { ms: TOOLS_PATIENCE_MS } };
  // A failed sign-in is reported as a dialog, but the composer is there and the next message tries again.
  return { activity: 'idle', listening: !question || question.kind === 'auth', question, limit };
}
