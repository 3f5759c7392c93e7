// One client's session on MCP's streamable HTTP transport.
//
// The SDK's own transport keeps a session in one process's memory. Ours takes up any session id that it is shown, and
// gives each long call an event id that says how to continue it, so that a client's ordinary reconnection with
// Last-Event-ID finishes the call in the next daemon.
import type { ServerResponse } from 'node:http';
import type { Transport, TransportSendOptions } from '@modelcontextprotocol/sdk/shared/transport.js';
import type { JSONRPCMessage, JSONRPCRequest, RequestId } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { ATTEMPT, type Attempt } from '../base/client/contract.ts';
import { parseJson } from '../base/lines.ts';
import type { Continuation } from '../tools/tool.ts';

/** How soon a client should reconnect. A crashed daemon is back well within it. */
const RETRY_MS = 1000;
/** Clients and proxies close a stream that stays silent for minutes. */
const KEEP_ALIVE_MS = 60_000;
/** The id comes back in a header, and Node refuses headers past 16 KB. */
const MAX_EVENT_ID_CHARS = 12_000;

const requestId = z.union([z.string(), z.number()]);

const resumptionSchema = z.object({
  id: requestId,
  progressToken: requestId.optional(),
  startedAt: z.number(),
  tool: z.string(),
  arguments: z.looseObject({}),
  settled: z.looseObject({}).optional(),
});

/** The call that finishes the one whose stream carried this event id. */
export function resumedCall(eventId: string): JSONRPCRequest | undefined {
  const resumption = resumptionSchema.safeParse(parseJson(Buffer.from(eventId, 'base64url').toString())).data;
  if (!resumption) return undefined;
  const { id, progressToken, startedAt, tool, settled } = resumption;
  const attempt: Attempt = { startedAt, repeated: true, settled };
  const params = { name: tool, arguments: resumption.arguments, _meta: { progressToken, [ATTEMPT]: attempt } };
  return { jsonrpc: '2.0', id, method: 'tools/call', params };
}

function openStream(response: ServerResponse): void {
  if (response.headersSent) return;
  response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-cache' }).flushHeaders();
  const keepAlive = setInterval(() => response.write(': keep-alive\n\n'), KEEP_ALIVE_MS);
  response.once('close', () => clearInterval(keepAlive));
}

const eventOf = (message: object, fields = ''): string =>
  `${fields}event: message\ndata: ${JSON.stringify(message)}\n\n`;

export class HttpTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: Transport['onclose'];
  readonly sessionId: string;
  readonly #open = new Map<RequestId, { request: JSONRPCRequest; response: ServerResponse }>();
  /** The stream for notifications that belong to no request. */
  #standalone: ServerResponse | undefined;
  /** Such notifications from while there was no stream, without repeats. */
  readonly #undelivered = new Set<string>();

  constructor(sessionId: string) {
    this.sessionId = sessionId;
  }

  get idle(): boolean {
    return this.#open.size === 0 && !this.#standalone;
  }

  async start(): Promise<void> {}

  /** A quick reply goes as plain JSON. The response becomes a stream only if something has to precede the reply. */
  request(request: JSONRPCRequest, response: ServerResponse, streamed = false): void {
    const { id } = request;
    this.#cancel(id);
    if (streamed) openStream(response);
    this.#open.set(id, { request, response });
    // A client that still wants the result resumes the call, so nothing need wait on for it.
    response.once('close', () => this.#open.get(id)?.response === response && this.#cancel(id));
    this.onmessage?.(request);
  }

  /** A notification, or a reply to us. */
  accept(message: JSONRPCMessage): void {
    const cancelled = 'method' in message && message.method === 'notifications/cancelled';
    if (cancelled) this.#cancel(requestId.safeParse(message.params?.requestId).data);
    else this.onmessage?.(message);
  }

  listen(response: ServerResponse): void {
    this.#standalone?.end();
    this.#standalone = response;
    openStream(response);
    response.once('close', () => {
      if (this.#standalone === response) this.#standalone = undefined;
    });
    for (const event of this.#undelivered) response.write(event);
    this.#undelivered.clear();
  }

  offerResumption(id: RequestId, continuation: Continuation, startedAt: number): void {
    // By then a wait that had nothing to wait for has been answered.
    setImmediate(() => {
      const open = this.#open.get(id);
      if (!open) return;
      const resumption = { id, startedAt, progressToken: open.request.params?._meta?.progressToken, ...continuation };
      const eventId = Buffer.from(JSON.stringify(resumption)).toString('base64url');
      openStream(open.response);
      // Clients from before protocol 2025-11-25 choke on an event with no data, so the id rides on a log message.
      const carrier = { jsonrpc: '2.0', method: 'notifications/message', params: { level: 'debug', data: 'waiting' } };
      if (eventId.length <= MAX_EVENT_ID_CHARS)
        open.response.write(eventOf(carrier, `id: ${eventId}\nretry: ${RETRY_MS}\n`));
    });
  }

  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    const isReply = !('method' in message);
    const id = isReply ? message.id : options?.relatedRequestId;
    if (id === undefined) {
      if (this.#standalone) this.#standalone.write(eventOf(message));
      else this.#undelivered.add(eventOf(message));
      return;
    }
    const response = this.#open.get(id)?.response;
    if (!response) return;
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

  #cancel(id: RequestId | undefined): void {
    if (id === undefined || !this.#open.has(id)) return;
    // A stream that ended without a reply would be resumed.
    void this.send({ jsonrpc: '2.0', id, error: { code: -32800, message: 'The request was cancelled.' } });
    this.onmessage?.({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: id } });
  }
}
