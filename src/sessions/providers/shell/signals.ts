// A shell's state, from the marks that our start-up file makes it print.
import type { Ending } from '../../model.ts';
import type { Fact, Observation, Signal, Stance } from '../provider.ts';
import type { DialectName } from './dialects.ts';

export interface ShellState {
  /** `submitted`: a line is typed and has not started. `between`: a command is over and the prompt is not yet up. */
  phase: 'starting' | 'prompt' | 'continuation' | 'submitted' | 'running' | 'between';
  dialect: DialectName;
  /** A private folder for commands too long to type. */
  scratch: string;
  /** The turn typed at the prompt, until the shell shows that it has read it. */
  unconfirmed?: string;
}

const STARTED: Fact = { type: 'started' };
const INTERRUPTED_EXIT_CODE = 130;

function ended(exitCode: number, text: string): Fact {
  const failure: Ending['outcome'] = exitCode === INTERRUPTED_EXIT_CODE ? 'interrupted' : 'failed';
  return { type: 'ended', ending: { outcome: exitCode === 0 ? 'completed' : failure, text, exitCode } };
}

export function observe(state: ShellState, signal: Signal): Observation<ShellState> {
  const enter = (phase: ShellState['phase'], facts: Fact[] = []): Observation<ShellState> => ({
    state: { ...state, phase, unconfirmed: undefined },
    facts,
  });
  switch (signal.type) {
    case 'input':
      if (!signal.turnId) return { state };
      if (state.phase === 'running') return { state, facts: [STARTED] };
      return { state: { ...state, phase: 'submitted', unconfirmed: signal.turnId } };
    case 'prompt':
      if (signal.continuation) return enter('continuation', [STARTED]);
      return state.phase === 'starting' || state.phase === 'between' ? enter('prompt') : { state };
    case 'command-started':
      return enter('running', [STARTED]);
    case 'command-ended': {
      const returned = signal.unread.map((input): Fact => ({ type: 'returned', ...input }));
      // A line that does not parse ends without having started.
      const refused = state.unconfirmed && !signal.unread.some(({ turnId }) => turnId === state.unconfirmed);
      return enter('between', [
        ...(refused ? [STARTED] : []),
        ...returned,
        { type: 'details', details: { cwd: signal.cwd } },
        ended(signal.exitCode, signal.output),
      ]);
    }
    case 'exit':
      return { state, facts: signal.output === undefined ? [] : [ended(signal.exitCode, signal.output)] };
    default:
      return { state };
  }
}

const STANCES: Record<ShellState['phase'], Stance> = {
  starting: { activity: 'starting', listening: false },
  prompt: { activity: 'idle', listening: true, checksComposer: 'never' },
  between: { activity: 'idle', listening: false },
  submitted: { activity: 'working', listening: false },
  running: { activity: 'working', listening: true, checksComposer: 'never' },
  continuation: {
    activity: 'working',
    listening: true,
    checksComposer: 'never',
    dialog: { kind: 'continuation', text: 'The command is not complete. Send the rest, or the key ctrl-c.' },
  },
};

export const stance = ({ phase }: ShellState): Stance => STANCES[phase];
