// MCP over HTTP, on loopback: checks each request, and routes it to its client's session.
import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import {
  isJSONRPCRequest,
  JSONRPCMessageSchema,
  SUPPORTED_PROTOCOL_VERSIONS,
} from '@modelcontextprotocol/sdk/types.js';
import { MAX_MESSAGE_BYTES } from '../base/client/contract.ts';
import { MaestroError } from '../base/errors.ts';
import { bearerOf, readBody } from '../base/http.ts';
import { parseJson } from '../base/lines.ts';
import { log } from '../base/log.ts';
import { GATEWAY_PATH } from '../registry/supply.ts';
import { toolsIn } from '../tools/catalog.ts';
import type { Services } from '../tools/tool.ts';
import type { Callers, Peer } from './callers.ts';
import { serveConnection } from './connection.ts';
import { HttpTransport } from './http-transport.ts';
import type { Gateway } from './outside/gateway.ts';

export const MCP_PATH = '/mcp';

const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;
/** Clients seldom say goodbye. Past this many, idle sessions are dropped, and taken up again if their client returns. */
const MAX_SESSIONS = 256;

class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

const headerOf = (request: IncomingMessage, name: string): string | undefined => request.headers[name]?.toString();

/** Keeps web pages out, also those whose own name has been pointed at loopback. */
function assertLocal({ headers: { host = '', origin } }: IncomingMessage): void {
  if (!LOOPBACK_HOST.test(host))
    throw new Refusal(403, 'The Host header must name this machine: 127.0.0.1 or localhost.');
  if (origin !== undefined && origin !== `http://${host}`)
    throw new Refusal(403, 'Requests from other web pages are refused.');
}

export class HttpEndpoint {
  readonly #callers: Callers;
  readonly #services: Services;
  /** By token and session id, least recently used first. */
  readonly #sessions = new Map<string, HttpTransport>();
  readonly #ended = new Set<string>();
  #gateway: Promise<Gateway> | undefined;

  constructor(callers: Callers, services: Services) {
    this.#callers = callers;
    this.#services = services;
  }

  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    try {
      await this.#route(request, response);
    } catch (error) {
      const known = error instanceof Refusal || error instanceof MaestroError;
      if (!known) log('an HTTP request failed', error);
      const status = error instanceof Refusal ? error.status : known ? 400 : 500;
      const body = {
        jsonrpc: '2.0',
        id: null,
        error: { code: -32000, message: known ? error.message : 'Internal error.' },
      };
      if (!response.headersSent) response.writeHead(status, { 'content-type': 'application/json' });
      response.end(JSON.stringify(body));
    }
  }

  async stop(): Promise<void> {
    (await this.#gateway)?.stop();
  }

  async #route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    assertLocal(request);
    const url = new URL(request.url ?? '/', 'http://localhost');
    const outside = url.pathname.startsWith(GATEWAY_PATH) && url.pathname.slice(GATEWAY_PATH.length);
    if (url.pathname !== MCP_PATH && !outside) throw new Refusal(404, `MCP is served at ${MCP_PATH}.`);
    const token = bearerOf(request);
    const peer = this.#callers.fromToken(token);
    if (!peer) {
      response.setHeader('www-authenticate', 'Bearer');
      throw new Refusal(401, 'Send "Authorization: Bearer <token>". "maestro daemon status" names the token file.');
    }
    if (outside) {
      this.#gateway ??= import('./outside/gateway.ts').then(({ Gateway }) => new Gateway(this.#services));
      return (await this.#gateway).handle(peer.caller.session, outside, request, response);
    }
    const protocol = headerOf(request, 'mcp-protocol-version');
    if (protocol && !SUPPORTED_PROTOCOL_VERSIONS.includes(protocol)) {
      throw new Refusal(
        400,
        `Unsupported protocol version: ${protocol} (supported versions: ${SUPPORTED_PROTOCOL_VERSIONS.join(', ')})`,
      );
    }
    const toolsets = url.searchParams.get('toolsets') ?? undefined;
    toolsIn(toolsets);

    // A client that sends no id, such as curl, gets a session for its one request.
    const sessionId = headerOf(request, 'mcp-session-id') ?? randomUUID();
    const key = `${token} ${sessionId}`;
    if (this.#ended.has(key)) throw new Refusal(404, 'That MCP session has ended. Initialize a new one.');
    const transport = this.#sessions.get(key) ?? this.#takeUp(sessionId, peer, toolsets);
    this.#sessions.delete(key);
    this.#sessions.set(key, transport);
    response.setHeader('mcp-session-id', sessionId);

    if (request.method === 'POST') return this.#post(transport, request, response);
    if (request.method === 'GET') return transport.listen(response, headerOf(request, 'last-event-id'));
    if (request.method !== 'DELETE') {
      response.setHeader('allow', 'GET, POST, DELETE');
      throw new Refusal(405, 'Use GET, POST or DELETE.');
    }
    this.#drop(key);
    if (this.#ended.add(key).size > MAX_SESSIONS) this.#ended.delete([...this.#ended][0] ?? '');
    response.end();
  }

  async #post(transport: HttpTransport, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await readBody(request, MAX_MESSAGE_BYTES);
    if (body === undefined) throw new Refusal(413, `A message may have at most ${MAX_MESSAGE_BYTES} bytes.`);
    const message = JSONRPCMessageSchema.safeParse(parseJson(body)).data;
    if (!message) throw new Refusal(400, 'The body must be one JSON-RPC message.');
    if (isJSONRPCRequest(message)) return transport.request(message, response);
    transport.accept(message);
    response.writeHead(202).end();
  }

  #takeUp(sessionId: string, peer: Peer, toolsets: string | undefined): HttpTransport {
    for (const [key, { idle }] of this.#sessions) {
      if (this.#sessions.size < MAX_SESSIONS) break;
      if (idle) this.#drop(key);
    }
    const transport = new HttpTransport(sessionId);
    // The SDK attaches its handlers before it first waits.
    void serveConnection(
      { transport, peer, toolsets, onContinuation: transport.offerResumption.bind(transport) },
      this.#services,
    );
    return transport;
  }

  #drop(key: string): void {
    void this.#sessions.get(key)?.close();
    this.#sessions.delete(key);
  }
}
