// Tells what in a server's definition may be secret, and keeps that out of what is stored openly or shown.
import { withoutSecretShapes } from '../base/redact.ts';
import type { Definition, Local } from './model.ts';
import { mapTexts, reference, withoutVariables } from './variables.ts';

const MASK = '[redacted]';
/** A shorter value, such as "1" or "true", would match everywhere. */
const MIN_SECRET_CHARS = 6;
const SECRET_NAME = /(^|[^a-z])(api_?key|key|(access|auth)?token|secret|passw(or)?d|pat)$/i;
/** Some services put the key into the URL's path. */
const KEY_IN_PATH = /(?<=[^/]\/)(?=[^/?#]*\d)[\w=%-]{20,}(?=[/?#]|$)/g;

export const isSecretName = (name: string): boolean => SECRET_NAME.test(name);

/** Only a variable's name tells nothing. Any other value of an environment or a header is taken for a secret. */
function maskedValue(value: string): string {
  const [, scheme = '', rest = ''] = /^((?:Bearer|Basic|Token) +)?(.*)$/is.exec(value) ?? [];
  return withoutVariables(rest) === '' ? value : scheme + MASK;
}

const maskedValues = (values: Record<string, string>): Record<string, string> =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, maskedValue(value)]));

const without = (text: string, secrets: string[]): string =>
  secrets.reduce((rest, secret) => rest.replaceAll(secret, MASK), text);

const maskedUrl = (url: string, secrets: string[]): string =>
  without(url, secrets)
    .replace(/(?<=:\/\/)[^/@]+(?=@)/, maskedValue)
    .replace(KEY_IN_PATH, MASK)
    .replace(/(?<=[?&][^=&]*=)[^&]+/g, maskedValue);

/** By index, the arguments that hold a secret, or a variable in a secret's place, each as it may be shown. */
export function secretArguments({ args, env }: Local, secrets: string[] = []): Map<number, string> {
  const found = new Map<number, string>();
  for (const [index, word] of args.entries()) {
    const [, attached, rest = word] = /^([\w-]+)=(.*)$/s.exec(word) ?? [];
    const name = attached ?? (args[index - 1]?.startsWith('-') ? args[index - 1] : '') ?? '';
    // The server fills in a variable of its own environment by itself.
    const isOwn = Object.keys(env).some((own) => rest === reference(own));
    const isValue = isSecretName(name) && rest.length >= MIN_SECRET_CHARS && !/^[-/.~]/.test(rest) && !isOwn;
    const shown = withoutSecretShapes(without(word, secrets));
    if (isValue) found.set(index, word.slice(0, word.length - rest.length) + maskedValue(rest));
    // A user's name alone in a URL, as in ssh://git@host, is none.
    else if (shown !== word && !(/^[\w+]+:\/\/[\w.-]{1,19}@/.test(word) && word === without(word, secrets)))
      found.set(index, shown);
  }
  return found;
}

export function masked(definition: Definition, secrets: string[] = []): Definition {
  if (definition.transport === 'stdio') {
    const hidden = secretArguments(definition, secrets);
    const args = definition.args.map(
      (word, index) => hidden.get(index) ?? (/^https?:\/\//.test(word) ? maskedUrl(word, secrets) : word),
    );
    return { ...definition, args, env: maskedValues(definition.env) };
  }
  const { url, headers, oauth } = definition;
  return {
    ...definition,
    url: maskedUrl(url, secrets),
    headers: maskedValues(headers),
    ...(oauth?.clientSecret && { oauth: { ...oauth, clientSecret: maskedValue(oauth.clientSecret) } }),
  };
}

/** The pieces of `whole` that `shown` has masked. */
function maskedIn(whole: string, shown: string): string[] {
  const words = (text: string): string[] => text.split(/[\s/?&=@:]+/);
  const open = new Set(words(shown));
  return words(whole).filter((word) => !open.has(word));
}

/**
 * For the owner to judge. Only plain keys are masked: a variable may change what a command does, and so may code that has
 * been made to look like a secret.
 */
export function maskedForApproval(definition: Definition, secrets: string[] = []): Definition {
  if (definition.transport !== 'stdio') return masked(definition, secrets);
  const assignments = Object.entries(definition.env).map(([name, value]) => `${name}=${value}`);
  const words = [...definition.args, ...assignments];
  const found = [...secretArguments({ ...definition, args: words }, secrets)];
  const keys = [
    ...found.flatMap(([index, shown]) => maskedIn(words[index] ?? '', shown)),
    ...Object.values(definition.env).filter((value) => /^(?=.*\d)\w{16,}$/.test(value)),
  ].filter((key) => /^\w[\w.+-]{5,}$/.test(key));
  return { ...mapTexts(definition, (text) => without(text, keys)), command: definition.command };
}

/** For what a server has printed or answered, which may quote what it was given. */
export function scrubbed(text: string, filled: Definition, shown: Definition): string {
  const parts = (definition: Definition): string[] =>
    definition.transport === 'stdio'
      ? [...definition.args, ...Object.values(definition.env)]
      : [definition.url, ...Object.values(definition.headers), definition.oauth?.clientSecret ?? ''];
  const given = Object.values(filled.transport === 'stdio' ? filled.env : filled.headers);
  // The parts of a path, such as those of PATH, are words that any message has.
  const pieces = maskedIn(
    parts(filled)
      .filter((part) => !part.startsWith('/'))
      .join(' '),
    parts(shown).join(' '),
  );
  const secrets = [...given, ...pieces].filter(({ length }) => length >= MIN_SECRET_CHARS);
  return withoutSecretShapes(
    without(
      text,
      secrets.sort((a, b) => b.length - a.length),
    ),
  );
}
