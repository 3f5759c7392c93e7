// Cuts what a person's terminal sends into keys, and names them whichever keyboard protocol a program has switched on.

export interface Key {
  /** One character for each byte: a mouse report need not be UTF-8. */
  bytes: string;
  /** `paste` is any part of one. `report` is what no finger pressed: the mouse, focus, a modifier by itself. */
  kind: 'press' | 'release' | 'paste' | 'report';
  /** A character, `ctrl-` and one, or a word such as `enter`. */
  name?: string;
}

const PASTE_START = '\x1b[200~';
const PASTE_END = '\x1b[201~';
/** Escape is a key as well as the start of others. The rest of one of those follows at once, if not in the same read. */
const ESCAPE_MS = 15;
const UNFINISHED_MS = 500;

const KEY = /\x1b\[M[\s\S]{3}|\x1b\[[0-?]*[ -/]*[@-~]|\x1bO[ -~]|\x1b[ -~]|[\xc2-\xf4][\x80-\xbf]{0,3}|[\s\S]/y;
const UNFINISHED =
  /(?:\x1b(?:\[M[\s\S]{0,2}|\[[0-?]{0,64}|O)?|[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})$/y;
const REPORT = /^\x1b\[(?:M...|[<\d][\d;]*[Mm]|[IO])$/s;
/** `code:shifted:base;modifiers:event;text` */
const KITTY = /^\x1b\[(\d+)(?::(\d*))?(?::(\d*))?(?:;(\d*)(?::(\d))?)?(?:;(\d+)[\d:]*)?u$/;
const OTHER_KEYS = /^\x1b\[27;(\d+);(\d+)~$/;
const RELEASE = /^\x1b\[[\d:]*;\d*:3[;\d:]*[A-Z~u]$/;
const ARROW = /^\x1b(?:O|\[[\d;:]*)([AB])$/;

const SHIFT = 1;
const CONTROL = 4;
/** Caps Lock and Num Lock. */
const LOCKS = 64 | 128;
/** Kitty's codes for the lock keys and the modifiers. */
const isModifier = (code: number): boolean => (code >= 57358 && code <= 57360) || (code >= 57441 && code <= 57454);

const WORDS: Record<string, string> = { '\r': 'enter', '\x1b': 'escape', '\t': 'tab', '\x7f': 'backspace' };
/** Keys that have always sent, with Ctrl, the byte of another. */
const WITH_CONTROL: Record<string, string> = { ' ': 'space', '@': 'space', 2: 'space', 6: '^', '-': '_', '/': '_' };

function nameOf(character: string, modifiers = 0): string | undefined {
  const held = modifiers & ~LOCKS & ~SHIFT;
  if (held === CONTROL) return `ctrl-${WITH_CONTROL[character] ?? character.toLowerCase()}`;
  if (held) return undefined;
  return WORDS[character] ?? (modifiers & SHIFT && character === '/' ? '?' : character);
}

const characterOf = (code: string): string => String.fromCodePoint(Math.min(Number(code), 0x10ffff));

function keyOf(bytes: string): Key {
  if (bytes.length === 1) {
    const controlled = bytes < ' ' && !WORDS[bytes];
    const name = controlled ? nameOf(String.fromCharCode(bytes.charCodeAt(0) + 64), CONTROL) : nameOf(bytes);
    return { bytes, kind: 'press', name };
  }
  if (REPORT.test(bytes)) return { bytes, kind: 'report' };
  const kind = RELEASE.test(bytes) ? 'release' : 'press';
  const [, code, shifted, base, modifiers, , text] = KITTY.exec(bytes) ?? [];
  if (code) {
    if (isModifier(Number(code))) return { bytes, kind: 'report' };
    // On a layout that is not Latin, `base` is the key in that place on one that is.
    const meant = Number(code) > 127 && base ? base : (text ?? (shifted || code));
    return { bytes, kind, name: nameOf(characterOf(meant), Number(modifiers || 1) - 1) };
  }
  const [, held, other] = OTHER_KEYS.exec(bytes) ?? [];
  if (other) return { bytes, kind, name: nameOf(characterOf(other), Number(held) - 1) };
  const arrow = ARROW.exec(bytes)?.[1];
  return { bytes, kind, name: arrow && (arrow === 'A' ? 'up' : 'down') };
}

function matchAt(pattern: RegExp, text: string, index: number): string | undefined {
  pattern.lastIndex = index;
  return pattern.exec(text)?.[0];
}

export class KeyReader {
  readonly #handle: (keys: Key[]) => void;
  /** The start of a key, until its rest comes or the time is up. */
  #held = '';
  /** The last bytes that were handed on. A paste's marks are known even if they were not handed on whole. */
  #recent = '';
  #pasting = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(handle: (keys: Key[]) => void) {
    this.#handle = handle;
  }

  push(bytes: string): void {
    this.#read(bytes, true);
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #read(bytes: string, patient: boolean): void {
    this.stop();
    const text = this.#held + bytes;
    const keys: Key[] = [];
    let index = 0;
    while (index < text.length) {
      if (!this.#pasting && patient && matchAt(UNFINISHED, text, index)) break;
      const key = this.#pasting ? this.#pasted(text.slice(index)) : keyOf(matchAt(KEY, text, index) ?? '');
      keys.push(key);
      index += key.bytes.length;
      this.#recent = (this.#recent + key.bytes).slice(-PASTE_START.length);
      if (this.#recent === PASTE_END) this.#pasting = false;
      else if (this.#recent === PASTE_START) {
        this.#pasting = true;
        key.kind = 'paste';
      }
    }
    this.#held = text.slice(index);
    if (this.#held)
      this.#timer = setTimeout(() => this.#read('', false), this.#held === '\x1b' ? ESCAPE_MS : UNFINISHED_MS);
    if (keys.length > 0) this.#handle(keys);
  }

  /** As much of the text as belongs to the paste. */
  #pasted(text: string): Key {
    const end = (this.#recent + text).indexOf(PASTE_END);
    return { bytes: end < 0 ? text : text.slice(0, end + PASTE_END.length - this.#recent.length), kind: 'paste' };
  }
}
