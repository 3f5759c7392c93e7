// One session's terminal over MCP: frames come out of one long call, and input goes in by short ones.
import { randomUUID } from 'node:crypto';
import { type Client, isDaemonLoss } from '../../base/client/client.ts';
import type { About, Frame } from '../../base/client/viewing.ts';
import { messageOf } from '../../base/errors.ts';
import type { Tty } from './tty.ts';

const MAX_KEY_BYTES = 256 * 1024;
/** A daemon that hangs must not keep the person from leaving. */
const LAST_KEYS_MS = 1000;

export interface StreamListener {
  about(about: About): void;
  /** The session has no more to show. */
  ended(why: string): void;
  failed(error: unknown): void;
  /** Input was refused. */
  trouble(message: string): void;
}

export class Stream {
  about: About | undefined;
  /** Some of its terminal has been drawn. */
  shown = false;
  /** The session's id, as soon as that is known. */
  target: string;
  readonly #window: string | undefined;
  readonly #client: Client;
  readonly #tty: Tty;
  readonly #listener: StreamListener;
  readonly #viewer = randomUUID();
  readonly #closing = new AbortController();
  #state: 'showing' | 'hidden' | 'awaiting snapshot' = 'showing';
  #keys = '';
  #number = 0;
  #notice = '';
  /** What the next call is to say beside the keys. Set if there is to be one. */
  #due: { receipt?: number; redraw?: boolean } | undefined;
  /** One call at a time keeps the keys in order on any transport, and across a restart. */
  #sending: Promise<void> | undefined;

  constructor(
    client: Client,
    tty: Tty,
    { target, window }: { target: string; window?: string },
    listener: StreamListener,
  ) {
    this.target = target;
    this.#window = window;
    this.#client = client;
    this.#tty = tty;
    this.#listener = listener;
    this.#follow().catch((error) => this.#closing.signal.aborted || listener.failed(error));
  }

  /** One character for each byte. */
  type(bytes: string): void {
    this.#keys += bytes;
    this.#send();
  }

  notify(notice: string): void {
    if (notice === this.#notice) return;
    this.#notice = notice;
    this.#send();
  }

  /** Leaves the terminal to something else, until `redraw`. */
  hide(): void {
    this.#state = 'hidden';
    this.#tty.liftNotice();
  }

  redraw(): void {
    if (this.#state === 'hidden') this.#state = 'awaiting snapshot';
    this.#send({ redraw: true });
  }

  /** Resolves once the keys typed so far have been taken. */
  async settle(): Promise<void> {
    await Promise.race([this.#sending, new Promise((resolve) => setTimeout(resolve, LAST_KEYS_MS).unref())]);
  }

  close(): void {
    this.#closing.abort();
    this.#tty.liftNotice();
  }

  async #follow(): Promise<void> {
    const input = () => ({ target: this.target, window: this.#window, viewer: this.#viewer, ...this.#tty.size });
    const receive = (message: string): void => this.#receive(JSON.parse(message));
    const { ended } = await this.#client.stream('attach_stream', input, receive, this.#closing.signal);
    this.#listener.ended(String(ended));
  }

  #receive({ output, snapshot, undo, about, receipt }: Frame): void {
    if (snapshot && this.#state === 'awaiting snapshot') this.#state = 'showing';
    if (output && this.#state === 'showing') {
      this.shown = true;
      this.#tty.write(output);
      this.#tty.undo = undo;
    }
    if (about) {
      this.about = about;
      this.target = about.id;
      this.#listener.about(about);
    }
    if (receipt) this.#send({ receipt });
  }

  #send(more = {}): void {
    this.#due = { ...this.#due, ...more };
    this.#sending ??= this.#sendAll();
  }

  async #sendAll(): Promise<void> {
    // All the keys of one read go together.
    await undefined;
    while (this.#due && !this.#closing.signal.aborted) {
      const bytes = Buffer.from(this.#keys.slice(0, MAX_KEY_BYTES), 'latin1');
      const keys = bytes.length > 0 && { keys: bytes.toString('base64'), number: ++this.#number };
      const input = { viewer: this.#viewer, ...this.#tty.size, notice: this.#notice, ...this.#due, ...keys };
      this.#keys = this.#keys.slice(bytes.length);
      this.#due = this.#keys ? {} : undefined;
      await this.#deliver(input);
    }
    this.#sending = undefined;
  }

  /** A repeat acts once. If the daemon is gone for good, the stream fails and closes us. */
  async #deliver(input: object): Promise<void> {
    try {
      await this.#client.call('attach_input', input);
    } catch (error) {
      if (this.#closing.signal.aborted) return;
      if (isDaemonLoss(error)) await this.#deliver(input);
      else this.#listener.trouble(messageOf(error));
    }
  }
}
