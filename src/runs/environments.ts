// The environment of a run's sessions.
import type { Environment } from '../base/home.ts';
import { loginEnvironment } from '../sessions/environment.ts';
import type { Provider } from '../sessions/providers/provider.ts';
import type { Run } from './model.ts';

/** A burst of runs starts one login shell, and a change to the user's profile still counts soon. */
const LOGIN_KEPT_MS = 10_000;

/** What any program needs in order to run, and to reach its service. */
const BASIC =
  /^(HOME|PATH|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|XDG_(CONFIG|DATA|STATE|CACHE)_HOME|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS)$/i;

export class Environments {
  /** Of those who started runs by hand. They are never stored. */
  readonly #given = new WeakMap<Run, Environment>();
  #login: Promise<Environment> | undefined;

  give(run: Run, env: Environment): void {
    this.#given.set(run, env);
  }

  login(): Promise<Environment> {
    this.#login ??= loginEnvironment().finally(() => {
      setTimeout(() => {
        this.#login = undefined;
      }, LOGIN_KEPT_MS).unref();
    });
    return this.#login;
  }

  async whole(run: Run): Promise<Environment> {
    return this.#given.get(run) ?? this.login();
  }

  async forSession(run: Run, { agent }: Provider): Promise<Environment> {
    const { confined, id } = run;
    const whole = await this.whole(run);
    const named = confined ? [...confined.variables, ...(agent?.variablesNamed?.(whole) ?? [])] : [];
    const needed = (name: string): boolean =>
      !confined || BASIC.test(name) || named.includes(name) || Boolean(agent?.variables.test(name));
    const entries = Object.entries(whole).filter(([name]) => needed(name));
    return { ...Object.fromEntries(entries), MAESTRO_RUN_ID: id };
  }
}
