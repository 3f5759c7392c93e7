// Logins of the agents, each with a home of its own: which one a session gets, and what it is started with.
import { MaestroError } from '../../base/errors.ts';
import type { Environment } from '../../base/home.ts';
import type { Caller } from '../caller.ts';
import type { AccountLaunch } from '../launcher.ts';
import type { LaunchSpec } from '../model.ts';
import type { Parts } from '../parts.ts';
import { byKind, PROVIDERS } from '../providers/index.ts';
import type { Provider } from '../providers/provider.ts';
import { BeyondRights } from '../rights.ts';
import type { Session } from '../session.ts';
import type { Sessions } from '../sessions.ts';
import type { Swaps } from '../swaps.ts';
import { linkHome, variablesFor } from './homes.ts';
import { Limits } from './limits.ts';
import { Meters } from './meters.ts';
import { AUTO, asLogin, idOf, type Login, nameOf, Roster, supportOf, USER } from './roster.ts';
import { SignIns } from './sign-ins.ts';
import { pick } from './strategies.ts';
import { Upkeep } from './upkeep.ts';

export interface AccountFacts {
  accountId: string | null;
  configHome: string | null;
  limitResetsAt: number | null;
}

export class Accounts {
  readonly roster: Roster;
  readonly meters: Meters;
  readonly #parts: Parts;
  #upkeep: Upkeep | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.roster = new Roster(parts.home.stateDir);
    this.meters = new Meters(parts, this.roster);
    parts.launcher.accounts = this;
  }

  /** Called once, when the services that depend on this one exist. */
  start(sessions: Sessions, swaps: Swaps): void {
    const { roster, meters } = this;
    const signIns = new SignIns(this.#parts, roster, sessions);
    const limits = new Limits(this.#parts, roster, meters, swaps);
    this.#upkeep = new Upkeep({ ...this.#parts, roster, meters, signIns, limits, swaps });
    signIns.completed.add(() => limits.reviewWaiting());
  }

  get upkeep(): Upkeep {
    if (!this.#upkeep) throw new Error('accounts have not been started');
    return this.#upkeep;
  }

  /** The account for a new agent. Undefined is the user's own login. */
  choose(
    caller: Caller,
    { kind }: Provider,
    requested: string | undefined,
    spec: Partial<LaunchSpec> = {},
  ): string | undefined {
    const name = requested?.trim().toLowerCase();
    if (name !== undefined) supportOf(kind);
    const automatic = name === undefined || name === AUTO;
    if (!this.roster.has(kind) && (automatic || name === USER)) return undefined;
    const login = automatic ? this.#picked(caller, kind, spec) : this.#named(caller, kind, requested ?? '');
    if (login.account && !this.upkeep.isOpeningLogin(login.account)) this.roster.assertUsable(login.account, spec);
    this.meters.notePick(login);
    return login.account?.id;
  }

  /** Fails if the spec cannot start, and brings its account's home up to date. Undefined for the user's own login. */
  prepare(spec: LaunchSpec, env: Environment): AccountLaunch | undefined {
    const login = this.roster.loginOf(spec);
    // Codex's login command starts by signing out.
    if (spec.login && !(login?.account && this.upkeep.isOpeningLogin(login.account)))
      throw new MaestroError('session_gone', 'That login is over. "accounts reauth" starts another.');
    if (!login)
      throw new MaestroError('not_found', 'Its account has been removed. Give it another with "swap" and "account".');
    if (!login.account) {
      byKind(PROVIDERS, spec.kind).agent?.accounts?.assertUsable?.(spec, env);
      return undefined;
    }
    const { usersHome } = login.account;
    const home = this.roster.homeOf(login.account);
    const support = supportOf(spec.kind);
    linkHome(home, usersHome, support);
    support.furnish?.(home, usersHome, env);
    if (!spec.login) this.roster.assertUsable(login.account, spec);
    return { usersHome, variables: variablesFor(home, support), signIn: spec.login ? support.loginArgs : undefined };
  }

  factsOf({ record: { spec }, process }: Session): AccountFacts {
    const login = this.roster.loginOf(spec);
    const report = process?.provider.agent?.accounts?.reportIn(process.state.tracker);
    const { limit, limitResetsAt } = process?.stance ?? {};
    return {
      accountId: (login ? login.account?.id : spec.account) ?? null,
      configHome: (login?.account ? this.roster.homeOf(login.account) : report?.home) ?? null,
      limitResetsAt: (limit && limitResetsAt) || null,
    };
  }

  #picked(caller: Caller, kind: string, spec: Partial<LaunchSpec>): Login {
    this.meters.catchUp(kind);
    const candidates = this.meters.candidates(kind, spec);
    const open = candidates.filter(({ limited }) => !limited);
    // The owner has chosen for the caller, and that choice stands for the agents that it opens.
    const chosen = pick(this.roster.data.strategy, candidates) ?? open.find((login) => this.#isOwn(caller, login));
    if (chosen || candidates.length === 0) return chosen ?? { kind };
    const names = open.map((login) => `"${nameOf(login)}"`).join(', ');
    const then = caller.role === 'owner' ? '' : ' The owner is then asked to allow it.';
    throw new MaestroError('invalid_input', `The strategy is ask, so name an "account": ${names}.${then}`);
  }

  #named(caller: Caller, kind: string, name: string): Login {
    const login = name.trim().toLowerCase() === USER ? { kind } : asLogin(this.roster.find(name));
    const { account } = login;
    if (login.kind !== kind)
      throw new MaestroError('invalid_input', `"${nameOf(login)}" is an account of ${login.kind}, not of ${kind}.`);
    if (account && !this.upkeep.isOpeningLogin(account) && !this.roster.isSignedIn(login))
      throw new MaestroError('invalid_input', `"${account.nickname}" is not signed in. "accounts reauth" signs it in.`);
    const right = `use ${kind} account ${idOf(login)}`;
    const granted = caller.role === 'session' && caller.session?.record.grants?.includes(right);
    if (caller.role === 'owner' || caller.approved || granted || this.#isOwn(caller, login)) return login;
    throw new BeyondRights(right, `Which account pays is the owner's choice, and "${nameOf(login)}" is not yours.`);
  }

  #isOwn({ session }: Caller, { kind, account }: Login): boolean {
    const own = session && this.roster.loginOf(session.record.spec);
    return own?.kind === kind && own.account === account;
  }
}
