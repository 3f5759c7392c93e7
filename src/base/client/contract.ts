// What maestro's own clients and the daemon add to plain MCP. Any other client can do without all of it.
import type { ErrorCode } from '../errors.ts';
import type { Environment } from '../home.ts';

/** The first line on the socket: who is calling, and from where. */
export const HELLO = 'notifications/maestro/hello';

export type Hello = {
  via: 'cli' | 'stdio';
  pid: number;
  cwd: string;
  env: Environment;
  toolsets?: string;
};

/** From the daemon: it is stopping on purpose, so do not start another for the `requestIds` that it leaves open. */
export const STOPPING = 'notifications/maestro/stopping';

/** Key in a tool call's `_meta`, which lets a call that is sent again after a restart act once and keep its deadline. */
export const ATTEMPT = 'maestro/attempt';

export type Attempt = {
  id?: string;
  startedAt: number;
  repeated: boolean;
  /** Fields that the first part of the call had already settled. */
  settled?: Reply;
};

/** The tool that runs another with these. */
export const WITH_SETTINGS = 'with_settings';

/** The verb by which an MCP server's script gets the rest of itself from `servers_start`. */
export const START_SERVER = '__server';

export type CallSettings = { set?: string[]; configDir?: string };

/** The largest JSON-RPC message. It fits the largest allowed text even if JSON must escape every character. */
export const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;

export type Reply = Record<string, unknown>;

export type ToolResult = {
  content: { type: 'text'; text: string }[];
  structuredContent: Reply;
  isError?: boolean;
};

export function failureResult(code: ErrorCode, message: string): ToolResult {
  const structuredContent = { error: { code, message } };
  return { content: [{ type: 'text', text: JSON.stringify(structuredContent) }], structuredContent, isError: true };
}

/** A tool as the build describes it to the CLI and the reference page. */
export interface ToolCard {
  name: string;
  toolset: string;
  summary: string;
  /** The words after `maestro`. */
  verb: string;
  fields: Field[];
  replyFields: Field[];
  cli: CliSpelling;
}

export interface Field {
  name: string;
  type: 'string' | 'number' | 'boolean' | 'array' | 'object';
  required: boolean;
  description: string;
  choices?: string[];
  /** The letter of its short flag. */
  short?: string;
  /** The CLI acts on it, and the tool does not have it. */
  local?: boolean;
}

export interface CliSpelling {
  /** Fields given by position, in order. */
  positionals?: string[];
  /** The list field that takes the place of the last positional when it is given more than once. */
  several?: string;
  /** Further words are added to the last positional. */
  joinsWords?: boolean;
  /** The field of the reply that, if false, makes the exit code that of a wait that did not match. Default `matched`. */
  success?: string;
  /** Text fields that `-` reads from stdin. */
  stdin?: string[];
  /** Print only this field of the reply, unless `--json` asks for all of it. A list is printed alone in either case. */
  print?: string;
  examples?: string[];
  /** It has no verb, being of use only to a program. */
  hidden?: boolean;
}
