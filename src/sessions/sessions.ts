// The life of sessions: open, send, archive, and picking them up again after a restart.
import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { MaestroError } from '../base/errors.ts';
import type { EventLog } from '../base/events.ts';
import type { Environment } from '../base/home.ts';
import { log, warn } from '../base/log.ts';
import type { Settings } from '../base/settings.ts';
import { existingFolder, type Trust } from '../base/workspaces.ts';
import type { Caller } from './caller.ts';
import { type Launcher, sessionIdOfTerminal } from './launcher.ts';
import { composeMessage } from './messages.ts';
import type { CallKey, LaunchSpec } from './model.ts';
import { byKind, PROVIDERS } from './providers/index.ts';
import type { Provider } from './providers/provider.ts';
import type { Rights } from './rights.ts';
import type { Session } from './session.ts';
import type { HostLink } from './terminal/host-link.ts';
import type { Tree } from './tree.ts';

export interface SessionsOptions {
  tree: Tree;
  rights: Rights;
  launcher: Launcher;
  settings: Settings;
  trust: Trust;
  events: EventLog;
}

export interface OpenRequest extends Omit<LaunchSpec, 'cwd'> {
  cwd?: string;
  prompt?: string;
  title?: string;
  parent?: Session;
  trust?: boolean;
  key?: CallKey;
}

/** The key under which a session's first prompt is recorded. A caller's keys all have a colon. */
const FIRST_PROMPT = { name: 'first prompt' };
/** Stands for the model that the user's own agent would choose, which is what leaving it out does. */
const USERS_MODEL = '@user';

function assertSameCall(key: CallKey, digest: string | undefined): void {
  if (key.digest === digest) return;
  throw new MaestroError(
    'invalid_input',
    'That key was used before with other arguments. Give each new call a new key.',
  );
}

