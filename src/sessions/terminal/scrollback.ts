// Compresses the lines that have scrolled off a screen. The emulator takes 12 bytes for each cell, even an empty one, which
// is 2 MB for a full scrollback. It never sees the difference, since a line is unpacked as it is fetched.
//
// This uses members that the emulator does not publish. test/sessions/terminal/scrollback.test.ts guards them.
import { constants, deflateRawSync, inflateRawSync } from 'node:zlib';
import type { Terminal } from '@xterm/headless';

/** Enough to compress well, and few enough that those still waiting to be packed weigh little. */
const BLOCK_LINES = 48;
/** In a flood, what was packed would scroll away at once, so packing waits for a lull. */
const LULL_MS = 100;
/** Unless more terminals than this are waiting: the allocator does not give back all that they would take together. */
const MAX_WAITING = 2;
/** Each cell is three numbers: its character, and its two colours. */
const CELL_BYTES = 12;
/** Most lines have no combining characters and no links, and an empty object is not small. */
const NOTHING = {};
const RARE_PARTS = ['_combined', '_extendedAttrs'] as const;

interface Line extends Record<(typeof RARE_PARTS)[number], object> {
  _data: Uint32Array | Block;
  /** In cells. It is 0 while packed, so that the emulator gives the line new cells if it uses it again. */
  length: number;
}

interface Lines {
  get(index: number): Line | undefined;
}

interface Internals {
  buffers: { normal: { ybase: number; lines: Lines } };
}

/** Reads a table of bytes by its columns. Doing that twice, the second time with the other side, gives it back. */
function transposed(table: Uint8Array, columns: number): Buffer {
  const result = Buffer.allocUnsafe(table.length);
  for (let column = 0, to = 0; column < columns; column++) {
    for (let from = column; from < table.length; from += columns) result[to++] = table[from] ?? 0;
  }
  return result;
}

class Block {
  readonly #lines: Line[];
  /** A string lies in V8's heap, which unlike the allocator's is compacted. */
  readonly #packed: string;

  /** The lines are of one length. */
  constructor(lines: Line[], cells: Uint32Array[]) {
    this.#lines = lines;
    const bytes = Buffer.concat(cells.map(({ buffer, byteLength }) => new Uint8Array(buffer, 0, byteLength)));
    // Taken byte by byte, all but the text itself is long runs.
    this.#packed = deflateRawSync(transposed(bytes, CELL_BYTES), { strategy: constants.Z_RLE }).toString('latin1');
    for (const line of lines) {
      line._data = this;
      line.length = 0;
      for (const part of RARE_PARTS) if (Object.keys(line[part]).length === 0) line[part] = NOTHING;
    }
  }

  unpack(): void {
    const runs = inflateRawSync(Buffer.from(this.#packed, 'latin1'));
    const bytes = transposed(runs, runs.length / CELL_BYTES);
    const size = bytes.length / this.#lines.length;
    for (const [index, line] of this.#lines.entries()) {
      if (line._data !== this) continue;
      line._data = new Uint32Array(new Uint8Array(bytes.subarray(index * size, (index + 1) * size)).buffer);
      line.length = size / CELL_BYTES;
      for (const part of RARE_PARTS) if (line[part] === NOTHING) line[part] = {};
    }
  }
}

function getUnpacked(this: Lines, index: number): Line | undefined {
  const line = peek(this, index);
  if (line?.length === 0 && line._data instanceof Block) line._data.unpack();
  return line;
}

const peek = (lines: Lines, index: number): Line | undefined => Object.getPrototypeOf(lines).get.call(lines, index);

export function packScrollback(terminal: Terminal): void {
  const { ybase, lines } = (terminal as Terminal & { _core: Internals })._core.buffers.normal;
  // A reset of the terminal makes a new list.
  lines.get = getUnpacked;
  let loose: Line[] = [];
  let cells: Uint32Array[] = [];
  for (let index = 0; index < ybase; index++) {
    const line = peek(lines, index);
    if (line?.length !== terminal.cols || line._data instanceof Block) continue;
    cells.push(line._data);
    if (loose.push(line) < BLOCK_LINES) continue;
    new Block(loose, cells);
    loose = [];
    cells = [];
  }
}

/** Decides when one terminal's scrollback is packed. */
export class Packer {
  static readonly #waiting = new Set<Packer>();
  readonly #terminal: Terminal;
  #lull: NodeJS.Timeout | undefined;

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
    terminal.onWriteParsed(() => this.touched());
  }

  /** Output has filled the scrollback, or reading it has unpacked it. */
  touched(): void {
    const waiting = Packer.#waiting;
    if (this.#lull) this.#lull.refresh();
    else if (waiting.size >= MAX_WAITING) this.#pack();
    else {
      this.#lull = setTimeout(() => this.#pack(), LULL_MS).unref();
      waiting.add(this);
    }
  }

  stop(): void {
    clearTimeout(this.#lull);
    this.#lull = undefined;
    Packer.#waiting.delete(this);
  }

  #pack(): void {
    this.stop();
    packScrollback(this.#terminal);
  }
}
