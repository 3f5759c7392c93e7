// Kimi Code's state. The wire tells the turns; status reports tell when it is busy or shows a dialog.
//
// Either may be ahead of the other, so a message goes only when both are at rest.
import { dirname, join } from 'node:path';
import * as z from 'zod';
import type { Mode } from '../../../base/modes.ts';
import type { Ending } from '../../model.ts';
import { firstDialog, permissionText, trackDialogs } from '../dialogs.ts';
import type { Dialog, Observation, Signal, Stance } from '../provider.ts';
import { isReady } from './input.ts';
import { readTable } from './settings.ts';
import { completed, findWire, hasSubagents, type Modes, readWire, type Wire, wireAt } from './wire.ts';

/** Each starts a process, so none of these fires in an ordinary turn. */
export const HOOK_EVENTS = ['SessionStart', 'PermissionRequest', 'PermissionResult'];

/** The wire trails the status by milliseconds, unless the disk is very busy. */
const WIRE_PATIENCE_MS = 3000;
/** For the hook or the record that says what a dialog asks. */
const DETAILS_PATIENCE_MS = 3000;
const TRUST_MESSAGE = 'Workspace trust required';

const hookSchema = z.object({
  hook_event_name: z.string(),
  session_id: z.string().default(''),
  source: z.string().optional(),
  id: z.string().default(''),
  tool_name: z.string().default(''),
  tool_input: z.unknown().optional(),
});

interface Start {
  /** The user's own, not the shadow. */
  home: string;
  /** They hold until there is a wire. Kimi Code makes none before the first message. */
  modes: Modes;
  asksToEdit?: boolean;
  /** The user has switched off the check for dangerous commands. */
  unguarded?: boolean;
  wire?: Wire;
}

export interface KimiState extends Start {
  /** `drawing`: it has reported, which it does before its composer takes keys. */
  phase: 'starting' | 'drawing' | 'working' | 'resting';
  reported?: Dialog;
  /** Nothing will say what the reported dialog asks. */
  bare?: boolean;
  /** The open requests for permission, of subagents too. */
  requests: Record<string, string>;
  /** Hooks are not awaited, so a request can be heard of after its result. */
  lastResolved?: string;
  /** A turn has been typed, and the wire has yet to show it. */
  sent?: boolean;
  /** The status has told of work, and the wire of none. */
  unexplained?: boolean;
  /** What the work came to, as far as the status says. */
  outcome?: Ending;
}

type Observed = Required<Observation<KimiState>>;

export const initialState = (start: Start): KimiState => ({ ...start, phase: 'starting', requests: {} });

const NO_REPLY: Ending = {
  outcome: 'failed',
  text: 'Kimi Code finished, but maestro could not find the turn in its transcript. This version may lack the hook that names it, or write it otherwise. Read the screen.',
};

/** Plan mode stops edits but not commands, so it narrows only `manual`. */
function modeOf({ wire, modes, asksToEdit, unguarded }: KimiState): Mode | undefined {
  const { permission, plan } = wire?.modes ?? modes;
  const byPermission: Record<string, Mode> = {
    manual: plan ? 'plan' : asksToEdit ? 'ask' : 'edits',
    yolo: unguarded ? 'full' : 'auto',
    auto: 'full',
  };
  return byPermission[permission];
}

/** Kimi Code's first title is only the start of the prompt. */
function titleOf({ path }: Wire): { title?: string } {
  try {
    const { title, titleKind } = readTable(join(dirname(path), '../../state.json'));
    return typeof title === 'string' && titleKind !== 'replaceable' ? { title } : {};
  } catch {
    return {};
  }
}

function catchUp(before: KimiState): Observed {
  const { wire, facts } = before.wire ? readWire(before.wire) : { wire: undefined, facts: [] };
  const state = { ...before, wire };
  if (facts.some((fact) => fact.type === 'started' && !fact.byItself)) state.sent = undefined;
  if (facts.some(({ type }) => type === 'started' || type === 'ended' || type === 'compacted'))
    state.unexplained = undefined;
  const details = { mode: modeOf(state), ...(wire && !wire.turn && titleOf(wire)) };
  return { state, facts: [{ type: 'details', details }, ...facts] };
}

function onStatus(before: KimiState, fields: Record<string, string>): Observed {
  const { state: status, msg = '' } = fields;
  const reported = firstDialog(trackDialogs({}, fields, msg === TRUST_MESSAGE ? { kind: 'trust', text: '' } : {}));
  const closed = before.reported && before.reported.kind !== reported?.kind;
  const state = { ...before, reported, ...(closed && { requests: {}, bare: undefined }) };
  if (status !== 'working' && (state.phase === 'starting' || state.phase === 'drawing'))
    return { state: { ...state, phase: 'drawing' }, facts: [] };
  if (status === 'working') {
    const unexplained = state.phase === 'resting' ? !state.wire?.turn && !state.wire?.compacting : state.unexplained;
    const next = catchUp({ ...state, phase: 'working', unexplained, outcome: undefined });
    // With no wire, this is all the receipt that there will be.
    return state.wire ? next : { state: next.state, facts: [{ type: 'started' }] };
  }
  if (reported && reported.kind !== 'auth') return catchUp(state);
  // On a replay the wire may hold a message that is typed only after this report.
  if (state.phase === 'resting') return { state, facts: [] };
  const outcome: Ending =
    status === 'done'
      ? NO_REPLY
      : status === 'idle'
        ? { outcome: 'interrupted', text: '' }
        : { outcome: 'failed', text: msg };
  return catchUp({ ...state, phase: 'resting', outcome: state.outcome ?? outcome });
}

