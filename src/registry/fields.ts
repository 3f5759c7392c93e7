// A server that is given field by field.
import type { Environment } from '../base/home.ts';
import { invalid, remoteTransport } from './drafts.ts';
import type { Definition } from './model.ts';

export interface Fields {
  command?: string;
  args?: string[];
  env?: string[];
  cwd?: string;
  url?: string;
  transport?: string;
  token?: string;
  header?: string[];
  clientId?: string;
  clientSecret?: string;
  scope?: string;
  callbackPort?: number;
}

/** From NAME=value. A name alone takes the caller's variable, which keeps a secret off the command line. */
export function pairsOf(items: string[] = [], env: Environment): Record<string, string> {
  const pairs = items.map((item, index) => {
    const [, name = '', given] = /^([^=]*)(?:=(.*))?$/s.exec(item) ?? [];
    const value = given ?? (Object.hasOwn(env, name) ? env[name] : undefined);
    if (value !== undefined) return [name.trim(), value];
    // It may be a secret that lacks its name.
    const which = /^[A-Z_]+$/.test(name) ? name : `Item ${index + 1}`;
    throw invalid(`${which} is neither NAME=value nor the name of a variable that you have set.`);
  });
  return Object.fromEntries(pairs);
}

function headersOf({ header = [], token }: Fields): Record<string, string> {
  const pairs = header.map((line): [string, string] => {
    const [, name, value] = /^([^:=]+)[:=](.*)$/s.exec(line) ?? [];
    if (name === undefined || value === undefined) throw invalid('Write each header as "Name: value".');
    return [name, value];
  });
  if (token === undefined) return Object.fromEntries(pairs);
  if (token.trim() === '') throw invalid('The token is empty.');
  if (pairs.some(([name]) => /^\s*authorization\s*$/i.test(name)))
    throw invalid('Give a token or an Authorization header, not both.');
  return Object.fromEntries([...pairs, ['Authorization', `Bearer ${token.trim().replace(/^Bearer +/i, '')}`]]);
}

function refuse(fields: Fields, names: (keyof Fields)[], kind: string): void {
  const misplaced = names.find((name) => fields[name] !== undefined);
  if (misplaced) throw invalid(`"${misplaced}" is of no use to a server with ${kind}.`);
}

export function definitionOf(given: Fields, env: Environment): Definition {
  const isUrl = !given.url && /^https?:\/\//i.test(given.command ?? '');
  const fields = isUrl ? { ...given, url: given.command, command: undefined } : given;
  const { command, args = [], cwd, url, transport, clientId, clientSecret, scope, callbackPort } = fields;
  if (url !== undefined) {
    refuse(fields, ['command', 'args', 'env', 'cwd'], 'a URL');
    const oauth = { clientId, clientSecret: clientSecret?.trim(), scope, callbackPort };
    return {
      transport: remoteTransport(url, transport),
      url,
      headers: headersOf(fields),
      ...(Object.values(oauth).some(Boolean) && { oauth }),
    };
  }
  if (command === undefined) throw invalid('Give a command or a URL.');
  if (transport && transport !== 'stdio') throw invalid(`A server on ${transport} needs a URL.`);
  refuse(fields, ['token', 'header', 'clientId', 'clientSecret', 'scope', 'callbackPort'], 'a command');
  return { transport: 'stdio', command, args, env: pairsOf(fields.env, env), cwd };
}
