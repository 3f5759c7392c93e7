// The MCP client of one-shot CLI verbs. The SDK's client would take longer to load than the whole verb may.
import { type ErrorCode, MaestroError } from '../errors.ts';
import type { Environment, Home } from '../home.ts';
import { version } from '../install.ts';
import type { Hello, Reply, ToolResult } from './contract.ts';
import { DaemonLink, type Message, SocketRefused } from './link.ts';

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

export class Client {
  readonly #link: DaemonLink;
  readonly #waiting = new Map<Message['id'], (response: Message) => void>();
  #lastId = 0;

  constructor(home: Home) {
    this.#link = new DaemonLink(home, helloFrom('cli'), (message) => this.#waiting.get(message.id)?.(message));
    // The daemon handles a connection's messages in order, so nothing need wait for this reply. A later write could
    // also meet a daemon that has stopped, and fail the socket with the last reply unread.
    const clientInfo = { name: 'maestro-cli', version: version() };
    void this.#request('initialize', { protocolVersion: PROTOCOL_VERSION, capabilities: {}, clientInfo });
    this.#link.send({ jsonrpc: '2.0', method: 'notifications/initialized' });
  }

  async call(name: string, input: object): Promise<Reply> {
    const { result, error } = await this.#request('tools/call', { name, arguments: input });
    if (error) throw new MaestroError('internal', error.message);
    const { structuredContent, isError } = result as ToolResult;
    if (!isError) return structuredContent;
    const { code, message } = structuredContent.error as { code: ErrorCode; message: string };
    const advice =
      this.#link.failure instanceof SocketRefused ? ` Use the maestro MCP tool ${toolRoute(name)} instead.` : '';
    throw new MaestroError(code, message + advice);
  }

  close(): void {
    this.#link.close();
  }

  #request(method: string, params: Message['params']): Promise<Message> {
    const id = ++this.#lastId;
    return new Promise((resolve) => {
      this.#waiting.set(id, resolve);
      this.#link.send({ jsonrpc: '2.0', id, method, params });
    });
  }
}

const toolRoute = (name: string): string => `"${name}" (through "call" if it is not listed)`;
