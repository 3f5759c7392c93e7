// `maestro attach`: hands keys to a session, or acts on them after the prefix.
import { Client } from '../../base/client/client.ts';
import { VIEWER_COMMANDS, type ViewerCommand } from '../../base/client/viewing.ts';
import { MaestroError, messageOf } from '../../base/errors.ts';
import type { Home } from '../../base/home.ts';
import { print } from '../output.ts';
import { attachable, neighbourOf, obviousOf, windowOf } from './choice.ts';
import type { Key } from './keys.ts';
import {
  COMMANDS_LINE,
  drawMenu,
  ENTER_MENU,
  greetingOf,
  helpMenu,
  listMenu,
  type Menu,
  parkedOf,
  titleOf,
} from './menus.ts';
import { Stream } from './stream.ts';
import { Tty } from './tty.ts';

export interface AttachRequest {
  target?: string;
  window?: string;
}

class Attachment {
  /** Settles, with a last word for the person, when it is over. */
  readonly over: Promise<string>;
  readonly #client: Client;
  readonly #tty = new Tty({ keys: (keys) => this.#receive(keys), disturbed: () => this.#redraw() });
  #finish: (farewell: string) => void = () => {};
  #fail: (error: unknown) => void = () => {};
  #stream: Stream | undefined;
  /** The window whose focus it follows and moves. One that was given a session stays where the person puts it. */
  #window: string | undefined;
  /** A session that could not be shown, and so is not followed to. */
  #refused: string | undefined;
  #menu: Menu | undefined;
  #prefix: string | undefined;
  /** The prefix as it was sent, from then until the next key. */
  #armed: string | undefined;
  /** Keys that we took, whose release is not for the program either. */
  readonly #taken = new Set<string | undefined>();
  /** Shown until the next key. */
  #remark = '';
  /** Keys wait here while a command is under way, since it may change whom they are for. */
  #queue: Key[] = [];
  #busy = false;

