// A shell's state, from the marks that our start-up file makes it print.
import type { Ending } from '../../model.ts';
import type { CommandEnded } from '../../terminal/protocol.ts';
import type { Dialog, Fact, Observation, Signal, Stance } from '../provider.ts';
import { type DialectName, isDialect } from './dialects.ts';
import type { Guest } from './guest.ts';

type Phase =
  | 'starting'
  /** The prompt is up, and keys that a person typed ahead may not have been drawn yet. */
  | 'settling'
  | 'prompt'
  /** A person has pressed Enter, which may or may not run something. */
  | 'entered'
  /** A line of ours is typed and has not started. */
  | 'submitted'
  /** It has not started for so long that the shell must be asking something. */
  | 'stalled'
  | 'continuation'
  | 'running'
  /** A command is over and the prompt is not yet up. */
  | 'between';

export interface ShellState {
  phase: Phase;
  dialect: DialectName;
  /** A private folder for commands too long to type. */
  scratch: string;
  /** The terminal's path. */
  device?: string;
  /** What the prompt takes, where that is not a line editor's keys. */
  reads?: 'lines' | 'key';
  /** The turn typed at the prompt, until the shell shows that it has read it. */
  unconfirmed?: string;
  /** A person has typed since our last command. */
  typed?: boolean;
  /** The start of a command is staged at the prompt. */
  staged?: boolean;
  /** The shell has put text at the prompt by itself. */
  filled?: boolean;
  /** Input is being read at no prompt of ours; by `program`, if that has replaced the shell. */
  unmarked?: { program?: string };
  /** The command is expected to start an agent or a new shell, which must not be typed into before it is ready. */
  handingOver?: boolean;
  guest?: Guest;
  /** The last guest to be suspended. */
  suspended?: Guest;
}

export const STARTED: Fact = { type: 'started' };
const INTERRUPTED_EXIT_CODE = 130;
/** No shell says that it has drawn what was typed ahead. */
const SETTLING_MS = 300;
/** Enter may only have picked a completion. */
const ENTERED_MS = 1000;
/** Long enough for a line editor to take a paste, and for the user's own hooks to run. */
const SUBMITTED_MS = 3000;
/** After this long, it is a command like any other. */
const HANDOVER_MS = 5000;

export function endingOf(exitCode: number, text: string): Ending {
  const failure = exitCode === INTERRUPTED_EXIT_CODE ? 'interrupted' : 'failed';
  return { outcome: exitCode === 0 ? 'completed' : failure, text, exitCode };
}

const enter = (state: ShellState, phase: Phase, facts: Fact[] = []): Observation<ShellState> => ({
  state: { ...state, phase, unconfirmed: undefined, staged: undefined, unmarked: undefined },
  facts,
});

function onInput(before: ShellState, input: Extract<Signal, { type: 'input' }>): Observation<ShellState> {
  const { phase } = before;
  // A program that has replaced the shell stays. Anything else may have been a command's question.
  const state = before.unmarked?.program ? before : { ...before, unmarked: undefined };
  if (input.turnId && phase === 'running') return { state, facts: [STARTED] };
  if (input.turnId) {
    const checked = phase === 'prompt' ? { typed: undefined } : {};
    return { state: { ...state, ...checked, phase: 'submitted', unconfirmed: input.turnId } };
  }
  if (input.staged) return { state: phase === 'prompt' ? { ...state, staged: true } : state };
  if (!input.typed) return { state };
  const entered = input.enter && (phase === 'prompt' || phase === 'settling');
  return { state: { ...state, typed: true, phase: entered ? 'entered' : phase } };
}

function onPrompt(before: ShellState, prompt: Extract<Signal, { type: 'prompt' }>): Observation<ShellState> {
  const { shell = '', reads, filled } = prompt;
  const state = { ...before, reads, filled, dialect: isDialect(shell) ? shell : before.dialect };
  if (prompt.continuation) return enter(state, 'continuation', [STARTED]);
  if (!['starting', 'between', 'entered'].includes(state.phase)) return { state };
  return enter(state, state.typed ? 'settling' : 'prompt');
}

