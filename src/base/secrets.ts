// Secrets by name: in the keychain, or in a private file where none answers. secrets.json says which, and holds no value.
import { randomUUID } from 'node:crypto';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { MaestroError, messageOf } from './errors.ts';
import { replaceFile } from './files.ts';
import type { Environment, Home } from './home.ts';
import {
  type Answer,
  askKeychain,
  failure,
  type Item,
  isThere,
  keychainOf,
  NONE_FOUND,
  type Request,
  TOO_SLOW,
} from './secrets/keychain.ts';
import { KeychainReader } from './secrets/reader.ts';
import { openStore, type Store } from './store.ts';
import { Lanes } from './worktrees/turn-taking.ts';

const FORMAT = 1;

/** Each value gets a new id, so a write that is cut short or lands late never harms the value in use. */
const recordSchema = z.object({
  name: z.string(),
  id: z.uuid(),
  /** The keychain's service. Without one, the value lies in a file. */
  service: z.string().optional(),
});
type SecretRecord = z.infer<typeof recordSchema>;

const indexSchema = z.object({
  secrets: z.array(recordSchema),
  /** The one that last took a secret. */
  keychain: z.string().optional(),
  /** Entries to remove from the keychain when it next answers. */
  discarded: z.array(z.object({ service: z.string(), id: z.string() })),
});
type Index = z.infer<typeof indexSchema>;

export class Secrets {
  readonly folder: string;
  readonly #service: string;
  readonly #index: Store<Index>;
  readonly #reader: KeychainReader;
  readonly #changes = new Lanes();
  /** By id. */
  readonly #values = new Map<string, Promise<string>>();

  /** The fallback is a login shell's environment, asked for only when the keychain is not where it was. */
  constructor({ stateDir }: Home, fallbackEnvironment: () => Promise<Environment>) {
    this.folder = join(stateDir, 'secrets');
    this.#service = `maestro ${stateDir}`;
    this.#index = openStore(join(stateDir, 'secrets.json'), FORMAT, indexSchema, { secrets: [], discarded: [] });
    this.#reader = new KeychainReader(() => this.#index.data.keychain, fallbackEnvironment);
  }

  get names(): string[] {
    return this.#index.data.secrets.map(({ name }) => name);
  }

  /** `env` is the caller's. */
  set(name: string, value: string, env: Environment): Promise<'keychain' | 'file'> {
    return this.#changes.run('all', async () => {
      const item = this.#newItem();
      const { discarded } = this.#index.data;
      const { problem } = await this.#askCallers(env, { write: { item, value }, remove: discarded });
      if (problem === undefined) {
        await this.#replace(name, { name, ...item }, { keychain: keychainOf(env), discarded: [] });
      } else {
        replaceFile(join(this.folder, item.id), value);
        await this.#replace(
          name,
          { name, id: item.id },
          problem === TOO_SLOW ? { discarded: [...discarded, item] } : {},
        );
      }
      this.#values.set(item.id, Promise.resolve(value));
      return problem === undefined ? 'keychain' : 'file';
    });
  }

  /** Undefined only if there is no such secret. One that cannot be read now is an error. */
  async get(name: string): Promise<string | undefined> {
    const record = this.#find(name);
    if (!record) return undefined;
    const value = this.#values.get(record.id) ?? this.#read(record);
    this.#values.set(record.id, value);
    const [outcome] = await Promise.allSettled([value]);
    if (outcome.status === 'rejected') this.#values.delete(record.id);
    // It may have been replaced or deleted meanwhile.
    return this.#find(name) === record ? value : this.get(name);
  }

  delete(name: string): Promise<void> {
    return this.#changes.run('all', async () => {
      if (this.#find(name)) await this.#replace(name);
    });
  }

  /** Why a new secret of this caller would not go to the keychain. Only a write shows that it would. */
  async keychainProblem(env: Environment): Promise<string | undefined> {
    const item = this.#newItem();
    return (await this.#askCallers(env, { write: { item, value: 'a trial by doctor' }, remove: [item] })).problem;
  }

  #newItem(): Item {
    return { service: this.#service, id: randomUUID() };
  }

  #find(name: string): SecretRecord | undefined {
    return this.#index.data.secrets.find((record) => record.name === name);
  }

  async #askCallers(env: Environment, request: Request): Promise<Answer> {
    const keychain = keychainOf(env);
    return keychain ? askKeychain(keychain, request) : failure(NONE_FOUND);
  }

  async #read({ name, id, service }: SecretRecord): Promise<string> {
    if (!service) {
      try {
        return readFileSync(join(this.folder, id), 'utf8');
      } catch (error) {
        const cause = `The file of the secret "${name}" cannot be read (${messageOf(error)}).`;
        throw new MaestroError('unreadable_state', `${cause} Restore it, or replace the secret.`);
      }
    }
    const { values, problem } = await this.#reader.read({ service, id });
    const value = values[id];
    if (value !== undefined) return value;
    const cause = `The secret "${name}" is in the keychain, which does not give it now: ${problem}.`;
    throw new MaestroError('unreadable_state', `${cause} Log in and unlock the keychain, or replace the secret.`);
  }

  /** Takes effect only if it reaches the disk. */
  #save(changes: Partial<Index>): void {
    const data = { ...this.#index.data, ...changes };
    this.#index.adapter.write(data);
    this.#index.data = data;
  }

  async #replace(name: string, record?: SecretRecord, changes: Partial<Index> = {}): Promise<void> {
    const old = this.#find(name);
    const { secrets, discarded, keychain } = { ...this.#index.data, ...changes };
    // A copy of a home reads the entries of the original, and must leave them to it.
    const remove = old?.service === this.#service ? [{ service: old.service, id: old.id }] : [];
    const others = secrets.filter((each) => each !== old);
    this.#save({ keychain, secrets: record ? [...others, record] : others, discarded: [...discarded, ...remove] });
    if (!old) return;
    this.#values.delete(old.id);
    rmSync(join(this.folder, old.id), { force: true });
    if (remove.length === 0 || !keychain || !isThere(keychain)) return;
    if ((await askKeychain(keychain, { remove })).removed.length > 0) this.#save({ discarded });
  }
}