  readonly #commands: Record<ViewerCommand, (prefixBytes: string) => unknown> = {
    detach: async () => {
      await this.#stream?.settle();
      this.#end(`Detached from ${this.#name}.`);
    },
    next: () => this.#step(1),
    previous: () => this.#step(-1),
    choose: async () => this.#open(listMenu(await attachable(this.#client), this.#stream?.target)),
    flush: () => this.#flush(),
    help: () => this.#stream?.about && this.#open(helpMenu(this.#stream.about)),
    prefix: (bytes) => this.#stream?.type(bytes),
  };

  constructor(home: Home) {
    this.#client = new Client(home);
    this.over = new Promise<string>((resolve, reject) => {
      this.#finish = resolve;
      this.#fail = reject;
    }).finally(() => {
      this.#client.close();
      this.#stream?.close();
      this.#tty.restore();
    });
  }

  get #name(): string {
    const { id = '', title = '' } = this.#stream?.about ?? {};
    return `${id.slice(0, 8)} "${title}"`;
  }

  start({ target, window }: AttachRequest): void {
    if (target !== undefined && window === undefined) this.#show(target);
    else this.#join({ target, window }).catch(this.#fail);
  }

  async #join({ target, window }: AttachRequest): Promise<void> {
    const [sessions, { windowId, focus }] = await Promise.all([
      attachable(this.#client),
      windowOf(this.#client, window),
    ]);
    this.#window = windowId;
    if (sessions.length === 0)
      throw new MaestroError('not_found', 'There is no session to attach to. "open" starts one.');
    const obvious = target ?? obviousOf(sessions, focus, window !== undefined)?.id;
    if (obvious) await this.#switchTo(obvious);
    else this.#open(listMenu(sessions));
  }

  #end(farewell: string): void {
    this.#queue = [];
    this.#finish(farewell);
  }

  #show(target: string): void {
    const before = this.#stream?.about?.id;
    this.#stream?.close();
    let greeted = false;
    const stream: Stream = new Stream(
      this.#client,
      this.#tty,
      { target, window: this.#window },
      {
        about: (about) => {
          if (!greeted) this.#remark ||= greetingOf(about);
          greeted = true;
          this.#prefix = about.prefix;
          this.#tty.write(titleOf(about));
          this.#notify();
          if (about.focus && about.focus !== about.id && about.focus !== this.#refused)
            void this.#follow(stream, about.focus);
        },
        ended: (why) => this.#moveOn(stream, `Session ${this.#name} has ended. ${why}`).catch(this.#fail),
        failed: (error) => {
          if (stream.shown || !before) return this.#fail(error);
          this.#remark = messageOf(error);
          this.#refused = target;
          this.#show(before);
        },
        trouble: (message) => {
          if (stream.about) this.#remark = message;
          this.#notify();
        },
      },
    );
    this.#stream = stream;
  }

  /** To the session that the window has in focus now, if that is running. */
  async #moveOn(from: Stream, farewell: string): Promise<void> {
    const sessions = this.#window ? await attachable(this.#client) : [];
    const window = sessions.length > 0 ? await windowOf(this.#client, this.#window).catch(() => undefined) : undefined;
    const next = sessions.find(({ id, status }) => id === window?.focus && id !== from.target && status !== 'dormant');
    if (from !== this.#stream) return;
    if (!next) return this.#end(farewell);
    this.#remark = farewell;
    this.#show(next.id);
  }

  #notify(): void {
    const about = this.#stream?.about;
    if (about) this.#stream?.notify(this.#armed ? COMMANDS_LINE : this.#remark || parkedOf(about));
  }

  #redraw(): void {
    if (this.#menu) this.#tty.write(drawMenu(this.#menu, this.#tty.size));
    else this.#stream?.redraw();
  }

  #receive(keys: Key[]): void {
    this.#queue = this.#queue.concat(keys);
    if (!this.#busy) void this.#work();
  }

  async #work(): Promise<void> {
    this.#busy = true;
    for (let index = 0, key = this.#queue[0]; key; key = this.#queue[++index]) {
      const command = this.#press(key);
      if (!(command instanceof Promise)) continue;
      await command.catch((error) => {
        this.#remark = messageOf(error);
      });
    }
    this.#queue = [];
    this.#busy = false;
    this.#notify();
  }

  #press({ bytes, kind, name }: Key): unknown {
    if (kind === 'release' && this.#taken.delete(name)) return;
    // The prefix closes a menu and still counts, or the key after it would be typed into the session.
    if (this.#menu && kind === 'press' && name !== undefined && name === this.#prefix) {
      this.#menu = undefined;
      this.#redraw();
    }
    if (this.#menu) return kind === 'press' && this.#pressInMenu(this.#menu, name);
    const armed = this.#armed;
    if (kind === 'press' || kind === 'paste') {
      this.#remark = '';
      this.#armed = undefined;
    }
    const isPrefix = name !== undefined && name === this.#prefix;
    if (kind !== 'press' || !(armed || isPrefix)) {
      if (kind === 'press') this.#taken.delete(name);
      return this.#stream?.type(bytes);
    }
    this.#taken.add(name);
    if (!armed) {
      this.#armed = bytes;
      return;
    }
    // Ctrl may still be down from the prefix.
    const wanted = isPrefix ? undefined : (name?.replace('ctrl-', '').toLowerCase() ?? '');
    const command = VIEWER_COMMANDS.find(({ key }) => key === wanted);
    if (!command && name !== 'escape') this.#remark = COMMANDS_LINE;
    return command && this.#commands[command.name](armed);
  }

  #open(menu: Menu): void {
    this.#stream?.hide();
    this.#menu = menu;
    this.#tty.write(ENTER_MENU);
    this.#redraw();
  }

  #pressInMenu(menu: Menu, name: string | undefined): unknown {
    const outcome = menu.press(name);
    if (!outcome) return this.#redraw();
    this.#menu = undefined;
    if (outcome !== 'close') return this.#switchTo(outcome.id);
    return this.#stream ? this.#redraw() : this.#end('');
  }

  async #switchTo(target: string): Promise<void> {
    if (target === this.#stream?.target) return this.#redraw();
    await this.#stream?.settle();
    if (this.#window) {
      const { windowId, focus } = await this.#client.call('focus', { target, window: this.#window });
      this.#window = String(windowId);
      if (focus === this.#stream?.target) return;
    }
    this.#show(target);
  }

  async #follow(from: Stream, focus: string): Promise<void> {
    await from.settle();
    if (from !== this.#stream || from.about?.focus !== focus) return;
    this.#menu = undefined;
    this.#remark = '';
    this.#show(focus);
  }

  async #step(step: 1 | -1): Promise<void> {
    const id = this.#stream?.target;
    const neighbour = neighbourOf(await attachable(this.#client), id, step);
    if (neighbour && neighbour.id !== id) await this.#switchTo(neighbour.id);
    else this.#remark = 'No other session is running.';
  }

  /** Keys wait meanwhile, so that they cannot mix with the draft's being put aside. */
  async #flush(): Promise<void> {
    await this.#stream?.settle();
    const { flushed, held } = await this.#client.call('parked', { target: this.#stream?.target, flush: true });
    if (held) this.#remark = `Your draft cannot be put aside (${held}). Submit or clear it, and they go.`;
    else if (!flushed) this.#remark = 'No message is parked.';
  }
}

export async function attach(home: Home, request: AttachRequest): Promise<undefined> {
  const attachment = new Attachment(home);
  attachment.start(request);
  const farewell = await attachment.over;
  if (farewell) print(farewell);
}
