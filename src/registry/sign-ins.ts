// OAuth sign-ins that are under way: each waits on a loopback port for the person's browser to come back.
import { randomBytes } from 'node:crypto';
import { createServer } from 'node:http';
import { errnoOf, MaestroError, messageOf } from '../base/errors.ts';
import type { Environment } from '../base/home.ts';
import { isSameSecret } from '../base/http.ts';
import { listenOnLoopback } from '../base/sockets.ts';
import type { Credentials } from './credentials.ts';
import { invalid } from './drafts.ts';
import type { Protocol, Remote, ServerRecord } from './model.ts';

const CALLBACK = '/callback';
const PATIENCE_MINUTES = 10;

export interface SignIn {
  url: string;
  /** Settles when the grant is stored, or the sign-in has failed. */
  done: Promise<unknown>;
  /** Takes the URL at which the browser has arrived. False if that belongs to no sign-in of ours. */
  arrive(url: URL): boolean;
  abandon(why: string): void;
}

export class SignIns {
  readonly #credentials: Credentials;
  readonly #protocol: () => Promise<Protocol>;
  /** The latest of each server, by its id. One that has ended stays, for a wait that comes late. */
  readonly #latest = new Map<string, SignIn>();

  constructor(credentials: Credentials, protocol: () => Promise<Protocol>) {
    this.#credentials = credentials;
    this.#protocol = protocol;
  }

  latest({ id, name }: ServerRecord): SignIn {
    const signIn = this.#latest.get(id);
    if (signIn) return signIn;
    throw new MaestroError('not_found', `No sign-in to ${name} is under way. Start one.`);
  }

  /** For a browser on another machine, which cannot reach our port. */
  paste(record: ServerRecord, address: string): void {
    if (!URL.canParse(address.trim()) || !this.latest(record).arrive(new URL(address.trim())))
      throw invalid('That is not the address at which the latest sign-in ended. Copy it whole from the browser.');
  }

  async begin(record: ServerRecord, remote: Remote, env: Environment): Promise<SignIn> {
    this.#latest.get(record.id)?.abandon('A newer sign-in has taken its place.');
    const listener = createServer();
    const wanted = remote.oauth?.callbackPort ?? 0;
    const port = await listenOnLoopback(listener, wanted).catch((error) => {
      throw errnoOf(error) === 'EADDRINUSE'
        ? new MaestroError('busy', `The callback port ${wanted} is in use.`)
        : error;
    });
    const state = randomBytes(24).toString('base64url');
    const redirectUrl = `http://127.0.0.1:${port}${CALLBACK}`;
    const authorization = await (await this.#protocol())
      .authorize(remote, redirectUrl, state, this.#credentials.plainFetch(env))
      .catch((error) => {
        listener.close();
        throw error;
      });

    let arrived = (_query: URLSearchParams): void => {};
    let failed = (_error: Error): void => {};
    const query = new Promise<URLSearchParams>((resolve, reject) => {
      [arrived, failed] = [resolve, reject];
    });
    const signIn: SignIn = {
      url: authorization.url.href,
      done: query.then(async (given) => this.#credentials.keep(record, await authorization.finish(given), env)),
      arrive({ searchParams }) {
        const isOurs = isSameSecret(searchParams.get('state') ?? '', state);
        if (isOurs) arrived(searchParams);
        return isOurs;
      },
      abandon(why) {
        listener.close();
        failed(new MaestroError('interrupted', why));
      },
    };
    const late = `Nobody signed in within ${PATIENCE_MINUTES} minutes.`;
    const timer = setTimeout(signIn.abandon, PATIENCE_MINUTES * 60_000, late);
    const outcome = signIn.done
      .then(() => ({ status: 200, text: `maestro is signed in to ${record.name}. You can close this page.` }))
      .catch((error) => ({ status: 400, text: messageOf(error) }))
      .finally(() => {
        clearTimeout(timer);
        listener.close();
      });
    listener.on('request', async (request, response) => {
      const isOurs = request.url?.startsWith(`${CALLBACK}?`) && signIn.arrive(new URL(request.url, redirectUrl));
      const { status, text } = isOurs ? await outcome : { status: 404, text: 'This is no sign-in that is under way.' };
      const headers = { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' };
      response.writeHead(status, { ...headers, connection: 'close' }).end(text);
    });
    this.#latest.set(record.id, signIn);
    return signIn;
  }
}
