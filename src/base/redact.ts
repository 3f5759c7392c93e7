// Keeps maestro's own tokens out of replies and logs, for example when a session prints its environment.

export const TOKEN_PREFIX = 'maestro_token_';

const TOKEN = new RegExp(`${TOKEN_PREFIX}[\\w-]{20,}`, 'g');

export const redact = (text: string): string => text.replace(TOKEN, '[redacted]');

const TOKEN_SO_FAR = new RegExp(`${TOKEN_PREFIX}([\\w-]*)`, 'g');

/** For a terminal's output, where a token may come in pieces, none can be held back, and widths must stay. */
export function streamMask(): (piece: string) => string {
  let before = '';
  return (piece) => {
    const start = before.length;
    const text = before + piece;
    before = text.slice(-TOKEN_PREFIX.length);
    const masked = text.replace(TOKEN_SO_FAR, (token: string, secret: string, index: number) => {
      if (index + token.length === text.length) before = TOKEN_PREFIX;
      return TOKEN_PREFIX + '*'.repeat(secret.length);
    });
    return masked.slice(start);
  };
}
