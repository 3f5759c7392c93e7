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

const SECRET_NAME = /key|token|secret|passw|credential|auth|cookie/i;
/** A shorter value, such as "1" or "true", would match everywhere. */
const MIN_SECRET_CHARS = 6;

/** The shapes of other people's secrets. What a first group matches is kept. */
const SECRETS = [
  /()-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)/g,
  /()\b(?:sk-|xai-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|AIza|AKIA|ASIA)[\w-]{16,}/g,
  /()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/g,
  /(\b(?:Bearer|Authorization: Basic) )[\w.~+/=-]{8,}/gi,
  /(:\/\/)[^\s/@]+(?=@)/g,
  /((?:key|token|secret|password|passwd)\\?["']?[=:] ?\\?["'])[^\n"'\\]+/gi,
  /((?:key|token|secret|password|passwd)=)[^\s"'&\\]+/gi,
  /((?:api[_-]?key|token|secret|password): )(?=\S{0,40}\d)\S{8,}/gi,
];

export const withoutSecretShapes = (text: string): string =>
  SECRETS.reduce((left, shape) => left.replace(shape, '$1[redacted]'), text);

const literally = (text: string): string => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');

/**
 * For text that a person will pass on. `names` gives the stand-in for each word that tells who they are, and `env`
 * holds the secrets that are known by their value.
 */
export function redactForSharing(text: string, env: Record<string, string>, names: [string, string][]): string {
  const known = Object.entries(env)
    .flatMap(([name, value]) => (SECRET_NAME.test(name) && value.length >= MIN_SECRET_CHARS ? [value] : []))
    .sort((a, b) => b.length - a.length);
  let rest = known.reduce((left, value) => left.replaceAll(value, '[redacted]'), redact(text));
  rest = withoutSecretShapes(rest);
  rest = rest.replace(/(?<![\w.+-])[\w.+-]+@[a-z\d-]+(\.[a-z\d-]+)*\.[a-z]{2,}\b/gi, '[email]');
  const standIns = new Map(names.filter(([name]) => name.length > 1).map(([name, by]) => [name.toLowerCase(), by]));
  if (standIns.size === 0) return rest;
  const words = [...standIns.keys()]
    .sort((a, b) => b.length - a.length)
    .map((name) => `${name.startsWith('/') ? '' : '(?<![a-z\\d])'}${literally(name)}(?![a-z\\d])`);
  return rest.replace(new RegExp(words.join('|'), 'gi'), (name) => standIns.get(name.toLowerCase()) ?? '[redacted]');
}
