// Puts sessions away, on the stash, in the archive or among the closed, and brings them back.
import { randomUUID } from 'node:crypto';
import { atTime } from '../base/clock.ts';
import { MaestroError } from '../base/errors.ts';
import type { Unsubscribe } from '../base/listeners.ts';
import { log } from '../base/log.ts';
import type { Caller } from './caller.ts';
import { assertRoomFor, assertRoomUnder, heightOf } from './limits.ts';
import { type Closing, PUT_AWAY, type Shelf } from './model.ts';
import { withdrawNotice } from './notices.ts';
import type { Processes } from './processes/processes.ts';
import type { Session } from './session.ts';
import type { SessionsOptions } from './sessions.ts';
import type { Released } from './worktrees/worktrees.ts';

export interface ShelveRequest {
  shelf: Exclude<Shelf, 'live'>;
  force?: boolean;
  instant?: boolean;
  /** The worktrees whose work may be lost. */
  discard?: string[];
  purge?: boolean;
}

export interface Shelved extends Partial<Released> {
  /** Children first. None yet, if it has been put off. */
  ids: string[];
  afterTurn?: boolean;
  closesAt?: number;
}

const NONE: Released = { removed: [], kept: [] };

const childrenFirst = ([root, ...below]: Session[]): Session[] => {
  const under = (parent: Session): Session[] => [
    ...below.filter(({ record }) => record.parentId === parent.id).flatMap(under),
    parent,
  ];
  return root ? under(root) : [];
};

/** The turn in which the `asker` has asked does not count. */
const isBusy = (session: Session, asker: Session | undefined): boolean =>
  session.record.shelf === 'live' && (session === asker ? session.turns.queue.length > 0 : session.turns.hasOpen);

const isInTurn = (session: Session | undefined): boolean => (session?.turns.inState('running').length ?? 0) > 0;

/** Before a swap: keeps the outgoing conversation as a closed session, which `reopen` puts beside this one. */
export function entomb({ tree, settings }: SessionsOptions, { record, usage, cwd }: Session): void {
  const { title, spec, details, parentId, opener, depth, createdAt, baseCommit, windowId, confined } = record;
  const kept = { title, details, parentId, opener, depth, createdAt, baseCommit, windowId, confined, usage };
  if (!settings.get('sessions.recovery')) return;
  try {
    tree.add({ ...kept, id: randomUUID(), spec: { ...spec, cwd }, shelf: 'closed', shelvedAt: Date.now() });
  } catch (error) {
    // The swap goes on, and `resume` still finds the conversation.
    log(`cannot keep the conversation of ${record.id} among the closed`, error);
  }
}

export class Shelves {
  readonly #options: SessionsOptions;
  readonly #processes: Processes;
  /** Those whose programs are still ending, or whose worktrees are being removed or made again. */
  readonly #moving = new Map<Session, Promise<unknown>>();
  readonly #putOff = new Map<Session, Unsubscribe>();

  constructor(options: SessionsOptions, processes: Processes) {
    this.#options = options;
    this.#processes = processes;
  }

