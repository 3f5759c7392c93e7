// The environment of a run's sessions.
import type { Environment } from '../base/home.ts';
import { loginEnvironment } from '../sessions/environment.ts';
import type { Run } from './model.ts';

/** A burst of runs starts one login shell, and a change to the user's profile still counts soon. */
const LOGIN_KEPT_MS = 10_000;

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
}
