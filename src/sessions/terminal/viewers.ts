// The viewers of one terminal, and the size that follows from them: that of whoever last arrived, typed or resized.
import type { Size } from '../../base/client/viewing.ts';
import type { Shown, ViewerInput } from './protocol.ts';
import { DEFAULT_SIZE } from './pty.ts';
import type { Emulator } from './screen.ts';
import { isSameSize, Viewer } from './viewer.ts';

/** How long viewers keep their place when the daemon has gone, so that its restart does not resize the program. */
const RETURN_MS = 5000;

export interface Viewed {
  screen: Emulator;
  resize(size: Size): void;
  type(keys: Buffer, typed: boolean): void;
}

export class Viewers {
  readonly #terminal: Viewed;
  /** By id. The last decides the size. */
  readonly #viewers = new Map<string, Viewer>();
  #absence: NodeJS.Timeout | undefined;

  constructor(terminal: Viewed) {
    this.#terminal = terminal;
  }

  output(text: string): void {
    if (this.#viewers.size > 0) for (const viewer of this.#viewers.values()) viewer.output(text);
  }

  /** One that is known already keeps its size and its rank. */
  add(id: string, size: Size, show: (shown: Shown) => void): void {
    const viewer = this.#viewers.get(id) ?? new Viewer(this.#terminal.screen, size);
    this.#viewers.set(id, viewer);
    viewer.connect(show);
    if (!this.#resize()) viewer.redraw();
  }

  remove(id: string): void {
    this.#viewers.get(id)?.disconnect();
    this.#viewers.delete(id);
    this.#resize();
  }

  take(id: string, { size, keys, notice, confirmed = 0, redraw }: ViewerInput): void {
    const viewer = this.#viewers.get(id);
    if (!viewer) return;
    const resized = !isSameSize(size, viewer.size);
    const fresh = keys && keys.number > viewer.typed;
    viewer.size = size;
    if (resized || (fresh && keys.typed)) {
      this.#viewers.delete(id);
      this.#viewers.set(id, viewer);
    }
    if (!this.#resize() && (resized || redraw)) viewer.redraw();
    for (let count = 0; count < confirmed; count++) viewer.confirm();
    if (notice !== undefined) viewer.notify(notice);
    if (!fresh) return;
    viewer.typed = keys.number;
    this.#terminal.type(Buffer.from(keys.base64, 'base64'), keys.typed);
  }

  disconnect(): void {
    if (this.#viewers.size === 0) return;
    for (const viewer of this.#viewers.values()) viewer.disconnect();
    clearTimeout(this.#absence);
    this.#absence = setTimeout(() => {
      for (const [id, { connected }] of this.#viewers) if (!connected) this.remove(id);
    }, RETURN_MS);
  }

  close(): void {
    for (const viewer of this.#viewers.values()) viewer.disconnect();
    this.#viewers.clear();
  }

  /** Returns whether the size changed, in which case all have been redrawn. */
  #resize(): boolean {
    const viewers = [...this.#viewers.values()];
    const size = viewers.at(-1)?.size ?? DEFAULT_SIZE;
    if (isSameSize(size, this.#terminal.screen.size)) return false;
    this.#terminal.resize(size);
    for (const viewer of viewers) viewer.redraw();
    return true;
  }
}
