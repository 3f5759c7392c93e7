// The HTTP client of one opencode's server.
import { createParser } from 'eventsource-parser';
import type { Dispatcher, Pool } from 'undici';
import type * as z from 'zod';
import { MaestroError } from '../../../base/errors.ts';
import type { Environment } from '../../../base/home.ts';
import { parseJson } from '../../../base/lines.ts';

const MAX_ERROR_CHARS = 500;

export class Server {
  readonly #pool: Pool;
  readonly #headers: Record<string, string>;

  private constructor(pool: Pool, { OPENCODE_SERVER_USERNAME: user, OPENCODE_SERVER_PASSWORD: password }: Environment) {
    this.#pool = pool;
    this.#headers = { authorization: `Basic ${btoa(`${user}:${password}`)}`, 'content-type': 'application/json' };
  }

  /** A pool of its own goes through no proxy. It has no time limits, since a compaction answers only at its end. */
  static async at(port: number, env: Environment): Promise<Server> {
    const { Pool } = await import('undici');
    return new Server(new Pool(`http://127.0.0.1:${port}`, { headersTimeout: 0, bodyTimeout: 0 }), env);
  }

  async get<Value>(path: string, schema: z.ZodType<Value>): Promise<Value> {
    return schema.parse(await (await this.#request('GET', path)).json());
  }

  async post(path: string, body: object): Promise<unknown> {
    return parseJson(await (await this.#request('POST', path, body)).text());
  }

  /** Resolves when the stream ends. */
  async listen(onEvent: (event: unknown) => void): Promise<void> {
    const parser = createParser({ onEvent: ({ data }) => onEvent(parseJson(data)) });
    const decoder = new TextDecoder();
    for await (const chunk of await this.#request('GET', '/event'))
      parser.feed(decoder.decode(chunk, { stream: true }));
  }

  /** Fails the requests that are under way. */
  close(): void {
    void this.#pool.destroy();
  }

  async #request(method: 'GET' | 'POST', path: string, json?: object): Promise<Dispatcher.ResponseData['body']> {
    const { statusCode, body } = await this.#pool.request({
      method,
      path,
      headers: this.#headers,
      body: json && JSON.stringify(json),
    });
    if (statusCode < 300) return body;
    const why = (await body.text()).slice(0, MAX_ERROR_CHARS);
    const code = statusCode === 404 ? 'not_found' : 'program_failed';
    throw new MaestroError(code, `opencode answered ${method} ${path} with ${statusCode}: ${why}`);
  }
}

/** For `catch`: a person can delete a conversation, or answer a request, at any moment. */
export function unlessGone(error: unknown): undefined {
  if (error instanceof MaestroError && error.code === 'not_found') return undefined;
  throw error;
}