function assertSupported(provider: Provider, { model, effort, mode }: OpenRequest): void {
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
    const message = prompt === undefined ? undefined : composeMessage(prompt, caller, provider, this.#options.settings);
    const env = await caller.environment();
    // Nothing waits from here until the session is stored, so two calls with one key cannot both create it.
    const earlier = key && this.#tree.live.find(({ record }) => record.key?.name === key.name);
    if (earlier) assertSameCall(key, earlier.record.key?.digest);
    const session = earlier ?? this.#create(caller, provider, request, env);
    let turnId = session.turns.byKey(FIRST_PROMPT.name)?.id;
    // A crash may have come between storing the session and starting it.
    const unfinished = !session.running && !session.gone && !(turnId && session.turns.get(turnId)?.delivered);
    if (unfinished) {
      turnId = message && session.enqueue(message, FIRST_PROMPT).id;
      await session.start(() => this.#options.launcher.prepare(session, env));
    }
    return { session, turnId };
  }

  /** Resolves with the turn's id once it is recorded and the session is awake. */
  async send(caller: Caller, session: Session, text: string, key?: CallKey): Promise<string> {
    const earlier = key && session.turns.byKey(key.name);
    if (earlier) {
      assertSameCall(key, earlier.digest);
      return earlier.id;
    }
    const { settings, launcher } = this.#options;
    session.assertNotGone();
    const message = composeMessage(text, caller, session.provider, settings);
    const queued = session.turns.inState('queued').length + 1;
    settings.enforce('limits.queuedMessages', queued, `That would queue ${queued} messages`, 'Wait for the session');
    if (!session.running) this.#assertRoomToRun(session.provider);
    const { id } = session.enqueue(message, key);
    await session.start(async () => launcher.prepare(session, await caller.environment()));
    return id;
  }

  /** Resolves with the sessions that were archived, children first: none yet, if the caller's turn must end first. */
  async archive(caller: Caller, root: Session, options: { force?: boolean; instant?: boolean }): Promise<Session[]> {
    const subtree = this.#tree.subtree(root);
    if (root.record.shelf !== 'live') return subtree;
    const busy = subtree.filter((session) => session !== caller.session && session.turns.hasOpen);
    if (busy.length > 0 && !options.force) {
      const names = busy.map(({ name, status }) => `${name} (${status})`).join(', ');
      throw new MaestroError('busy', `Work is under way in ${names}. Wait for it, or archive with "force".`);
    }
    const self = subtree.find((session) => session === caller.session);
    if (self && !options.instant && self.turns.inState('running').length > 0) {
      self.record.archivesAfterTurn = root.id;
      this.#tree.save();
      this.#archiveAfterTurn(self);
      return [];
    }
    await this.#shelve(subtree);
    return subtree;
  }

  async recover(host: HostLink): Promise<void> {
    await Promise.all(this.#tree.live.map((session) => session.recover(host)));
    for (const session of this.#tree.live) if (session.record.archivesAfterTurn) this.#archiveAfterTurn(session);
    for (const id of host.greeting.terminals.filter((terminal) => !host.followers.has(terminal))) {
      if (this.#tree.byId(sessionIdOfTerminal(id))) host.tell('remove', { id });
      else warn(`Terminal ${id} belongs to no stored session and was left running. "daemon stop --all" ends it.`);
    }
  }

  #create(caller: Caller, provider: Provider, request: OpenRequest, env: Environment): Session {
    const { rights, settings, trust, events } = this.#options;
    const { kind, effort, title, parent, key } = request;
    assertSupported(provider, request);
    const mode = rights.modeFor(caller, provider, request.mode);
    const cwd = existingFolder(
      resolve(
        caller.cwd,
        (request.cwd ?? '.').replace(/^~(?=\/|$)/, () => env.HOME ?? '~'),
      ),
    );
    provider.findProgram(env);
    parent?.assertNotGone();

    const opener = caller.role === 'session' ? caller.session : undefined;
    const depth = Math.max(parent?.record.depth ?? 0, opener?.record.depth ?? 0) + 1;
    settings.enforce('limits.depth', depth, `The session would be ${depth} levels deep`, 'Do the work in this session');
    for (const above of [parent, opener]) {
      const below = this.#tree.live.filter(
        ({ record }) => above && [record.parentId, record.opener.sessionId].includes(above.id),
      );
      const count = below.length + 1;
      settings.enforce('limits.children', count, `Session ${above?.name} would have ${count} children`, 'Archive some');
    }
    const total = this.#tree.live.length + 1;
    settings.enforce('limits.sessions', total, `That would make ${total} live sessions`, 'Archive some');
    this.#assertRoomToRun(provider);

    if (request.trust !== undefined && caller.role === 'owner') trust.set(cwd, request.trust);
    const session = this.#tree.add({
      id: randomUUID(),
      title,
      spec: { kind, cwd, effort, mode, model: request.model === USERS_MODEL ? undefined : request.model },
      details: {},
      parentId: parent?.id,
      opener: { role: caller.role, sessionId: opener?.id },
      depth,
      key,
      createdAt: Date.now(),
      shelf: 'live',
    });
    events.append('session.opened', { sessionId: session.id, kind, parentId: parent?.id });
    return session;
  }

  #assertRoomToRun(provider: Provider): void {
    if (!provider.agent) return;
    const count = this.#tree.live.filter((session) => session.provider.agent && session.running).length + 1;
    this.#options.settings.enforce('limits.agents', count, `That would make ${count} running agents`, 'Archive some');
  }

  #archiveAfterTurn(session: Session): void {
    const check = (): void => {
      if (session.turns.inState('running').length > 0) return;
      unsubscribe();
      const root = this.#tree.liveById(session.record.archivesAfterTurn);
      if (root) this.#shelve(this.#tree.subtree(root)).catch((error) => log(`cannot archive ${root.id}`, error));
    };
    const unsubscribe = session.changed.add(check);
    check();
  }

  async #shelve(sessions: Session[]): Promise<void> {
    this.#tree.moveToArchive(sessions);
    const stops = sessions.map((session) => session.stop('The session was archived.'));
    for (const { id } of sessions) this.#options.events.append('session.archived', { sessionId: id });
    await Promise.all(stops);
  }
}
