// The ${NAME} in a server's definition, which each session fills from its own environment.
import { MaestroError } from '../base/errors.ts';
import { checkoutOf } from '../base/workspaces.ts';
import type { Definition, Place } from './model.ts';

const VARIABLE = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^{}]*))?\}/g;

export const reference = (name: string): string => `\${${name}}`;

export const hasVariables = (text: string): boolean => text.search(VARIABLE) >= 0;

/** What is left is as it was written, a default included. */
export const withoutVariables = (text: string): string => text.replace(VARIABLE, '$2');

/** Changes each text of a definition in which a variable may stand. */
export function mapTexts<Kind extends Definition>(
  definition: Kind,
  change: (text: string, isArgument?: boolean) => string,
): Kind {
  const each = (values: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([name, value]) => [name, change(value)]));
  if (definition.transport === 'stdio') {
    const { command, args, env, cwd } = definition;
    const words = args.map((word) => change(word, true));
    return { ...definition, command: change(command), args: words, env: each(env), cwd: cwd && change(cwd) };
  }
  const { url, headers, oauth } = definition;
  const secret = oauth?.clientSecret && { oauth: { ...oauth, clientSecret: change(oauth.clientSecret) } };
  return { ...definition, url: change(url), headers: each(headers), ...secret };
}

/** Fails on a variable that is not set. One that the server is given by name stays in its arguments, for it to fill. */
export function filled<Kind extends Definition>(definition: Kind, { env, cwd }: Place): Kind {
  const own = definition.transport === 'stdio' ? definition.env : {};
  const lookUp = (name: string): string | undefined => {
    if (name === 'workspaceFolder' || name === 'CLAUDE_PROJECT_DIR') return checkoutOf(cwd) ?? cwd;
    return name === 'userHome' ? env.HOME : Object.hasOwn(env, name) ? env[name] : undefined;
  };
  return mapTexts(definition, (text, isArgument) =>
    text.replace(VARIABLE, (whole, name: string, fallback?: string) => {
      if (isArgument && Object.hasOwn(own, name)) return whole;
      const value = lookUp(name) || (fallback ?? lookUp(name));
      if (value !== undefined) return value;
      throw new MaestroError('invalid_settings', `It needs the environment variable ${name}, which is not set.`);
    }),
  );
}

export const variablesOf = (definition: Definition): string[] => [
  ...new Set([...JSON.stringify(definition).matchAll(VARIABLE)].map(([, name = '']) => name)),
];

export const usesVariables = (definition: Definition): boolean => variablesOf(definition).length > 0;
