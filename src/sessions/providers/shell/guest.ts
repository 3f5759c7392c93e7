// An agent that was started by hand in the shell. It has no hooks of ours, so its status reports are all we know.
import { basename } from 'node:path';
import type { Ending } from '../../model.ts';
import type { CommandEnded, Screen } from '../../terminal/protocol.ts';
import { type Dialogs, firstDialog, trackDialogs } from '../dialogs.ts';
import type { Fact, Observation, Provider, Signal, Stance } from '../provider.ts';
import { isRaw } from './line-mode.ts';
import { endingOf, observe, onCommandEnded, type ShellState, STARTED, stance } from './signals.ts';

export interface Guest {
  kind: string;
  phase: 'starting' | 'idle' | 'working';
  dialogs: Dialogs;
  /** The screen has shown the agent. Until then, its reports may be those in a log that is being printed. */
  confirmed?: boolean;
  /** The screen has had its time to show it, and input is no longer held back. */
  doubted?: boolean;
  /** It has withdrawn its status, as agents do before they exit. */
  leaving?: boolean;
  /** Its last report was `done`, or that only background work is left. */
  done?: boolean;
  /** The words of its last report, if that was of an error or a failed sign-in. */
  failure?: string;
  /** The end of a message that it has yet to report on, and whether that is overdue. */
  sent?: { tail: string; overdue?: boolean };
}

/** Agents draw up to a second after they have reported. */
const CONFIRMATION_MS = 2000;
/** The command may go on after its agent, as `ssh` does. */
const LEAVING_MS = 3000;

/**
 * Claude Code reports only changes, and as it draws. So a turn that is over between two frames goes from `done` to
 * `done`, or from an error to the same error, without a word. After this long, a message that the screen shows as
 * taken is taken for such a turn.
 */
const REPORT_MS = 2500;
const TAIL_CHARS = 40;

/** Past any variables that are set for it. */
const PROGRAM = /^\s*(?:\w+=\S*\s+)*(exec\s+)?(\S+)/;

const withoutSpace = (text: string): string => text.replace(/\s+/g, '');

const ended = (ending: Ending): Fact => ({ type: 'ended', ending });

const ready = ({ kind }: Guest): Fact =>
  ended({ outcome: 'completed', text: '', note: `${kind} is ready. Messages go to it until it exits.` });

function endTurn(guest: Guest, outcome: Ending['outcome'], text = ''): Observation<Guest> {
  const { kind } = guest;
  const note = `${kind} was started by hand, so maestro does not know its reply. Read the screen, or open a session of kind ${kind} for exact replies.`;
  // An agent may put an interrupted message back in its composer.
  const leftover: Fact[] = outcome === 'interrupted' ? [{ type: 'leftover' }] : [];
  return { state: { ...guest, phase: 'idle' }, facts: [ended({ outcome, text, note }), ...leftover] };
}

/** One that has ended without ever being reported as `working`. */
function unreportedTurn(guest: Guest, outcome: Ending['outcome'], msg = ''): Observation<Guest> {
  const { state, facts = [] } = endTurn({ ...guest, sent: undefined }, outcome, outcome === 'failed' ? msg : '');
  return { state, facts: [STARTED, ...facts] };
}

