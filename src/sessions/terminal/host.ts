// The terminal host: owns every pty so that agents outlive the daemon, and restarts a daemon that crashes.
import { createServer, type Socket } from 'node:net';
import { messageOf } from '../../base/errors.ts';
import type { Environment, Home } from '../../base/home.ts';
import { jsonLine, onLines } from '../../base/lines.ts';
import { log } from '../../base/log.ts';
import { startService } from '../../base/service-start.ts';
import { listenOnPath } from '../../base/sockets.ts';
import { listenForHooks } from './hook-listener.ts';
import { MARK, markPrefixOf } from './mark.ts';
import { HOST_PROTOCOL, type HostMessage, type HostMethods, type HostRequest } from './protocol.ts';
import { Relay } from './relay.ts';
import { Terminal } from './terminal.ts';

/** How long a new host waits for the daemon that started it. */
const FIRST_DAEMON_MS = 30_000;
/** A few crashes in a minute are mended at once. Each further one doubles the pause. */
const RESTART_PAUSE_MS = 100;
const CALM_MS = 60_000;
const QUICK_RESTARTS = 5;

export class Host {
  readonly #home: Home;
  readonly #markPrefix: string;
  readonly #terminals = new Map<string, Terminal>();
  readonly #kept = new Map<string, Environment>();
  readonly #relay = new Relay();
  #revives = false;
  #hookPort = 0;
  #daemon: Socket | undefined;
  #daemonLeft = false;
  #restarts: number[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(home: Home) {
    this.#home = home;
    this.#markPrefix = markPrefixOf(home);
  }

  async serve(): Promise<void> {
    process.on('uncaughtException', (error) => log('unexpected error', error));
    this.#hookPort = await listenForHooks(this.#terminals);
    await listenOnPath(
      createServer((socket) => this.#accept(socket)),
      this.#home.hostSocket,
    );
    this.#timer = setTimeout(() => process.exit(0), FIRST_DAEMON_MS);
    log('started');
  }

  #accept(socket: Socket): void {
    const methods = this.#methodsFor(socket);
    const answer = (message: HostMessage): boolean => socket.write(jsonLine(message));
    onLines(socket, async (line) => {
      const { call, method, params }: HostRequest = JSON.parse(line);
      try {
        const result = await methods[method](params);
        if (call) answer({ call, result });
      } catch (error) {
        if (call) answer({ call, error: messageOf(error) });
      }
    });
    socket.on('error', () => {}).once('close', () => this.#daemon === socket && this.#daemonGone());
  }

  #methodsFor(socket: Socket): HostMethods {
    const terminal = (id: string): Terminal => {
      const found = this.#terminals.get(id);
      if (!found) throw new Error('the terminal has closed');
      return found;
    };
    const notify = (message: HostMessage): boolean => socket.writable && socket.write(jsonLine(message));
    const methods: HostMethods = {
      hello: () => {
        clearTimeout(this.#timer);
        this.#daemon = socket;
        this.#daemonLeft = false;
        const terminals = [...this.#terminals.keys()];
        return { protocol: HOST_PROTOCOL, pid: process.pid, hookPort: this.#hookPort, terminals };
      },
      spawn: (spec) => {
        this.#terminals.set(spec.id, new Terminal(spec, { [MARK]: this.#markPrefix + spec.id }));
        return methods.follow({ id: spec.id, cursor: 0 });
      },
      follow: ({ id, cursor }) =>
        terminal(id).follow(cursor, {
          signal: (entry) => notify({ notice: 'signal', id, entry }),
          output: () => notify({ notice: 'output', id }),
        }),
      acknowledge: ({ id, cursor }) => terminal(id).acknowledge(cursor),
      write: ({ id, ...write }) => terminal(id).write(write),
      replyToHook: ({ id, post, body }) => terminal(id).heldPosts.reply(post, body),
      screen: ({ id }) => terminal(id).screen.snapshot(),
      text: async ({ id, view }) =>
        view === 'command' ? (terminal(id).commandOutput ?? '') : terminal(id).screen.text(view),
      watch: ({ id, revision }) => terminal(id).watch(revision),
      addViewer: ({ id, viewer, size }) =>
        terminal(id).viewers.add(viewer, size, (shown) => notify({ notice: 'shown', id, viewer, shown })),
      viewerInput: ({ id, viewer, ...input }) => this.#terminals.get(id)?.viewers.take(viewer, input),
      removeViewer: ({ id, viewer }) => terminal(id).viewers.remove(viewer),
      environment: ({ id }) => terminal(id).spec.env,
      stop: async ({ id }) => this.#terminals.get(id)?.stop(),
      remove: async ({ id }) => {
        await methods.stop({ id });
        this.#terminals.delete(id);
        if (!this.#daemon && this.#isIdle) process.exit(0);
      },
      relay: (spec) => this.#relay.set(spec),
      keep: ({ key, env }) => void (env ? this.#kept.set(key, env) : this.#kept.delete(key)),
      kept: ({ key }) => this.#kept.get(key),
      revive: ({ wanted }) => {
        this.#revives = wanted;
      },
      leave: async ({ all, restart }) => {
        this.#daemonLeft = true;
        this.#revives = false;
        if (all) this.#kept.clear();
        if (!restart) await this.#relay.set({});
        if (all) await Promise.all([...this.#terminals.keys()].map((id) => methods.remove({ id })));
      },
    };
    return methods;
  }

  get #isIdle(): boolean {
    return this.#terminals.size === 0 && this.#kept.size === 0 && !this.#revives && !this.#relay.open;
  }

  #daemonGone(): void {
    this.#daemon = undefined;
    if (this.#isIdle) process.exit(0);
    for (const { viewers } of this.#terminals.values()) viewers.disconnect();
    if (this.#daemonLeft) {
      this.#timer = setTimeout(() => this.#relay.set({}).then(() => this.#isIdle && process.exit(0)), FIRST_DAEMON_MS);
      return;
    }
    this.#restarts = [...this.#restarts.filter((at) => at > Date.now() - CALM_MS), Date.now()];
    const excess = this.#restarts.length - QUICK_RESTARTS;
    this.#timer = setTimeout(() => this.#restartDaemon(), excess > 0 ? RESTART_PAUSE_MS * 2 ** excess : 0);
  }

  async #restartDaemon(): Promise<void> {
    log('the daemon has gone; starting it again');
    // A daemon that inherited a pty would keep its program alive after the terminal had closed.
    const ptys = [...this.#terminals.values()].flatMap(({ pty }) => pty.descriptor ?? []);
    try {
      await startService('daemon', this.#home, ptys);
    } catch (error) {
      log(messageOf(error));
      // As when its home has been deleted. The port must not be held for a daemon that cannot come.
      if (this.#terminals.size === 0 && !this.#daemon) process.exit(0);
    }
  }
}
