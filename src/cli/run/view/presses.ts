// The keys of the live view, from those that a terminal sends.
import type { Key } from '../../attach/keys.ts';

export interface Press {
  /** A word such as `enter`, `paste`, or the character in lower case. */
  name: string;
  /** What it types. */
  text?: string;
}

const PASTE = /^\x1b\[200~(.*)\x1b\[201~$/s;
const SEQUENCE = /^\x1b[O[](\d*)(?:;(\d+))?([A-DFH~])$/;
const SHIFTED = '2';

/** By a sequence's last letter, or its number. */
const NAMES: Record<string, string> = {
  A: 'up',
  B: 'down',
  C: 'right',
  D: 'left',
  H: 'home',
  F: 'end',
  1: 'home',
  3: 'delete',
  4: 'end',
  5: 'page-up',
  6: 'page-down',
  7: 'home',
  8: 'end',
};

const decoded = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();

export class Presses {
  /** A paste may come in any number of parts. */
  #pasted = '';

  of({ bytes, kind, name }: Key): Press | undefined {
    if (kind === 'paste') return this.#paste(bytes);
    if (kind !== 'press') return undefined;
    const [, number = '', modifiers, letter] = SEQUENCE.exec(bytes) ?? [];
    const named = letter && NAMES[letter === '~' ? number : letter];
    if (named) return { name: modifiers === SHIFTED ? `shift-${named}` : named };
    const text = decoded(bytes);
    if (!/\p{Cc}/u.test(text)) return { name: text.toLowerCase(), text };
    return name === undefined ? undefined : { name };
  }

  #paste(bytes: string): Press | undefined {
    this.#pasted += bytes;
    if (!this.#pasted.endsWith('\x1b[201~')) return undefined;
    const text = decoded(PASTE.exec(this.#pasted)?.[1] ?? '');
    this.#pasted = '';
    return { name: 'paste', text: text.replace(/\r\n?/g, '\n') };
  }
}
