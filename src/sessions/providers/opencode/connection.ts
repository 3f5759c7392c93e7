// One daemon's link to opencode's server: keeps it open, and reads again whatever an event says has changed.
import { setTimeout as pause } from 'node:timers/promises';
import * as z from 'zod';
import { MaestroError } from '../../../base/errors.ts';
import { Listeners, until } from '../../../base/listeners.ts';
import { log } from '../../../base/log.ts';
import type { Message } from '../../model.ts';
import type { Answer, Answered, Connection, Controls, Dialog } from '../provider.ts';
import { errorSchema, modelOf, readConversation, type SessionInfo, sessionSchema, userSchema } from './conversation.ts';
import { post } from './delivery.ts';
import { answerRequest, readDialog } from './requests.ts';
import { Server, unlessGone } from './server.ts';
import { choiceOf, modeInEffect, readSetup, type Setup } from './setup.ts';
import { conversationOf, type OpencodeEvent, type OpencodeState } from './state.ts';

/** The stream ends when opencode reloads its settings or exits. Each further failure doubles the pause. */
const RETRY_MS = 100;
const MAX_RETRY_MS = 10_000;
const CONNECT_MS = 10_000;
/** Less than the time that a message has for its receipt. */
const SWITCH_MS = 15_000;
/** How long a delivery holds the queue while its request is unanswered and its message has not shown up. */
const POST_MS = 60_000;
const UNTITLED = /^New session - \d{4}-/;

const eventSchema = z.object({
  type: z.string(),
  properties: z.object({
    sessionID: z.string().optional(),
    status: z.object({ type: z.string() }).optional().catch(undefined),
    error: errorSchema.optional().catch(undefined),
    info: z.unknown().optional(),
    part: z.object({ messageID: z.string() }).optional(),
  }),
});

export class OpencodeConnection implements Connection {
  readonly #controls: Controls<OpencodeState>;
  readonly #changed = new Listeners();
  readonly #closed = new AbortController();
  #inherited: string | undefined;
  readonly #stale = new Set<'setup' | 'dialog' | 'conversation'>();
  #server: Server | undefined;
  #setup: Setup | undefined;
  #session: SessionInfo | undefined;
  #contextTokens: number | undefined;
  /** The id of the user message that an event has last named. */
  #newest = '';
  #reading = false;
  #failures = 0;

  constructor(controls: Controls<OpencodeState>) {
    this.#controls = controls;
    this.#inherited = this.#state.pending?.turnId;
    this.#emit({ type: 'disconnected' });
    this.#stayConnected().catch((error) => this.#closed.signal.aborted || log('cannot reach opencode', error));
  }

