// The stored accounts, and finding one by name.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod';
import { MaestroError } from '../../base/errors.ts';
import { openStore, type Store } from '../../base/store.ts';
import type { LaunchSpec } from '../model.ts';
import { byKind, PROVIDERS } from '../providers/index.ts';
import type { AccountSupport } from '../providers/provider.ts';
import { STRATEGIES } from './strategies.ts';

const FORMAT = 1;

/** The person's own login, in the agent's usual home. */
export const USER = 'user';
/** Whichever the strategy picks. */
export const AUTO = 'auto';

export const KINDS_WITH_ACCOUNTS = PROVIDERS.flatMap(({ kind, agent }) => (agent?.accounts ? [kind] : []));

export function supportOf(kind: string): AccountSupport<unknown> {
  const support = byKind(PROVIDERS, kind).agent?.accounts;
  if (support) return support;
  throw new MaestroError('invalid_input', `${kind} has no accounts. These have: ${KINDS_WITH_ACCOUNTS.join(', ')}.`);
}

const accountSchema = z.object({
  id: z.string(),
  kind: z.string(),
  nickname: z.string(),
  color: z.string().optional(),
  /** The home whose settings and conversations it shares. */
  usersHome: z.string(),
  createdAt: z.number(),
  /** Absent until it has been signed in once. */
  signedInAt: z.number().optional(),
  /** It is signed in, and its home has no file to show for that. */
  inKeychain: z.boolean().optional(),
});

export type Account = z.infer<typeof accountSchema>;

/** An account, or with none, the user's own login of that kind. */
export interface Login {
  kind: string;
  account?: Account;
}

const windowSchema = z.object({ usedPercent: z.number(), resetsAt: z.number().nullable() }).optional();

const standingSchema = z.object({
  windows: z.object({ at: z.number(), fiveHour: windowSchema, sevenDay: windowSchema }).optional(),
  limit: z.object({ at: z.number(), resetsAt: z.number().optional() }).optional(),
  /** The model has answered under it. */
  used: z.boolean().optional(),
  picked: z.int().optional(),
  /** What its agent last said of it. */
  signedIn: z.boolean().optional(),
});

export type Standing = z.infer<typeof standingSchema>;

const rosterSchema = z.object({
  strategy: z.enum(STRATEGIES),
  accounts: z.array(accountSchema),
  /** By kind. */
  active: z.record(z.string(), z.string()),
  standings: z.record(z.string(), standingSchema),
  /** For a removed account: the one that its sessions have now. */
  successors: z.record(z.string(), z.string()),
});

export const idOf = ({ account }: Login): string => account?.id ?? USER;
export const nameOf = ({ account }: Login): string => account?.nickname ?? USER;
export const asLogin = (account: Account): Login => ({ kind: account.kind, account });

export class Roster {
  readonly #folder: string;
  readonly #store: Store<z.infer<typeof rosterSchema>>;

