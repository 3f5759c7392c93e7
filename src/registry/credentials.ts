// Requests to a remote server, with its headers and its OAuth token, which is renewed as it runs out.
import { MaestroError } from '../base/errors.ts';
import type { Environment } from '../base/home.ts';
import { parseJson } from '../base/lines.ts';
import type { Secrets } from '../base/secrets.ts';
import { bodyOf, type Web, webFetch } from '../base/web.ts';
import { Lanes } from '../base/worktrees/turn-taking.ts';
import { type Fetch, type Grant, grantSchema, type Protocol, type Remote, type ServerRecord } from './model.ts';
import { grantSecret, type Servers } from './servers.ts';

const MAX_REDIRECTS = 3;
const MAX_OAUTH_BYTES = 1024 * 1024;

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
  throw new MaestroError(
    'network_failed',
    `${url.host} redirects to ${next.origin}. Register that URL if you trust it.`,
  );
}

/** `fetch` refuses a URL that holds a user and a password. */
export function withoutUserInfo(remote: Remote): Remote {
  if (!URL.canParse(remote.url) || !/^https?:/i.test(remote.url))
    throw new MaestroError('invalid_settings', 'With its variables filled in, its URL is no http or https URL.');
  const url = new URL(remote.url);
  if (!url.username) return remote;
  const basic = Buffer.from(decodeURIComponent(`${url.username}:${url.password}`)).toString('base64');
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

  /** Undefined signs out. */
  keep(record: ServerRecord, grant: Grant | undefined, env: Environment): Promise<void> {
    return this.#renewals.run(record.id, () => this.#store(record, grant, env));
  }

  /** For the authorisation server, which gets none of the MCP server's credentials. */
  plainFetch(env: Environment): Fetch {
    return async (url, init) => {
      const response = await webFetch(env, url, { ...init, signal: AbortSignal.timeout(this.#web.timeoutMs) });
      // An MCP server may answer with a stream that never ends.
      if (response.headers.get('content-type')?.startsWith('text/event-stream')) return response;
      // The MCP library reads an error only from Node's own kind of response.
      const body = await bodyOf(response, MAX_OAUTH_BYTES);
      return new Response(body.length > 0 ? body : null, response);
    };
  }

  /** Fails where the server refuses the credentials, so that no caller sees a 401 or what it quotes. */
  fetchFor(record: ServerRecord, remote: Remote, env: Environment): Fetch {
    const send = (url: string | URL, init: RequestInit = {}, grant?: Grant): Promise<Response> => {
      const headers = new Headers(init.headers);
      for (const [name, value] of Object.entries(remote.headers)) headers.set(name, value);
      if (grant) headers.set('authorization', `Bearer ${grant.accessToken}`);
      return withinOrigin(env, new URL(url), { ...init, headers });
    };
    return async (url, init) => {
      const kept = await this.#grantOf(record);
      const isDue = kept?.refreshToken && Date.now() >= (kept.dueAt ?? Infinity);
      const grant = isDue ? await this.#renew(record, kept, env) : kept;
      let response = await send(url, init, grant);
      if (response.status === 401 && grant) {
        await response.body?.cancel();
        response = await send(url, init, await this.#renew(record, grant, env));
      }
      if (response.status !== 401) return response;
      await response.body?.cancel();
      if (grant || Object.keys(remote.headers).length === 0 || remote.oauth) throw this.#needsLogin(record);
      throw new MaestroError('forbidden', `The server ${record.name} refuses its token or headers (401).`);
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

  async #store(record: ServerRecord, grant: Grant | undefined, env: Environment): Promise<void> {
    const isCurrent = this.#servers.named(record.name)?.definition === record.definition;
    if (!grant) await this.#secrets.delete(grantSecret(record));
    else if (isCurrent) await this.#secrets.set(grantSecret(record), JSON.stringify(grant), env);
  }

  #renew(record: ServerRecord, stale: Grant, env: Environment): Promise<Grant> {
    return this.#renewals.run(record.id, async () => {
      const kept = await this.#grantOf(record);
      if (kept && kept.accessToken !== stale.accessToken) return kept;
      const fresh = kept?.refreshToken ? await (await this.#protocol()).refresh(kept, this.plainFetch(env)) : undefined;
      await this.#store(record, fresh, env);
      if (fresh) return fresh;
      throw this.#needsLogin(record);
    });
  }
}
