// How bash, zsh and fish differ: loading our start-up file beside the user's, and writing any text as one line.
import type { Environment } from '../../../base/home.ts';
import { packagePath } from '../../../base/install.ts';

export interface Dialect {
  start(env: Environment): { args: string[]; env?: Environment };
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
  quote: (text: string): string => `$'${text.replace(SPECIAL, (character) => escapeBytes(character, '\\x'))}'`,
  contentOf: (path: string): string => `"$(<${path})"`,
  submit: '\r',
};

export const DIALECTS = {
  bash: { ...posix, start: () => ({ args: ['--rcfile', packagePath('dist/shell/init.bash'), '-i'] }) },
  zsh: {
    ...posix,
    start: ({ ZDOTDIR }) => ({
      args: ['-i'],
      env: { ZDOTDIR: packagePath('dist/shell'), ...(ZDOTDIR && { MAESTRO_ZDOTDIR: ZDOTDIR }) },
    }),
  },
  fish: {
    start: () => ({
      args: ['--interactive', '--init-command', 'source $MAESTRO_INIT'],
      env: { MAESTRO_INIT: packagePath('dist/shell/init.fish') },
    }),
    // Escapes work only outside the quotes, and bytes there are not joined into characters.
    quote: (text) => `'${text.replace(/[\n\t'\\]/g, (character) => `'${escapeBytes(character, '\\x')}'`)}'`,
    contentOf: (path) => `(string collect <${path})`,
    // Bound in init.fish.
    submit: '\x1d\r',
  },
} satisfies Record<string, Dialect>;

export type DialectName = keyof typeof DIALECTS;
