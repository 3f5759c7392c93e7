// Stands between a session and a remote MCP server. The agent shows its own token, and the server's credentials are
// added here. So no agent holds them, and a token that is renewed reaches agents that are already running.
import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { ErrorCode, isJSONRPCRequest, JSONRPCMessageSchema } from '@modelcontextprotocol/sdk/types.js';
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
import { SseBridge } from './sse-bridge.ts';

const PASSED_ON = /^(accept|content-type|last-event-id|retry-after|mcp-.*)$/;

type Reachable = Extract<Endpoint, { url: string }>;

interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  body: string;
}

/** A request gets a reply that its agent shows to the model. A 401 would start the agent's own sign-in, at our address. */
function fail({ response, body }: Exchange, message: string, code: number = ErrorCode.InternalError): void {
  const request = parseJson(body);
  const id = isJSONRPCRequest(request) ? request.id : null;
  if (response.headersSent) response.destroy();
  else
    response
      .writeHead(id === null ? 502 : 200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ jsonrpc: '2.0', id, error: { code, message } }));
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
  response.writeHead(reply.status, Object.fromEntries([...reply.headers].filter(([name]) => PASSED_ON.test(name))));
  if (reply.headers.get('content-type')?.startsWith('text/event-stream')) response.flushHeaders();
  await pipeline(reply.body ?? [], response);
}

export class Gateway {
  readonly #services: Services;
  /** What is open to a server. Each ends when its session's process does, or when the session loses that server. */
  readonly #open = new Set<{ record: ServerRecord; session: Session; process?: Process; close(): void }>();
  /** By session, server and MCP session id. */
  readonly #bridges = new Map<string, SseBridge>();

  constructor(services: Services) {
    this.#services = services;
    services.registry.servers.changed.add((record) => {
      for (const open of this.#open)
        if (
          open.record.id === record.id &&
          (!isFor(record, open.session) || open.record.definition !== record.definition)
        )
          open.close();
    });
    services.events.appended.add(({ sessionId }) => {
      for (const open of this.#open)
        if (open.session.id === sessionId && open.session.process !== open.process) open.close();
    });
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
    if (!record || !session || !isFor(record, session))
      return fail(exchange, `The server ${name} has been removed from maestro, or switched off for this agent.`);
    const open = {
      record,
      session,
      process: session.process,
      close: () => ended.abort(forbidden(`The server ${name} has been changed or switched off.`)),
    };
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
      this.#bridge(exchange, endpoint, record, session);
    } catch (error) {
      fail(exchange, messageOf(error));
    }
  }

  #bridge(exchange: Exchange, endpoint: Reachable, record: ServerRecord, session: Session): void {
    const { request, response, body } = exchange;
    const given = request.headers['mcp-session-id']?.toString();
    const message = JSONRPCMessageSchema.safeParse(parseJson(body)).data;
    // Some agents first try a later protocol's greeting, and go on with `initialize` when that is unknown.
    if (!given && !(message && 'method' in message && message.method === 'initialize')) {
      fail(exchange, 'Initialize first.', ErrorCode.MethodNotFound);
      return;
    }
    const id = given ?? randomUUID();
    const key = `${session.id} ${record.id} ${id}`;
    let bridge = this.#bridges.get(key);
    if (request.method === 'DELETE') {
      bridge?.close();
      response.end();
      return;
    }
    if (!bridge) {
      const open = { record, session, process: session.process, close: () => bridge?.close() };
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
