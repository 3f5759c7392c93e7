// The environment of a session that has read untrusted data.
import type { Environment } from '../base/home.ts';
import type { SessionRecord } from './model.ts';
import type { Provider } from './providers/provider.ts';

/** What any program needs in order to run and to reach its service, and what a run tells its sessions. */
const BASIC =
  /^(HOME|PATH|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|(GIT_)?PAGER|TMPDIR|XDG_(CONFIG|DATA|STATE|CACHE)_HOME|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|MAESTRO_(HOME|RUN_ID|BODY_FILE|EVENT))$/i;

/** At every start, whoever wakes it. Any other session keeps the whole environment. */
export function withinConfines(env: Environment, { confined }: SessionRecord, { agent }: Provider): Environment {
  if (!confined) return env;
  const named = [...confined.variables, ...(agent?.variablesNamed?.(env) ?? [])];
  const isNeeded = (name: string): boolean => BASIC.test(name) || named.includes(name) || !!agent?.variables.test(name);
  return Object.fromEntries(Object.entries(env).filter(([name]) => isNeeded(name)));
}
