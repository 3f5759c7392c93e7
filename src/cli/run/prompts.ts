// Questions for the person who is being guided. Flags answer them too, so that no terminal is needed.
import { createInterface, type Key } from 'node:readline';
import { MaestroError } from '../../base/errors.ts';
import { UsageError } from '../arguments.ts';
import { oneLine } from '../grid.ts';
import { plain } from './shapes.ts';

export type Choice<Value> = [label: string, value: Value];

const MARK_PASTES = '\x1b[?2004h';
const STOP_MARKING = '\x1b[?2004l';
const USUAL_WIDTH = 80;

/** Guidance goes to stderr, which leaves stdout to the outcome. */
export const say = (text: string): void => void process.stderr.write(`${plain(text)}\n`);

export const sayingWidth = (): number => (process.stderr.isTTY ? process.stderr.columns || USUAL_WIDTH : Infinity);

/** A paste is one answer, however many lines it has. */
function readAnswer(prompt: string): Promise<string> {
  const { stdin, stderr } = process;
  const reader = createInterface({ input: stdin, output: stderr, prompt, historySize: 0 });
  const lines: string[] = [];
  let pasting = false;
  const notePaste = (_: unknown, key?: Key): void => {
    if (key?.name?.startsWith('paste-')) pasting = key.name === 'paste-start';
  };
  stdin.on('keypress', notePaste);
  stderr.write(MARK_PASTES);
  reader.prompt();
  return new Promise<string>((resolve, reject) => {
    reader.on('line', (line) => {
      lines.push(line);
      if (!pasting) resolve(lines.join('\n').trim());
    });
    reader.on('close', () => {
      if (lines.length === 0) stderr.write('\n');
      reject(new MaestroError('interrupted', 'Cancelled.'));
    });
  }).finally(() => {
    stdin.off('keypress', notePaste);
    stderr.write(STOP_MARKING);
    reader.close();
  });
}

export class Prompts {
  /** Otherwise each question takes its default. */
  readonly asks: boolean;
  readonly #yes: boolean;

  constructor(yes = false) {
    this.#yes = yes;
    this.asks = !yes && process.stdin.isTTY && process.stderr.isTTY;
  }

  /** For a question whose default only a person, or --yes, may take. */
  needAnswer(what: string, flag: string): void {
    if (!this.asks && !this.#yes) throw new UsageError(`There is no terminal to ask ${what}. Give ${flag}.`);
  }

  async text(question: string, usual = ''): Promise<string> {
    if (!this.asks) return usual;
    return (await readAnswer(plain(`${question}${usual && ` [${usual}]`}: `))) || usual;
  }

  async confirm(question: string): Promise<boolean> {
    while (this.asks) {
      const answer = await readAnswer(plain(`${question} [Y/n] `));
      if (/^(y(es)?|no?)?$/i.test(answer)) return !/^n/i.test(answer);
    }
    return true;
  }

  /** By number, or by a label's start. The first is the default. `other` takes text that names no choice. */
  async choose<Value>(question: string, choices: Choice<Value>[], other?: (text: string) => Value): Promise<Value> {
    if (this.asks) say(`\n${choices.map(([label], index) => `  ${index + 1}. ${oneLine(label)}`).join('\n')}`);
    for (;;) {
      const answer = await this.text(question, '1');
      const isNumber = /^\d+$/.test(answer);
      if (other && !isNumber) return other(answer);
      const named = choices.filter(([label]) => label.toLowerCase().startsWith(answer.toLowerCase()));
      const chosen = isNumber ? choices[Number(answer) - 1] : named.length === 1 && named[0];
      if (chosen) return chosen[1];
      if (choices.length === 0) throw new UsageError(`${question}: there is nothing to choose from.`);
      say(`Give a number from 1 to ${choices.length}.`);
    }
  }
}
