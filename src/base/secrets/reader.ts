// Reading from the keychain when there is no caller to say where it is.
import { setTimeout as delay } from 'node:timers/promises';
import { type Environment, userHome } from '../home.ts';
import { type Answer, askKeychain, type Item, isThere, type Keychain, keychainOf, NONE_FOUND } from './keychain.ts';

/** Anyone who can reach a webhook can cause a read, so the one after a failure waits this long. */
const RETRY_GAP_MS = 500;
const LOGIN_KEPT_MS = 60_000;

type Found = Pick<Answer, 'values' | 'problem'>;

const standardKeychain = (): Keychain | undefined =>
  keychainOf({ HOME: userHome(), XDG_RUNTIME_DIR: process.env.XDG_RUNTIME_DIR ?? '' });

export class KeychainReader {
  readonly #lastUsed: () => Keychain | undefined;
  readonly #loginEnvironment: () => Promise<Environment>;
  #login?: { keychain: Keychain | undefined; at: number };
  #underWay: Promise<unknown> = Promise.resolve();
  #next?: { items: Item[]; found: Promise<Found> };
  #retryAt = 0;

  constructor(lastUsed: () => Keychain | undefined, loginEnvironment: () => Promise<Environment>) {
    this.#lastUsed = lastUsed;
    this.#loginEnvironment = loginEnvironment;
  }

  /** One search runs at a time, and all who ask meanwhile share the next. */
  read(item: Item): Promise<Found> {
    if (!this.#next) {
      const items: Item[] = [];
      const found = this.#underWay.then(async () => {
        const gap = this.#retryAt - performance.now();
        if (gap > 0) await delay(gap);
        this.#next = undefined;
        return this.#search(items);
      });
      this.#next = { items, found };
      this.#underWay = found.catch(() => {});
    }
    this.#next.items.push(item);
    return this.#next.found;
  }

  async #search(items: Item[]): Promise<Found> {
    const values: Found['values'] = {};
    const tried = new Set<Keychain>();
    let missing = items;
    let problem: string | undefined;
    for (const find of [this.#lastUsed, standardKeychain, () => this.#ofLogin()]) {
      const keychain = await find();
      if (!keychain || tried.has(keychain) || !isThere(keychain)) continue;
      tried.add(keychain);
      const answer = await askKeychain(keychain, { read: missing });
      Object.assign(values, answer.values);
      missing = missing.filter(({ id }) => !(id in values));
      if (missing.length === 0) return { values };
      problem ??= answer.problem ?? 'it is locked, or the entry was removed';
    }
    this.#retryAt = performance.now() + RETRY_GAP_MS;
    return { values, problem: problem ?? NONE_FOUND };
  }

  async #ofLogin(): Promise<Keychain | undefined> {
    if (!this.#login || performance.now() - this.#login.at > LOGIN_KEPT_MS)
      this.#login = {
        keychain: await this.#loginEnvironment().then(keychainOf, () => undefined),
        at: performance.now(),
      };
    return this.#login.keychain;
  }
}