function onReport(before: Guest, fields: Record<string, string>, resting: RegExp | undefined): Observation<Guest> {
  const { id, kind, msg = '' } = fields;
  const guest = { ...before, dialogs: trackDialogs(before.dialogs, fields, { byKeys: true }) };
  if (id) return { state: guest };
  if (fields.state === 'clear') return { state: { ...guest, leaving: true } };
  const status = fields.state === 'working' && resting?.test(msg) ? 'done' : fields.state;
  const failure = status === 'error' || (status === 'blocked' && kind === 'auth') ? msg : undefined;
  const state = { ...guest, leaving: undefined, done: status === 'done', failure, sent: undefined };
  const working = state.phase === 'working';
  // A turn can reach its first dialog between two frames, and is then never reported as `working`.
  if (status === 'working' || (status === 'blocked' && before.sent && kind !== 'auth'))
    return { state: { ...state, phase: 'working' }, facts: working ? [] : [STARTED] };
  if (status === 'blocked' && before.sent && !working) return unreportedTurn(state, 'failed', msg);
  if (status === 'blocked') return working && kind === 'auth' ? endTurn(state, 'failed', msg) : { state };
  if (status !== 'idle' && status !== 'done' && status !== 'error') return { state };
  if (before.sent && !working && (fields.state === 'done' || status === 'error'))
    return unreportedTurn(state, status === 'done' ? 'completed' : 'failed', msg);
  // Codex reports `idle` at the first key after a turn, so also just before it takes a message.
  if (before.sent && !working) return { state: { ...state, sent: before.sent } };
  if (!working) return { state: { ...state, phase: 'idle' }, facts: state.phase === 'starting' ? [ready(state)] : [] };
  if (status === 'error') return endTurn(state, 'failed', msg);
  return endTurn(state, status === 'done' ? 'completed' : 'interrupted');
}

function onStatus(state: ShellState, fields: Record<string, string>, agents: Provider[]): Observation<ShellState> {
  const { guest: known } = state;
  const provider = agents.find(({ kind, agent }) =>
    fields.app ? agent?.statusApp === fields.app : kind === known?.kind,
  );
  if (!provider) return { state };
  const before: Guest = known?.kind === provider.kind ? known : { kind: provider.kind, phase: 'starting', dialogs: {} };
  const { state: guest, facts } = onReport(before, fields, provider.agent?.restingStatus);
  if (!guest.confirmed) return { state: { ...state, guest: guest.leaving ? undefined : guest } };
  const unconfirmed = facts?.includes(STARTED) ? undefined : state.unconfirmed;
  return { state: { ...state, guest, unconfirmed }, facts };
}

function onScreen(state: ShellState, guest: Guest, screen: Screen, agents: Provider[]): Observation<ShellState> {
  const composer = agents.find(({ kind }) => kind === guest.kind)?.readComposer(screen, undefined) ?? 'hidden';
  if (guest.confirmed) {
    const { sent, failure } = guest;
    if (!sent?.overdue || composer !== 'empty' || !withoutSpace(screen.rows.join('')).includes(sent.tail))
      return { state };
    const { state: rested, facts } = unreportedTurn(guest, failure === undefined ? 'completed' : 'failed', failure);
    return { state: { ...state, guest: rested, unconfirmed: undefined }, facts };
  }
  // A dialog hides the composer, but a program that only prints takes no pastes.
  if (!screen.takesPastes || (composer === 'hidden' && !firstDialog(guest.dialogs))) return { state };
  // A recording of an agent draws the same screen, but leaves the terminal as it is.
  if (!isRaw(state.device ?? '')) return { state };
  return {
    state: { ...state, guest: { ...guest, confirmed: true }, unmarked: undefined, handingOver: undefined },
    facts: guest.phase === 'idle' ? [ready(guest)] : [],
  };
}

/** What the open turn comes to when its guest is gone. The command's output is the agent's screen, and no result. */
function farewell({ kind, phase, leaving }: Guest, exitCode: number, jobs = false): Ending {
  const note = jobs ? `${kind} has exited or been suspended. "fg" resumes a suspended one.` : `${kind} has exited.`;
  const ending = { ...endingOf(exitCode, ''), note };
  if (phase !== 'working') return ending;
  return { ...ending, outcome: leaving || jobs || ending.outcome === 'interrupted' ? 'interrupted' : 'failed' };
}

