// A terminal's screen, kept by a headless emulator.
import { Unicode11Addon } from '@xterm/addon-unicode11';
import { type IBufferCell, type IBufferLine, type IMarker, Terminal } from '@xterm/headless';
import type { Size } from '../../base/client/viewing.ts';
import { endOfWhole } from './escapes.ts';
import { Modes } from './modes.ts';
import { Picture } from './picture.ts';
import type { Screen } from './protocol.ts';
import { DEFAULT_SIZE } from './pty.ts';
import { Packer } from './scrollback.ts';
import { tidyOnceQuiet } from './tidying.ts';

const SCROLLBACK_LINES = 1000;
/** The emulator throws at 50 MB of backlog. Output past this is not drawn; a command's result still has it. */
const MAX_BACKLOG_CHARS = 16 * 1024 * 1024;

/** Drawing is put off, unless somebody looks, so that it does not compete with the program or delay its result. */
const BATCH_MS = 50;
/** For a longer write the emulator takes a buffer of up to half a megabyte, and keeps it. */
const WRITE_CHARS = 4096;
/** Requests for the terminal's identity, cursor, size or modes. The program may be waiting for the answer. */
const QUERY = /\x1b\[[?>=\d;$]*[cnpt]|\x1bP/;

const isFaint = (cell: IBufferCell | undefined): boolean => Boolean(cell?.isDim() || cell?.isItalic());

/** `cell` is scratch space. */
function solidText(line: IBufferLine | undefined, cell: IBufferCell): string {
  let text = '';
  for (let column = 0; line?.getCell(column, cell); column++) {
    // A program that draws its own cursor shows a placeholder's first character in inverse rather than dim.
    const faint = isFaint(cell) || (cell.isInverse() && isFaint(line.getCell(column + 1)));
    text += (!faint && cell.getChars()) || ' ';
  }
  return text.trimEnd();
}

export class Emulator {
  revision = 0;
  size = DEFAULT_SIZE;
  readonly #terminal = new Terminal({
    cols: DEFAULT_SIZE.columns,
    rows: DEFAULT_SIZE.rows,
    scrollback: SCROLLBACK_LINES,
    allowProposedApi: true,
    logLevel: 'off',
    windowOptions: { getWinSizeChars: true },
  });
  readonly #modes = new Modes(this.#terminal);
  readonly #packer = new Packer(this.#terminal);
  /** Characters not yet drawn, in the batch or in the emulator's own queue. */
  #backlog = 0;
  /** Entries in that queue, where a change of size waits too. */
  #writes = 0;
  #promptEnd: { line: IMarker | undefined; column: number } | undefined;
  #batch = '';
  #timer: NodeJS.Timeout | undefined;

  /** `answer` gets the emulator's replies to queries such as "where is the cursor?". */
  constructor(answer: (reply: string) => void) {
    this.#terminal.loadAddon(new Unicode11Addon());
    this.#terminal.unicode.activeVersion = '11';
    this.#terminal.onData(answer);
    this.#terminal.parser.registerOscHandler(133, (mark) => {
      if (!mark.startsWith('B')) return true;
      this.#promptEnd?.line?.dispose();
      this.#promptEnd = { line: this.#terminal.registerMarker(), column: this.#terminal.buffer.active.cursorX };
      return true;
    });
  }

  write(text: string): void {
    this.revision++;
    if (this.#backlog > MAX_BACKLOG_CHARS) return;
    tidyOnceQuiet();
    this.#backlog += text.length;
    this.#batch += text;
    if (QUERY.test(text)) this.#draw();
    else this.#timer ??= setTimeout(() => this.#draw(), BATCH_MS);
  }

  /** Output so far was meant for the old size, and is drawn at that. */
  resize(size: Size): void {
    this.size = size;
    this.#draw(() => this.#terminal.resize(size.columns, size.rows));
  }

  /**
   * `use` gets the screen as the output so far leaves it, however much more has come by then. Returns the start of an
   * escape sequence that is still unfinished, and so no part of the picture.
   */
  picture(size: Size, use: (picture: Picture) => void): string {
    this.#draw(() => use(new Picture(this.#terminal, this.#modes, size)));
    return this.#batch;
  }

  async snapshot(): Promise<Screen> {
    const { revision } = this;
    await this.#drawn();
    const buffer = this.#terminal.buffer.active;
    const lines = Array.from({ length: this.#terminal.rows }, (_, row) => buffer.getLine(buffer.baseY + row));
    const rows = lines.map((line) => line?.translateToString(true).trimEnd() ?? '');
    const promptRow = (this.#promptEnd?.line?.line ?? -1) - buffer.baseY;
    return {
      rows,
      cursorRowSolid: solidText(lines[buffer.cursorY], buffer.getNullCell()),
      cursorRow: buffer.cursorY,
      cursorColumn: buffer.cursorX,
      promptEnd: this.#promptEnd && promptRow >= 0 ? { row: promptRow, column: this.#promptEnd.column } : undefined,
      takesPastes: this.#terminal.modes.bracketedPasteMode,
      revision,
    };
  }

  /** Lines that the terminal wrapped come back whole. */
  async text(view: 'screen' | 'scrollback'): Promise<string> {
    await this.#drawn();
    const buffer = this.#terminal.buffer.active;
    let text = '';
    for (let row = view === 'screen' ? buffer.baseY : 0; row < buffer.length; row++) {
      const line = buffer.getLine(row)?.translateToString(true) ?? '';
      text += buffer.getLine(row + 1)?.isWrapped ? line : `${line.trimEnd()}\n`;
    }
    this.#packer.touched();
    return text.replace(/^\n+/, '').trimEnd();
  }

  dispose(): void {
    void this.#drawn().then(() => {
      this.#packer.stop();
      this.#terminal.dispose();
    });
  }

  #draw(done?: () => void): void {
    const batch = this.#batch.slice(0, endOfWhole(this.#batch));
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#batch = this.#batch.slice(batch.length);
    this.#writes++;
    let start = 0;
    for (; start + WRITE_CHARS < batch.length; start += WRITE_CHARS) {
      this.#terminal.write(batch.slice(start, start + WRITE_CHARS));
    }
    this.#terminal.write(batch.slice(start), () => {
      this.#backlog -= batch.length;
      this.#writes--;
      done?.();
    });
  }

  async #drawn(): Promise<void> {
    if (this.#backlog > 0 || this.#writes > 0) await new Promise<void>((resolve) => this.#draw(resolve));
  }
}
