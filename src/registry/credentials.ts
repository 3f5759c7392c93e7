// Requests to a remote server, with its headers and its OAuth token, which is renewed as it runs out.
import { unescape as percentDecoded } from 'node:querystring';
import { MaestroError } from '../base/errors.ts';
import type { Environment } from '../base/home.ts';
import { parseJson } from '../base/lines.ts';
import type { Secrets } from '../base/secrets.ts';
import { bodyOf, type Web, webFetch } from '../base/web.ts';
import { Lanes } from '../base/worktrees/turn-taking.ts';
import { scrubbed } from './masking.ts';
import { type Fetch, type Grant, grantSchema, type Protocol, type Remote, type ServerRecord } from './model.ts';
import { grantSecret, type Servers } from './servers.ts';

const MAX_REDIRECTS = 3;
/** For the replies that are read whole: those of an authorisation server, and errors. */
const MAX_REPLY_BYTES = 1024 * 1024;

/** The server wants a sign-in, or a new one. */
export class NeedsLogin extends MaestroError {
  constructor(name: string) {
    super('forbidden', `The server ${name} wants a sign-in. Its owner runs: maestro servers login ${name}`);
  }
}

/** Credentials go to the server's own origin and nowhere else, whatever it redirects to. */
async function withinOrigin(env: Environment, url: URL, init: RequestInit, hops = 0): Promise<Response> {
  const response = await webFetch(env, url, { ...init, redirect: 'manual' });
  const location = response.headers.get('location');
  if (!location || response.status < 300 || response.status > 399) return response;
  await response.body?.cancel();
  const next = new URL(location, url);
  if (next.origin === url.origin && hops < MAX_REDIRECTS) return withinOrigin(env, next, init, hops + 1);
  const where =
    next.origin === url.origin ? 'again and again.' : `to ${next.origin}. Register that URL if you trust it.`;
  throw new MaestroError('network_failed', `${url.host} redirects ${where}`);
}

/** `fetch` refuses a URL that holds a user and a password. */
export function withoutUserInfo(remote: Remote): Remote {
  if (!URL.canParse(remote.url) || !/^https?:/i.test(remote.url))
    throw new MaestroError('invalid_settings', 'With its variables filled in, its URL is no http or https URL.');
  const url = new URL(remote.url);
  if (!url.username) return remote;
  const basic = Buffer.from(percentDecoded(`${url.username}:${url.password}`)).toString('base64');
  Object.assign(url, { username: '', password: '' });
  return { ...remote, url: url.href, headers: { Authorization: `Basic ${basic}`, ...remote.headers } };
}

export class Credentials {
  readonly #servers: Servers;
  readonly #secrets: Secrets;
  readonly #web: Web;
  readonly #protocol: () => Promise<Protocol>;
  /** A refresh token may be good only once, so one server's renewals take turns. */
  readonly #renewals = new Lanes();

  constructor(servers: Servers, secrets: Secrets, web: Web, protocol: () => Promise<Protocol>) {
    this.#servers = servers;
    this.#secrets = secrets;
    this.#web = web;
    this.#protocol = protocol;
  }

  isSignedIn(record: ServerRecord): boolean {
    return this.#secrets.names.includes(grantSecret(record));
  }

  /** Undefined signs out. Resolves with the record as it then is. */
  keep(record: ServerRecord, grant: Grant | undefined, env: Environment): Promise<ServerRecord> {
    return this.#renewals.run(record.id, async () => {
      await this.#store(record, grant, env);
      return this.#servers.update(record, { status: grant ? 'untested' : 'needs-login', problem: undefined });
    });
  }

  /** For the authorisation server, which gets none of the MCP server's credentials. */
  plainFetch(env: Environment): Fetch {
    return async (url, init) => {
      const response = await webFetch(env, url, { ...init, signal: AbortSignal.timeout(this.#web.timeoutMs) });
      // An MCP server may answer with a stream that never ends.
      if (response.headers.get('content-type')?.startsWith('text/event-stream')) return response;
      // The MCP library reads an error only from Node's own kind of response.
      const body = await bodyOf(response, MAX_REPLY_BYTES);
      return new Response(body.length > 0 ? body : null, response);
    };
  }

  /** Fails where the server refuses the credentials, and takes them out of any other error, which may quote them. */
  fetchFor(record: ServerRecord, remote: Remote, env: Environment): Fetch {
    const send = async (url: string | URL, init: RequestInit = {}, grant?: Grant): Promise<Response> => {
      const headers = new Headers(init.headers);
      for (const [name, value] of Object.entries(remote.headers)) headers.set(name, value);
      if (grant) headers.set('authorization', `Bearer ${grant.accessToken}`);
      const response = await withinOrigin(env, new URL(url), { ...init, headers });
      if (response.status < 400) return response;
      const sent = grant ? { ...remote, headers: { ...remote.headers, authorization: grant.accessToken } } : remote;
      const text = (await bodyOf(response, MAX_REPLY_BYTES)).toString();
      return new Response(scrubbed(text, sent, record.definition), response);
    };
    return async (url, init) => {
      const kept = await this.#grantOf(record);
      const isDue = kept?.refreshToken && Date.now() >= (kept.dueAt ?? Infinity);
      // While the authorisation server is down, the old token may still be good.
      const grant = isDue ? await this.#renew(record, kept, env).catch(() => kept) : kept;
      let response = await send(url, init, grant);
      if (response.status === 401 && grant) response = await send(url, init, await this.#renew(record, grant, env));
      if (response.status !== 401) return response;
      if (grant || Object.keys(remote.headers).length === 0 || remote.oauth) throw this.#needsLogin(record);
      const advice = `Its owner adds it again with others, or runs: maestro servers login ${record.name}`;
      throw new MaestroError('forbidden', `The server ${record.name} refuses its token or headers (401). ${advice}`);
    };
  }

  #needsLogin(record: ServerRecord): NeedsLogin {
    const error = new NeedsLogin(record.name);
    if (this.#servers.named(record.name)?.status !== 'needs-login')
      this.#servers.update(record, { status: 'needs-login', problem: error.message });
    return error;
  }

  async #grantOf(record: ServerRecord): Promise<Grant | undefined> {
    return grantSchema.safeParse(parseJson((await this.#secrets.get(grantSecret(record))) ?? '')).data;
  }

  #assertCurrent({ name, definition }: ServerRecord): void {
    if (this.#servers.named(name)?.definition !== definition)
      throw new MaestroError('conflict', `The server ${name} has been replaced or removed meanwhile.`);
  }

  async #store(record: ServerRecord, grant: Grant | undefined, env: Environment): Promise<void> {
    this.#assertCurrent(record);
    if (grant) await this.#secrets.set(grantSecret(record), JSON.stringify(grant), env);
    else await this.#secrets.delete(grantSecret(record));
  }

  #renew(record: ServerRecord, stale: Grant, env: Environment): Promise<Grant> {
    return this.#renewals.run(record.id, async () => {
      this.#assertCurrent(record);
      const kept = await this.#grantOf(record);
      if (kept && kept.accessToken !== stale.accessToken) return kept;
      const fresh = kept?.refreshToken ? await (await this.#protocol()).refresh(kept, this.plainFetch(env)) : undefined;
      await this.#store(record, fresh, env);
      if (fresh) return fresh;
      throw this.#needsLogin(record);
    });
  }
}