  constructor(stateDir: string) {
    this.#folder = join(stateDir, 'accounts');
    this.#store = openStore(join(stateDir, 'accounts.json'), FORMAT, rosterSchema, {
      strategy: 'sequential',
      accounts: [],
      active: {},
      standings: {},
      successors: {},
    });
  }

  get data(): z.infer<typeof rosterSchema> {
    return this.#store.data;
  }

  save(): void {
    this.#store.write();
  }

  homeOf({ id }: Account): string {
    return join(this.#folder, id);
  }

  has(kind: string): boolean {
    return this.data.accounts.some((account) => account.kind === kind);
  }

  /** The user's own first, then the accounts from the oldest. */
  logins(kind: string): Login[] {
    return [{ kind }, ...this.data.accounts.filter((account) => account.kind === kind).map(asLogin)];
  }

  /** Undefined if the spec's account has been removed, and nothing has taken its place. */
  loginOf({ kind, account: id, login }: Pick<LaunchSpec, 'kind' | 'account' | 'login'>): Login | undefined {
    if (id === undefined || id === USER) return { kind };
    const account = this.data.accounts.find((each) => each.id === id);
    const successor = !login && this.data.successors[id];
    return account ? asLogin(account) : successor ? this.loginOf({ kind, account: successor }) : undefined;
  }

  standingOf({ kind, account }: Login): Standing {
    const key = account?.id ?? `${USER}:${kind}`;
    this.data.standings[key] ??= {};
    return this.data.standings[key];
  }

  /** The user's own login may lie in a variable or a keychain, so it counts until its agent says otherwise. */
  isSignedIn(login: Login): boolean {
    const { kind, account } = login;
    if (!account) return this.standingOf(login).signedIn !== false;
    return account.inKeychain === true || supportOf(kind).hasLoginFile(this.homeOf(account));
  }

  /** Fails if an agent with this spec could not work under the account. */
  assertUsable(account: Account, spec: Partial<LaunchSpec>): void {
    const support = supportOf(account.kind);
    support.assertUsable?.(spec, { [support.homeVariable]: this.homeOf(account) }, account.usersHome);
  }

  /** The user's own login depends on their environment, so it counts here and is checked at its start. */
  isUsable({ account }: Login, spec: Partial<LaunchSpec>): boolean {
    try {
      if (account) this.assertUsable(account, spec);
      return true;
    } catch {
      return false;
    }
  }

  /** An id, else a nickname, else the start of an id. */
  find(name: string): Account {
    const wanted = name.trim().toLowerCase();
    const { accounts } = this.data;
    const exact = accounts.filter(({ id, nickname }) => id === wanted || nickname.toLowerCase() === wanted);
    const found = exact.length > 0 ? exact : accounts.filter(({ id }) => wanted && id.startsWith(wanted));
    const names = (some: Account[]): string =>
      some.map(({ id, nickname }) => `${id.slice(0, 8)} "${nickname}"`).join(', ');
    if (found.length > 1)
      throw new MaestroError('ambiguous_target', `"${name}" matches ${found.length} accounts: ${names(found)}.`);
    if (found[0]) return found[0];
    if (wanted === USER)
      throw new MaestroError('invalid_input', `"${USER}" is your own login, which only the agent itself changes.`);
    const known = accounts.length > 0 ? `The accounts are: ${names(accounts)}.` : '"accounts add" adds one.';
    throw new MaestroError('not_found', `No account has the id or nickname "${name}". ${known}`);
  }

  add(kind: string, usersHome: string, nickname = this.#freeNickname(kind)): Account {
    this.#assertFree(nickname);
    const account = { id: randomUUID(), kind, nickname, usersHome, createdAt: Date.now() };
    this.data.accounts.push(account);
    this.save();
    return account;
  }

  amend(account: Account, changes: Partial<Account>): void {
    if (changes.nickname !== undefined) this.#assertFree(changes.nickname, account);
    Object.assign(account, changes);
    this.save();
  }

  remove({ id, kind }: Account, successor?: Login): void {
    const { data } = this;
    data.accounts = data.accounts.filter((account) => account.id !== id);
    delete data.standings[id];
    if (data.active[kind] === id) delete data.active[kind];
    if (successor) data.successors[id] = idOf(successor);
    this.save();
  }

  #isTaken(nickname: string, except?: Account): boolean {
    const others = this.data.accounts.filter((account) => account !== except);
    const names = [USER, AUTO, ...others.flatMap((account) => [account.id, account.nickname.toLowerCase()])];
    return names.includes(nickname.toLowerCase());
  }

  #assertFree(nickname: string, except?: Account): void {
    if (this.#isTaken(nickname, except))
      throw new MaestroError('conflict', `The nickname "${nickname}" is taken. Choose another.`);
  }

  #freeNickname(kind: string, number = 1): string {
    return this.#isTaken(`${kind}-${number}`) ? this.#freeNickname(kind, number + 1) : `${kind}-${number}`;
  }
}
