// The daemon's connection to one run of the terminal host.
import type { Socket } from 'node:net';
import { MaestroError } from '../../base/errors.ts';
import type { Home } from '../../base/home.ts';
import { jsonLine, onLines } from '../../base/lines.ts';
import { Listeners } from '../../base/listeners.ts';
import { startService } from '../../base/service-start.ts';
import { tryConnect } from '../../base/sockets.ts';
import {
  HOST_PROTOCOL,
  type HostMessage,
  type HostMethod,
  type HostMethods,
  type JournalEntry,
  type Shown,
} from './protocol.ts';

type Params<Method extends HostMethod> = Parameters<HostMethods[Method]>[0];
type Result<Method extends HostMethod> = Awaited<ReturnType<HostMethods[Method]>>;

/** A host that is just leaving may accept a connection and then drop it. */
const CONNECT_ATTEMPTS = 3;

export interface Follower {
  signal(entry: JournalEntry): void;
  output(): void;
  /** The host has died, and the terminal with it. */
  lost(): void;
}

const hostGone = (): MaestroError => new MaestroError('host_unavailable', 'The terminal host has gone. Try again.');

export class HostLink {
  readonly closed = new Listeners();
  /** By terminal id. */
  readonly followers = new Map<string, Follower>();
  /** By viewer id. */
  readonly viewers = new Map<string, (shown: Shown, terminalId: string) => void>();
  /** As the host stood when we connected. */
  greeting: Result<'hello'> = { protocol: HOST_PROTOCOL, pid: 0, hookPort: 0, terminals: [] };
  readonly #socket: Socket;
  readonly #calls = new Map<number, { resolve(result: never): void; reject(error: Error): void }>();
  #lastCall = 0;

  /** Starts a host if none is running. */
  static async connect(home: Home): Promise<HostLink> {
    for (let attempt = 0; attempt < CONNECT_ATTEMPTS; attempt++) {
      const socket =
        (await tryConnect(home.hostSocket)) ??
        (await startService('host', home).then(() => tryConnect(home.hostSocket)));
      const link = socket && new HostLink(socket);
      const greeting = await link?.call('hello', {}).catch(() => undefined);
      if (!link || !greeting) continue;
      if (greeting.protocol !== HOST_PROTOCOL) {
        await link.call('leave', { all: false });
        throw new MaestroError(
          'host_unavailable',
          `The running terminal host (pid ${greeting.pid}) speaks protocol ${greeting.protocol}, and this maestro ${HOST_PROTOCOL}. ` +
            `End it with "kill ${greeting.pid}"; its sessions resume on their next message.`,
        );
      }
      link.greeting = greeting;
      return link;
    }
    throw new MaestroError('host_unavailable', `The terminal host does not answer. See ${home.logFile}.`);
  }

  private constructor(socket: Socket) {
    this.#socket = socket;
    onLines(socket, (line) => this.#receive(JSON.parse(line)));
    socket.once('close', () => {
      this.closed.emit();
      for (const follower of [...this.followers.values()]) follower.lost();
      for (const { reject } of this.#calls.values()) reject(hostGone());
    });
  }

  call<Method extends HostMethod>(method: Method, params: Params<Method>): Promise<Result<Method>> {
    if (this.#socket.destroyed) return Promise.reject(hostGone());
    const call = ++this.#lastCall;
    this.#socket.write(jsonLine({ call, method, params }));
    return new Promise((resolve, reject) => this.#calls.set(call, { resolve, reject }));
  }

  /** A call whose answer nobody needs. */
  tell<Method extends HostMethod>(method: Method, params: Params<Method>): void {
    if (this.#socket.writable) this.#socket.write(jsonLine({ method, params }));
  }

  #receive(message: HostMessage): void {
    if ('notice' in message) {
      const follower = this.followers.get(message.id);
      if (message.notice === 'signal') follower?.signal(message.entry);
      else if (message.notice === 'shown') this.viewers.get(message.viewer)?.(message.shown, message.id);
      else follower?.output();
      return;
    }
    const call = this.#calls.get(message.call);
    this.#calls.delete(message.call);
    if (message.error === undefined) call?.resolve(message.result as never);
    else call?.reject(new MaestroError('host_unavailable', `The terminal host could not do that: ${message.error}.`));
  }
}

/** Keeps one link, and makes a new one on the next use after the host has died. */
export class Hosts {
  current: HostLink | undefined;
  readonly #home: Home;
  #connecting: Promise<HostLink> | undefined;

  constructor(home: Home) {
    this.#home = home;
  }

  link(): Promise<HostLink> {
    this.#connecting ??= HostLink.connect(this.#home).then(
      (link) => {
        this.current = link;
        link.closed.add(() => this.#forget());
        return link;
      },
      (error) => {
        this.#forget();
        throw error;
      },
    );
    return this.#connecting;
  }

  #forget(): void {
    this.current = undefined;
    this.#connecting = undefined;
  }
}
