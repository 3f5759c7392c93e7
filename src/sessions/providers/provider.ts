// What maestro needs to know about one kind of program. Each folder beside this file supplies it for one kind.
import type { Environment, Home } from '../../base/home.ts';
import type { Details, Ending, LaunchSpec, Message, QuestionKind, Usage } from '../model.ts';
import type { Screen, ShellSpec, TerminalSignal } from '../terminal/protocol.ts';

export type Signal =
  | TerminalSignal
  /** The program's MCP client has fetched maestro's tools. */
  | { type: 'tools-listed' }
  /** A file may have changed: the one in `Stance.watches`, or any that holds details which somebody is about to read. */
  | { type: 'refresh' }
  /** The screen, whenever it has changed, while `Stance.watches` asks for it. */
  | { type: 'screen'; screen: Screen }
  /** From the provider's own `Connection`. Unlike the terminal's signals, these are not replayed after a restart. */
  | { type: 'event'; body: unknown }
  /** The time in `Stance.awaits` is up. */
  | { type: 'overdue' };

export type Fact =
  /** The program has taken a message: the one just typed by us, else a person's, or its own if `byItself`. */
  | { type: 'started'; byItself?: boolean }
  /** The words of the running turn's message. They matter only where a person typed them. */
  | { type: 'prompt'; text: string }
  /** The conversation has been compacted, in the running turn. */
  | { type: 'compacted' }
  /** What was running is over. With `limited`, it may go on once the `Stance.limit` that stopped it has lifted. */
  | { type: 'ended'; ending: Ending; limited?: boolean }
  /** A typed turn was not read, or only up to `rest`, and must be delivered again unless it was `discarded`. */
  | { type: 'returned'; turnId: string; rest?: string; discarded?: boolean }
  /** The program may have put the last message back in its composer. */
  | { type: 'leftover' }
  /** A held hook post needs nobody's decision, and gets this body or none. */
  | { type: 'released'; post: number; body?: unknown }
  | { type: 'details'; details: Details }
  | { type: 'usage'; usage: Usage };

export interface Observation<State> {
  state: State;
  facts?: Fact[];
}

/** One of the things that an agent's own question asks. */
export interface DialogPart {
  text: string;
  options: string[];
}

export interface Dialog {
  kind: Exclude<QuestionKind, 'ask' | 'approval'>;
  /** With no text, the screen is the question. */
  text: string;
  /** Tells it from the next dialog, should that follow with no gap. */
  ref?: string;
  /** For kind `question`, which can be answered only if it has them. */
  parts?: DialogPart[];
  hint?: string;
  /** It can be settled only in the terminal. */
  byKeys?: boolean;
}

export type Answer =
  /** To a trust dialog, or to a permission for this once: never the choice that saves a rule or changes the mode. */
  | { allow: boolean; reason?: string }
  /** For each part, one of its options exactly as it is spelled there, or free text. */
  | { replies: string[] };

/** Tells whether the agent has been given a refusal's reason. If not, that follows as a message. */
export type Answered = { reasonGiven: boolean } | undefined;

/** Where the program stands between signals. */
export interface Stance {
  activity: 'starting' | 'idle' | 'working' | 'compacting';
  /** Whether a message may be delivered now. */
  listening: boolean;
  /** Whether a message may join the running turn now, and no dialog that opens at this instant could take it. */
  steerable?: boolean;
  /** When the composer has to be seen empty before a message goes. Default: always. `touched`: once a person has typed. */
  checksComposer?: 'touched' | 'never';
  dialog?: Dialog;
  /** Set while a usage limit holds. */
  limit?: string;
  /** When that limit lifts, in epoch milliseconds. */
  limitResetsAt?: number;
  /** Something is due that may never come. The time starts afresh when `what` changes. */
  awaits?: { what: string; ms: number };
  /** Asks for `refresh` signals as a file changes, which need not exist yet, and for `screen` signals. */
  watches?: { file?: string; screen?: boolean };
  /** As `watches.file`, for news that trails a turn and that no caller waits for. */
  trailingFile?: string;
  /** In a shell: the kind of the agent that has been started there by hand. */
  guest?: string;
}

/** A registered MCP server: a program that needs no arguments, or a streamable HTTP URL that MAESTRO_TOKEN authorises. */
export type GivenServer =
  { name: string; command: string; url?: never } | { name: string; url: string; command?: never };

