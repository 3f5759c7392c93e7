// Helpers for taking an agent's traces out of an environment.
import type { Environment } from '../../base/home.ts';

/** `pattern` is tried on each variable's `NAME=value`. */
export const without = (env: Environment, pattern: RegExp): Environment =>
  Object.fromEntries(Object.entries(env).filter(([name, value]) => !pattern.test(`${name}=${value}`)));

export function withoutPathEntries(env: Environment, pattern: RegExp): Environment {
  if (env.PATH === undefined) return env;
  const entries = env.PATH.split(':').filter((entry) => !pattern.test(entry));
  return { ...env, PATH: entries.join(':') };
}
