// Holds a port for the daemon, and passes each connection on to its socket. One that comes while there is no daemon waits
// for the next.
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import type { RelaySpec } from './protocol.ts';

/** GitHub gives up after as long. */
const HOLD_MS = 10_000;
const MAX_CONNECTIONS = 512;

export class Relay {
  #listening: { server: Server; address: string } | undefined;
  #to = '';
  readonly #held = new Map<Socket, NodeJS.Timeout>();
  #changes: Promise<unknown> = Promise.resolve();

  get open(): boolean {
    return this.#listening !== undefined;
  }

  /** Resolves with the port. If a new address cannot be had, the old one stays. */
  set(spec: RelaySpec): Promise<number | undefined> {
    const change = this.#changes.then(() => this.#set(spec));
    this.#changes = change.catch(() => {});
    return change;
  }

  async #set({ from, to = '', unsure }: RelaySpec): Promise<number | undefined> {
    const address = `${from?.host} ${from?.port}`;
    const old = this.#listening;
    this.#to = to;
    if (old?.address !== address && !(old && unsure)) {
      // Another host of the same port cannot be bound beside the old one.
      if (!from || old?.address.endsWith(` ${from.port}`)) this.#close();
      const server = from && (await this.#listen(from));
      this.#close();
      this.#listening = server && { server, address };
    }
    for (const [socket, timer] of [...this.#held]) {
      clearTimeout(timer);
      this.#held.delete(socket);
      if (from) this.#pass(socket);
      else socket.destroy();
    }
    return (this.#listening?.server.address() as AddressInfo | undefined)?.port;
  }

  #close(): void {
    this.#listening?.server.close();
    this.#listening = undefined;
  }

  async #listen({ host, port }: NonNullable<RelaySpec['from']>): Promise<Server> {
    const server = createServer({ pauseOnConnect: true, allowHalfOpen: true, noDelay: true }, (socket) =>
      this.#pass(socket.on('error', () => {})),
    );
    server.maxConnections = MAX_CONNECTIONS;
    await once(server.listen(port, host), 'listening');
    return server;
  }

  #pass(outer: Socket): void {
    const inner = connect({ path: this.#to, allowHalfOpen: true });
    const hold = (): void => {
      const giveUp = (): void => {
        this.#held.delete(outer);
        outer.destroy();
      };
      this.#held.set(outer, setTimeout(giveUp, HOLD_MS));
    };
    inner.once('error', hold).once('connect', () => {
      inner.off('error', hold).on('error', () => {});
      outer.once('close', () => inner.destroy());
      inner.once('end', () => inner.destroy()).once('close', () => outer.destroySoon());
      outer.pipe(inner).pipe(outer);
    });
  }
}