export interface LaunchContext {
  spec: LaunchSpec;
  /**
   * From the session's previous process, whose conversation is to be resumed. A `conversationId` with no `transcript`
   * may be one that the user named, so that failing to find it must fail the start.
   */
  details: Details;
  trusted: boolean;
  program: string;
  /** Already holds MAESTRO_TOKEN, which authorises both URLs, and MAESTRO_HOOK_URL. */
  env: Environment;
  mcpUrl: string;
  hookUrl: string;
  /** Each takes the place of any that the user's settings have by its name. The agent's own rules allow their tools. */
  servers: GivenServer[];
  home: Home;
  /** An empty, private folder for this process, which is removed when it ends. */
  folder: string;
  /** Set for an account other than the user's own. `env` then leads to the account's home. */
  account?: { usersHome: string };
}

export interface Launch<State> {
  args: string[];
  /** Added to the context's. Sessions that this one opens do not inherit them. */
  env?: Environment;
  shell?: ShellSpec;
  state: State;
}

export type ComposerState = 'empty' | 'draft' | 'hidden';

/** The keys that take a draft out of the composer before a message, and those that put it back after. */
export interface Stash {
  before: string;
  after?: string;
  /** `before` must be written alone, and be seen to have emptied the composer. The submit brings the draft back. */
  apart?: boolean;
}

export const UNSTASHABLE = ['draft-too-tall', 'no-kill-ring', 'stash-in-use'] as const;

export type Unstashable = (typeof UNSTASHABLE)[number];

/** What an agent passes on to the commands it runs. */
export interface Footprint {
  /** A variable that shows that a process runs under this agent. */
  marker: string;
  /** Takes out what must not reach a session that such a process opens. */
  scrub(env: Environment): Environment;
}

/** A provider's hands on its running program. While it answers a dialog, each of these fails once that has closed. */
export interface Controls<State> {
  state(): State;
  /** Waits until the screen `shows` something, and resolves with it. Fails after some seconds. */
  screenWhen(shows: (screen: Screen) => boolean): Promise<Screen>;
  type(keys: string): Promise<void>;
  /** False if the post is no longer open. */
  replyToHook(post: number, body: unknown): Promise<boolean>;
  /** Resolves true once the dialog that is being answered has closed, and false if it has not within `ms`. */
  closes(ms: number): Promise<boolean>;
  /** As `closes`, and also true as soon as the screen `shows` something. */
  changes(shows: (screen: Screen) => boolean, ms: number): Promise<boolean>;
  /** The program's environment, for what must not be stored in the state. */
  environment(): Promise<Environment>;
  /** Hands `observe` an `event` signal. */
  emit(body: unknown): void;
}

/** A channel to the program beside its terminal. Each daemon that follows the program makes its own. */
export interface Connection {
  /** Follows the turn's `input` signal. `observe` still has to confirm the message with `started`. */
  deliver(message: Message, turnId: string): Promise<void>;
  answer?(answer: Answer, dialog: Dialog, controls: Controls<unknown>): Promise<Answered>;
  /** Resolves once it has read what happened while no daemon ran, or after `ms`. A new daemon waits for that. */
  catchUp?(ms: number): Promise<unknown>;
  /** Follows each change of the state, so that it can act on what the terminal's signals have said. */
  stateChanged?(): void;
  close(): void;
}

export interface UsageWindow {
  usedPercent: number;
  /** In epoch milliseconds. */
  resetsAt: number | null;
}

/** How much of a subscription was used, as its agent knew `at` that time. */
export interface Windows {
  at: number;
  fiveHour?: UsageWindow;
  sevenDay?: UsageWindow;
}

/** What an agent's own commands say of a login. */
export interface Inspection {
  signedIn?: boolean;
  windows?: Windows;
  /** What was done and what could not be, for a person to read. */
  did: string;
}

/** What it takes to give an agent several logins, each in a home of its own. */
export interface AccountSupport<State> {
  homeVariable: string;
  homeIn(env: Environment): string;
  /** The variables that would take the place of a home's login. */
  overriding: string[];
  /** The entries of the user's home that an account's home links to. None may hold a login. */
  shared: RegExp;
  /** The folders that hold conversations and their work. They are shared even if the user has none yet. */
  lasting: string[];
  /** Copies what cannot be linked, before each start. `env` is the user's. */
  furnish?(home: string, usersHome: string, env: Environment): void;
  /**
   * Fails if the settings would keep the agent from starting in the home that `env` names, or have it ignore an account's
   * login. `usersHome` is given for an account.
   */
  assertUsable?(spec: Partial<LaunchSpec>, env: Environment, usersHome?: string): void;
  /** The arguments of a command that exits with 0 once a person has signed in. */
  loginArgs: string[];
  /** For a login that is kept in the system's keychain, and so would outlive its home. */
  logoutArgs?: string[];
  hasLoginFile(home: string): boolean;
  /** With `loginOnly` it asks no service. */
  inspect(program: string, env: Environment, loginOnly: boolean): Promise<Inspection>;
  /** What a running program has told of its login. */
  reportIn(state: State): { home?: string; windows?: Windows };
}

