// Answers a shell's completion script: a line that says `words`, `files` or `folders`, and then the words.
import type { ToolCard } from '../../base/client/contract.ts';
import { oneLine } from '../grid.ts';
import { harmless } from '../output.ts';
import { expectedAfter } from './candidates.ts';
import { listed } from './listers.ts';

/** Splits as a shell would, with nothing expanded. The last word is the current one, and may lie in an open `quote`. */
export function wordsOf(line: string): { words: string[]; quote: string } {
  const words = [''];
  let quote = '';
  let started = false;
  for (let index = 0; index < line.length; index++) {
    let character = line.charAt(index);
    const isSpace = !quote && /[ \t\n]/.test(character);
    if (isSpace) {
      if (started) words.push('');
    } else if (quote ? character === quote : /['"]/.test(character)) quote = quote ? '' : character;
    else {
      const escapes = character === '\\' && (!quote || (quote === '"' && /["\\$`]/.test(line.charAt(index + 1))));
      if (escapes) character = line.charAt(++index);
      words[words.length - 1] += character;
    }
    started = !isSpace;
  }
  return { words, quote };
}

/** Bash puts what it is given on the line as it is, so this has to be inert there. It closes the quote itself. */
export function forBash(text: string, quote: string): string {
  if (!quote) return text.replace(/[^\w@%+,./\u0080-\uffff-]/g, '\\$&');
  const special = quote === "'" ? /'/g : /["\\$`!]/g;
  const inner = text.replace(special, (character) => `${quote}\\${character}${quote}`);
  // Bash would take a last quote for the closing one.
  return inner.endsWith(quote) ? inner + quote : inner;
}

/**
 * zsh and fish give the words after `maestro`, unquoted. Bash, which also splits at `=` and `:`, gives the line so far
 * and the end of it that a completion will replace.
 */
export async function answer(verbs: ToolCard[], [shell, ...given]: string[]): Promise<string> {
  const [line = '', replaced = ''] = given;
  const { words, quote } = shell === 'bash' ? wordsOf(line) : { words: ['maestro', ...given], quote: '' };
  const current = words.at(-1) ?? '';
  const expected = expectedAfter(verbs, words.slice(1, -1), current);
  if (expected.kind !== 'words' && expected.kind !== 'listed') return expected.kind;
  const { lead } = expected;
  const all =
    expected.kind === 'words' ? expected.candidates : await listed(expected.lister, current.slice(lead.length));
  const kept = wordsOf(line.slice(0, line.length - replaced.length)).words.at(-1)?.length;
  const spell = (word: string, about: string): string => {
    if (shell === 'bash') return forBash(word.slice(kept), quote);
    return shell === 'zsh' ? `${word.replace(/[\\:]/g, '\\$&')}${about && `:${about}`}` : `${word}\t${about}`;
  };
  const lines = all.flatMap(({ word, about = '' }) =>
    (lead + word).startsWith(current) ? spell(lead + word, oneLine(harmless(about))) : [],
  );
  return ['words', ...lines].join('\n');
}
