// One client's session on MCP's streamable HTTP transport.
//
// The SDK's own transport keeps a session in one process's memory. Ours takes up any session id that it is shown, and
// bookmarks its streams so that they go on in the next daemon.
import type { ServerResponse } from 'node:http';
import type { Transport, TransportSendOptions } from '@modelcontextprotocol/sdk/shared/transport.js';
import {
  type JSONRPCMessage,
  type JSONRPCRequest,
  type RequestId,
  RequestIdSchema,
} from '@modelcontextprotocol/sdk/types.js';
import { failureResult } from '../base/client/contract.ts';
import type { Continuation } from '../tools/tool.ts';
import { bookmark, callOf, eventOf, resumptionOf } from './http-events.ts';

/** Clients and proxies close a stream that stays silent for minutes. */
const KEEP_ALIVE_MS = 60_000;
/** A client may never open the stream for notifications. */
const MAX_UNDELIVERED = 1000;

export function openStream(response: ServerResponse): void {
  if (response.headersSent) return;
  response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-cache' }).flushHeaders();
  const keepAlive = setInterval(() => response.write(': keep-alive\n\n'), KEEP_ALIVE_MS);
  response.once('close', () => clearInterval(keepAlive));
}

export class HttpTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: Transport['onclose'];
  readonly sessionId: string;
  readonly #open = new Map<RequestId, { request: JSONRPCRequest; response: ServerResponse }>();
  /** The stream for notifications that belong to no request. */
  #standalone: ServerResponse | undefined;
  /** Such notifications from while there was no stream, without repeats. */
  readonly #undelivered = new Set<string>();
  /** Undefined until this daemon has heard of any. */
  #subscriptions: Set<string> | undefined;

  constructor(sessionId: string) {
    this.sessionId = sessionId;
  }

  get idle(): boolean {
    return this.#open.size === 0 && !this.#standalone;
  }

  async start(): Promise<void> {}

  /** A quick reply goes as plain JSON. The response becomes a stream only if something has to precede the reply. */
  request(request: JSONRPCRequest, response: ServerResponse): void {
    const { id } = request;
    this.#cancel(id);
    this.#open.set(id, { request, response });
    // A client that still wants the result resumes the call, so nothing need wait on for it.
    response.once('close', () => this.#open.get(id)?.response === response && this.#cancel(id));
    this.onmessage?.(request);
  }

  /** A notification, or a reply to us. */
  accept(message: JSONRPCMessage): void {
    const cancelled = 'method' in message && message.method === 'notifications/cancelled';
    if (cancelled) this.#cancel(RequestIdSchema.safeParse(message.params?.requestId).data);
    else this.onmessage?.(message);
  }

  /** Serves a GET: the stream that carried `lastEventId` again, or else the one for notifications. */
  listen(response: ServerResponse, lastEventId = ''): void {
    const resumed = resumptionOf(lastEventId);
    openStream(response);
    if (resumed && 'id' in resumed) {
      this.request(callOf(resumed), response);
      return;
    }
    this.#standalone?.end();
    this.#standalone = response;
    response.once('close', () => {
      if (this.#standalone === response) this.#standalone = undefined;
    });
    if (resumed && !this.#subscriptions) this.#subscribeAgain(resumed.subscriptions);
    this.#bookmarkSubscriptions();
    for (const event of this.#undelivered) response.write(event);
    this.#undelivered.clear();
  }

  offerResumption(id: RequestId, continuation: Continuation, startedAt: number): void {
    // By then a wait that had nothing to wait for has been answered.
    setImmediate(() => {
      const open = this.#open.get(id);
      if (!open) return;
      openStream(open.response);
      open.response.write(
        bookmark({ id, startedAt, progressToken: open.request.params?._meta?.progressToken, ...continuation }),
      );
    });
  }

  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    const isReply = !('method' in message);
    const id = isReply ? message.id : options?.relatedRequestId;
    if (id === undefined) {
      if (this.#standalone) this.#standalone.write(eventOf(message));
      else if (this.#undelivered.size < MAX_UNDELIVERED) this.#undelivered.add(eventOf(message));
      return;
    }
    const open = this.#open.get(id);
    if (!open) return;
    const { request, response } = open;
    if ('result' in message) this.#noteSubscription(request);
    if (!isReply) {
      openStream(response);
      response.write(eventOf(message));
      return;
    }
    this.#open.delete(id);
    if (response.headersSent) response.end(eventOf(message));
    else response.setHeader('content-type', 'application/json').end(JSON.stringify(message));
  }

  async close(): Promise<void> {
    for (const id of [...this.#open.keys()]) this.#cancel(id);
    this.#standalone?.end();
    this.onclose?.();
  }

  #noteSubscription({ method, params }: JSONRPCRequest): void {
    if (method !== 'resources/subscribe' && method !== 'resources/unsubscribe') return;
    this.#subscriptions ??= new Set();
    this.#subscriptions[method === 'resources/subscribe' ? 'add' : 'delete'](String(params?.uri));
    this.#bookmarkSubscriptions();
  }

  #bookmarkSubscriptions(): void {
    if (this.#subscriptions) this.#standalone?.write(bookmark({ subscriptions: [...this.#subscriptions] }));
  }

  #subscribeAgain(uris: string[]): void {
    this.#subscriptions = new Set(uris);
    for (const uri of uris) {
      // No response is open under this id, so the reply goes nowhere.
      this.onmessage?.({ jsonrpc: '2.0', id: `again ${uri}`, method: 'resources/subscribe', params: { uri } });
      // Changes made while the client was away went unannounced.
      void this.send({ jsonrpc: '2.0', method: 'notifications/resources/updated', params: { uri } });
    }
  }

  #cancel(id: RequestId | undefined): void {
    if (id === undefined || !this.#open.has(id)) return;
    // The SDK's client resumes a stream that ends without a result, even one that ends with an error.
    void this.send({ jsonrpc: '2.0', id, result: failureResult('interrupted', 'The request was cancelled.') });
    this.onmessage?.({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: id } });
  }
}
