// Changes to the user's folders that happen all together or not at all.
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { errnoOf, MaestroError, messageOf } from '../base/errors.ts';
import { log } from '../base/log.ts';
import { upwards } from '../base/workspaces.ts';

export class Transaction {
  readonly #undo: (() => void)[] = [];
  readonly #stages: string[] = [];

  static run<Result>(work: (transaction: Transaction) => Result): Result {
    const transaction = new Transaction();
    let result: Result;
    try {
      result = work(transaction);
    } catch (error) {
      // A step that fails ends this, so that a stage which still holds the user's files is not removed.
      for (const undo of transaction.#undo.reverse()) undo();
      if (error instanceof MaestroError || !errnoOf(error)) throw error;
      throw new MaestroError('program_failed', `Nothing was changed: ${messageOf(error)}`);
    }
    for (const stage of transaction.#stages)
      try {
        rmSync(stage, { recursive: true, force: true });
      } catch (error) {
        log(`cannot remove ${stage}`, error);
      }
    return result;
  }

  makeFolder(path: string): void {
    for (const folder of [...upwards(path)].reverse().filter((each) => !existsSync(each))) {
      mkdirSync(folder);
      this.#undo.push(() => rmdirSync(folder));
    }
  }

  /** A free path beside `path`, and so on the same file system. What is left there at the end is removed. */
  stageFor(path: string): string {
    this.makeFolder(dirname(path));
    const stage = mkdtempSync(join(dirname(path), '.maestro-'));
    this.#stages.push(stage);
    this.#undo.push(() => rmSync(stage, { recursive: true }));
    return join(stage, 'staged');
  }

  move(from: string, to: string): void {
    renameSync(from, to);
    this.#undo.push(() => renameSync(to, from));
  }

  remove(path: string): void {
    this.move(path, this.stageFor(path));
  }

  /** Relative, so that it holds in another clone of a project. */
  link(path: string, target: string): void {
    this.makeFolder(dirname(path));
    symlinkSync(relative(dirname(path), target), path);
    this.#undo.push(() => rmSync(path));
  }

  /** A reader finds the old text or the new at any moment. */
  replaceFile(path: string, text: string): void {
    const staged = this.stageFor(path);
    const before = statSync(path, { throwIfNoEntry: false });
    writeFileSync(staged, text, { mode: before?.mode, flush: true });
    if (before) copyFileSync(path, `${staged}.old`);
    renameSync(staged, path);
    this.#undo.push(() => (before ? renameSync(`${staged}.old`, path) : rmSync(path)));
  }
}
