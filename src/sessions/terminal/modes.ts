// The modes that a program has set and that change what its terminal sends, or how the cursor looks. The emulator keeps
// only some of them.
import type { Terminal } from '@xterm/headless';
import { LASTING_MODES, MOUSE_TRACKING } from '../../base/terminal-modes.ts';

/** Terminals bound the stack too, and forget its oldest entries. */
const MAX_KEYBOARD_STACK = 16;
const MODIFY_OTHER_KEYS = 4;
const KEYPAD = 66;
/** What a soft reset switches off, in the emulator. */
const SOFT_MODES = [1, 45, KEYPAD, 1004, 2004];

type ScreenName = 'normal' | 'alternate';

export class Modes {
  readonly #terminal: Terminal;
  readonly #set = new Set<number>();
  /** Kitty keyboard flags. The first entry is what holds when nothing is pushed. */
  #keyboard: Record<ScreenName, number[]> = { normal: [0], alternate: [0] };
  #otherKeys = 0;
  #cursorShape = 0;

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
    const stack = (): number[] => this.#keyboard[terminal.buffer.active.type];
    this.#on({ prefix: '?', final: 'h' }, (modes) => this.#switch(modes, true));
    this.#on({ prefix: '?', final: 'l' }, (modes) => this.#switch(modes, false));
    this.#on({ intermediates: '!', final: 'p' }, () => this.#switch(SOFT_MODES, false));
    this.#on({ prefix: '>', final: 'u' }, ([flags = 0]) => {
      if (stack().push(flags) > MAX_KEYBOARD_STACK) stack().shift();
    });
    this.#on({ prefix: '<', final: 'u' }, ([count]) => {
      stack().splice(-(count || 1));
      if (stack().length === 0) stack().push(0);
    });
    this.#on({ prefix: '=', final: 'u' }, ([flags = 0, how]) => {
      const before = stack().pop() ?? 0;
      stack().push(how === 2 ? before | flags : how === 3 ? before & ~flags : flags);
    });
    this.#on({ prefix: '>', final: 'm' }, ([resource, level = 0]) => {
      if (!resource || resource === MODIFY_OTHER_KEYS) this.#otherKeys = level;
    });
    this.#on({ intermediates: ' ', final: 'q' }, ([shape = 0]) => {
      this.#cursorShape = shape;
    });
    terminal.parser.registerEscHandler({ final: 'c' }, () => {
      this.#set.clear();
      this.#keyboard = { normal: [0], alternate: [0] };
      this.#otherKeys = 0;
      this.#cursorShape = 0;
      return false;
    });
  }

  /** Sets them in a terminal that has been reset. */
  get sequences(): string {
    return [
      ...[...this.#set].filter((mode) => mode !== KEYPAD).map((mode) => `\x1b[?${mode}h`),
      this.#terminal.modes.applicationKeypadMode ? '\x1b=' : '',
      this.#otherKeys ? `\x1b[>${MODIFY_OTHER_KEYS};${this.#otherKeys}m` : '',
      this.#cursorShape ? `\x1b[${this.#cursorShape} q` : '',
    ].join('');
  }

  keyboardOf(screen: ScreenName): string {
    const [base, ...pushed] = this.#keyboard[screen];
    return (base ? `\x1b[=${base};1u` : '') + pushed.map((flags) => `\x1b[>${flags}u`).join('');
  }

  /** Listens, and leaves the sequence to the emulator as well. */
  #on(id: { prefix?: string; intermediates?: string; final: string }, note: (values: number[]) => void): void {
    this.#terminal.parser.registerCsiHandler(id, (values) => {
      note(values.filter((value) => typeof value === 'number'));
      return false;
    });
  }

  #switch(modes: number[], on: boolean): void {
    for (const mode of modes.filter((candidate) => LASTING_MODES.includes(candidate))) {
      // There is one kind of tracking at a time. Of several encodings a terminal takes the last that it knows.
      for (const other of MOUSE_TRACKING.includes(mode) ? MOUSE_TRACKING : [mode]) this.#set.delete(other);
      if (on) this.#set.add(mode);
    }
  }
}
