// Newline-delimited text, the framing of every socket and log file here.
import { closeSync, fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import type { Readable } from 'node:stream';

const NEWLINE = 0x0a;
const READ_BYTES = 64 * 1024;

/** Cuts chunks of bytes into lines. `bytes` counts the newline too. */
class LineSplitter {
  #parts: Buffer[] = [];
  pendingBytes = 0;

  *push(chunk: Buffer): Generator<{ text: string; bytes: number }> {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      const tail = chunk.subarray(start, end);
      const line = this.pendingBytes ? Buffer.concat([...this.#parts, tail]) : tail;
      this.#parts = [];
      this.pendingBytes = 0;
      start = end + 1;
      yield { text: line.toString(), bytes: line.length + 1 };
    }
    if (start === chunk.length) return;
    this.#parts.push(chunk.subarray(start));
    this.pendingBytes += chunk.length - start;
  }
}

/** A line that outgrows `maxBytes` destroys the stream with an error. */
export function onLines(stream: Readable, handle: (line: string) => void, maxBytes = Infinity): void {
  const splitter = new LineSplitter();
  stream.on('data', (chunk: Buffer) => {
    for (const { text } of splitter.push(chunk)) if (text.trim()) handle(text);
    if (splitter.pendingBytes > maxBytes) stream.destroy(new Error(`a message is larger than ${maxBytes} bytes`));
  });
}

/** The whole lines of a file from byte `from` on. A last line that is still being written is left out. */
export function* readLines(path: string, from = 0): Generator<{ text: string; start: number; end: number }> {
  const descriptor = openSync(path, 'r');
  try {
    const splitter = new LineSplitter();
    const { size } = fstatSync(descriptor);
    for (let position = from, start = from; position < size; ) {
      const chunk = Buffer.allocUnsafe(Math.min(READ_BYTES, size - position));
      const length = readSync(descriptor, chunk, 0, chunk.length, position);
      if (length === 0) return;
      position += length;
      for (const { text, bytes } of splitter.push(chunk.subarray(0, length))) {
        yield { text, start, end: start + bytes };
        start += bytes;
      }
    }
  } finally {
    closeSync(descriptor);
  }
}

export const jsonLine = (value: unknown): string => `${JSON.stringify(value)}\n`;

/** Undefined where the text is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Undefined where the file cannot be read or is not JSON. */
export function readJson(path: string): unknown {
  try {
    return parseJson(new TextDecoder().decode(readFileSync(path)));
  } catch {
    return undefined;
  }
}
