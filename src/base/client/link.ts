// JSON-RPC to the daemon that outlives the daemon: it starts one if need be, and after a crash or a restart it
// repeats the handshake, the subscriptions and the unanswered requests.
import type { Socket } from 'node:net';
import { errnoOf, MaestroError, messageOf } from '../errors.ts';
import { assertOwnFolder } from '../files.ts';
import type { Home } from '../home.ts';
import { jsonLine, onLines } from '../lines.ts';
import { tryConnect } from '../sockets.ts';
import { ATTEMPT, type Attempt, failureResult, HELLO, type Hello, STOPPING } from './contract.ts';

type Id = string | number;

export interface Message {
  jsonrpc: '2.0';
  id?: Id | null;
  method?: string;
  params?: { _meta?: object; uri?: string; requestId?: Id; requestIds?: Id[]; [field: string]: unknown };
  result?: unknown;
  error?: { code: number; message: string };
}

interface OpenRequest {
  message: Message;
  startedAt: number;
  sends: number;
}

/** A request that has seen this many daemons die may be what kills them. */
const MAX_SENDS = 5;
const MAX_STARTS = 3;
const INTERNAL_ERROR = -32603;
/** Requests that we repeat by ourselves carry this id, and their replies go no further. */
const REPLAY_ID = 'maestro-replay';

export class SocketRefused extends MaestroError {
  constructor() {
    super('daemon_unavailable', "This process may not connect to maestro's socket, as happens in an agent's sandbox.");
  }
}

export class DaemonStopped extends Error {}

/** Resolves undefined when no daemon is running. */
export async function findDaemon(home: Home): Promise<Socket | undefined> {
  try {
    assertOwnFolder(home.runDir);
    return await tryConnect(home.daemonSocket);
  } catch (error) {
    throw errnoOf(error) === 'EPERM' ? new SocketRefused() : error;
  }
}

async function reachDaemon(home: Home, wanted: () => boolean): Promise<Socket> {
  for (let starts = 0; ; starts++) {
    const socket = await findDaemon(home);
    if (socket) return socket;
    if (starts === MAX_STARTS || !wanted()) {
      throw new MaestroError(
        'daemon_unavailable',
        `The daemon does not answer on ${home.daemonSocket}. See ${home.logFile}.`,
      );
    }
    await (await import('../service-start.ts')).startService('daemon', home);
  }
}

export class DaemonLink {
  /** Why the last open requests were failed. */
  failure: unknown;
  readonly #home: Home;
  readonly #hello: Hello;
  readonly #receive: (message: Message) => void;
  readonly #id = `${process.pid}-${Date.now().toString(36)}`;
  readonly #open = new Map<Id, OpenRequest>();
  /** The handshake and the subscriptions, by method or URI. */
  readonly #standing = new Map<string, Message>();
  /** Notifications from while the connection was being made. */
  readonly #early: Message[] = [];
  #socket: Socket | undefined;
  #connecting = false;
  #closed = false;

  constructor(home: Home, hello: Hello, receive: (message: Message) => void) {
    this.#home = home;
    this.#hello = hello;
    this.#receive = receive;
  }

  /** Whether any request is unanswered. */
  get busy(): boolean {
    return this.#open.size > 0;
  }