  get #state(): OpencodeState {
    return this.#controls.state();
  }

  catchUp(ms: number): Promise<boolean> {
    return this.#until(() => this.#state.connected || this.#state.tui !== 'ready', ms);
  }

  stateChanged(): void {
    this.#changed.emit();
    if (this.#state.connected && conversationOf(this.#state) !== this.#state.followed) this.#refresh('conversation');
  }

  async deliver(message: Message, turnId: string): Promise<void> {
    const isPending = (): boolean => this.#state.pending?.turnId === turnId;
    const shows = (id: string): Promise<boolean> => this.#until(() => this.#state.shown === id, SWITCH_MS);
    try {
      const link = await this.#link();
      const to = { ...link, state: this.#state, session: this.#session, emit: this.#emit, shows };
      const posted = post(to, message, turnId);
      if (message.staged) await posted;
      else await Promise.race([posted, this.#until(() => !isPending(), POST_MS)]);
    } catch (error) {
      // The turn stays as it is for the next daemon, which finds out whether the message arrived.
      if (this.#closed.signal.aborted) return;
      if (isPending()) this.#emit({ type: 'undelivered' });
      throw error;
    }
  }

  async answer(answer: Answer, { ref }: Dialog): Promise<Answered> {
    return answerRequest((await this.#link()).server, answer, ref);
  }

  close(): void {
    this.#closed.abort();
    this.#server?.close();
  }

  readonly #emit = (event: OpencodeEvent): void => this.#controls.emit(event);

  #until(holds: () => boolean, ms: number): Promise<boolean> {
    return until([this.#changed], holds, ms, this.#closed.signal);
  }

  async #link(): Promise<{ server: Server; setup: Setup }> {
    await this.#until(() => this.#state.connected && this.#server !== undefined, CONNECT_MS);
    if (this.#state.connected && this.#server && this.#setup) return { server: this.#server, setup: this.#setup };
    throw new MaestroError('program_failed', "opencode's HTTP server does not answer.");
  }

  async #stayConnected(): Promise<void> {
    const { signal } = this.#closed;
    const env = await this.#controls.environment();
    for (; ; this.#failures++) {
      const server = new Server(this.#state.port, env);
      // Until then the port may be somebody else's, and the server leaves early requests unanswered for good.
      if (!(await this.#until(() => this.#state.tui === 'ready', Infinity)) || signal.aborted) return;
      this.#server = server;
      const failure = await server.listen((event) => this.#hear(event)).catch((error: unknown) => error);
      server.close();
      this.#server = undefined;
      await pause(Math.min(RETRY_MS * 2 ** this.#failures, MAX_RETRY_MS), undefined, { signal });
      if (failure && this.#failures === 1) log("cannot follow opencode's events", failure);
      this.#emit({ type: 'disconnected' });
    }
  }

  #hear(data: unknown): void {
    const event = eventSchema.safeParse(data).data;
    if (!event) return;
    const { type, properties } = event;
    const { sessionID, status, error, info, part } = properties;
    const { running } = this.#state;
    if (type === 'server.connected') {
      this.#session = undefined;
      this.#stale.add('dialog').add('conversation');
      this.#refresh('setup');
    } else if (type === 'server.heartbeat' && running) {
      // In a version that lacks one of the events below, a turn ends late rather than never.
      this.#stale.add('dialog');
      this.#refresh('conversation');
    } else if (/^(permission|question)\./.test(type)) this.#refresh('dialog');
    else if (sessionID !== conversationOf(this.#state)) return;
    else if (type === 'session.error' && error) this.#emit({ type: 'error', text: error.text });
    else if (type === 'session.updated') {
      this.#session = sessionSchema.safeParse(info).data;
      this.#describe();
    } else if (type === 'message.updated') this.#newest = userSchema.safeParse(info).data?.id ?? this.#newest;
    // A message is stored before its parts.
    else if (type === 'message.part.updated' && part?.messageID === this.#newest) this.#refresh('conversation');
    else if (type === 'session.status' && (status?.type !== 'busy' || !running || running.stalled))
      this.#refresh('conversation');
  }

  #refresh(what: 'setup' | 'dialog' | 'conversation'): void {
    const server = this.#server;
    this.#stale.add(what);
    if (this.#reading || !server) return;
    this.#reading = true;
    void this.#readStale(server);
  }

  /** One reading at a time, so that an older one never follows a newer. */
  async #readStale(server: Server): Promise<void> {
    try {
      while (this.#stale.size > 0) {
        const afresh = this.#stale.delete('setup');
        if (afresh || !this.#setup) this.#setup = await readSetup(server);
        if (this.#stale.delete('dialog'))
          this.#emit({ type: 'dialog', dialog: await readDialog(server, this.#setup, this.#state.spec.mode) });
        if (this.#stale.delete('conversation')) await this.#readConversation(server);
        if (!afresh) continue;
        this.#failures = 0;
        this.#emit({ type: 'connected', inherited: this.#inherited });
        this.#inherited = undefined;
      }
    } catch (error) {
      if (!this.#closed.signal.aborted) log("cannot read opencode's state", error);
      // The next stream starts by reading everything.
      server.close();
    } finally {
      this.#reading = false;
    }
  }

  async #readConversation(server: Server): Promise<void> {
    const id = conversationOf(this.#state);
    if (this.#session?.id !== id) {
      this.#contextTokens = undefined;
      this.#session = id ? await server.get(`/session/${id}`, sessionSchema).catch(unlessGone) : undefined;
    }
    const read = id ? await readConversation(server, id, this.#state.seen) : { reading: { busy: false, entries: [] } };
    this.#contextTokens = read.contextTokens ?? this.#contextTokens;
    this.#emit({ type: 'reading', reading: read.reading });
    this.#describe();
    const { limit, running } = this.#state;
    // opencode would sleep for hours, with nobody told.
    if (limit && running && read.reading.busy) await server.post(`/session/${id}/abort`, {});
  }

  #describe(): void {
    const [setup, session, state] = [this.#setup, this.#session, this.#state];
    if (!setup) return;
    const { model } = choiceOf(setup, state, session && modelOf(session));
    const titled = session && !UNTITLED.test(session.title) ? { title: session.title } : {};
    this.#emit({
      type: 'described',
      details: { conversationId: conversationOf(state), model, mode: modeInEffect(setup, state), ...titled },
      usage: {
        contextTokens: this.#contextTokens,
        contextWindow: setup.models.get(model ?? '')?.limit.context || undefined,
        costUsd: session?.cost,
      },
    });
  }
}
