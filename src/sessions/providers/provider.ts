// What maestro needs to know about one kind of program. Each folder beside this file supplies it for one kind.
import type { Environment, Home } from '../../base/home.ts';
import type { Details, Ending, LaunchSpec, Question } from '../model.ts';
import type { Screen, ShellSpec, TerminalSignal } from '../terminal/protocol.ts';

export type Signal =
  | TerminalSignal
  /** The program's MCP client has fetched maestro's tools. */
  | { type: 'tools-listed' }
  /** Something outside the terminal may have changed, such as the file named by `Stance.awaits`. */
  | { type: 'refresh' }
  /** The time in `Stance.awaits` is up. */
  | { type: 'overdue' };

export type Fact =
  /** The program has taken a message: the one just typed by us, else a person's, or its own if `byItself`. */
  | { type: 'started'; byItself?: boolean }
  /** What was running is over. */
  | { type: 'ended'; ending: Ending }
  /** A typed turn was not read, or only up to `rest`, and must be delivered again. */
  | { type: 'returned'; turnId: string; rest?: string }
  /** The program may have put the last message back in its composer. */
  | { type: 'leftover' }
  | { type: 'details'; details: Details };

export interface Observation<State> {
  state: State;
  facts?: Fact[];
}

/** Where the program stands between signals. */
export interface Stance {
  activity: 'starting' | 'idle' | 'working' | 'compacting';
  /** Whether a message may be typed now. */
  listening: boolean;
  question?: Question;
  /** Set while a usage limit holds. */
  limit?: string;
  /** Something is due that may never come. */
  awaits?: { ms: number; file?: string };
}

export interface Message {
  text: string;
  /** A `/command` of the owner's, to be run rather than sent to the model. */
  command?: boolean;
}

export interface LaunchContext {
  spec: LaunchSpec;
  /** From the session's previous process, if it had one. */
  details: Details;
  trusted: boolean;
  program: string;
  /** Already holds MAESTRO_TOKEN, which authorises both URLs, and MAESTRO_HOOK_URL. */
  env: Environment;
  mcpUrl: string;
  hookUrl: string;
  home: Home;
}

export interface Launch<State> {
  args: string[];
  /** Added to the context's. */
  env?: Environment;
  shell?: ShellSpec;
  state: State;
}

export type ComposerState = 'empty' | 'draft' | 'hidden';

/** What an agent passes on to the commands it runs. */
export interface Footprint {
  /** A variable that shows that a process runs under this agent. */
  marker: string;
  /** Takes out what must not reach a session that such a process opens. */
  scrub(env: Environment): Environment;
}

/** `State` is stored as JSON and read back by later releases while the program is still running. */
export interface Provider<State = unknown> {
  kind: string;
  /** Absent for a shell. */
  agent?: {
    footprint: Footprint;
    /** Absent where the program's own list depends on the model. */
    efforts?: string[];
    readComposer(screen: Screen): ComposerState;
  };
  /** The absolute path of the program. */
  findProgram(env: Environment): string;
  launch(context: LaunchContext): Launch<State> | Promise<Launch<State>>;
  observe(state: State, signal: Signal): Observation<State>;
  stance(state: State): Stance;
  /** The keystrokes that submit a message. `device` is the program's terminal. */
  encode(message: Message, state: State, device: string): string | Promise<string>;
}

/** Registers maestro with an agent that the user starts by hand. */
export interface Connector {
  kind: string;
  findProgram(env: Environment): string;
  /** The agent's own command that adds a stdio server, and the one that must clear an earlier entry first. */
  commands(name: string, server: string[]): { add: string[]; remove?: string[] };
}

/** How long an agent that we launch lets one maestro call last. */
export const TOOL_TIMEOUT_SECONDS = 3600;
