// Codex's state. Status reports say when a turn starts and ends, and the rollout says how.
import * as z from 'zod';
import type { Ending, Question } from '../../model.ts';
import { type Dialogs, firstDialog, trackDialogs } from '../dialogs.ts';
import type { Fact, Observation, Signal, Stance } from '../provider.ts';
import { type Rollout, readRollout } from './rollout.ts';

/** A Codex hook starts a process, so none of these fires in an ordinary turn. */
export const HOOK_EVENTS = ['SessionStart', 'PermissionRequest', 'PreCompact', 'PostCompact'];

const ROLLOUT_PATIENCE_MS = 5000;

const hookSchema = z.object({
  hook_event_name: z.string(),
  session_id: z.string().optional(),
  transcript_path: z.string().nullish(),
  agent_id: z.string().optional(),
  tool_name: z.string().optional(),
  tool_input: z.unknown().optional(),
});

const commandInput = z.object({ command: z.string() });

export interface CodexState {
  /** `finishing`: the status says that the turn is over, but the rollout does not yet. */
  phase: 'starting' | 'idle' | 'working' | 'compacting' | 'finishing' | 'exiting';
  dialogs: Dialogs;
  rollout?: Rollout;
  /** What the next permission dialog is about. Its status report does not say. */
  request?: string;
  limit?: string;
}

export const INITIAL: CodexState = { phase: 'starting', dialogs: {} };

const NO_REPLY: Ending = {
  outcome: 'failed',
  text: 'Codex finished, but maestro could not find the reply in its transcript. Read the screen.',
};

function end(state: CodexState, ending: Ending): Observation<CodexState> {
  const { rollout } = state;
  return {
    state: {
      ...state,
      phase: 'idle',
      limit: rollout?.limited ? ending.text : undefined,
      rollout: rollout && { path: rollout.path, offset: rollout.offset },
    },
    facts: [{ type: 'ended', ending }],
  };
}

/** Catches up with the rollout, and ends a finishing turn if it tells how, or else with `fallback`. */
function refresh(before: CodexState, fallback?: Ending): Observation<CodexState> {
  const rollout = before.rollout && readRollout(before.rollout);
  const state = { ...before, rollout };
  const details: Fact[] = rollout?.details ? [{ type: 'details', details: rollout.details }] : [];
  const ending = rollout?.ending ?? (rollout?.open ? undefined : fallback);
  const next = state.phase === 'finishing' && ending ? end(state, ending) : { state };
  return { state: next.state, facts: [...details, ...(next.facts ?? [])] };
}

function describeDialog({ request }: CodexState, { id, kind }: Record<string, string>): Partial<Question> {
  if (id === 'startup/trust') return { kind: 'trust' };
  return kind === 'permission' && request ? { text: request } : {};
}

function onStatus(before: CodexState, fields: Record<string, string>): Observation<CodexState> {
  const state = { ...before, dialogs: trackDialogs(before.dialogs, fields, describeDialog(before, fields)) };
  if (fields.id || fields.state === 'blocked') return { state };
  if (fields.state === 'clear') return { state: { ...state, phase: 'exiting' } };
  if (fields.state === 'working') {
    if (state.phase === 'finishing') return { state: { ...state, phase: 'working' } };
    if (state.phase !== 'idle') return { state };
    const rollout = state.rollout && { path: state.rollout.path, offset: state.rollout.offset };
    return { state: { ...state, phase: 'working', rollout, limit: undefined }, facts: [{ type: 'started' }] };
  }
  if (state.phase !== 'working' && state.phase !== 'compacting') {
    return { state: state.phase === 'finishing' ? state : { ...state, phase: 'idle' } };
  }
  // An interrupt can come before the task has left any trace.
  return refresh(
    { ...state, phase: 'finishing' },
    fields.state === 'idle' ? { outcome: 'interrupted', text: '' } : undefined,
  );
}

function onHook(state: CodexState, hook: z.infer<typeof hookSchema>): Observation<CodexState> {
  if (hook.hook_event_name === 'PermissionRequest') {
    const subject = commandInput.safeParse(hook.tool_input).data?.command ?? JSON.stringify(hook.tool_input);
    return { state: { ...state, request: `approve ${hook.tool_name}: ${subject}` } };
  }
  if (hook.agent_id) return { state };
  if (hook.hook_event_name === 'PreCompact' && state.phase === 'working')
    return { state: { ...state, phase: 'compacting' } };
  if (hook.hook_event_name === 'PostCompact' && state.phase === 'compacting')
    return { state: { ...state, phase: 'working' } };
  const path = hook.transcript_path;
  if (hook.hook_event_name !== 'SessionStart' || !path) return { state };
  return {
    state: path === state.rollout?.path ? state : { ...state, rollout: { path, offset: 0 } },
    facts: [{ type: 'details', details: { conversationId: hook.session_id, transcript: path } }],
  };
}

export function observe(state: CodexState, signal: Signal): Observation<CodexState> {
  switch (signal.type) {
    case 'status':
      return onStatus(state, signal.fields);
    case 'hook': {
      const hook = hookSchema.safeParse(signal.body).data;
      return hook ? onHook(state, hook) : { state };
    }
    case 'refresh':
      return refresh(state);
    case 'overdue': {
      const last = refresh(state);
      return last.state.phase === 'finishing' ? end(last.state, NO_REPLY) : last;
    }
    default:
      return { state };
  }
}

export function stance({ phase, dialogs, rollout, limit }: CodexState): Stance {
  const question = firstDialog(dialogs);
  if (phase === 'idle') return { activity: 'idle', listening: !question, question, limit };
  const busy = { listening: false, question };
  if (phase === 'finishing')
    return { ...busy, activity: 'working', awaits: { ms: ROLLOUT_PATIENCE_MS, file: rollout?.path } };
  return { ...busy, activity: phase === 'exiting' ? 'working' : phase };
}
