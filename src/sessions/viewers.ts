// People who watch and type in sessions' terminals: each follows its session from one process to the next.
import { isDeepStrictEqual } from 'node:util';
import type { About, Frame, Size } from '../base/client/viewing.ts';
import { MaestroError } from '../base/errors.ts';
import { Listeners, until } from '../base/listeners.ts';
import { streamMask } from '../base/redact.ts';
import type { Caller } from './caller.ts';
import { mayBeText } from './keys.ts';
import { oneLine } from './messages.ts';
import type { Process } from './process.ts';
import { forbidden } from './rights.ts';
import type { Session } from './session.ts';
import type { Sessions, SessionsOptions } from './sessions.ts';

export interface Watch {
  viewer: string;
  /** The window that it follows. */
  window?: string;
  size: Size;
  send(frame: Frame): void;
  signal: AbortSignal;
  patienceMs: number;
}

export interface Input extends Partial<Size> {
  keys?: string;
  number?: number;
  notice?: string;
  receipt?: number;
  redraw?: boolean;
}

const MAX_UNANSWERED_CHARS = 256;

/** Receipts rise across daemons, so that one for an earlier stream confirms nothing of a later. */
let lastReceipt = Date.now() * 1000;

class Viewer {
  readonly session: Session;
  /** The session in whose terminal the viewer itself runs. */
  readonly within: Session | undefined;
  /** Fires when it has a new process, and when it is over. */
  readonly changed = new Listeners();
  over = false;
  focus: string | undefined;
  readonly #watch: Watch;
  readonly #prefix: string;
  readonly #mask = streamMask();
  #size: Size;
  #notice: string | undefined;
  #process: Process | undefined;
  /** The receipts that the host is waiting for. */
  #awaited: number[] = [];
  /** While one of these is unconfirmed, no other is sent, so they cannot pile up either. */
  #told: { about: About; receipt?: number } | undefined;

  constructor(session: Session, within: Session | undefined, watch: Watch, prefix: string) {
    this.session = session;
    this.within = within;
    this.#watch = watch;
    this.#size = watch.size;
    this.#prefix = prefix;
  }

