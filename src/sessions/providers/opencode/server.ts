// The HTTP client of one opencode's server.

import { Agent, type IncomingMessage, type RequestOptions, request } from 'node:http';
import { json, text } from 'node:stream/consumers';
import { createParser } from 'eventsource-parser';
import type * as z from 'zod';
import { MaestroError } from '../../../base/errors.ts';
import type { Environment } from '../../../base/home.ts';
import { parseJson } from '../../../base/lines.ts';

const MAX_ERROR_CHARS = 500;
/** An idle connection is dropped before the server would do so, which could cross with a request. */
const IDLE_MS = 4000;

/** On Node's own client, which has no proxy and no time limits. undici would keep 10 MB in the daemon for good. */
export class Server {
  readonly #agent = new Agent({ keepAlive: true, timeout: IDLE_MS });
  readonly #options: RequestOptions;

  constructor(port: number, { OPENCODE_SERVER_USERNAME: user, OPENCODE_SERVER_PASSWORD: password }: Environment) {
    const headers = { 'content-type': 'application/json' };
    this.#options = { host: '127.0.0.1', port, auth: `${user}:${password}`, headers, agent: this.#agent };
  }

  async get<Value>(path: string, schema: z.ZodType<Value>): Promise<Value> {
    return schema.parse(await json(await this.#request('GET', path)));
  }

  async post(path: string, body: object): Promise<unknown> {
    return parseJson(await text(await this.#request('POST', path, body)));
  }

  /** Resolves when the stream ends. */
  async listen(onEvent: (event: unknown) => void): Promise<void> {
    const parser = createParser({ onEvent: ({ data }) => onEvent(parseJson(data)) });
    for await (const chunk of (await this.#request('GET', '/event')).setEncoding('utf8')) parser.feed(chunk);
  }

  /** Fails the requests that are under way. */
  close(): void {
    this.#agent.destroy();
  }

  async #request(method: 'GET' | 'POST', path: string, body?: object): Promise<IncomingMessage> {
    const response = await new Promise<IncomingMessage>((resolve, reject) =>
      request({ ...this.#options, method, path }, resolve)
        .on('error', reject)
        .end(body && JSON.stringify(body)),
    );
    const { statusCode = 0 } = response;
    if (statusCode < 300) return response;
    const why = (await text(response)).slice(0, MAX_ERROR_CHARS);
    const code = statusCode === 404 ? 'not_found' : 'program_failed';
    throw new MaestroError(code, `opencode answered ${method} ${path} with ${statusCode}: ${why}`);
  }
}

/** For `catch`: a person can delete a conversation, or answer a request, at any moment. */
export function unlessGone(error: unknown): undefined {
  if (error instanceof MaestroError && error.code === 'not_found') return undefined;
  throw error;
}
