// The life of sessions: open, send, wake, and picking them up again after a restart.
import { randomUUID } from 'node:crypto';
import { MaestroError } from '../base/errors.ts';
import { headCommit } from '../base/git.ts';
import type { Environment } from '../base/home.ts';
import { warn } from '../base/log.ts';
import type { Mode } from '../base/modes.ts';
import type { Accounts } from './accounts/accounts.ts';
import { agentOf, type Caller, folderNamed, senderOf } from './caller.ts';
import { programOf, sessionIdOfTerminal } from './launcher.ts';
import { assertRoomFor, assertRoomUnder } from './limits.ts';
import { assertSize, compactMessage, composeMessage, titleFrom } from './messages.ts';
import type { CallKey, LaunchSpec, SessionRecord } from './model.ts';
import type { Parts } from './parts.ts';
import { byKind, PROVIDERS } from './providers/index.ts';
import type { Provider } from './providers/provider.ts';
import type { Session } from './session.ts';
import type { HostLink } from './terminal/host-link.ts';
import type { Tree } from './tree.ts';
import type { NewTurn } from './turns.ts';
import { recordedIdOf, type Windows } from './windows.ts';
import type { Worktrees } from './worktrees/worktrees.ts';

export interface SessionsOptions extends Parts {
  accounts: Accounts;
  worktrees: Worktrees;
  windows: Windows;
}

export interface OpenRequest extends Omit<LaunchSpec, 'cwd'> {
  cwd?: string;
  prompt?: string;
  title?: string;
  parent?: Session;
  trust?: boolean;
  notify?: boolean;
  worktree?: boolean;
  run?: Pick<SessionRecord, 'runId' | 'confined' | 'grants'>;
  /** Default: a new one. */
  sessionId?: string;
  branch?: string;
  key?: CallKey;
}

export interface SendRequest {
  text: string;
  enter?: boolean;
  force?: boolean;
  steer?: boolean;
  notify?: boolean;
  key?: CallKey;
}

export interface CompactRequest {
  instructions?: string;
  thenSend?: string;
  key?: CallKey;
}

/** The key under which a session's first prompt is recorded. A caller's keys all have a colon. */
const FIRST_PROMPT = { name: 'first prompt' };
/** Stands for the model that the user's own agent would choose, which is what leaving it out does. */
const USERS_MODEL = '@user';

export const modelOf = (model: string | undefined): string | undefined => (model === USERS_MODEL ? undefined : model);

const openerOf = ({ role, session }: Caller): Session | undefined => (role === 'session' ? session : undefined);

const sentBy = (caller: Caller): NewTurn => ({ from: senderOf(caller), role: caller.role });

/** A crash between storing a turn and starting its session ends the turn unsent. A repeat of the call sends it after all. */
function wasLost({ turns }: Session, turnId: string): boolean {
  const turn = turns.get(turnId);
  return !turn?.delivered && turn?.ending?.outcome === 'interrupted';
}

/** The session that `notify` stands for. */
function receiverOf(caller: Caller, target?: Session): string {
  const receiver = agentOf(caller);
  if (receiver && receiver !== target) return receiver.id;
  const problem = receiver
    ? 'A session is not told of its own results'
    : 'Only an agent that maestro launched can be sent a message';
  throw new MaestroError('invalid_input', `${problem}, so leave "notify" out${receiver ? '' : ' and use "wait"'}.`);
}

export function assertSameCall(key: CallKey, digest: string | undefined): void {
  if (key.digest === digest) return;
  throw new MaestroError(
    'invalid_input',
    'That key was used before with other arguments. Give each new call a new key.',
  );
}

export function assertSupported(provider: Provider, { model, effort, mode }: Partial<LaunchSpec>): void {
  const [field] = Object.entries({ model, effort, mode }).find(([, value]) => value !== undefined) ?? [];
  if (!provider.agent && field) {
    throw new MaestroError('invalid_input', `A ${provider.kind} has no ${field}. Choose an agent with "kind".`);
  }
  const efforts = provider.agent?.efforts;
  if (effort && efforts && !efforts.includes(effort)) {
    throw new MaestroError(
      'invalid_input',
      `${provider.kind} has no effort "${effort}". It has: ${efforts.join(', ')}.`,
    );
  }
}

