// Replaces the agent of a session, which keeps its id, its place, its children and its queue.
//
// A swap is a turn in the session's queue. So it waits for the running turn, holds later messages back for the
// successor, and survives a restart of the daemon, as any message does.
import { isUtf8 } from 'node:buffer';
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { MaestroError, messageOf } from '../base/errors.ts';
import type { Environment } from '../base/home.ts';
import { log } from '../base/log.ts';
import { isWider, type Mode } from '../base/modes.ts';
import { type Caller, senderOf } from './caller.ts';
import { swapAwaitsComposer } from './courier.ts';
import { cutShort } from './cut-short.ts';
import { changed, sessionEnvironment } from './environment.ts';
import { assertSize, cleanText, withoutMentions } from './messages.ts';
import type { CallKey, Details, LaunchSpec } from './model.ts';
import handoffPrompt from './prompts/handoff.md';
import handoffRequest from './prompts/handoff-request.md';
import { byKind, PROVIDERS } from './providers/index.ts';
import type { Session } from './session.ts';
import { assertSameCall, assertSupported, modelOf, type Sessions, type SessionsOptions } from './sessions.ts';
import { entomb } from './shelves.ts';
import type { Turn } from './turns.ts';

export interface SwapRequest extends Pick<LaunchSpec, 'model' | 'effort' | 'mode' | 'account'> {
  to?: string;
  resume?: string;
  handoff?: string;
  handoffAuto?: boolean;
  include?: string;
  force?: boolean;
  key?: CallKey;
}

/** The sender of a swap that follows a limit. */
const MOVER = 'maestro';

const handoffKey = (swapTurnId: string): string => `handoff of ${swapTurnId}`;

/** One agent's default must not switch another's guards off. */
const modeInEffect = ({ mode, record }: Session): Mode | undefined => (mode === 'full' ? record.spec.mode : mode);

const isSameConversation = (before: Details, after: Details): boolean =>
  before.conversationId !== undefined && before.conversationId === after.conversationId;

export class Swaps {
  readonly #options: SessionsOptions;
  readonly #sessions: Sessions;
  readonly #underWay = new Map<Session, Promise<void>>();

  constructor(options: SessionsOptions, sessions: Sessions) {
    this.#options = options;
    this.#sessions = sessions;
    options.tree.changed.add((session) => {
      const { process } = session;
      if (process?.following) this.#swapIfDue(session, () => process.environment());
    });
  }

