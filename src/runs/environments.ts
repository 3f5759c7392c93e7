// The environment of a run's sessions.
import type { Environment } from '../base/home.ts';
import { loginEnvironment } from '../sessions/environment.ts';
import type { Hosts } from '../sessions/terminal/host-link.ts';
import type { Run } from './model.ts';

/** A burst of runs starts one login shell, and a change to the user's profile still counts soon. */
const LOGIN_KEPT_MS = 10_000;

export class Environments {
  /** Of those who started runs by hand. They are never stored. */
  readonly #given = new WeakMap<Run, Environment>();
  readonly #hosts: Hosts;
  #login: Promise<Environment> | undefined;

  constructor(hosts: Hosts) {
    this.#hosts = hosts;
  }

  /** A plan starts sessions for hours, so the host holds its environment, and brings a crashed daemon back for it. */
  give(run: Run, env: Environment): void {
    this.#given.set(run, env);
    if (run.plan) this.#hosts.current?.tell('keep', { key: run.id, env });
  }

  release(run: Run): void {
    if (run.plan) this.#hosts.current?.tell('keep', { key: run.id });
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
    const known = this.#given.get(run);
    if (known || !run.plan) return known ?? this.login();
    const env =
      (await this.#hosts.current?.call('kept', { key: run.id }).catch(() => undefined)) ?? (await this.login());
    if (!run.verdict) this.give(run, env);
    return env;
  }
}