export class Sessions {
  readonly #options: SessionsOptions;
  readonly #tree: Tree;

  constructor(options: SessionsOptions) {
    this.#options = options;
    this.#tree = options.tree;
  }

  async open(caller: Caller, request: OpenRequest): Promise<{ session: Session; turnId?: string }> {
    const provider = byKind(PROVIDERS, request.kind);
    const { prompt, key } = request;
    const message =
      prompt === undefined ? undefined : composeMessage(prompt, caller, provider.agent, this.#options.settings);
    const env = await caller.environment();
    const earlier = (): Session | undefined => {
      const found = key && this.#tree.live.find(({ record }) => record.key?.name === key.name);
      if (found) assertSameCall(key, found.record.key?.digest);
      return found;
    };
    const start = async (): Promise<Session> => {
      const cwd = this.#folderFor(caller, request.cwd ?? '.', env);
      const { worktree, branch, title, sessionId = randomUUID() } = request;
      // Nothing waits in here until the session is stored, so two calls with one key cannot both create it.
      const create = async (folder: string): Promise<Session> =>
        earlier() ?? this.#create(caller, provider, { ...request, sessionId, cwd: folder }, env);
      if (!worktree && !branch) return create(cwd);
      // A refusal must not wait for the worktree and its set-up.
      this.#admit(caller, provider, request, env);
      return this.#options.worktrees.opening(caller, { sessionId, cwd, branch, title, key }, create);
    };
    const session = earlier() ?? (await start());
    let turnId = session.turns.byKey(FIRST_PROMPT.name)?.id;
    if (!session.running && !session.gone && (!turnId || wasLost(session, turnId))) {
      turnId =
        message && session.enqueue({ ...sentBy(caller), message, key: FIRST_PROMPT }, session.record.notifies).id;
      await session.start(() => this.#options.launcher.prepare(session, env));
      // The agent is still starting, so it has committed nothing yet.
      const baseCommit = provider.agent && (await headCommit(session.cwd, env));
      if (baseCommit) session.amend({ baseCommit });
    }
    return { session, turnId };
  }

  /** Resolves with the turn's id once it is recorded and the session is awake. */
  async send(caller: Caller, session: Session, request: SendRequest): Promise<string> {
    const { text, enter, force, steer = force, notify, key } = request;
    const { provider, process, record } = session;
    const message = composeMessage(text, caller, process?.agent ?? provider.agent, this.#options.settings);
    const followsIt = record.notifies !== undefined && record.notifies === caller.session?.id;
    const watcher = (notify ?? followsIt) ? receiverOf(caller, session) : undefined;
    const turn = {
      message: enter === false ? { ...message, staged: true } : message,
      key,
      first: steer,
      steer,
      stash: force,
    };
    const turnId = await this.#queue(caller, session, { ...turn, guest: process?.stance.guest }, watcher);
    if (provider.agent && !record.details.title && !message.command && !message.compact) session.learn({ title: text });
    return turnId;
  }

  /** Queues the compaction and, right behind it, the follow-up. */
  async compact(
    caller: Caller,
    session: Session,
    request: CompactRequest,
  ): Promise<{ turnId: string; followupId?: string }> {
    const { instructions = '', thenSend, key } = request;
    const { agent } = session.provider;
    const { settings } = this.#options;
    if (!agent)
      throw new MaestroError('invalid_input', `Session ${session.name} is a shell, which has nothing to compact.`);
    assertSize(instructions, settings);
    const followup = thenSend === undefined ? undefined : composeMessage(thenSend, caller, agent, settings);
    // An agent that compacts itself is short of room, so nothing else may go first.
    const first = session === caller.session;
    const [turnId, followupId] = await Promise.all([
      this.#queue(caller, session, { message: compactMessage(instructions, agent), key, first }),
      followup &&
        this.#queue(
          caller,
          session,
          { message: followup, key: key && { name: `after ${key.name}` }, first },
          first || session.record.notifies === caller.session?.id ? session.record.notifies : undefined,
        ),
    ]);
    return { turnId, followupId };
  }

  /** Starts a dormant session, with the caller's environment. */
  async wake(caller: Caller, session: Session): Promise<void> {
    if (!session.running) this.assertRoomToRun(session.provider);
    await session.start(async () => this.#options.launcher.prepare(session, await caller.environment()));
  }

  async recover(host: HostLink): Promise<void> {
    await Promise.all(this.#tree.live.map((session) => session.recover(host)));
    for (const id of host.greeting.terminals.filter((terminal) => !host.followers.has(terminal))) {
      const session = this.#tree.byId(sessionIdOfTerminal(id));
      if (session && !session.turns.damaged) host.tell('remove', { id });
      else warn(`Terminal ${id} is missing from the stored state and was left running. "daemon stop --all" ends it.`);
    }
  }

  assertRoomToRun(provider: Provider): void {
    if (!provider.agent) return;
    const count = this.#tree.live.filter((session) => session.provider.agent && session.running).length + 1;
    this.#options.settings.enforce('limits.agents', count, `That would make ${count} running agents`, 'Archive some');
  }

  async #queue(caller: Caller, session: Session, turn: NewTurn, watcher?: string): Promise<string> {
    const earlier = turn.key && session.turns.byKey(turn.key.name);
    if (earlier && turn.key) assertSameCall(turn.key, earlier.digest);
    if (earlier && (session.running || !wasLost(session, earlier.id))) return earlier.id;
    const { settings, launcher } = this.#options;
    session.assertNotGone();
    const queued = session.turns.inState('queued').length + 1;
    settings.enforce('limits.queuedMessages', queued, `That would queue ${queued} messages`, 'Wait for the session');
    if (!session.running) this.assertRoomToRun(session.provider);
    const { id } = session.enqueue({ ...sentBy(caller), ...turn }, watcher);
    if (!session.running) await session.start(async () => launcher.prepare(session, await caller.environment()));
    return id;
  }

  #folderFor(caller: Caller, given: string, env: Environment): string {
    const cwd = folderNamed(given, caller, env);
    this.#options.rights.assertWorkspace(caller, cwd);
    return cwd;
  }

  /** Refuses what cannot be opened, and gives what follows from the caller's rights and place. */
  #admit(caller: Caller, provider: Provider, request: OpenRequest, env: Environment): { mode?: Mode; depth: number } {
    const { rights, settings } = this.#options;
    const { parent } = request;
    assertSupported(provider, request);
    const mode = rights.modeFor(caller, provider, request.mode);
    programOf(provider, request, env);
    parent?.assertNotGone();
    if (request.notify) receiverOf(caller);
    const opener = openerOf(caller);
    const depth = Math.max(this.#tree.levelOf(parent), opener?.record.depth ?? 0) + 1;
    settings.enforce('limits.depth', depth, `The session would be ${depth} levels deep`, 'Do the work in this session');
    for (const above of [parent, opener]) assertRoomUnder(this.#options, above);
    assertRoomFor(this.#options, 1);
    this.assertRoomToRun(provider);
    return { mode, depth };
  }

  #create(
    caller: Caller,
    provider: Provider,
    request: OpenRequest & { sessionId: string; cwd: string },
    env: Environment,
  ): Session {
    const { trust, events, accounts, windows, worktrees } = this.#options;
    const { kind, cwd, effort, title, prompt, parent, key } = request;
    const { mode, depth } = this.#admit(caller, provider, request, env);
    worktrees.assertUsable(cwd);
    const account = accounts.choose(caller, provider, request.account, { model: modelOf(request.model), effort });

    if (request.trust !== undefined && caller.role === 'owner') trust.set(cwd, request.trust);
    const neighbour = parent ?? caller.session;
    const session = this.#tree.add({
      id: request.sessionId,
      title,
      spec: {
        kind,
        cwd,
        effort,
        mode,
        model: modelOf(request.model),
        account,
        login: request.login,
        program: request.program,
      },
      details: provider.agent && prompt && !prompt.startsWith('/') ? { title: titleFrom(prompt) } : {},
      notifies: request.notify ? receiverOf(caller) : undefined,
      parentId: parent?.id,
      windowId: neighbour ? windows.existing(neighbour.record.windowId) : recordedIdOf(windows.find()),
      opener: { role: caller.role, sessionId: openerOf(caller)?.id },
      depth,
      key,
      createdAt: Date.now(),
      shelf: 'live',
      confined: caller.session?.record.confined,
      ...request.run,
    });
    events.append('session.opened', { sessionId: session.id, kind, parentId: parent?.id });
    return session;
  }
}