/** Where an agent looks for skills. The first of each list is its own, which the fewest other agents read. */
export interface SkillFolders {
  user: string[];
  /** Relative to the project. */
  project: string[];
}

export interface ModelEntry {
  id: string;
  /** Absent where the agent does not tell. */
  efforts?: string[];
}

export interface Agent<State> {
  /** The newest version that the tests run. */
  testedVersion: string;
  footprint: Footprint;
  /** Matches the names of the variables that it needs in order to sign in and to find its settings. */
  variables: RegExp;
  /** Further ones, which the user's settings name. */
  variablesNamed?(env: Environment): string[];
  /**
   * The `app` of its status reports, by which it is recognised when started by hand. Its `readComposer` and `encode` then
   * get no state.
   */
  statusApp?: string;
  /** Matches the `msg` of a `working` report that means: the turn is over, and only background commands run on. */
  restingStatus?: RegExp;
  /** It has no guarded mode that runs commands unasked, so `auto` is `edits`. */
  lacksAuto?: boolean;
  /** Absent where the program's own list depends on the model. */
  efforts?: string[];
  /** In place of `efforts`: all that any of its models may take. Absent where the user's settings can add more. */
  possibleEfforts?: string[];
  /** The models that it offers, at no cost in usage. Others may work too. `ask` runs its program. */
  models(ask: (...args: string[]) => Promise<string>, env: Environment): ModelEntry[] | Promise<ModelEntry[]>;
  /** Where it is false, a `compact` message has no text. */
  compactTakesInstructions: boolean;
  skillFolders(env: Environment): SkillFolders;
  /** Absent where the agent has only the user's own login. */
  accounts?: AccountSupport<State>;
  /** Whether a start with this environment would find the conversation. Absent where only a start can tell. */
  findsConversation?(conversation: { id: string; transcript?: string }, env: Environment): boolean;
  /** Absent where a draft cannot be given back. */
  stash?(screen: Screen): Stash | Unstashable;
  /** Answers the open dialog, unless the `Connection` does. `observe` still has to see it close. */
  answer?(answer: Answer, dialog: Dialog, controls: Controls<State>): Promise<Answered>;
}

/** `State` is stored as JSON and read back by later releases while the program is still running. */
export interface Provider<State = unknown> {
  kind: string;
  /** Absent for a shell. */
  agent?: Agent<State>;
  /** The absolute path of the program. */
  findProgram(env: Environment): string;
  launch(context: LaunchContext): Launch<State> | Promise<Launch<State>>;
  /**
   * Takes what must outlive a process out of its `LaunchContext.folder`, which is about to be removed. The folder may be
   * another kind's, or be gone. If this throws, it stays.
   */
  salvage?(folder: string): void;
  /** The part of `salvage` that is safe while the process runs: the settings that a successor will start with. */
  saveSettings?(folder: string): void;
  observe(state: State, signal: Signal): Observation<State>;
  stance(state: State): Stance;
  readComposer(screen: Screen, state: State): ComposerState;
  /** The keystrokes that submit or stage a message. None hand it to the `Connection`. `device` is the terminal's. */
  encode(message: Message, state: State, device: string): string | Promise<string>;
  connect?(controls: Controls<State>): Connection;
}

/** Registers maestro with an agent that the user starts by hand. */
export interface Connector {
  kind: string;
  findProgram(env: Environment): string;
  /** The agent's own command that adds a stdio server, and the one that must clear an earlier entry first. */
  commands(name: string, server: string[]): { add: string[]; remove?: string[] };
}

/** How long a first turn may wait for the tools of a registered server that is slow to start. */
export const SERVER_PATIENCE_MS = 10_000;

/** How long an agent that we launch lets one maestro call last. */
export const TOOL_TIMEOUT_SECONDS = 3600;
