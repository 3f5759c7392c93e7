// Joins an agent on streamable HTTP to a server on the older SSE transport, which not every agent speaks.
import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { SSEClientTransport, SseError } from '@modelcontextprotocol/sdk/client/sse.js';
import {
  ErrorCode,
  type InitializeRequest,
  isJSONRPCRequest,
  type JSONRPCMessage,
  LATEST_PROTOCOL_VERSION,
  type RequestId,
} from '@modelcontextprotocol/sdk/types.js';
import { messageOf } from '../../base/errors.ts';
import { version } from '../../base/install.ts';
import { parseJson } from '../../base/lines.ts';
import type { Fetch } from '../../registry/model.ts';
import { HttpTransport, openStream } from '../http-transport.ts';

const GREETING_ID = 'maestro greeting';
const ENDED = 'The connection to the server has ended.';

/** It carries what the agent can do, such as give roots, so that any later daemon can greet the server in its place. */
export const newSessionId = ({ protocolVersion, capabilities }: InitializeRequest['params']): string =>
  `${randomUUID()}.${Buffer.from(JSON.stringify({ protocolVersion, capabilities })).toString('base64url')}`;

const greetingIn = (id: string): object =>
  Object(parseJson(Buffer.from(id.split('.')[1] ?? '', 'base64url').toString()));

export class SseBridge {
  readonly agent: HttpTransport;
  readonly #server: SSEClientTransport;
  readonly #onClose: () => void;
  readonly #unanswered = new Set<RequestId>();
  /** A message goes out only once the server is ready, and has taken the notifications before it. */
  #sending: Promise<unknown>;
  #greeted = (): void => {};
  #closed = false;

  /** A `resumed` agent has greeted the server on a stream that is gone, as after a restart of the daemon. */
  constructor(id: string, { url, fetch }: { url: string; fetch: Fetch }, resumed: boolean, onClose: () => void) {
    this.#onClose = onClose;
    this.agent = new HttpTransport(id);
    this.#server = new SSEClientTransport(new URL(url), { fetch });
    this.#server.onmessage = (message) => this.#receive(message);
    // Left to itself, the library would open a new stream, whose session nobody has greeted.
    this.#server.onerror = (error) =>
      error instanceof SseError && this.close(error.event.message?.replace(/^TypeError: terminated.*/, ENDED));
    this.#sending = this.#server.start().then(() => (resumed ? this.#greet() : undefined));
    this.#sending.catch((error) => this.close(messageOf(error)));
    this.agent.onmessage = (message) => {
      const sent = this.#sending.then(() => this.#server.send(message));
      // Some servers accept a request only once they have dealt with it, for which they may need a later message.
      if (isJSONRPCRequest(message)) sent.catch((error) => this.#fail(message.id, messageOf(error)));
      else this.#sending = sent.catch(() => {});
    };
  }

  post(message: JSONRPCMessage, response: ServerResponse): void {
    if (!isJSONRPCRequest(message)) {
      this.agent.accept(message);
      response.writeHead(202).end();
      return;
    }
    this.#unanswered.add(message.id);
    response.once('close', () => this.#unanswered.delete(message.id));
    // Agents give up on a reply whose headers take a minute.
    openStream(response);
    this.agent.request(message, response);
  }

  close(why = ENDED): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#onClose();
    for (const id of this.#unanswered) this.#fail(id, why);
    void this.agent.close();
    // The library sets its timer for a new stream after it has reported the error.
    queueMicrotask(() => this.#server.close());
  }

  async #greet(): Promise<void> {
    const greeted = new Promise<void>((resolve) => {
      this.#greeted = resolve;
    });
    const clientInfo = { name: 'maestro', version: version() };
    const params = {
      protocolVersion: LATEST_PROTOCOL_VERSION,
      capabilities: {},
      clientInfo,
      ...greetingIn(this.agent.sessionId),
    };
    await this.#server.send({ jsonrpc: '2.0', id: GREETING_ID, method: 'initialize', params });
    await greeted;
    await this.#server.send({ jsonrpc: '2.0', method: 'notifications/initialized' });
  }

  #receive(message: JSONRPCMessage): void {
    const repliesTo = 'method' in message ? undefined : message.id;
    // The agent has no request of this id, so the reply goes no further.
    if (repliesTo === GREETING_ID) this.#greeted();
    if (repliesTo !== undefined) this.#unanswered.delete(repliesTo);
    // What the server says unasked goes on an open request's stream, since not every agent opens one for that.
    void this.agent.send(message, { relatedRequestId: [...this.#unanswered].at(-1) });
  }

  #fail(id: RequestId, message: string): void {
    this.#receive({ jsonrpc: '2.0', id, error: { code: ErrorCode.ConnectionClosed, message } });
  }
}
