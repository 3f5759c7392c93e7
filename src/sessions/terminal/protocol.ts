// What the daemon and the terminal host say to each other, as JSON lines on the host's socket.
import type { Size } from '../../base/client/viewing.ts';
import type { Environment } from '../../base/home.ts';

/** A host outlives the daemon that started it, so a change that an older host would misread needs a new number. */
export const HOST_PROTOCOL = 1;

/** Something that happened in a terminal. The host journals these in the order that it saw them. */
export type TerminalSignal =
  /** OSC 7501, with `msg` and `title` decoded. */
  | { type: 'status'; fields: Record<string, string> }
  /** The JSON that a program posted to its hook URL. `?name=` there gives `name`, and `?hold` gives `post`. */
  | { type: 'hook'; body: unknown; name?: string; post?: number }
  /** A post that was held open has been answered, or the program has given it up. */
  | { type: 'hook-closed'; post: number }
  /**
   * A write to the terminal. It has a turn's id if it delivered that turn, `typed` if it may be a person's text, and
   * `enter` if that was its last key. The daemon adds a turn's `text`, and puts `staged` in the place of a staged one's id.
   */
  | { type: 'input'; turnId?: string; typed?: boolean; enter?: boolean; text?: string; staged?: boolean }
  /**
   * OSC 133: the shell is reading, at its usual prompt or for the rest of a command. `reads` is set where no line editor
   * does that, and `filled` where the shell has put text at the prompt by itself.
   */
  | { type: 'prompt'; continuation: boolean; shell?: string; reads?: 'lines' | 'key'; filled?: boolean }
  /** The shell's process is reading input, and has marked no prompt. `program` is what has replaced the shell. */
  | { type: 'unmarked-prompt'; program?: string }
  | { type: 'command-started'; device?: string }
  | CommandEnded
  | Exit;

export interface CommandEnded {
  type: 'command-ended';
  exitCode: number;
  output: string;
  cwd: string;
  /** Turns typed while the command ran that it did not read. They have been taken out of the terminal again. */
  unread: UnreadInput[];
  /** Whether the shell has jobs, suspended or in the background. */
  jobs?: boolean;
}

/** `rest` is set where the command read the first lines only. */
export interface UnreadInput {
  turnId: string;
  rest?: string;
  /** A key such as Ctrl-C has thrown it away. */
  discarded?: boolean;
}

export interface Exit {
  type: 'exit';
  /** 128 plus the signal's number where a signal ended it, as shells report it. */
  exitCode: number;
  screen: string;
  /** Set if a shell command was running. */
  output?: string;
}

export interface JournalEntry {
  seq: number;
  signal: TerminalSignal;
}

export interface Screen {
  rows: string[];
  cursorRow: number;
  cursorColumn: number;
  /** The cursor's row without its dim and italic cells, which is how placeholders and suggestions are drawn. */
  cursorRowSolid: string;
  /** Where the newest prompt with an OSC 133 B mark ends, while that is on the screen. */
  promptEnd?: { row: number; column: number };
  /** Whether the program has switched bracketed paste on. */
  takesPastes?: boolean;
  /** Grows with every output. */
  revision: number;
}

export interface TerminalSpec {
  id: string;
  program: string;
  args: string[];
  cwd: string;
  env: Environment;
  /** Hook posts for this terminal must carry it as their bearer token. */
  hookToken: string;
  /** Set for a shell whose start-up file writes marks. */
  shell?: ShellSpec;
}

export interface ShellSpec {
  /** Tells our marks from those that a nested shell or a printed log holds. */
  nonce: string;
  /** The FIFO at which the shell waits after each command. */
  gate: string;
  /** The command line with which the shell is started. */
  command: string;
  /** By a shell's name, the command that adds the marks to one that `exec` has started. It takes the pid as a last word. */
  hookCommands: Record<string, string>;
}

export interface Write {
  data: string;
  turnId?: string;
  typed?: boolean;
  cursor?: number;
}

/** Output for a viewer. With `confirm`, it is to say when it has shown this. */
export interface Shown {
  output: string;
  snapshot?: boolean;
  undo?: string;
  confirm?: boolean;
}

export interface ViewerInput {
  size: Size;
  /** Keys whose `number` is no higher than the last are a repeat, and are not typed again. */
  keys?: { base64: string; typed: boolean; number: number };
  /** A line to show over the screen while the program is quiet. */
  notice?: string;
  /** How many more of the outputs with `confirm` it has shown. */
  confirmed?: number;
  redraw?: boolean;
}

export interface Followed {
  pid: number;
  device: string;
  /** The number of the newest signal. */
  seq: number;
}

/** With no `from`, the port is closed. `to` is the path of a socket. */
export interface RelaySpec {
  from?: { host: string; port: number };
  to?: string;
  /** A port that is open stays as it is. */
  unsure?: boolean;
}

export interface HostMethods {
  hello(params: object): { protocol: number; pid: number; hookPort: number; terminals: string[] };
  /** Starts the terminal, and follows it from its first signal. */
  spawn(params: TerminalSpec): Followed;
  /** Sends the journal after `cursor`, then each new signal. */
  follow(params: { id: string; cursor: number }): Followed;
  /** The signals up to `cursor` have been dealt with for good. */
  acknowledge(params: { id: string; cursor: number }): void;
  /**
   * With `cursor`, writes only if no later signal exists. The write is a signal itself, so it can neither land on a
   * dialog that the daemon has yet to hear of, nor happen twice.
   */
  write(params: { id: string } & Write): boolean;
  /** Answers a post that is held open, with no body if there is none. False if it is no longer open. */
  replyToHook(params: { id: string; post: number; body?: unknown }): boolean;
  screen(params: { id: string }): Promise<Screen>;
  text(params: { id: string; view: 'screen' | 'scrollback' | 'command' }): Promise<string>;
  /** Asks for one `output` notice, as soon as the screen is past `revision`. */
  watch(params: { id: string; revision?: number }): void;
  /** Sends a snapshot and then the live output, as `shown` notices. */
  addViewer(params: { id: string; viewer: string; size: Size }): void;
  viewerInput(params: { id: string; viewer: string } & ViewerInput): void;
  removeViewer(params: { id: string; viewer: string }): void;
  environment(params: { id: string }): Environment;
  /** Ends the program, and keeps the terminal for its environment. */
  stop(params: { id: string }): Promise<void>;
  /** Ends the program if it still runs, then forgets the terminal. */
  remove(params: { id: string }): Promise<void>;
  /** Holds a port, and gives its number. Connections that were waiting for a daemon are passed on now. */
  relay(params: RelaySpec): Promise<number | undefined>;
  /** Holds an environment for the next daemon, or with none forgets it. While it holds one, it restarts a daemon that crashes. */
  keep(params: { key: string; env?: Environment }): void;
  kept(params: { key: string }): Environment | undefined;
  /** Whether to restart a daemon that crashes even while there is no terminal. */
  revive(params: { wanted: boolean }): void;
  /** The daemon is leaving on purpose. `all` ends every terminal. With `restart`, the port stays open for the next. */
  leave(params: { all: boolean; restart?: boolean }): Promise<void>;
}

export type HostMethod = keyof HostMethods;

/** A request with no `call` number gets no answer. */
export interface HostRequest {
  call?: number;
  method: HostMethod;
  params: never;
}

export type HostMessage =
  | { call: number; result?: unknown; error?: string }
  | { notice: 'signal'; id: string; entry: JournalEntry }
  | { notice: 'output'; id: string }
  | { notice: 'shown'; id: string; viewer: string; shown: Shown };
