// Answers webhook requests. The terminal host holds their port and passes the bytes on, so a sender that comes while the
// daemon restarts is kept waiting, not refused.
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { isIPv6 } from 'node:net';
import { MaestroError, messageOf } from '../base/errors.ts';
import { readBytes } from '../base/http.ts';
import { log } from '../base/log.ts';
import { listenOnPath } from '../base/sockets.ts';
import type { Parts } from '../sessions/parts.ts';
import { type Delivery, deliveryOf, hasBearer, hasSignature, isSigned, isWanted } from './deliveries.ts';
import type { Automation } from './model.ts';

const PATH = /^\/hooks\/([\w-]+)\/?(\?|$)/;
/** A signature can be checked only once the whole body is there, so strangers could otherwise fill the memory. */
const MAX_BODIES_HELD = 8;
const REQUEST_MS = 60_000;

export interface Receiver {
  byId(id: string): Automation | undefined;
  secretOf(automation: Automation): Promise<string | undefined>;
  /** Throws `busy` if it is refused, and `limit_exceeded` if there is no room to queue it. */
  deliver(automation: Automation, delivery: Delivery): { runId: string; duplicate?: boolean };
}

type Answer = [status: number, body: object];

const failure = (status: number, error: string): Answer => [status, { error }];

const UNAUTHORIZED = failure(401, 'Sign the body in X-Hub-Signature-256, or send "Authorization: Bearer <secret>".');
const UNKNOWN = failure(404, 'There is no such webhook.');
const STATUS_BY_CODE: Record<string, number> = { busy: 409, limit_exceeded: 429 };

export class Webhooks {
  readonly #parts: Parts;
  readonly #receiver: Receiver;
  #serving: Promise<Server> | undefined;
  #port: number | undefined;
  #heldBytes = 0;

  constructor(parts: Parts, receiver: Receiver) {
    this.#parts = parts;
    this.#receiver = receiver;
  }

  /** Opens the port as the settings now have it, or closes it. */
  async listen(wanted: boolean): Promise<void> {
    const { home, hosts, settings } = this.#parts;
    const address = { host: settings.get('webhooks.host'), port: settings.get('webhooks.port') };
    if (wanted) await this.#serve();
    const link = await hosts.link();
    this.#port = await link
      .call('relay', wanted ? { from: address, to: home.webhookSocket, unsure: settings.problem !== undefined } : {})
      .catch((error) => {
        const remedy = 'Free it, or change the setting "webhooks.port" or "webhooks.host".';
        const cause = /E[A-Z]{4,}/.exec(messageOf(error))?.[0] ?? messageOf(error);
        throw new MaestroError(
          'invalid_settings',
          `Webhooks cannot listen on ${address.host}:${address.port} (${cause}). ${remedy}`,
        );
      });
  }

  urlOf({ id }: Automation): string {
    const { settings } = this.#parts;
    const host = settings.get('webhooks.host').replace(/^(0\.0\.0\.0|::)$/, '127.0.0.1');
    const own = `http://${isIPv6(host) ? `[${host}]` : host}:${this.#port ?? settings.get('webhooks.port')}`;
    return `${settings.get('webhooks.publicUrl').replace(/\/+$/, '') || own}/hooks/${id}`;
  }

  #serve(): Promise<Server> {
    this.#serving ??= (async () => {
      const server = createServer({ requestTimeout: REQUEST_MS }, (request, response) =>
        this.#handle(request, response),
      );
      await listenOnPath(server, this.#parts.home.webhookSocket);
      return server;
    })();
    return this.#serving;
  }

  async #handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [status, body] = await this.#answer(request).catch((error): Answer => {
      const known = error instanceof MaestroError ? STATUS_BY_CODE[error.code] : undefined;
      if (known) return failure(known, messageOf(error));
      log('cannot take a webhook delivery', error);
      return failure(503, "It was not accepted. The daemon's log says why.");
    });
    // The rest of a refused body is read and dropped, or the sender might never see the answer.
    request.resume();
    const more = status === 401 ? { 'www-authenticate': 'Bearer' } : status === 405 ? { allow: 'POST' } : {};
    response.writeHead(status, { 'content-type': 'application/json', ...more }).end(`${JSON.stringify(body)}\n`);
  }

  async #answer(request: IncomingMessage): Promise<Answer> {
    const find = (): Automation | undefined => this.#receiver.byId(PATH.exec(request.url ?? '')?.[1] ?? '');
    const addressed = find();
    if (addressed?.trigger.type !== 'webhook') return UNKNOWN;
    if (request.method !== 'POST') return failure(405, 'Use POST.');
    const secret = await this.#receiver.secretOf(addressed);
    const bearer = secret !== undefined && hasBearer(request, secret);
    if (!secret || (!bearer && !isSigned(request))) return UNAUTHORIZED;
    if ((request.headers['content-encoding'] ?? 'identity') !== 'identity')
      return failure(415, 'Send the body without compression.');
    const most = this.#parts.settings.get('limits.webhookBytes');
    const body = await this.#read(request, most);
    if (!body) return failure(413, `The body may have at most ${most} bytes.`);
    if (!bearer && !hasSignature(request, body, secret)) return UNAUTHORIZED;

    // It may have been changed while the body came.
    const automation = find();
    if (automation?.trigger.type !== 'webhook') return UNKNOWN;
    const delivery = deliveryOf(request, body);
    if (delivery.event === 'ping') return [200, { pong: true }];
    if (!isWanted(delivery, automation.trigger.events))
      return [200, { ignored: delivery.event ?? 'It names no event.' }];
    return [202, this.#receiver.deliver(automation, delivery)];
  }

  async #read(request: IncomingMessage, most: number): Promise<Buffer | undefined> {
    let held = 0;
    const count = ({ length }: Buffer): void => {
      held += length;
      this.#heldBytes += length;
      if (this.#heldBytes > MAX_BODIES_HELD * most) request.destroy();
    };
    try {
      const reading = readBytes(request, most);
      request.on('data', count);
      return await reading;
    } finally {
      request.off('data', count);
      this.#heldBytes -= held;
    }
  }
}
