// How bash, zsh and fish differ: loading our start-up file beside the user's, and writing any text as one line.
import { dirname } from 'node:path';
import type { Environment } from '../../../base/home.ts';

export interface Dialect {
  /** Our start-up file. */
  file: string;
  start(file: string, env: Environment): { args: string[]; env?: Environment };
  /** Goes before the name of a builtin, so that no alias or function of the user's can stand in for it. */
  builtin: string;
  /** One word, with no control character in it, that stands for the text. */
  quote(text: string): string;
  /** One word that stands for a file's content. */
  contentOf(quotedPath: string): string;
  /** The keys that run the line. */
  submit: string;
}

/** Everything but plain printable ASCII; and "!", which history expansion looks for. */
const SPECIAL = /[^ -~]|['\\!]/gu;

const escapeBytes = (character: string, prefix: string): string =>
  character === '\n' ? '\\n' : Buffer.from(character).toString('hex').replace(/../g, `${prefix}$&`);

const posix = {
  builtin: '\\builtin',
  quote: (text: string): string => `$'${text.replace(SPECIAL, (character) => escapeBytes(character, '\\x'))}'`,
  contentOf: (path: string): string => `"$(<${path})"`,
  submit: '\r',
};

export type DialectName = 'bash' | 'zsh' | 'fish';

export const DIALECTS: Record<DialectName, Dialect> = {
  bash: { ...posix, file: 'dist/shell/init.bash', start: (file) => ({ args: ['--rcfile', file, '-i'] }) },
  zsh: {
    ...posix,
    file: 'dist/shell/.zshenv',
    start: (file, { ZDOTDIR }) => ({
      args: ['-i'],
      env: { ZDOTDIR: dirname(file), ...(ZDOTDIR && { MAESTRO_ZDOTDIR: ZDOTDIR }) },
    }),
  },
  fish: {
    file: 'dist/shell/init.fish',
    builtin: 'builtin',
    start: (file) => ({
      args: ['--interactive', '--init-command', 'source $MAESTRO_INIT'],
      env: { MAESTRO_INIT: file },
    }),
    // Escapes work only outside the quotes, and bytes there are not joined into characters.
    quote: (text) => `'${text.replace(/[\n\t'\\]/g, (character) => `'${escapeBytes(character, '\\x')}'`)}'`,
    contentOf: (path) => `(string collect <${path})`,
    // Bound in init.fish.
    submit: '\x1d\r',
  },
};

export const isDialect = (name: string): name is DialectName => Object.hasOwn(DIALECTS, name);
