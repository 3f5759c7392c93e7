// Empties a composer into which the agent has put an earlier message of ours back.
import type { Process } from './process.ts';
import { paste } from './providers/composer.ts';
import type { ComposerState } from './providers/provider.ts';

/**
 * Ctrl-K and Ctrl-U, which take a row at a time and are harmless in an empty composer, where Ctrl-C would quit. They are
 * spelled as in the kitty keyboard protocol because Claude Code takes a long run of plain control bytes for a paste.
 */
const CLEAR_ROWS = '\x1b[107;5u\x1b[117;5u'.repeat(100);
const MAX_CLEARS = 1000;

export class Leftover {
  readonly #process: Process;
  #progress: { clears: number; revision: number } | undefined;

  constructor(process: Process) {
    this.#process = process;
  }

  /** Takes one step, given the composer as it was at `revision`. False once there is nothing of ours in it. */
  async clear(composer: ComposerState, revision: number, onProgress: () => void): Promise<boolean> {
    const { cursor, state } = this.#process;
    if (composer === 'empty' && this.#progress?.clears) state.leftover = false;
    if (!state.leftover) {
      this.#progress = undefined;
      return false;
    }
    if (!this.#progress) {
      // An empty composer may be a stale frame. With a character of our own in it, only a fresh one can be empty.
      if (await this.#process.write({ data: paste('x'), cursor })) this.#progress = { clears: 0, revision: -1 };
    } else if (composer === 'draft' && revision > this.#progress.revision && this.#progress.clears < MAX_CLEARS) {
      onProgress();
      const clears = this.#progress.clears + 1;
      if (await this.#process.write({ data: CLEAR_ROWS, cursor })) this.#progress = { clears, revision };
    }
    return true;
  }
}