/** `ending` is for whatever turn is open. */
export function onCommandEnded(state: ShellState, signal: CommandEnded, ending: Ending): Observation<ShellState> {
  const returned = signal.unread.map((input): Fact => ({ type: 'returned', ...input }));
  // A line that does not parse ends without having started.
  const refused = state.unconfirmed && !signal.unread.some(({ turnId }) => turnId === state.unconfirmed);
  return enter({ ...state, handingOver: undefined }, 'between', [
    ...(refused ? [STARTED] : []),
    ...returned,
    { type: 'details', details: { cwd: signal.cwd } },
    { type: 'ended', ending },
  ]);
}

function onOverdue(state: ShellState): Observation<ShellState> {
  if (state.phase === 'running') return { state: { ...state, handingOver: undefined } };
  if (state.phase === 'submitted') return enter(state, 'stalled', [STARTED]);
  return { state: state.phase === 'settling' || state.phase === 'entered' ? { ...state, phase: 'prompt' } : state };
}

export function observe(state: ShellState, signal: Signal): Observation<ShellState> {
  switch (signal.type) {
    case 'input':
      return onInput(state, signal);
    case 'prompt':
      return onPrompt(state, signal);
    case 'unmarked-prompt':
      return { state: { ...state, handingOver: undefined, unmarked: { program: signal.program } } };
    case 'command-started':
      return enter({ ...state, device: signal.device, reads: undefined }, 'running', [STARTED]);
    case 'command-ended':
      // The line was given up at the question about its spelling, and the exit code is still the last command's.
      if (state.reads === 'key') return onCommandEnded(state, signal, { outcome: 'interrupted', text: '' });
      return onCommandEnded(state, signal, endingOf(signal.exitCode, signal.output));
    case 'overdue':
      return onOverdue(state);
    case 'exit':
      if (signal.output === undefined) return { state };
      return { state, facts: [{ type: 'ended', ending: endingOf(signal.exitCode, signal.output) }] };
    default:
      return { state };
  }
}

const TAKES_INPUT: Stance = { activity: 'working', listening: true, checksComposer: 'never' };
/** With no text, the screen is the question. */
const ASKING: Dialog = { kind: 'continuation', text: '', hint: 'The shell has not started the command.' };

const STANCES: Record<Phase, Stance> = {
  starting: { activity: 'starting', listening: false },
  settling: { activity: 'idle', listening: false, awaits: { what: 'type-ahead', ms: SETTLING_MS } },
  prompt: { activity: 'idle', listening: true, checksComposer: 'touched' },
  entered: { activity: 'working', listening: false, awaits: { what: "a person's command", ms: ENTERED_MS } },
  submitted: { activity: 'working', listening: false, awaits: { what: 'command', ms: SUBMITTED_MS } },
  stalled: { ...TAKES_INPUT, dialog: ASKING },
  continuation: {
    ...TAKES_INPUT,
    dialog: { kind: 'continuation', text: 'The command is not complete. Send the rest, or the key ctrl-c.' },
  },
  running: TAKES_INPUT,
  between: { activity: 'idle', listening: false },
};

function unmarkedDialog({ phase, dialect, unmarked }: ShellState): Dialog {
  const lost = "maestro's prompt hooks, without which it cannot tell when a command ends";
  const { program } = unmarked ?? {};
  if (program) {
    const way =
      phase === 'starting'
        ? 'Have your start-up files skip that "exec" when MAESTRO_SESSION_ID is set'
        : 'Text is still passed to it. For results, open a new session';
    return { kind: 'screen', text: `"exec" has replaced the shell with ${program}, which lacks ${lost}. ${way}.` };
  }
  if (phase === 'starting') {
    const text = `The shell is reading input. Your start-up files are asking something, or keep out ${lost}.`;
    return { kind: 'screen', text };
  }
  const mend = dialect === 'fish' ? 'open a new session' : 'send "__maestro_hook" to put them back';
  const hint = `The shell is reading input. If that is its usual prompt, the command has removed ${lost}: ${mend}.`;
  return { ...ASKING, hint };
}

export function stance(state: ShellState): Stance {
  const { phase, reads, filled, unmarked, handingOver } = state;
  if (unmarked) return { ...STANCES[phase], dialog: unmarkedDialog(state) };
  if (phase === 'running' && handingOver)
    return { activity: 'working', listening: false, awaits: { what: 'handover', ms: HANDOVER_MS } };
  if (phase === 'continuation' && reads === 'key') return STANCES.stalled;
  return phase === 'prompt' && filled ? { activity: 'idle', listening: true } : STANCES[phase];
}