  /** Resolves with the swap's turn, which ends as the successor is started. */
  async request(caller: Caller, session: Session, request: SwapRequest): Promise<string> {
    const { key, force, handoffAuto, include } = request;
    const earlier = key && session.turns.byKey(key.name);
    if (earlier) {
      assertSameCall(key, earlier.digest);
      return earlier.id;
    }
    if (session.record.shelf !== 'live' || handoffAuto) session.assertNotGone();
    if (session.record.spec.login)
      throw new MaestroError('invalid_input', `Session ${session.name} only signs an account in. Open a new one.`);
    if (!session.provider.agent && handoffAuto)
      throw new MaestroError('invalid_input', 'A shell cannot write a handoff.');
    this.#options.launcher.saveSettings(session);
    const { spec, details } = this.#successorOf(caller, session, request);
    const text = request.handoff === undefined ? '' : this.#readHandoff(caller, request.handoff);
    const env = await (session.process?.environment() ?? caller.environment());
    if (!session.running || !session.provider.agent) this.#sessions.assertRoomToRun(byKind(PROVIDERS, spec.kind));
    const own = session === caller.session;
    this.#assertCanStart(spec, details, env);
    if (!force) await assertAtRest(session, own, isSameConversation(session.record.details, details));
    if (session.turns.queue.some(({ swap }) => swap))
      throw new MaestroError('busy', `Session ${session.name} is being swapped already.`);

    const sender = { from: senderOf(caller), role: caller.role, first: true };
    let handoffTurn: string | undefined;
    if (handoffAuto) {
      const asked = [handoffRequest.trim(), include && `Also: ${withoutMentions(cleanText(include))}`]
        .filter(Boolean)
        .join('\n\n');
      assertSize(asked, this.#options.settings);
      handoffTurn = session.enqueue({ ...sender, message: { text: asked }, stash: force }).id;
    }
    const swap = {
      spec,
      details,
      previous: session.record.details.conversationId,
      handoffTurn,
      now: force && !own && !handoffAuto,
    };
    const { id } = session.enqueue({ ...sender, key, message: { text }, swap, stash: force });
    if (handoffAuto) await session.start(() => this.#options.launcher.prepare(session, env));
    else this.#swapIfDue(session, async () => env);
    // A dialog of the outgoing agent's would end the caller's wait before a swap that is due has happened.
    await this.#underWay.get(session)?.catch((error) => Promise.reject(this.failedStart(session, messageOf(error))));
    return id;
  }

  /** Carries the conversation over to another account, where the turn that a limit cut short goes on. */
  moveAfterLimit(session: Session, account: string | undefined): void {
    const { spec, details } = session.record;
    const { conversationId, transcript, title } = details;
    const swap = {
      spec: { ...spec, cwd: session.cwd, mode: modeInEffect(session), account },
      details: { conversationId, transcript, title },
      previous: conversationId,
    };
    session.enqueue({ from: MOVER, first: true, message: { text: '' }, swap });
  }

  failedStart({ record, provider, turns }: Session, cause = turns.checkpoint.exit?.screen ?? ''): MaestroError {
    const earlier = record.earlier?.at(-1)?.details.conversationId;
    const wayBack = earlier ? ` Swap with resume ${earlier} to go back.` : '';
    return new MaestroError('program_failed', `${provider.kind} did not start.${wayBack}\n${cause}`.trim());
  }

  /** The successor's first turn, if the swap has given it one. */
  firstTurnAfter({ turns }: Session, swapTurnId: string): string | undefined {
    return turns.byKey(handoffKey(swapTurnId))?.id;
  }

  #successorOf(caller: Caller, session: Session, request: SwapRequest): { spec: LaunchSpec; details: Details } {
    const { record, provider: outgoing } = session;
    const { account, handoff, handoffAuto, to = outgoing.kind } = request;
    const changesOnlyAccount = account !== undefined && to === outgoing.kind && !handoff && !handoffAuto;
    const { resume = changesOnlyAccount ? record.details.conversationId : undefined } = request;
    const conversations = [...(record.earlier ?? []), { kind: outgoing.kind, details: record.details }];
    const known = conversations.findLast(({ details }) => resume && details.conversationId === resume);
    const provider = byKind(PROVIDERS, request.to ?? known?.kind ?? outgoing.kind);
    const { kind } = provider;
    if (!provider.agent) throw new MaestroError('invalid_input', 'Name the agent that is to take over with "to".');
    if (known && known.kind !== kind)
      throw new MaestroError(
        'invalid_input',
        `That conversation is ${known.kind}'s, so ${kind} cannot resume it. Use a handoff.`,
      );
    const holder = this.#options.tree.live.find(
      (other) => resume && other !== session && other.running && other.record.details.conversationId === resume,
    );
    if (holder)
      throw new MaestroError('busy', `That conversation is open in session ${holder.name}. Archive that first.`);
    assertSupported(provider, request);
    const kept = kind === outgoing.kind ? record.spec : undefined;
    const wanted = {
      model: request.model === undefined ? kept?.model : modelOf(request.model),
      effort: request.effort ?? kept?.effort,
    };
    const spec = {
      kind,
      cwd: session.cwd,
      ...wanted,
      mode: this.#options.rights.modeFor(caller, provider, request.mode ?? this.#modeKept(caller, session)),
      account:
        kept && account === undefined ? kept.account : this.#options.accounts.choose(caller, provider, account, wanted),
    };
    const { conversationId = resume, transcript, title, spentUsd } = known?.details ?? {};
    return { spec, details: { conversationId, transcript, title, spentUsd } };
  }