  /** Catches up with the session. */
  follow(): void {
    const { process, running } = this.session;
    if (this.over || !running) return;
    this.#tell();
    if (!process?.following || process === this.#process) return;
    const { viewer, send } = this.#watch;
    const { id } = process.state;
    this.#process = process;
    this.#awaited = [];
    process.host.viewers.set(viewer, ({ output, snapshot, undo, confirm }, terminalId) => {
      if (terminalId !== id) return;
      if (confirm) this.#awaited.push(++lastReceipt);
      const receipt = confirm ? lastReceipt : undefined;
      send({ output: this.#mask(output), snapshot, undo: undo && streamMask()(undo), receipt });
    });
    process.host.tell('addViewer', { id, viewer, size: this.#size });
    if (this.#notice) process.host.tell('viewerInput', { id, viewer, size: this.#size, notice: this.#notice });
    this.changed.emit();
  }

  async take(input: Input, signal: AbortSignal): Promise<void> {
    const { keys, number = 0, notice, receipt = 0, redraw } = input;
    this.#size = { columns: input.columns ?? this.#size.columns, rows: input.rows ?? this.#size.rows };
    this.#notice = notice === undefined ? this.#notice : oneLine(notice);
    if (this.#told?.receipt && this.#told.receipt <= receipt) {
      this.#told.receipt = undefined;
      this.follow();
    }
    const seen = this.#process;
    await until([this.changed], () => this.over || !!this.#process?.following, Infinity, signal);
    if (this.over || !this.#process?.following) return;
    const confirmed = this.#awaited.filter((awaited) => awaited <= receipt).length;
    this.#awaited.splice(0, confirmed);
    // The host's answer would get in the way of a key's echo. A paste waits for it, and so cannot outrun the host.
    await this.#process.host[(keys?.length ?? 0) > MAX_UNANSWERED_CHARS ? 'call' : 'tell']('viewerInput', {
      id: this.#process.state.id,
      viewer: this.#watch.viewer,
      size: this.#size,
      // Keys that were meant for one program could answer a dialog of its successor's.
      keys:
        keys && (!seen || seen === this.#process)
          ? { base64: keys, number, typed: mayBeText(Buffer.from(keys, 'base64').toString()) }
          : undefined,
      notice: this.#notice,
      confirmed,
      redraw,
    });
  }

  close(): void {
    if (this.over) return;
    const { viewer } = this.#watch;
    this.over = true;
    this.#process?.host.viewers.delete(viewer);
    this.#process?.host.tell('removeViewer', { id: this.#process.state.id, viewer });
    this.changed.emit();
  }

  #tell(): void {
    const { id, title, parking, turns } = this.session;
    const about = {
      id,
      title: oneLine(title),
      parked: parking ? turns.queue.length : 0,
      prefix: this.#prefix,
      focus: this.focus,
    };
    if (this.#told?.receipt || isDeepStrictEqual(about, this.#told?.about)) return;
    this.#told = { about, receipt: ++lastReceipt };
    this.#watch.send({ ...this.#told, about: { ...about, title: streamMask()(about.title) } });
  }
}

export class Viewers {
  readonly #options: SessionsOptions;
  readonly #sessions: Sessions;
  readonly #viewers = new Map<string, Viewer>();

  constructor(options: SessionsOptions, sessions: Sessions) {
    this.#options = options;
    this.#sessions = sessions;
  }

  /** Wakes the session, and streams it. Resolves with why it can be watched no longer, unless the call ends first. */
  async watch(caller: Caller, session: Session, watch: Watch): Promise<string | undefined> {
    const { settings, windows } = this.#options;
    if (caller.role !== 'owner')
      throw forbidden('Only the owner may attach, from a terminal of their own: keys can answer dialogs.');
    session.assertNotGone();
    if (caller.session && this.#shows(session, caller.session)) {
      const problem = `This terminal ${session === caller.session ? 'is' : 'is being shown in'} session ${session.name}`;
      throw new MaestroError('invalid_input', `${problem}, which cannot show itself. Attach from another terminal.`);
    }
    const window = watch.window === undefined ? undefined : windows.find(watch.window);
    const viewer = new Viewer(session, caller.session, watch, settings.get('attach.prefix'));
    // Nothing has waited so far, so input that was sent right behind this call finds its viewer.
    this.#viewers.get(watch.viewer)?.close();
    this.#viewers.set(watch.viewer, viewer);
    const unsubscribe = session.changed.add(() => viewer.follow());
    const refocus = (): void => {
      viewer.focus = window && windows.focusOf(window)?.id;
      viewer.follow();
    };
    const unfollow = window && windows.follow(window, refocus);
    try {
      refocus();
      await this.#sessions.wake(caller, session);
      viewer.follow();
      const isOver = (): boolean => viewer.over || !session.running;
      if (!(await until([session.changed, viewer.changed], isOver, watch.patienceMs, watch.signal))) return undefined;
      return viewer.over ? 'Another call has taken this viewer over.' : (session.gone ?? 'Its program was stopped.');
    } finally {
      unsubscribe();
      unfollow?.();
      viewer.close();
      if (this.#viewers.get(watch.viewer) === viewer) this.#viewers.delete(watch.viewer);
    }
  }

  take(id: string, input: Input, signal: AbortSignal): Promise<void> {
    const viewer = this.#viewers.get(id);
    if (!viewer) throw new MaestroError('not_found', `There is no viewer "${id}". Call attach_stream with it first.`);
    return viewer.take(input, signal);
  }

  /** Whether what is drawn in `inner` is drawn in `outer` too. */
  #shows(outer: Session, inner: Session): boolean {
    const nested = [...this.#viewers.values()].filter(({ within }) => within === outer);
    return outer === inner || nested.some(({ session }) => this.#shows(session, inner));
  }
}
