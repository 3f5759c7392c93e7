// The one HTTP client for everything outside maestro: proxies, time limits, size limits and Retry-After.
import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import type { Dispatcher, RequestInit as UndiciInit } from 'undici';
import { errnoOf, MaestroError, messageOf } from './errors.ts';
import type { Environment } from './home.ts';
import { version } from './install.ts';
import { parseJson } from './lines.ts';
import type { Settings } from './settings.ts';

const DEFAULT_MAX_BYTES = 16 * 1024 * 1024;
const MAX_TRIES = 3;
/** A caller would rather be told of a longer wait than sit through it. */
const MAX_RETRY_AFTER_MS = 5000;
const MAX_DISPATCHERS = 8;
const LOOPBACK = 'localhost,127.0.0.1,[::1]';

const OFFLINE = 'Is this machine offline, or does it need HTTPS_PROXY?';
const CAUSES: Record<string, string> = {
  ENOTFOUND: `its name is not known. ${OFFLINE}`,
  EAI_AGAIN: `its name cannot be looked up. ${OFFLINE}`,
  ENETUNREACH: `there is no route to it. ${OFFLINE}`,
  EHOSTUNREACH: `there is no route to it. ${OFFLINE}`,
  UND_ERR_CONNECT_TIMEOUT: `it does not answer. ${OFFLINE}`,
  ECONNREFUSED: 'the connection was refused.',
};

/** The variables that say how the outside is reached. */
export const ROUTE_VARIABLES = /^((https?|all|no)_proxy|NODE_EXTRA_CA_CERTS)$/i;

export interface Download {
  /** The caller's: the daemon has no proxy variables of its own. */
  env: Environment;
  signal?: AbortSignal;
  maxBytes?: number;
}

export class HttpError extends MaestroError {
  readonly status: number;

  constructor(status: number, message: string) {
    super(status === 404 ? 'not_found' : 'network_failed', message);
    this.status = status;
  }
}

const dispatchers = new Map<string, Dispatcher>();

async function dispatcherFor(env: Environment): Promise<Dispatcher> {
  const { EnvHttpProxyAgent } = await import('undici');
  const { rootCertificates } = await import('node:tls');
  const variable = (name: string): string => env[name] || env[name.toUpperCase()] || '';
  const proxy = (name: string): string =>
    (variable(name) || variable('all_proxy'))
      .replace(/^(?!$|\w+:\/\/)/, 'http://')
      // undici leaves names to a SOCKS proxy in any case, and refuses curl's word for that.
      .replace(/^socks5h:/, 'socks5:');
  const route = {
    httpProxy: proxy('http_proxy'),
    httpsProxy: proxy('https_proxy'),
    noProxy: variable('no_proxy').trim() === '*' ? '*' : `${variable('no_proxy')},${LOOPBACK}`,
  };
  const key = JSON.stringify([route, env.NODE_EXTRA_CA_CERTS]);
  const known = dispatchers.get(key);
  if (known) return known;
  const ca = env.NODE_EXTRA_CA_CERTS && [...rootCertificates, readFileSync(env.NODE_EXTRA_CA_CERTS, 'utf8')];
  const trust = ca ? { connect: { ca }, requestTls: { ca }, proxyTls: { ca } } : {};
  // Each request has its own time limit, and an MCP server's stream may be silent for hours.
  const dispatcher = new EnvHttpProxyAgent({ ...route, ...trust, headersTimeout: 0, bodyTimeout: 0 });
  if (dispatchers.size >= MAX_DISPATCHERS) dispatchers.clear();
  dispatchers.set(key, dispatcher);
  return dispatcher;
}

/** Names only the host, since the rest of a URL may hold a key. */
function unreachable(url: string | URL, error: unknown): MaestroError {
  let cause = error;
  while (cause instanceof Error && cause.cause instanceof Error) cause = cause.cause;
  const why = CAUSES[String(errnoOf(cause))] ?? `${messageOf(cause).replaceAll(String(url), 'its URL')}.`;
  return new MaestroError('network_failed', `Cannot reach ${new URL(url).host}: ${why}`);
}

/** `fetch` by the route that `env` gives, with no limit of its own. */
export async function webFetch(env: Environment, url: string | URL, init: RequestInit = {}): Promise<Response> {
  const { fetch } = await import('undici');
  const headers = { 'user-agent': `maestro/${version()}`, ...Object.fromEntries(new Headers(init.headers)) };
  try {
    // Node's own types for these come from an older undici.
    return (await fetch(url, { ...(init as UndiciInit), headers, dispatcher: await dispatcherFor(env) })) as Response;
  } catch (error) {
    throw init.signal?.aborted ? error : unreachable(url, error);
  }
}

export async function bodyOf(response: Response, maxBytes = DEFAULT_MAX_BYTES): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (Math.max(size, Number(response.headers.get('content-length'))) > maxBytes)
      throw new MaestroError('limit_exceeded', `${new URL(response.url).host} sent more than ${maxBytes} bytes.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** The header gives seconds or a date. */
function retryAfterMs({ status, headers }: Response): number | undefined {
  const header = headers.get('retry-after');
  if (!header || (status !== 429 && status !== 503)) return undefined;
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(ms, 0);
}

export class Web {
  readonly #settings: Settings;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  get timeoutMs(): number {
    return this.#settings.get('web.timeoutSeconds') * 1000;
  }

  /** Fails with an `HttpError` unless the status is a success. */
  async bytes(url: string | URL, { env, signal, maxBytes }: Download): Promise<Buffer> {
    const late = AbortSignal.timeout(this.timeoutMs);
    const either = signal ? AbortSignal.any([signal, late]) : late;
    const { host } = new URL(url);
    try {
      for (let tries = 1; ; tries++) {
        const response = await webFetch(env, url, { signal: either });
        if (response.ok) return await bodyOf(response, maxBytes);
        await response.body?.cancel();
        const wait = retryAfterMs(response);
        if (wait === undefined || wait > MAX_RETRY_AFTER_MS || tries === MAX_TRIES) {
          const advice = wait === undefined ? '' : ` It asks to be tried again in ${Math.ceil(wait / 1000)} s.`;
          const status = `${response.status} ${response.statusText}`.trim();
          throw new HttpError(response.status, `${host} answered ${status}.${advice}`);
        }
        await setTimeout(wait, undefined, { signal: either });
      }
    } catch (error) {
      if (error instanceof MaestroError || signal?.aborted) throw error;
      if (!late.aborted) throw unreachable(url, error);
      const limit = `${this.timeoutMs / 1000} s ("web.timeoutSeconds")`;
      throw new MaestroError('network_failed', `${host} did not answer within ${limit}.`);
    }
  }

  async json(url: string | URL, download: Download): Promise<unknown> {
    const value = parseJson(new TextDecoder().decode(await this.bytes(url, download)));
    if (value !== undefined) return value;
    throw new MaestroError('network_failed', `${new URL(url).host} sent something other than JSON.`);
  }
}
