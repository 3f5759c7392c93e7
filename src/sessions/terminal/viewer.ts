// One viewer of a terminal, in the host: a snapshot, then the live output for as long as it keeps up.
import type { Size } from '../../base/client/viewing.ts';
import { OutputFilter } from './escapes.ts';
import type { Picture } from './picture.ts';
import type { Shown } from './protocol.ts';
import type { Emulator } from './screen.ts';

/** The viewer confirms this much at a time, so typing costs next to no confirmations. */
const CONFIRM_CHARS = 64 * 1024;
/** Bounds all that is buffered for a viewer, in any process, and how stale its screen can be. */
const MAX_UNCONFIRMED = 16;
/** What a frame's wrapping weighs. */
const FRAME_CHARS = 128;
/** A viewer of another size cannot use the program's output, and is repainted this often while that flows. */
const REPAINT_MS = 40;
/** A notice must be lifted before any output, so it waits for a lull rather than flicker. */
const LULL_MS = 300;

/** How much is to be drawn, least first. */
const EXTENTS = ['cells', 'screen', 'history'] as const;

type Extent = (typeof EXTENTS)[number];

export const isSameSize = (one: Size, other: Size): boolean => one.columns === other.columns && one.rows === other.rows;

export class Viewer {
  size: Size;
  /** The number of the last keys that it typed. */
  typed = 0;
  readonly #screen: Emulator;
  #show: ((shown: Shown) => void) | undefined;
  /** Set while it gets the program's output. */
  #filter: OutputFilter | undefined;
  #due: Extent | undefined = 'history';
  /** Set while a picture is being taken: the output since. */
  #held: string | undefined;
  #setting = '';
  #unconfirmed = 0;
  #uncounted = 0;
  #notice = '';
  /** Set while the notice is showing. */
  #undo = '';
  #repaint: NodeJS.Timeout | undefined;
  #lull: NodeJS.Timeout | undefined;

  constructor(screen: Emulator, size: Size) {
    this.#screen = screen;
    this.size = size;
  }

  get connected(): boolean {
    return this.#show !== undefined;
  }

  /** `redraw` then starts the stream. */
  connect(show: (shown: Shown) => void): void {
    this.#show = show;
    this.#unconfirmed = 0;
  }

  disconnect(): void {
    this.#show = undefined;
    this.#owe('screen');
    clearTimeout(this.#lull);
  }

  output(text: string): void {
    if (!this.#filter) {
      this.#owe('cells');
      this.#repaint ??= setTimeout(() => this.#paint(), REPAINT_MS);
      return;
    }
    const output = this.#filter.push(text);
    if (this.#held === undefined) this.#send(output);
    else if (this.#held.length < CONFIRM_CHARS * MAX_UNCONFIRMED) this.#held += output;
    else this.#owe('screen');
  }

  redraw(): void {
    this.#owe('screen');
    this.#paint();
  }

  confirm(): void {
    this.#unconfirmed = Math.max(this.#unconfirmed - 1, 0);
    this.#paint();
  }

  notify(notice: string): void {
    if (notice === this.#notice) return;
    this.#notice = notice;
    this.#send('');
  }

  #owe(extent: Extent): void {
    this.#filter = undefined;
    if (!this.#due || EXTENTS.indexOf(extent) > EXTENTS.indexOf(this.#due)) this.#due = extent;
  }

  #paint(): void {
    clearTimeout(this.#repaint);
    this.#repaint = undefined;
    const extent = this.#due;
    if (!extent || !this.#show || this.#held !== undefined || this.#unconfirmed > 0) return;
    this.#due = undefined;
    this.#held = '';
    this.#filter = isSameSize(this.size, this.#screen.size) ? new OutputFilter() : undefined;
    const unfinished = this.#screen.picture(this.size, (picture) => this.#sendPicture(picture, extent));
    this.#filter?.push(unfinished);
  }

  #sendPicture(picture: Picture, extent: Extent): void {
    const snapshot = extent !== 'cells' || picture.setting !== this.#setting;
    const output = (snapshot ? picture.whole(extent === 'history') : picture.cells()) + this.#held;
    this.#setting = picture.setting;
    this.#held = undefined;
    this.#undo = '';
    this.#send(output, snapshot);
    if (!this.#repaint) this.#paint();
  }

  #send(output: string, snapshot?: boolean): void {
    this.#transmit({ output: this.#undo + output, snapshot: snapshot || undefined });
    this.#undo = '';
    clearTimeout(this.#lull);
    if (this.#notice && this.#show) this.#lull = setTimeout(() => this.#showNotice(), LULL_MS);
  }

  #showNotice(): void {
    const lull = this.#lull;
    this.#screen.picture(this.size, (picture) => {
      if (lull !== this.#lull || !this.#notice || this.#due || this.#held !== undefined) return;
      const cover = picture.cover(this.#notice);
      this.#transmit(cover);
      this.#undo = cover.undo;
    });
  }

  #transmit(shown: Shown): void {
    if (!shown.output) return;
    this.#uncounted += shown.output.length + FRAME_CHARS;
    const confirm = this.#uncounted >= CONFIRM_CHARS;
    this.#show?.(confirm ? { ...shown, confirm } : shown);
    if (!confirm) return;
    this.#uncounted = 0;
    if (++this.#unconfirmed >= MAX_UNCONFIRMED) this.#owe('screen');
  }
}
