// The settings in effect. settings/table.ts has the keys.
import { AsyncLocalStorage } from 'node:async_hooks';
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { MaestroError } from './errors.ts';
import type { Home } from './home.ts';
import { Layers } from './settings/layers.ts';
import { projectFilesFor, userFilesIn } from './settings/places.ts';
import type { SettingKey, SettingValues } from './settings/table.ts';

export { type SettingValues, settingsSchema } from './settings/table.ts';

type LimitKey = Extract<SettingKey, `limits.${string}`>;

export class Settings {
  readonly #home: Layers;
  readonly #ofCall = new AsyncLocalStorage<Layers>();
  /** Timers and sockets that a call has made keep its context after it has ended. */
  readonly #calls = new Set<Layers>();

  constructor({ configFile }: Pick<Home, 'configFile'>) {
    this.#home = new Layers(new Map(), userFilesIn(dirname(configFile)));
  }

  /** All but a project's. */
  get layers(): Layers {
    const layers = this.#ofCall.getStore();
    return layers && this.#calls.has(layers) ? layers : this.#home;
  }

  /** While the user's files have a mistake, a `strict` key fails, and any other keeps its last good value. */
  get<Key extends SettingKey>(key: Key): SettingValues[Key] {
    return this.layers.get(key);
  }

  /** Never fails, not even for a `strict` key. */
  getOrDefault<Key extends SettingKey>(key: Key): SettingValues[Key] {
    return this.layers.find(key).value;
  }

  /** With the files of the project that holds the folder, which give only the keys marked `project`. */
  inProject(folder: string): Layers {
    const { flags, user } = this.layers;
    return new Layers(flags, user, projectFilesFor(folder, user));
  }

  /** What is wrong with the user's files, if anything. */
  get problem(): string | undefined {
    return this.layers.refusal?.message;
  }

  /** Gives one call its flags, and perhaps another folder for the user's files. No other call sees them. */
  async during<Result>(
    flags: Layers['flags'],
    userFolder: string | undefined,
    call: () => Promise<Result>,
  ): Promise<Result> {
    if (userFolder && !existsSync(`${userFolder}/.`))
      throw new MaestroError('invalid_input', `There is no folder ${userFolder} to take settings from.`);
    const layers = new Layers(flags, userFolder ? userFilesIn(userFolder) : this.#home.user);
    this.#calls.add(layers);
    try {
      return await this.#ofCall.run(layers, call);
    } finally {
      this.#calls.delete(layers);
      // Following contexts slows every promise in the process.
      if (this.#calls.size === 0) this.#ofCall.disable();
    }
  }

  /** Refuses an amount past its limit. `what` describes the amount, and `remedy` a way round it. */
  enforce(key: LimitKey, amount: number, what: string, remedy: string): void {
    const most = this.get(key);
    if (amount <= most) return;
    const message = `${what}, and the limit is ${most}. ${remedy}, or raise "${key}" in ${this.layers.user[0].path}.`;
    throw new MaestroError('limit_exceeded', message);
  }
}
