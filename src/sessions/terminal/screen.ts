// A terminal's screen, kept by a headless emulator.
import { Unicode11Addon } from '@xterm/addon-unicode11';
import { type IBufferCell, type IBufferLine, type IMarker, Terminal } from '@xterm/headless';
import type { Screen } from './protocol.ts';
import { COLUMNS, ROWS } from './pty.ts';

/** About 3 MB when full. */
const SCROLLBACK_LINES = 1000;
/** The emulator throws at 50 MB of backlog. Output past this is not drawn; a command's result still has it. */
const MAX_BACKLOG_CHARS = 16 * 1024 * 1024;

/** Drawing is put off, unless somebody looks, so that it does not compete with the program or delay its result. */
const BATCH_MS = 50;
/** Requests for the terminal's identity, cursor or modes. The program may be waiting for the answer. */
const QUERY = /\x1b\[[?>=\d;$]*[cnp]|\x1bP/;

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
  readonly #terminal = new Terminal({
    cols: COLUMNS,
    rows: ROWS,
    scrollback: SCROLLBACK_LINES,
    allowProposedApi: true,
    logLevel: 'off',
  });
  /** Characters not yet drawn, in the batch or in the emulator's own queue. */
  #backlog = 0;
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
    this.#backlog += text.length;
    this.#batch += text;
    if (QUERY.test(text)) this.#draw();
    else this.#timer ??= setTimeout(() => this.#draw(), BATCH_MS);
  }

  async snapshot(): Promise<Screen> {
    const { revision } = this;
    await this.#drawn();
    const buffer = this.#terminal.buffer.active;
    const lines = Array.from({ length: this.#terminal.rows }, (_, row) => buffer.getLine(buffer.baseY + row));
    const rows = lines.map((line) => line?.translateToString(true).trimEnd() ?? '');
    const cell = buffer.getNullCell();
    const promptRow = (this.#promptEnd?.line?.line ?? -1) - buffer.baseY;
    return {
      rows,
      solidRows: lines.map((line, row) => (rows[row] ? solidText(line, cell) : '')),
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
    return text.replace(/^\n+/, '').trimEnd();
  }

  dispose(): void {
    void this.#drawn().then(() => this.#terminal.dispose());
  }

  #draw(done?: () => void): void {
    const batch = this.#batch;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#batch = '';
    this.#terminal.write(batch, () => {
      this.#backlog -= batch.length;
      done?.();
    });
  }

  async #drawn(): Promise<void> {
    if (this.#backlog > 0) await new Promise<void>((resolve) => this.#draw(resolve));
  }
}