function onReturnToShell(state: ShellState, signal: CommandEnded): Observation<ShellState> {
  const { guest, suspended: earlier } = state;
  const alone = { ...state, guest: undefined, suspended: signal.jobs ? earlier : undefined };
  if (!guest?.confirmed) return observe(alone, signal);
  // An agent that withdraws its status reports it again when it is resumed. One that does not, says nothing then either.
  const remembered = guest.leaving ? earlier && { ...earlier, dialogs: {} } : guest;
  const suspended =
    signal.jobs && remembered ? { ...remembered, confirmed: false, doubted: false, sent: undefined } : undefined;
  return onCommandEnded({ ...alone, suspended }, signal, farewell(guest, signal.exitCode, signal.jobs));
}

function observeGuest(state: ShellState, guest: Guest, signal: Signal): Observation<ShellState> {
  switch (signal.type) {
    case 'input': {
      if (!signal.turnId) return observe(state, signal);
      const { text = '' } = signal;
      // A command need not start a turn at all.
      const sent = text.startsWith('/') ? undefined : { tail: withoutSpace(text).slice(-TAIL_CHARS) };
      return { state: { ...state, guest: { ...guest, sent }, unconfirmed: signal.turnId } };
    }
    case 'overdue':
      if (!guest.leaving)
        return { state: { ...state, guest: { ...guest, sent: guest.sent && { ...guest.sent, overdue: true } } } };
      return {
        state: { ...state, guest: undefined, unconfirmed: undefined },
        facts: [...(state.unconfirmed ? [STARTED] : []), ended(farewell(guest, 0))],
      };
    case 'exit':
      return { state, facts: [ended(farewell(guest, signal.exitCode))] };
    default:
      return { state };
  }
}

/** Whether a command looks as if it starts an agent or replaces the shell. */
function handsOver(command: string, agents: Provider[]): boolean {
  const [, exec, program = ''] = PROGRAM.exec(command.split(/[;&|\n]/).findLast((part) => part.trim()) ?? '') ?? [];
  return exec !== undefined || agents.some(({ kind }) => kind === basename(program));
}

/** The shell's `observe`, with the guest's signals taken out. */
export function observeHost(state: ShellState, signal: Signal, agents: Provider[]): Observation<ShellState> {
  const { guest, suspended, phase } = state;
  if (signal.type === 'command-ended') return onReturnToShell(state, signal);
  // Any command may be the one that resumes it.
  if (signal.type === 'command-started') return observe({ ...state, guest: suspended }, signal);
  if (signal.type === 'status' && phase === 'running') return onStatus(state, signal.fields, agents);
  if (guest && signal.type === 'screen') return onScreen(state, guest, signal.screen, agents);
  if (guest?.confirmed) return observeGuest(state, guest, signal);
  if (guest && !guest.doubted && signal.type === 'overdue')
    return { state: { ...state, guest: { ...guest, doubted: true } } };
  if (signal.type === 'input' && signal.text !== undefined && phase === 'prompt')
    return observe({ ...state, handingOver: handsOver(signal.text, agents) }, signal);
  return observe(state, signal);
}

function guestStance({ kind: guest, phase, dialogs, leaving, done, failure, sent }: Guest): Stance {
  const dialog = firstDialog(dialogs);
  // Claude Code also withdraws its status between one start-up dialog and the next.
  if (leaving && phase !== 'starting')
    return { guest, activity: 'working', listening: false, awaits: { what: 'exit', ms: LEAVING_MS } };
  // A failed sign-in is reported as a dialog, but the composer is there and the next message tries again.
  const listening = phase === 'idle' && (!dialog || dialog.kind === 'auth');
  const present = { guest, dialog, activity: phase, listening };
  if ((!done && failure === undefined) || !sent?.tail) return present;
  return sent.overdue
    ? { ...present, watches: { screen: true } }
    : { ...present, awaits: { what: 'report', ms: REPORT_MS } };
}

export function hostStance(state: ShellState): Stance {
  const { guest } = state;
  if (!guest) return stance(state);
  if (guest.confirmed) return guestStance(guest);
  const watches = { screen: true };
  if (guest.doubted) return { ...stance(state), watches };
  return { activity: 'working', listening: false, watches, awaits: { what: 'guest', ms: CONFIRMATION_MS } };
}