  send(message: Message): void {
    const { id, method, params } = message;
    if (method === 'notifications/cancelled' && params?.requestId !== undefined) this.#open.delete(params.requestId);
    if (method === undefined || id === undefined || id === null) {
      if (this.#connecting && !this.#socket) this.#early.push(message);
      this.#socket?.write(jsonLine(message));
      return;
    }
    const request = { message, startedAt: Date.now(), sends: 0 };
    this.#open.set(id, request);
    if (this.#socket) this.#transmit(this.#socket, request);
    else void this.#connect();
  }

  close(): void {
    this.#closed = true;
    this.#socket?.destroy();
  }

  #transmit(socket: Socket, request: OpenRequest): void {
    let { message } = request;
    if (message.method === 'tools/call') {
      const { startedAt, sends } = request;
      const attempt: Attempt = { id: `${this.#id}-${message.id}-${startedAt}`, startedAt, repeated: sends > 0 };
      message = { ...message, params: { ...message.params, _meta: { ...message.params?._meta, [ATTEMPT]: attempt } } };
    }
    request.sends++;
    socket.write(jsonLine(message));
  }

  async #connect(): Promise<void> {
    if (this.#connecting) return;
    this.#connecting = true;
    try {
      this.#adopt(await reachDaemon(this.#home, () => !this.#closed));
    } catch (error) {
      this.#failOpenRequests(error);
    } finally {
      this.#connecting = false;
    }
  }

  #adopt(socket: Socket): void {
    if (this.#closed) return void socket.destroy();
    this.#socket = socket;
    let stopping: Id[] | undefined;
    onLines(socket, (line) => {
      const message: Message = JSON.parse(line);
      if (message.method === STOPPING) stopping = message.params?.requestIds ?? [];
      else if (message.id !== REPLAY_ID) this.#deliver(message);
    });
    socket.once('close', () => this.#lost(stopping));
    socket.cork();
    socket.write(jsonLine({ jsonrpc: '2.0', method: HELLO, params: this.#hello }));
    for (const message of this.#standing.values()) socket.write(jsonLine({ ...message, id: REPLAY_ID }));
    for (const request of this.#open.values()) this.#transmit(socket, request);
    for (const message of this.#early.splice(0)) socket.write(jsonLine(message));
    socket.uncork();
    // Changes made while we were away went unannounced.
    for (const { params } of this.#standing.values()) {
      if (params?.uri)
        this.#receive({ jsonrpc: '2.0', method: 'notifications/resources/updated', params: { uri: params.uri } });
    }
  }

  #deliver(message: Message): void {
    const { id, method, error } = message;
    if (method === undefined && id !== undefined && id !== null) {
      const request = this.#open.get(id)?.message;
      this.#open.delete(id);
      if (request && !error) this.#remember(request);
    }
    this.#receive(message);
  }

  #remember(request: Message): void {
    const uri = request.params?.uri ?? '';
    if (request.method === 'initialize') this.#standing.set(request.method, request);
    else if (request.method === 'resources/subscribe') this.#standing.set(uri, request);
    else if (request.method === 'resources/unsubscribe') this.#standing.delete(uri);
  }

  /** `stopping` holds the requests that a daemon which stopped on purpose had begun. Later ones never reached it. */
  #lost(stopping: Id[] | undefined): void {
    this.#socket = undefined;
    if (this.#closed) return;
    const subscribed = [...this.#standing.values()].some(({ params }) => params?.uri);
    if (stopping) {
      this.#failOpenRequests(
        new DaemonStopped('The daemon was stopped during this call. Calling again starts it.'),
        stopping,
      );
      for (const request of this.#open.values()) request.sends = 0;
      if (this.#open.size > 0) void this.#connect();
    } else if ([...this.#open.values()].some(({ sends }) => sends >= MAX_SENDS)) {
      this.#failOpenRequests(
        new Error(`The daemon went away ${MAX_SENDS} times during this call. See ${this.#home.logFile}.`),
      );
    } else if (this.#open.size > 0 || subscribed) {
      void this.#connect();
    }
  }

  #failOpenRequests(error: unknown, only?: Id[]): void {
    this.failure = error;
    const requests = [...this.#open].filter(([id]) => only?.includes(id) ?? true);
    for (const [id] of requests) this.#open.delete(id);
    for (const [id, { message }] of requests) {
      const answer =
        message.method === 'tools/call'
          ? { result: failureResult('daemon_unavailable', messageOf(error)) }
          : { error: { code: INTERNAL_ERROR, message: messageOf(error) } };
      this.#receive({ jsonrpc: '2.0', id, ...answer });
    }
  }
}
