// What the owner does to accounts: adding, signing in, refreshing and removing them.
import { resolve } from 'node:path';
import { MaestroError, messageOf } from '../../base/errors.ts';
import type { Environment } from '../../base/home.ts';
import { log } from '../../base/log.ts';
import { runProgram } from '../../base/programs.ts';
import type { Caller } from '../caller.ts';
import { changed, sessionEnvironment } from '../environment.ts';
import type { Parts } from '../parts.ts';
import { byKind, PROVIDERS } from '../providers/index.ts';
import type { Session } from '../session.ts';
import type { Swaps } from '../swaps.ts';
import { emptyHome, linkHome, variablesFor } from './homes.ts';
import type { Limits } from './limits.ts';
import type { Meters } from './meters.ts';
import { type Account, asLogin, idOf, type Login, type Roster, supportOf } from './roster.ts';
import { type AccountRow, accountRowOf } from './rows.ts';
import type { SignIns } from './sign-ins.ts';
import { pick } from './strategies.ts';

export interface UpkeepOptions extends Parts {
  roster: Roster;
  meters: Meters;
  signIns: SignIns;
  limits: Limits;
  swaps: Swaps;
}

const namesOf = (sessions: Session[]): string => sessions.map(({ name }) => name).join(', ');

export class Upkeep {
  readonly #options: UpkeepOptions;

  constructor(options: UpkeepOptions) {
    this.#options = options;
  }

  rowOf(login: Login): AccountRow {
    const { roster, meters, signIns } = this.#options;
    const signingIn = login.account && signIns.sessionsOf(login.account).some(({ running }) => running);
    return accountRowOf(login, roster, meters, signingIn ?? false);
  }

  isOpeningLogin(account: Account): boolean {
    return this.#options.signIns.opening.has(account);
  }

  async add(caller: Caller, kind: string, nickname?: string): Promise<{ account: Account; session: Session }> {
    const { roster, events } = this.#options;
    const support = supportOf(kind);
    const env = await this.#environmentOf(caller, { kind });
    byKind(PROVIDERS, kind).findProgram(env);
    const account = roster.add(kind, resolve(caller.cwd, support.homeIn(env)), nickname);
    try {
      const session = await this.signIn(caller, account);
      events.append('account.added', { accountId: account.id, kind });
      // No strategy may send work to the user's own login if there is none.
      if (roster.standingOf({ kind }).signedIn === undefined) await this.refresh(caller, { kind }, true);
      return { account, session };
    } catch (error) {
      await this.#erase(caller, account);
      throw error;
    }
  }

  signIn(caller: Caller, account: Account): Promise<Session> {
    return this.#options.signIns.open(caller, account);
  }

  /** Resolves with whether the account went too, as it does if it has never been signed in. */
  async cancelSignIn(caller: Caller, session: Session): Promise<boolean> {
    const { roster, signIns } = this.#options;
    const account = roster.loginOf(session.record.spec)?.account;
    if (!account || !signIns.sessionsOf(account).includes(session))
      throw new MaestroError('invalid_input', `Session ${session.name} is no login that is under way.`);
    const unused = !account.signedInAt && !roster.isSignedIn(asLogin(account));
    await (unused ? this.#erase(caller, account) : signIns.close(account));
    return unused;
  }

  /** Asks the agent's own commands, and resolves with what was done. */
  async refresh(caller: Caller, login: Login, loginOnly = false): Promise<string> {
    const { roster, meters, limits } = this.#options;
    const { kind, account } = login;
    const support = supportOf(kind);
    meters.catchUp(kind);
    try {
      const env = await this.#environmentOf(caller, login);
      if (account) linkHome(roster.homeOf(account), account.usersHome, support);
      const { signedIn, windows, did } = await support.inspect(
        byKind(PROVIDERS, kind).findProgram(env),
        env,
        loginOnly,
      );
      Object.assign(roster.standingOf(login), { signedIn }, windows && { windows, limit: undefined });
      if (account && signedIn !== undefined)
        account.inKeychain = signedIn && !support.hasLoginFile(roster.homeOf(account));
      roster.save();
      limits.reviewWaiting();
      return did;
    } catch (error) {
      return `Nothing was refreshed: ${messageOf(error)}`;
    }
  }

  async remove(
    caller: Caller,
    account: Account,
    { force, migrate }: { force?: boolean; migrate?: boolean },
  ): Promise<{ sessions: Session[]; successor?: Login }> {
    const { meters, swaps, tree } = this.#options;
    const sessions = meters.sessionsOn(asLogin(account), [...tree.live, ...tree.on('stashed')]);
    const isWorking = ({ running, turns }: Session): boolean => running && turns.inState('sent', 'running').length > 0;
    const inTheWay = migrate ? sessions.filter(isWorking) : sessions;
    if (inTheWay.length > 0 && !force) {
      const problem = migrate
        ? `Work is under way in ${namesOf(inTheWay)}. Wait for it, or interrupt it with "force".`
        : `"${account.nickname}" is in use by ${namesOf(inTheWay)}. "migrate" moves them to another account, and "force" stops them.`;
      throw new MaestroError('busy', problem);
    }
    const successor = migrate ? this.#successorOf(account) : undefined;
    for (const session of sessions.filter(({ running }) => running)) {
      if (successor) await swaps.request(caller, session, { account: idOf(successor), force });
      else await session.stop('Its account was removed.');
    }
    const left = meters.sessionsOn(asLogin(account)).filter(({ running }) => running);
    if (left.length > 0)
      throw new MaestroError('busy', `"${account.nickname}" is still in use by ${namesOf(left)}. Try again.`);
    await this.#erase(caller, account, successor);
    return { sessions, successor };
  }

  #successorOf(account: Account): Login {
    const { roster, meters } = this.#options;
    const others = meters.candidates(account.kind).filter((each) => each.account !== account);
    const successor = pick(roster.data.strategy, others) ?? pick('sequential', others);
    if (successor) return successor;
    throw new MaestroError('not_found', `No other login of ${account.kind} is signed in, so there is none to move to.`);
  }

  async #erase(caller: Caller, account: Account, successor?: Login): Promise<void> {
    const { roster, signIns, events } = this.#options;
    const { id, kind, inKeychain } = account;
    const support = supportOf(kind);
    await signIns.close(account);
    if (inKeychain && support.logoutArgs) {
      const env = await this.#environmentOf(caller, asLogin(account));
      await runProgram(byKind(PROVIDERS, kind).findProgram(env), support.logoutArgs, { env }).catch((error) =>
        log(`cannot sign account ${id} out`, error),
      );
    }
    emptyHome(roster.homeOf(account), support);
    roster.remove(account, successor);
    events.append('account.removed', { accountId: id, kind });
  }

  async #environmentOf(caller: Caller, { kind, account }: Login): Promise<Environment> {
    const { home, roster } = this.#options;
    const env = sessionEnvironment(await caller.environment(), home);
    return account ? changed(env, variablesFor(roster.homeOf(account), supportOf(kind))) : env;
  }
}
