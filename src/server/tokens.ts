// Bearer tokens. One secret, in the token file, is the outside agents' token; each session's is derived from a second.
import { createHmac, randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { replaceFile } from '../base/files.ts';
import { isSameSecret } from '../base/http.ts';
import { TOKEN_PREFIX } from '../base/redact.ts';

const UUID_CHARS = 36;

export const newSecret = (): string => randomBytes(32).toString('base64url');

export class Tokens {
  readonly #outside: string;
  readonly #sessionSecret: string;

  /** Deleting the token file and restarting gives outside agents a new token, and leaves the sessions' alone. */
  constructor(tokenFile: string, sessionSecret: string) {
    this.#sessionSecret = sessionSecret;
    const stored = existsSync(tokenFile) ? readFileSync(tokenFile, 'utf8').trim() : '';
    this.#outside = stored || TOKEN_PREFIX + newSecret();
    if (!stored) replaceFile(tokenFile, this.#outside);
  }

  isOutside(token: string): boolean {
    return isSameSecret(token, this.#outside);
  }

  forSession(sessionId: string): string {
    return TOKEN_PREFIX + sessionId + createHmac('sha256', this.#sessionSecret).update(sessionId).digest('base64url');
  }

  sessionIdOf(token: string): string | undefined {
    const sessionId = token.slice(TOKEN_PREFIX.length, TOKEN_PREFIX.length + UUID_CHARS);
    return isSameSecret(token, this.forSession(sessionId)) ? sessionId : undefined;
  }
}