  /** Takes up the closings that an earlier daemon had put off. */
  recover(): void {
    for (const session of this.#options.tree.live) this.#followClosing(session);
  }

  async shelve(caller: Caller, root: Session, request: ShelveRequest): Promise<Shelved> {
    const { tree, rights, settings, worktrees } = this.#options;
    const { shelf, force, instant, discard = [], purge } = request;
    if (purge) rights.assertPower(caller, 'erase sessions for good');
    await this.#settled(root);
    // A crash may have cut the first call short.
    if (root.record.shelf === shelf && !purge && discard.length === 0)
      return this.#clearUp(caller, tree.subtree(root), [], { shelf, discard });
    this.#assertAtRest(caller, root, force);
    if (shelf !== 'stashed') await worktrees.assertDiscardable(caller, tree.subtree(root), discard);
    if (shelf !== 'stashed' && !force && discard.length === 0) await this.#assertNothingAtRisk(caller, root);
    await this.#settled(root);
    // Asking git has taken time, in which work may have begun.
    this.#assertAtRest(caller, root, force);

    const self = tree.subtree(root).find((session) => session === caller.session);
    const afterTurn = !instant && isInTurn(self);
    const counts = !instant && shelf !== 'closed' && root.record.shelf === 'live';
    const seconds = counts ? settings.getOrDefault('sessions.closeCountdownSeconds') : 0;
    const closing = {
      shelf,
      force,
      discard,
      purge: purge || (shelf === 'closed' && !settings.get('sessions.recovery')),
    };
    if (!afterTurn && !seconds) return this.#putAway(caller, root, closing);
    const closesAt = seconds ? Date.now() + seconds * 1000 : undefined;
    root.change({ closing: { ...closing, closesAt, afterTurnOf: afterTurn ? self?.id : undefined } });
    this.#followClosing(root);
    return { ids: [], afterTurn: afterTurn || undefined, closesAt };
  }

  /** Resolves with the sessions, the root first. They are dormant until they are used. */
  async restore(caller: Caller, root: Session): Promise<Session[]> {
    const { tree, worktrees, windows } = this.#options;
    await this.#settled(root);
    const sessions = tree.subtree(root);
    if (root.record.shelf === 'live') {
      this.#callOff(root);
      return sessions;
    }
    this.#assertRestorable(caller, sessions);
    await this.#whileMoving(sessions, async () => {
      await worktrees.restore(caller, sessions);
      const parent = this.#assertRestorable(caller, sessions);
      const windowId = parent ? parent.record.windowId : windows.existing(root.record.windowId);
      tree.move(sessions, 'live', (session) => ({
        windowId,
        usage: undefined,
        ...(session === root && { parentId: parent?.id }),
      }));
      for (const session of sessions) session.restored();
    });
    return sessions;
  }

  /** The root of what was closed last, among what the caller may manage. */
  lastClosed(caller: Caller): Session {
    const { tree, rights } = this.#options;
    const last = tree.listed('closed').find((session) => rights.can(caller, 'manage', session));
    if (last) return last;
    throw new MaestroError('not_found', 'No session has been deleted. "unarchive" restores an archived one.');
  }

  #assertAtRest(caller: Caller, root: Session, force?: boolean): void {
    const busy = this.#options.tree.subtree(root).filter((session) => isBusy(session, caller.session));
    if (force || busy.length === 0) return;
    const names = busy.map(({ name, status }) => `${name} (${status})`).join(', ');
    throw new MaestroError('busy', `Work is under way in ${names}. Wait for it, or use "force".`);
  }

  async #assertNothingAtRisk(caller: Caller, root: Session): Promise<void> {
    const { tree, worktrees } = this.#options;
    const atRisk = await worktrees.workAtRisk(caller, tree.subtree(root));
    if (atRisk.length === 0) return;
    const ways =
      '"merge" brings back what git can track, "force" keeps the worktree, and "discard" with its branch throws it away.';
    throw new MaestroError('work_at_risk', `${atRisk.join(' ')} ${ways}`);
  }

  /** Gives the parent that they will go under. */
  #assertRestorable(caller: Caller, sessions: Session[]): Session | undefined {
    const { tree, settings } = this.#options;
    for (const { name, record } of sessions) {
      const { conversationId } = record.details;
      const holder =
        conversationId && tree.live.find((other) => other.record.details.conversationId === conversationId);
      if (holder) throw new MaestroError('busy', `The conversation of ${name} goes on in session ${holder.name}.`);
    }
    const parent = tree.liveById(sessions[0]?.record.parentId);
    // A mistake in the settings must not keep the owner from their sessions.
    if (caller.role !== 'owner' || !settings.problem) assertRoomFor(this.#options, sessions.length);
    if (caller.role === 'session') assertRoomUnder(this.#options, caller.session);
    // The parent may have been moved down since. Then they go to the top level.
    const fits = tree.levelOf(parent) + heightOf(sessions) <= settings.getOrDefault('limits.depth');
    return fits ? parent : undefined;
  }

  async #putAway(caller: Caller | undefined, root: Session, closing: Closing): Promise<Shelved> {
    const { tree, events } = this.#options;
    const { shelf } = closing;
    const sessions = tree.subtree(root);
    const live = childrenFirst(sessions).filter(({ record }) => record.shelf === 'live');
    const cutShort = live.flatMap(({ turns }) => turns.checkpoint.watchers ?? []);
    for (const session of live) session.refresh();
    tree.move(sessions, shelf, ({ usage }) => ({
      usage,
      closing: undefined,
      snoozedUntil: undefined,
      override: undefined,
    }));
    for (const session of sessions) this.#followClosing(session);
    const cleared = this.#clearUp(caller, sessions, live, closing);
    for (const { id: sessionId } of childrenFirst(sessions)) events.append(`session.${shelf}`, { sessionId });
    // The caller knows how those turns have ended.
    for (const { turnId } of cutShort) withdrawNotice(caller?.session, 'result', turnId);
    return cleared;
  }

  /** Ends the programs of those that were `live`, and then all else that the sessions have left. */
  #clearUp(
    caller: Caller | undefined,
    sessions: Session[],
    live: Session[],
    { shelf, discard, purge }: Closing,
  ): Promise<Shelved> {
    const { tree, worktrees } = this.#options;
    const ids = childrenFirst(sessions).map(({ id }) => id);
    const why = `The session was ${PUT_AWAY[shelf].word}.`;
    return this.#whileMoving(sessions, async () => {
      await this.#processes.closing(sessions, () => Promise.all(live.map((session) => session.stop(why))));
      const { removed, kept } = shelf === 'stashed' ? NONE : await worktrees.release(caller, sessions, discard);
      for (const session of sessions) session.unload();
      if (purge) tree.erase(sessions);
      return { ids, ...(removed.length > 0 && { removed }), ...(kept.length > 0 && { kept }) };
    });
  }

  #followClosing(root: Session): void {
    const { tree } = this.#options;
    const { closing } = root.record;
    this.#putOff.get(root)?.();
    this.#putOff.delete(root);
    if (!closing) return;
    const asker = tree.liveById(closing.afterTurnOf);
    const check = (): void => {
      if (root.record.closing !== closing) return;
      // Work that has been given since is not to be cut short.
      if (!closing.force && tree.subtree(root).some((each) => isBusy(each, asker))) this.#callOff(root);
      else if (!isInTurn(asker) && Date.now() >= (closing.closesAt ?? 0)) {
        root.record.closing = undefined;
        this.#putAway(undefined, root, closing).catch((error) => log(`cannot close ${root.id}`, error));
      }
    };
    const stops = [tree.changed.add(() => queueMicrotask(check)), atTime(closing.closesAt ?? 0, check)];
    this.#putOff.set(root, () => {
      for (const stop of stops) stop();
    });
  }

  #callOff(root: Session): void {
    root.amend({ closing: undefined });
    this.#followClosing(root);
  }

  async #settled(root: Session): Promise<void> {
    const pending = (): Promise<unknown>[] =>
      this.#options.tree.subtree(root).flatMap((session) => this.#moving.get(session) ?? []);
    while (pending().length > 0) await Promise.allSettled(pending());
    if (!this.#options.tree.byId(root.id)) throw new MaestroError('not_found', `Session ${root.name} was erased.`);
  }

  #whileMoving<Result>(sessions: Session[], work: () => Promise<Result>): Promise<Result> {
    const moving = work().finally(() => {
      for (const session of sessions) this.#moving.delete(session);
    });
    for (const session of sessions) this.#moving.set(session, moving);
    return moving;
  }
}