function onSessionStart(before: KimiState, id: string, source?: string): Observed {
  const path = findWire(before.home, id);
  const { state, facts } = catchUp(before);
  const known = path === state.wire?.path;
  const wire = known ? state.wire : path ? wireAt(path, source === 'resume' ? Date.now() : 0) : undefined;
  if (!known && (state.wire?.turn || state.wire?.compacting))
    facts.push({ type: 'ended', ending: { outcome: 'interrupted', text: '' } });
  facts.push({ type: 'details', details: { conversationId: id, transcript: path } });
  return { state: { ...state, wire }, facts };
}

function onHook(state: KimiState, hook: z.infer<typeof hookSchema>): Observation<KimiState> {
  const { [hook.id]: _resolved, ...requests } = state.requests;
  if (hook.hook_event_name === 'SessionStart') return onSessionStart(state, hook.session_id, hook.source);
  if (hook.hook_event_name === 'PermissionResult') return { state: { ...state, requests, lastResolved: hook.id } };
  if (hook.hook_event_name !== 'PermissionRequest' || hook.id === state.lastResolved) return { state };
  return { state: { ...state, requests: { ...requests, [hook.id]: permissionText(hook.tool_name, hook.tool_input) } } };
}

/** Settles by the status what the wire has not told in time. */
function onOverdue(before: KimiState): Observed {
  const { state, facts } = catchUp(before);
  const { wire, sent, outcome = NO_REPLY } = state;
  const due = stance(state).awaits?.what;
  if (due === 'details') return { state: { ...state, bare: true }, facts };
  if (due !== 'wire') return { state, facts };
  if (sent) facts.push({ type: 'started' });
  facts.push({ type: 'ended', ending: wire?.turn?.held ? completed(wire) : outcome });
  const rested = wire && { ...wire, turn: undefined, compacting: undefined };
  return { state: { ...state, wire: rested, sent: undefined, unexplained: undefined }, facts };
}

export function observe(state: KimiState, signal: Signal): Observation<KimiState> {
  switch (signal.type) {
    case 'status':
      // The main record covers the subagents' dialogs, and is cleared only to be reported afresh.
      return signal.fields.id || signal.fields.state === 'clear' ? { state } : onStatus(state, signal.fields);
    case 'hook': {
      const hook = hookSchema.safeParse(signal.body).data;
      return hook ? onHook(state, hook) : { state };
    }
    case 'input':
      return { state: signal.turnId ? { ...state, sent: true } : state };
    case 'screen':
      if (state.phase !== 'drawing' || !isReady(signal.screen)) return { state };
      return catchUp({ ...state, phase: 'resting' });
    case 'refresh':
    case 'exit':
      return catchUp(state);
    case 'overdue':
      return onOverdue(state);
    default:
      return { state };
  }
}

/** Undefined while its details are still to come. */
function describe(reported: Dialog, { requests, wire, bare }: KimiState): Dialog | undefined {
  if (reported.kind !== 'permission' && reported.kind !== 'question') return reported;
  const [first, ...more] = Object.values(requests);
  // Of several requests, only the screen can say which one an answer would go to.
  const request = first
    ? { ...reported, text: more.length > 0 ? '' : first, ref: Object.keys(requests).join() }
    : undefined;
  return (reported.kind === 'question' ? wire?.question : request) ?? (bare ? { ...reported, text: '' } : undefined);
}

export function stance(state: KimiState): Stance {
  const { phase, reported, wire, unexplained } = state;
  const dialog = reported && describe(reported, state);
  if (phase === 'starting' || phase === 'drawing')
    return { activity: 'starting', listening: false, dialog, watches: { screen: phase === 'drawing' } };
  const watches = { file: wire?.path };
  const busy: Stance = { activity: wire?.compacting ? 'compacting' : 'working', listening: false, dialog, watches };
  if (reported && !dialog) return { ...busy, awaits: { what: 'details', ms: DETAILS_PATIENCE_MS } };
  // A sign-in that is due is reported as a dialog, whatever else goes on, but the composer is there.
  if (phase === 'working' || (dialog && (dialog.kind !== 'auth' || wire?.turn))) return busy;
  if (wire?.turn?.held && hasSubagents(wire)) return busy;
  if (wire?.turn || wire?.compacting || unexplained) return { ...busy, awaits: { what: 'wire', ms: WIRE_PATIENCE_MS } };
  return { activity: 'idle', listening: true, dialog, limit: wire?.limit, watches };
}
