// Picks status reports (OSC 7501) and shell marks (OSC 133) out of a terminal's output the moment that it arrives.
// The screen emulator sees them too, but only on a later tick and apart from the text between them.

const INTRODUCERS = ['\x1b]7501;', '\x1b]133;'];
const LONGEST_INTRODUCER = 7;
/** Past this, an unterminated sequence is taken for ordinary output. */
const MAX_SEQUENCE_CHARS = 64 * 1024;

export interface OscHandlers {
  text(text: string): void;
  /** `body` is all between `ESC ]` and the terminator. */
  sequence(body: string): void;
}

export class OscScanner {
  readonly #handlers: OscHandlers;
  readonly #pattern = /\x1b\]((?:7501|133);[^\x07\x1b]*)(?:\x07|\x1b\\)/g;
  #held = '';

  constructor(handlers: OscHandlers) {
    this.#handlers = handlers;
  }

  push(chunk: string): void {
    const data = this.#held + chunk;
    let position = 0;
    for (const match of data.matchAll(this.#pattern)) {
      if (match.index > position) this.#handlers.text(data.slice(position, match.index));
      position = match.index + match[0].length;
      this.#handlers.sequence(match[1] ?? '');
    }
    const rest = data.slice(position);
    const keep = startOfUnfinished(rest);
    if (keep > 0) this.#handlers.text(rest.slice(0, keep));
    this.#held = rest.slice(keep);
  }
}

/** Where a sequence of ours may have begun that the next chunk will finish; else the text's length. */
function startOfUnfinished(text: string): number {
  const last = text.lastIndexOf('\x1b');
  // A final ESC can be the first half of a terminator as well as the start of a sequence.
  const candidates = last > 0 && last === text.length - 1 ? [text.lastIndexOf('\x1b', last - 1), last] : [last];
  for (const start of candidates) {
    if (start < 0 || text.length - start > MAX_SEQUENCE_CHARS || text.includes('\x07', start)) continue;
    const head = text.slice(start, start + LONGEST_INTRODUCER);
    if (INTRODUCERS.some((introducer) => introducer.startsWith(head) || head.startsWith(introducer))) return start;
  }
  return text.length;
}

const BASE64_FIELDS = ['msg', 'title'];

/** `state=blocked:kind=permission:msg=<base64>` as an object. */
export function parseStatus(report: string): Record<string, string> {
  const pairs = [...report.matchAll(/(?:^|:)(\w+)=([^:]*)/g)].map(([, key = '', value = '']) => [
    key,
    BASE64_FIELDS.includes(key) ? Buffer.from(value, 'base64').toString() : value,
  ]);
  return Object.fromEntries(pairs);
}
