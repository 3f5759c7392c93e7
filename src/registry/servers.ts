// The registered MCP servers: their records, their secrets, and which agents get them.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import type { Environment } from '../base/home.ts';
import { parseJson } from '../base/lines.ts';
import { Listeners } from '../base/listeners.ts';
import type { Secrets } from '../base/secrets.ts';
import { openStore, type Store } from '../base/store.ts';
import { Lanes } from '../base/worktrees/turn-taking.ts';
import type { Parts } from '../sessions/parts.ts';
import type { Session } from '../sessions/session.ts';
import { BUILT_IN, invalid, keyOf } from './drafts.ts';
import { masked, secretArguments } from './masking.ts';
import { type Definition, type Draft, definitionSchema, recordSchema, type ServerRecord } from './model.ts';

const FORMAT = 1;

export interface Registration {
  /** Absent: all, or as it was. */
  agents?: string[] | 'all';
  enable?: boolean;
  replace?: boolean;
  exposeSecrets?: boolean;
}

const definitionSecret = ({ id }: ServerRecord): string => `server ${id}`;

export const grantSecret = ({ id }: ServerRecord): string => `server ${id} sign-in`;

/** As it is stored, with no undefined members. */
const plain = (definition: Definition): Definition => definitionSchema.parse(JSON.parse(JSON.stringify(definition)));

/** A sign-in is for one address and one app, and would be used in place of a token that is given later. */
function accountOf(definition: Definition): string {
  if (definition.transport === 'stdio') return '';
  const { url, headers, oauth } = definition;
  return JSON.stringify([
    url,
    oauth?.clientId,
    Object.entries(headers).find(([name]) => /^authorization$/i.test(name))?.[1],
  ]);
}

export const hasSecrets = ({ definition, secrets }: Draft): boolean =>
  !isDeepStrictEqual(definition, masked(definition, secrets));

/** A session that has read untrusted data gets none: their tools act with the owner's credentials. */
export const isFor = ({ enabled, agents }: ServerRecord, { provider, record }: Session): boolean =>
  enabled && !!provider.agent && !record.confined && (agents?.includes(provider.kind) ?? true);

function assertQuiet({ definition, secrets }: Draft): void {
  const [index] = definition.transport === 'stdio' ? secretArguments(definition, secrets).keys() : [];
  if (index === undefined) return;
  throw invalid(
    `Argument ${index + 1} looks like a secret, which every user of this machine would see in the process list. ` +
      'Give it in an environment variable if the server reads one, or else set "exposeSecrets".',
  );
}

export class Servers {
  /** With the record as it is now, or as it last was. */
  readonly changed = new Listeners<ServerRecord>();
  readonly #parts: Parts;
  readonly #secrets: Secrets;
  readonly #store: Store<ServerRecord[]>;
  readonly #changes = new Lanes();

  constructor(parts: Parts, secrets: Secrets) {
    this.#parts = parts;
    this.#secrets = secrets;
    this.#store = openStore(join(parts.home.stateDir, 'servers.json'), FORMAT, z.array(recordSchema), []);
  }

  get all(): ServerRecord[] {
    return this.#store.data;
  }

  named(name: string): ServerRecord | undefined {
    return this.all.find((record) => keyOf(record.name) === keyOf(name));
  }

  find(name: string): ServerRecord {
    const found = this.named(name);
    if (found) return found;
    if (keyOf(name) === BUILT_IN) throw invalid('The server maestro is built in, and every session has it.');
    const names = this.all.map((record) => record.name).join(', ');
    throw new MaestroError('not_found', `No server "${name}" is registered.${names && ` These are: ${names}.`}`);
  }

  /** With its secrets. */
  async definitionOf(record: ServerRecord): Promise<Definition> {
    if (!record.hasSecrets) return record.definition;
    const { data } = definitionSchema.safeParse(parseJson((await this.#secrets.get(definitionSecret(record))) ?? ''));
    if (data) return data;
    throw new MaestroError('unreadable_state', `The secrets of the server ${record.name} are gone. Add it again.`);
  }

  /** Fails as `register` would, for all that can be told without a secret. */
  check(draft: Draft, { replace, exposeSecrets }: Registration): void {
    if (!exposeSecrets) assertQuiet(draft);
    const old = this.named(draft.name);
    if (!old)
      this.#parts.settings.enforce('limits.servers', this.all.length + 1, 'That is one MCP server more', 'Remove one');
    else if (!replace && !isDeepStrictEqual(old.definition, plain(masked(draft.definition, draft.secrets))))
      throw this.#taken(old);
  }

  /** The same server again is no conflict. `env` leads to the caller's keychain. */
  register(draft: Draft, registration: Registration, env: Environment): Promise<ServerRecord> {
    return this.#changes.run(keyOf(draft.name), async () => {
      this.check(draft, registration);
      const { name, description, source, secrets } = draft;
      const { agents, enable, replace } = registration;
      const definition = plain(draft.definition);
      const old = this.named(name);
      const before = old && (await this.definitionOf(old).catch(() => undefined));
      const isSame = isDeepStrictEqual(before, definition);
      if (old && !isSame && !replace) throw this.#taken(old);
      const shown = plain(masked(definition, secrets));
      const record: ServerRecord = {
        ...(old && isSame ? old : { id: old?.id ?? randomUUID(), status: 'untested' }),
        name,
        description: description ?? old?.description,
        source,
        // Calls and sign-ins that are under way tell by this object whether the server is still theirs.
        definition: old && isSame && isDeepStrictEqual(old.definition, shown) ? old.definition : shown,
        hasSecrets: hasSecrets({ ...draft, definition }),
        enabled: enable ?? old?.enabled ?? draft.enabled ?? true,
        agents: agents === 'all' ? undefined : (agents ?? old?.agents),
      };
      if (!before || accountOf(before) !== accountOf(definition)) await this.#secrets.delete(grantSecret(record));
      if (record.hasSecrets) await this.#secrets.set(definitionSecret(record), JSON.stringify(definition), env);
      this.#save([...this.all.filter(({ id }) => id !== record.id), record], record);
      if (!record.hasSecrets) await this.#secrets.delete(definitionSecret(record));
      return record;
    });
  }

  /** Does nothing to a server that has been removed or replaced since `record` was read. */
  update(record: ServerRecord, changes: Partial<ServerRecord>): ServerRecord {
    const current = this.all.find(({ id, definition }) => id === record.id && definition === record.definition);
    const next = { ...(current ?? record), ...changes };
    if (current)
      this.#save(
        this.all.map((each) => (each === current ? next : each)),
        next,
      );
    return next;
  }

  remove(name: string): Promise<ServerRecord> {
    return this.#changes.run(keyOf(name), async () => {
      const record = { ...this.find(name), enabled: false };
      this.#save(
        this.all.filter(({ id }) => id !== record.id),
        record,
      );
      for (const secret of [definitionSecret(record), grantSecret(record)]) await this.#secrets.delete(secret);
      return record;
    });
  }

  #taken({ name }: ServerRecord): MaestroError {
    return new MaestroError('conflict', `Another server is registered as ${name}. Set "replace", or use another name.`);
  }

  /** Takes effect only if it reaches the disk. */
  #save(records: ServerRecord[], changed: ServerRecord): void {
    const sorted = records.toSorted((a, b) => a.name.localeCompare(b.name));
    this.#store.adapter.write(sorted);
    this.#store.data = sorted;
    this.changed.emit(changed);
  }
}