  /** What would stop the successor must be found while the outgoing agent still runs. */
  #assertCanStart(spec: LaunchSpec, { conversationId: id, transcript }: Details, openers: Environment): void {
    const { accounts, home } = this.#options;
    byKind(PROVIDERS, spec.kind).findProgram(openers);
    const users = sessionEnvironment(openers, home);
    const env = changed(users, accounts.prepare(spec, users)?.variables);
    // A conversation that never reached the disk starts afresh.
    if (!id || (transcript && !existsSync(transcript))) return;
    if (byKind(PROVIDERS, spec.kind).agent?.findsConversation?.({ id, transcript }, env) !== false) return;
    throw new MaestroError(
      'not_found',
      `${spec.kind} has no conversation "${id}", so nothing was swapped. "list" with "full" shows each agentSessionId.`,
    );
  }

  /** The user's own setting for another agent may be wider, so the mode in effect is carried over. */
  #modeKept(caller: Caller, session: Session): Mode | undefined {
    const { provider, mode } = session;
    if (!provider.agent) return undefined;
    if (caller.role === 'owner') return modeInEffect(session);
    const ceiling = this.#options.rights.ceilingOf(caller);
    return isWider(mode ?? 'ask', ceiling) ? ceiling : (mode ?? 'ask');
  }

  #readHandoff(caller: Caller, given: string): string {
    const path = resolve(caller.cwd, given);
    const file = statSync(path, { throwIfNoEntry: false });
    const refusal = (problem: string): MaestroError =>
      new MaestroError('invalid_input', `The handoff ${path} ${problem}.`);
    if (!file?.isFile()) throw refusal(file ? 'is not a file' : 'does not exist');
    this.#options.rights.assertWorkspace(caller, realpathSync(path));
    this.#options.settings.enforce(
      'limits.messageBytes',
      file.size,
      `The handoff has ${file.size} bytes`,
      'Shorten it',
    );
    const bytes = readFileSync(path);
    if (!isUtf8(bytes) || bytes.includes(0)) throw refusal('is not UTF-8 text');
    const text = cleanText(bytes.toString()).trim();
    if (!text) throw refusal('is empty');
    return caller.role === 'owner' ? text : withoutMentions(text);
  }

  #swapIfDue(session: Session, environment: () => Promise<Environment>): void {
    const { turns, process } = session;
    const turn = turns.queue.find(({ swap }, index) => swap && (swap.now || index === 0));
    const working = turns.inState('sent', 'running').length > 0 || process?.stance.activity === 'working';
    if (!turn?.swap || this.#underWay.has(session) || (working && !turn.swap.now)) return;
    if (swapAwaitsComposer(turn, process)) return;
    const swapping = this.#swap(session, turn, turn.swap, environment).finally(() => this.#underWay.delete(session));
    this.#underWay.set(session, swapping);
    swapping.catch((error) => log(`cannot swap session ${session.id}`, error));
  }

  async #swap(
    session: Session,
    { id, from, role, message }: Turn,
    { spec, details, handoffTurn }: NonNullable<Turn['swap']>,
    environment: () => Promise<Environment>,
  ): Promise<void> {
    const { turns, record } = session;
    const env = await environment();
    session.refresh();
    const written = handoffTurn ? turns.resultOf(handoffTurn) : undefined;
    const giveUp = (text: string): void => {
      turns.end(
        turns.queue.filter((turn) => turn.id === id),
        { outcome: 'failed', text },
      );
      // Else the same move would be tried again at once.
      if (from === MOVER)
        turns.end(
          cutShort(turns),
          { outcome: 'failed', text: `${session.process?.stance.limit ?? ''} ${text}`.trim() },
          true,
        );
      session.queueChanged();
    };
    if (handoffTurn && (written?.outcome !== 'completed' || !written.text.trim()))
      return giveUp(
        `The agent wrote no handoff, so it stays. Its turn was ${written?.outcome}. ${written?.text}`.trim(),
      );
    try {
      this.#assertCanStart(spec, details, env);
    } catch (error) {
      return giveUp(`The agent stays, since its successor cannot start. ${messageOf(error)}`);
    }
    const text = written ? `${handoffPrompt.trim()}\n\n${withoutMentions(cleanText(written.text))}` : message?.text;
    const change = (): void => {
      const before = { ...record.details, spentUsd: session.usage?.costUsd ?? record.details.spentUsd };
      session.amend({ details: before });
      const { kind, agent } = session.provider;
      const others = (record.earlier ?? []).filter((each) => each.details.conversationId !== details.conversationId);
      const putAside = before.conversationId && before.conversationId !== details.conversationId;
      if (putAside) entomb(this.#options, session);
      session.amend({
        spec,
        details: { title: before.title, ...details },
        earlier: putAside ? [...others, { kind, details: before }] : others,
      });
      if (!isSameConversation(before, details)) {
        turns.checkpoint.usage = undefined;
        turns.end(cutShort(turns), { outcome: 'interrupted', text: 'The session was swapped.' }, true);
      }
      // A command was meant for the program that has gone, and a shell's must not become a prompt.
      const stale = turns.queue.filter(
        (turn) => !turn.swap && (!agent || turn.message?.command || turn.message?.compact),
      );
      turns.end(stale, { outcome: 'dropped', text: 'The session was swapped.' });
      if (text)
        session.enqueue({ message: { text }, key: { name: handoffKey(id) }, from, role, first: true }, record.notifies);
      turns.endQuietly(id, { outcome: 'completed', text: '' }, true);
      this.#options.events.append('session.swapped', {
        sessionId: session.id,
        kind: spec.kind,
        accountId: spec.account,
      });
    };
    await session.restart('The session was swapped.', change, () => this.#options.launcher.prepare(session, env));
  }
}

/** A session that swaps itself is in a turn, and the swap waits for its end. */
async function assertAtRest(session: Session, own: boolean, keepsConversation: boolean): Promise<void> {
  const { process, turns, name, status } = session;
  const refusal = (why: string): MaestroError =>
    new MaestroError('busy', `Session ${name} ${why}, or swap with "force".`);
  const composer =
    process?.state.touched && process.provider.readComposer(await process.screen(), process.state.tracker);
  if (composer === 'draft') throw refusal('has a draft in its composer. Submit or clear it');
  // Work that waits for room is what a change of account is for.
  if (keepsConversation && cutShort(turns).length > 0) return;
  if (!own && (turns.hasOpen || process?.stance.activity === 'working'))
    throw refusal(`has work under way (${status}). Wait for it`);
}
