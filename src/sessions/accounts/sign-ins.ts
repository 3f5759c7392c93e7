// Sessions that sign an account in, and seeing when they have.
import { MaestroError } from '../../base/errors.ts';
import type { EventLog } from '../../base/events.ts';
import { Listeners, until } from '../../base/listeners.ts';
import { log } from '../../base/log.ts';
import type { Caller } from '../caller.ts';
import type { Parts } from '../parts.ts';
import type { Session } from '../session.ts';
import type { Sessions } from '../sessions.ts';
import type { Tree } from '../tree.ts';
import { type Account, asLogin, type Roster, supportOf } from './roster.ts';

/** The command may have more to save after the login itself. One that goes on waiting was not the one that signed in. */
const EXIT_PATIENCE_MS = 3000;

export class SignIns {
  readonly completed = new Listeners();
  /** The accounts whose session is being opened. */
  readonly opening = new Set<Account>();
  readonly #tree: Tree;
  readonly #events: EventLog;
  readonly #roster: Roster;
  readonly #sessions: Sessions;
  readonly #followed = new Set<Session>();
  readonly #settled = new WeakSet<Session>();

  constructor({ tree, events }: Parts, roster: Roster, sessions: Sessions) {
    this.#tree = tree;
    this.#events = events;
    this.#roster = roster;
    this.#sessions = sessions;
    tree.changed.add((session) => {
      const { spec, shelf } = session.record;
      if (!spec.login || shelf !== 'live' || this.#followed.has(session)) return;
      const account = roster.loginOf(spec)?.account;
      const unnoticed = session.turns.checkpoint.exit?.exitCode === 0 && !this.#settled.has(session);
      if (!account || !(session.running || unnoticed)) return;
      this.#followed.add(session);
      this.#follow(session, account)
        .catch((error) => log(`cannot follow the login in session ${session.id}`, error))
        .finally(() => this.#followed.delete(session));
    });
  }

  sessionsOf({ id }: Account): Session[] {
    return this.#tree.live.filter(({ record: { spec } }) => spec.login && spec.account === id);
  }

  /** Gives the one that is under way, if there is one. */
  async open(caller: Caller, account: Account): Promise<Session> {
    const { id, kind, nickname } = account;
    const underWay = this.sessionsOf(account).find(({ running }) => running);
    if (underWay) return underWay;
    if (this.opening.has(account)) throw new MaestroError('busy', `A login of "${nickname}" is being opened already.`);
    this.opening.add(account);
    try {
      await this.close(account);
      const request = { kind, account: id, login: true, cwd: '~', title: `login ${nickname}` };
      return (await this.#sessions.open(caller, request)).session;
    } finally {
      this.opening.delete(account);
    }
  }

  /**
   * One under which somebody has put other sessions is only stopped. `Shelves` would also end all that the command has
   * started, which may be the user's browser.
   */
  async close(account: Account): Promise<void> {
    for (const session of this.sessionsOf(account)) {
      if (this.#tree.subtree(session).length === 1) {
        this.#tree.move([session], 'archived', () => ({
          closing: undefined,
          snoozedUntil: undefined,
          override: undefined,
        }));
        this.#events.append('session.archived', { sessionId: session.id });
      }
      await session.stop('The login is over.');
      if (session.record.shelf !== 'live') session.unload();
    }
  }

  async #follow(session: Session, account: Account): Promise<void> {
    const home = this.#roster.homeOf(account);
    const hasFile = (): boolean => supportOf(account.kind).hasLoginFile(home);
    const isOver = (): boolean => !session.running;
    const written = new Listeners();
    const look = (): void => written.emit();
    // Over an earlier login, a change of the file may as well be a running agent that renews its token.
    const watches = !account.signedInAt || !hasFile();
    const watcher = watches && (await import('chokidar')).watch(home, { depth: 1, followSymlinks: false });
    if (watcher) watcher.on('all', look).on('raw', look).on('ready', look).on('error', look);
    await until([session.changed, written], () => isOver() || (watches && hasFile()));
    if (watcher) await watcher.close();
    await until([session.changed], isOver, EXIT_PATIENCE_MS);
    const succeeded = session.turns.checkpoint.exit?.exitCode === 0 || (watches && hasFile());
    if (!succeeded || !this.#roster.data.accounts.includes(account)) return;
    this.#settled.add(session);
    // It may be another person's now, and what was known of its usage was the last one's.
    const unknown = account.signedInAt && { windows: undefined, limit: undefined, used: undefined };
    Object.assign(this.#roster.standingOf(asLogin(account)), unknown);
    this.#roster.amend(account, { signedInAt: Date.now(), inKeychain: !hasFile() });
    await this.close(account);
    this.#events.append('account.signed-in', { accountId: account.id, kind: account.kind });
    this.completed.emit();
  }
}
