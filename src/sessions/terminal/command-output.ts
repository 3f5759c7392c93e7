// A shell command's output, from the bytes that it wrote and not from the screen, so that no line is wrapped or lost.
import type { Size } from '../../base/client/viewing.ts';
import { plainText } from './plain-text.ts';

/** Of a longer output we keep the start, which says what ran, and the end, which says how it went. */
const HEAD_CHARS = 256 * 1024;
const TAIL_CHARS = 768 * 1024;
/** The two halves of a shorter text are likelier to be the program's own output, with the echo switched off. */
const MIN_SPLIT_ECHO_CHARS = 10;

/** Input that the terminal echoed amid the output although the command never read it. */
export interface Echo {
  text: string;
  /** The output's `length` when it was typed. */
  from: number;
}

interface Span {
  start: number;
  length: number;
}

/** Output that was on its way at the write comes before the echo, and one of its lines may end in the same letters. */
function findWhole(raw: string, { text, from }: Echo): number {
  if (raw.startsWith(text, from)) return from;
  const afterNewline = raw.indexOf(`\n${text}`, from);
  return afterNewline < 0 ? raw.indexOf(text, from) : afterNewline + 1;
}

/**
 * Where an echo lies, last part first. The terminal echoes a character at a time, so what the program writes at that
 * instant cuts the echo in two.
 */
function findEcho(raw: string, { text, from }: Echo): Span[] {
  const whole = findWhole(raw, { text, from });
  if (whole >= 0) return [{ start: whole, length: text.length }];
  if (text.length < MIN_SPLIT_ECHO_CHARS) return [];
  let found = 0;
  for (let step = 2 ** Math.floor(Math.log2(text.length)); step >= 1; step /= 2) {
    if (found + step <= text.length && raw.includes(text.slice(0, found + step), from)) found += step;
  }
  const first = raw.indexOf(text.slice(0, found), from);
  const second = raw.indexOf(text.slice(found), first + found);
  if (second < 0) return [];
  return [
    { start: second, length: text.length - found },
    { start: first, length: found },
  ];
}

function withoutEchoes(output: string, typed: Echo[]): string {
  const isWhole = ({ text, from }: Echo): number => Number(output.includes(text, from));
  // The whole ones go first, so that the start of one is not taken for the first half of another.
  const echoes = typed
    .map(({ text, from }) => ({ text: text.replace(/[\r\n]/g, '\r\n'), from }))
    .sort((a, b) => isWhole(b) - isWhole(a));
  let raw = output;
  for (const echo of echoes) {
    for (const { start, length } of findEcho(raw, echo)) {
      raw = raw.slice(0, start) + raw.slice(start + length);
      for (const other of echoes) if (other.from > start) other.from = Math.max(other.from - length, start);
    }
  }
  return raw;
}

export class CommandOutput {
  #head = '';
  #tail = '';
  #omitted = 0;

  /** How much has been appended. */
  get length(): number {
    return this.#head.length + this.#omitted + this.#tail.length;
  }

  append(text: string): void {
    const room = HEAD_CHARS - this.#head.length;
    this.#head += text.slice(0, room);
    this.#tail += text.slice(room);
    // Trimming only at twice the size keeps the cost of copying linear.
    if (this.#tail.length > 2 * TAIL_CHARS) this.#trim();
  }

  text(echoes: Echo[] = [], size?: Size): string {
    this.#trim();
    const gap = this.#omitted ? `\n[${this.#omitted} characters of output left out]\n` : '';
    const kept = echoes
      .filter(({ from }) => from < HEAD_CHARS || from >= HEAD_CHARS + this.#omitted)
      .map(({ text, from }) => ({ text, from: from < HEAD_CHARS ? from : from - this.#omitted + gap.length }));
    return plainText(withoutEchoes(this.#head + gap + this.#tail, kept), size);
  }

  #trim(): void {
    const excess = this.#tail.length - TAIL_CHARS;
    if (excess <= 0) return;
    this.#omitted += excess;
    this.#tail = this.#tail.slice(excess);
  }
}
