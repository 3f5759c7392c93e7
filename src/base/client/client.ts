// The MCP client of the CLI's verbs. The SDK's client would take longer to load than the whole verb may.
import { type ErrorCode, MaestroError } from '../errors.ts';
import type { Environment, Home } from '../home.ts';
import { version } from '../install.ts';
import { type CallSettings, type Hello, type Reply, type ToolResult, WITH_SETTINGS } from './contract.ts';
import { DaemonLink, DaemonStopped, type Message, SocketRefused } from './link.ts';

const PROTOCOL_VERSION = '2025-11-25';

function currentFolder(): string {
  try {
    return process.cwd();
  } catch {
    // It was deleted. Only a call that starts a session there has reason to mind, and that one will say so.
    return process.env.PWD ?? '/';
  }
}

export function helloFrom(via: Hello['via']): Hello {
  return { via, pid: process.pid, cwd: currentFolder(), env: { ...process.env } as Environment };
}

export const isDaemonLoss = (error: unknown): boolean =>
  error instanceof MaestroError && error.code === 'daemon_unavailable';

const toolCall = (name: string, input: object): Message['params'] =>
  Client.settings
    ? { name: WITH_SETTINGS, arguments: { ...Client.settings, tool: name, arguments: input } }
    : { name, arguments: input };

export class Client {
  /** What the command line gives to every call of this process. */
  static settings: CallSettings | undefined;

  readonly #link: DaemonLink;
  readonly #waiting = new Map<Message['id'], (response: Message) => void>();
  /** By progress token. */
  readonly #streams = new Map<unknown, (message: string) => void>();
  /** By the URI of a resource. */
  readonly #watchers = new Map<unknown, () => void>();
  #lastId = 0;

  constructor(home: Home) {
    this.#link = new DaemonLink(home, helloFrom('cli'), (message) => this.#receive(message));
    // The daemon handles a connection's messages in order, so nothing need wait for this reply. A later write could
    // also meet a daemon that has stopped, and fail the socket with the last reply unread.
    const clientInfo = { name: 'maestro-cli', version: version() };
    void this.#request('initialize', { protocolVersion: PROTOCOL_VERSION, capabilities: {}, clientInfo });
    this.#link.send({ jsonrpc: '2.0', method: 'notifications/initialized' });
  }

  async call(name: string, input: object): Promise<Reply> {
    return this.#replyOf(name, await this.#request('tools/call', toolCall(name, input)));
  }

  /**
   * A call whose progress messages are its point. It is made again for as long as it gets somewhere, however many daemons
   * it outlives. Once the signal has cancelled it, it never settles.
   */
  async stream(
    name: string,
    input: () => object,
    receive: (message: string) => void,
    signal: AbortSignal,
  ): Promise<Reply> {
    for (;;) {
      const id = ++this.#lastId;
      let progressed = false;
      const cancel = (): void => {
        this.#streams.delete(id);
        this.#waiting.delete(id);
        this.#link.send({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: id } });
      };
      this.#streams.set(id, (message) => {
        progressed = true;
        receive(message);
      });
      signal.addEventListener('abort', cancel);
      const response = await this.#request(
        'tools/call',
        { ...toolCall(name, input()), _meta: { progressToken: id } },
        id,
      );
      signal.removeEventListener('abort', cancel);
      this.#streams.delete(id);
      try {
        return this.#replyOf(name, response);
      } catch (error) {
        if (!progressed || !isDaemonLoss(error) || this.#link.failure instanceof DaemonStopped) throw error;
      }
    }
  }

  /** Gives a resource's text now and after each change, while it can be read, until the returned function is called. */
  watch(uri: string, receive: (text: string) => void): () => void {
    const read = async (): Promise<void> => {
      const { result } = await this.#request('resources/read', { uri });
      const text = (result as { contents: { text: string }[] } | undefined)?.contents[0]?.text;
      if (text !== undefined && this.#watchers.get(uri) === read) receive(text);
    };
    this.#watchers.set(uri, read);
    void this.#request('resources/subscribe', { uri }).then(read);
    return () => {
      if (this.#watchers.delete(uri)) void this.#request('resources/unsubscribe', { uri });
    };
  }

  close(): void {
    this.#link.close();
  }

  #replyOf(name: string, { result, error }: Message): Reply {
    if (error) throw new MaestroError('internal', error.message);
    const { structuredContent, isError } = result as ToolResult;
    if (!isError) return structuredContent;
    const { code, message } = structuredContent.error as { code: ErrorCode; message: string };
    const advice =
      this.#link.failure instanceof SocketRefused ? ` Use the maestro MCP tool ${toolRoute(name)} instead.` : '';
    throw new MaestroError(code, message + advice);
  }

  #receive(message: Message): void {
    const { id, method, params } = message;
    if (method === 'notifications/progress') this.#streams.get(params?.progressToken)?.(String(params?.message));
    if (method === 'notifications/resources/updated') this.#watchers.get(params?.uri)?.();
    this.#waiting.get(id)?.(message);
    this.#waiting.delete(id);
  }

  #request(method: string, params: Message['params'], id = ++this.#lastId): Promise<Message> {
    return new Promise((resolve) => {
      this.#waiting.set(id, resolve);
      this.#link.send({ jsonrpc: '2.0', id, method, params });
    });
  }
}

const toolRoute = (name: string): string => `"${name}" (through "call" if it is not listed)`;

export async function callOnce(home: Home, tool: string, input: Reply): Promise<Reply> {
  const client = new Client(home);
  try {
    return await client.call(tool, input);
  } finally {
    client.close();
  }
}
