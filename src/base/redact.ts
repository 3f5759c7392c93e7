// Keeps maestro's own tokens out of replies and logs, for example when a session prints its environment.

export const TOKEN_PREFIX = 'maestro_token_';

const TOKEN = new RegExp(`${TOKEN_PREFIX}[\\w-]{20,}`, 'g');

export const redact = (text: string): string => text.replace(TOKEN, '[redacted]');
