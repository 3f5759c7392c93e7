// Stands between a session and a remote MCP server. The agent shows its own token, and the server's credentials are
// added here. So no agent holds them, and a token that is renewed reaches agents that are already running.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import {
  ErrorCode,
  isInitializeRequest,
  isJSONRPCRequest,
  JSONRPCMessageSchema,
} from '@modelcontextprotocol/sdk/types.js';
import { MAX_MESSAGE_BYTES } from '../../base/client/contract.ts';
import { MaestroError, messageOf } from '../../base/errors.ts';
import { readBody } from '../../base/http.ts';
import { parseJson } from '../../base/lines.ts';
import type { Endpoint, ServerRecord } from '../../registry/model.ts';
import { isFor } from '../../registry/servers.ts';
import type { Process } from '../../sessions/process.ts';
import { forbidden } from '../../sessions/rights.ts';
import type { Session } from '../../sessions/session.ts';
import type { Services } from '../../tools/tool.ts';
import { eventOf } from '../http-events.ts';
import { newSessionId, SseBridge } from './sse-bridge.ts';

const PASSED_ON = /^(accept|content-type|last-event-id|retry-after|mcp-.*)$/;
const STOPPING = "maestro's daemon is stopping or restarting. The call may or may not have taken effect.";

type Reachable = Extract<Endpoint, { url: string }>;

interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  body: string;
}

const isStream = (response: ServerResponse): boolean =>
  /^text\/event-stream/i.test(`${response.getHeader('content-type')}`);

/** A request gets a reply that its agent shows to the model. A 401 would start the agent's own sign-in, at our address. */
function fail({ response, body }: Exchange, message: string, code: number = ErrorCode.InternalError): void {
  const request = parseJson(body);
  const id = isJSONRPCRequest(request) ? request.id : null;
  const reply = { jsonrpc: '2.0', id, error: { code, message } };
  if (!response.headersSent)
    response.writeHead(id === null ? 502 : 200, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
  // An agent waits on for a reply whose stream has only broken off. The blank line ends an event that was cut short.
  else if (id !== null && isStream(response)) response.end(`\n\n${eventOf(reply)}`);
  else response.destroy();
}

/** It keeps nothing, so a session with the server outlasts the daemon. */
async function relay(
  { request, response, body }: Exchange,
  { url, fetch }: Reachable,
  signal: AbortSignal,
): Promise<void> {
  const headers = Object.entries(request.headers).flatMap(([name, value]) =>
    PASSED_ON.test(name) ? [[name, String(value)]] : [],
  );
  const reply = await fetch(url, { method: request.method, headers, body: body || undefined, signal });
  response.statusCode = reply.status;
  for (const [name, value] of reply.headers) if (PASSED_ON.test(name)) response.setHeader(name, value);
  if (isStream(response)) response.flushHeaders();
  await pipeline(reply.body ?? [], response, { end: false }).catch(() => {
    throw new MaestroError('network_failed', 'The connection to the server broke off before its reply was whole.');
  });
  response.end();
}

export class Gateway {
  readonly #services: Services;
  /** What is open to a server. Each ends when its session's process does, or when the session loses that server. */
  readonly #open = new Set<{ record: ServerRecord; session: Session; process?: Process; close(why: string): void }>();
  /** By session, server and MCP session id. */
  readonly #bridges = new Map<string, SseBridge>();
  #stopping = false;

  constructor(services: Services) {
    this.#services = services;
    services.registry.servers.changed.add((record) => {
      for (const open of this.#open)
        if (
          open.record.id === record.id &&
          (!isFor(record, open.session) || open.record.definition !== record.definition)
        )
          open.close(`The server ${record.name} has been changed or switched off.`);
    });
    services.events.appended.add(({ sessionId }) => {
      for (const open of this.#open)
        if (open.session.id === sessionId && open.session.process !== open.process)
          open.close('The session has ended.');
    });
  }

  /** Answers the calls that are open, which would else be waited for without end. */
  stop(): void {
    this.#stopping = true;
    for (const open of this.#open) open.close(STOPPING);
  }

  async handle(
    session: Session | undefined,
    name: string,
    request: IncomingMessage,
    response: ServerResponse,
  ): Promise<void> {
    const body = await readBody(request, MAX_MESSAGE_BYTES);
    const exchange = { request, response, body: body ?? '' };
    const { registry } = this.#services;
    const ended = new AbortController();
    const record = registry.servers.named(name);
    if (this.#stopping) return fail(exchange, STOPPING);
    if (!record || !session || !isFor(record, session))
      return fail(exchange, `The server ${name} has been removed from maestro, or switched off for this agent.`);
    const open = { record, session, process: session.process, close: (why: string) => ended.abort(forbidden(why)) };
    this.#open.add(open);
    response.once('close', () => {
      this.#open.delete(open);
      if (!response.writableFinished) ended.abort();
    });
    try {
      if (body === undefined)
        throw new MaestroError('limit_exceeded', `A message may have ${MAX_MESSAGE_BYTES} bytes.`);
      const endpoint = await registry.endpointOf(record, await registry.supply.placeOf(session));
      if (endpoint.transport === 'stdio') throw forbidden(`${name} has become a command since this session started.`);
      if (endpoint.transport === 'streamable-http') return await relay(exchange, endpoint, ended.signal);
      ended.signal.throwIfAborted();
      this.#bridge(exchange, endpoint, record, session);
    } catch (error) {
      fail(exchange, messageOf(ended.signal.reason ?? error));
    }
  }

  #bridge(exchange: Exchange, endpoint: Reachable, record: ServerRecord, session: Session): void {
    const { request, response, body } = exchange;
    const given = request.headers['mcp-session-id']?.toString();
    const message = JSONRPCMessageSchema.safeParse(parseJson(body)).data;
    const id = given ?? (isInitializeRequest(message) ? newSessionId(message.params) : undefined);
    // Some agents first try a later protocol's greeting, and go on with `initialize` when that is unknown.
    if (!id) {
      fail(exchange, 'Initialize first.', ErrorCode.MethodNotFound);
      return;
    }
    const key = `${session.id} ${record.id} ${id}`;
    let bridge = this.#bridges.get(key);
    if (request.method === 'DELETE') {
      bridge?.close();
      response.end();
      return;
    }
    if (!bridge) {
      const open = { record, session, process: session.process, close: (why: string) => bridge?.close(why) };
      bridge = new SseBridge(id, endpoint, given !== undefined, () => {
        this.#bridges.delete(key);
        this.#open.delete(open);
      });
      this.#bridges.set(key, bridge);
      this.#open.add(open);
    }
    response.setHeader('mcp-session-id', id);
    if (request.method === 'GET') bridge.agent.listen(response);
    else if (message) bridge.post(message, response);
    else fail(exchange, 'The body must be one JSON-RPC message.', ErrorCode.ParseError);
  }
}
