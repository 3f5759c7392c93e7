// Codex's state. Status reports say when a turn starts and ends, and the rollout says how.
import * as z from 'zod';
import type { Ending } from '../../model.ts';
import { type Dialogs, firstDialog, ownQuestion, permissionText, trackDialogs } from '../dialogs.ts';
import type { Dialog, Fact, Observation, Signal, Stance, Windows } from '../provider.ts';
import { type Rollout, readRollout } from './rollout.ts';
import { readTitle, type Titles } from './titles.ts';
import { limitReset } from './windows.ts';

/** A Codex hook starts a process, so none of these fires in an ordinary turn. */
export const HOOK_EVENTS = ['SessionStart', 'PermissionRequest', 'PreCompact', 'PostCompact'];

const ROLLOUT_PATIENCE_MS = 5000;
/** No dialog follows a request that a hook or the reviewer of mode auto decides. */
const DIALOG_PATIENCE_MS = 3000;

const hookSchema = z.object({
  hook_event_name: z.string(),
  session_id: z.string().optional(),
  transcript_path: z.string().nullish(),
  agent_id: z.string().optional(),
  tool_name: z.string().optional(),
  tool_input: z.unknown().optional(),
});

export interface CodexState {
  /** `finishing`: the status says that the turn is over, but the rollout does not yet. */
  phase: 'starting' | 'idle' | 'working' | 'compacting' | 'finishing' | 'exiting';
  dialogs: Dialogs;
  rollout?: Rollout;
  /** What permission has been asked for since the last dialog. Its status report does not say. */
  requests: string[];
  titles?: Titles;
  limit?: string;
  limitResetsAt?: number;
  windows?: Windows;
  home?: string;
  timeZone?: string;
}

export const INITIAL: CodexState = { phase: 'starting', dialogs: {}, requests: [] };

const NO_REPLY: Ending = {
  outcome: 'failed',
  text: 'Codex finished, but maestro could not find the reply in its transcript. This version may lack the hook that names it. Read the screen.',
};

function end(state: CodexState, ending: Ending): Observation<CodexState> {
  const { rollout, timeZone } = state;
  const limited = rollout?.limited || undefined;
  return {
    state: {
      ...state,
      phase: 'idle',
      limit: limited && ending.text,
      limitResetsAt: limited && limitReset(ending.text, rollout?.windows, timeZone),
      rollout: rollout && { path: rollout.path, offset: rollout.offset },
    },
    facts: [{ type: 'ended', ending, limited }],
  };
}

/** Catches up with the rollout, and ends a finishing turn if it tells how, or else with `fallback`. */
function refresh(before: CodexState, fallback?: Ending): Observation<CodexState> {
  const read = before.rollout && readRollout(before.rollout);
  const rollout = read && { ...read, details: undefined, usage: undefined, prompt: undefined };
  const state = { ...before, rollout, windows: read?.windows ?? before.windows };
  const news: Fact[] = [];
  if (read?.details) news.push({ type: 'details', details: read.details });
  if (read?.usage) news.push({ type: 'usage', usage: read.usage });
  if (read?.prompt) news.push({ type: 'prompt', text: read.prompt });
  const ending = rollout?.ending ?? (rollout?.open ? undefined : fallback);
  const next = state.phase === 'finishing' && ending ? end(state, ending) : { state };
  return { state: next.state, facts: [...news, ...(next.facts ?? [])] };
}

function describeDialog({ requests }: CodexState, { id, kind }: Record<string, string>): Partial<Dialog> {
  if (id?.startsWith('startup/')) return { kind: id === 'startup/trust' ? 'trust' : 'screen', text: '' };
  // Of several requests, only the screen can say which one an answer would go to.
  return kind === 'permission' && requests.length === 1 ? { text: requests[0] } : {};
}

function refreshTitle({ state, facts = [] }: Observation<CodexState>): Observation<CodexState> {
  if (!state.titles || !state.rollout) return { state, facts };
  const { titles, title } = readTitle(state.titles, state.rollout.path);
  return { state: { ...state, titles }, facts: title ? [...facts, { type: 'details', details: { title } }] : facts };
}

function onStatus(before: CodexState, fields: Record<string, string>): Observation<CodexState> {
  const dialogs = trackDialogs(before.dialogs, fields, describeDialog(before, fields));
  if (fields.state === 'blocked') return refresh({ ...before, dialogs });
  const answered = firstDialog(before.dialogs) &&
    before.rollout && { rollout: { ...before.rollout, question: undefined } };
  const state = {
    ...before,
    ...answered,
    dialogs,
    requests: firstDialog(before.dialogs) || (fields.state === 'working' && !fields.id) ? [] : before.requests,
  };
  if (fields.id) return { state };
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
    const request = permissionText(hook.tool_name ?? '', hook.tool_input);
    return { state: { ...state, requests: [...state.requests.slice(-1), request] } };
  }
  if (hook.agent_id) return { state };
  if (hook.hook_event_name === 'PreCompact' && state.phase === 'working')
    return { state: { ...state, phase: 'compacting' } };
  if (hook.hook_event_name === 'PostCompact' && state.phase === 'compacting')
    return { state: { ...state, phase: 'working' }, facts: [{ type: 'compacted' }] };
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
      return refreshTitle(refresh(state));
    case 'overdue': {
      const last = refresh(state.phase === 'idle' ? { ...state, requests: [] } : state);
      return last.state.phase === 'finishing' ? end(last.state, NO_REPLY) : last;
    }
    default:
      return { state };
  }
}

export function stance({ phase, dialogs, requests, rollout, limit, limitResetsAt }: CodexState): Stance {
  const reported = firstDialog(dialogs);
  const asks = reported?.kind === 'question';
  const dialog = asks ? ownQuestion(rollout?.question) : reported;
  // A subagent outlives the turn, and its dialog would take the Enter of a message.
  if (phase === 'idle' && requests.length > 0 && !dialog)
    return { activity: 'idle', listening: false, awaits: { what: 'dialog', ms: DIALOG_PATIENCE_MS } };
  if (phase === 'idle') return { activity: 'idle', listening: !dialog, dialog, limit, limitResetsAt };
  const busy = { listening: false, dialog };
  const watches = { file: rollout?.path };
  if (phase === 'finishing')
    return { ...busy, activity: 'working', awaits: { what: 'reply', ms: ROLLOUT_PATIENCE_MS }, watches };
  return { ...busy, activity: phase === 'exiting' ? 'working' : phase, watches: asks ? watches : undefined };
}
