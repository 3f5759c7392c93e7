// Works out who is on the other end of a connection, and what their client can bear.
import { randomUUID } from 'node:crypto';
import type { Hello } from '../base/client/contract.ts';
import { type Environment, userHome } from '../base/home.ts';
import { lineageOf } from '../base/processes.ts';
import type { Settings } from '../base/settings.ts';
import type { Caller } from '../sessions/caller.ts';
import { loginEnvironment, runsUnderAgent } from '../sessions/environment.ts';
import { ROLES, type Role } from '../sessions/model.ts';
import { TOOL_TIMEOUT_SECONDS } from '../sessions/providers/provider.ts';
import type { Session } from '../sessions/session.ts';
import { WITHHELD } from '../sessions/terminal/withheld.ts';
import type { Tree } from '../sessions/tree.ts';
import type { Tokens } from './tokens.ts';

/** Claude Code saves a result of much over 40 KB to a file and shows the model only its start. */
const AGENT_PAGE_CHARS = 30_000;
const CLI_PAGE_CHARS = 8 * 1024 * 1024;
/** Leaves a launched agent's own time limit a margin. */
const LAUNCHED_PATIENCE_MS = TOOL_TIMEOUT_SECONDS * 1000 * 0.9;

export interface Peer {
  caller: Caller;
  pageChars: number;
  patienceMs(): number;
}

/** An agent session has its own role. What runs in a shell has that of its opener or its sender, whichever may do less. */
function roleWithin({ provider, record, turns, process }: Session): Role {
  if (provider.agent || record.confined) return 'session';
  const senders = turns.inState('sent', 'running').map(({ role }) => role);
  const roles = [record.opener.role, process?.stance.guest ? 'outside' : undefined, ...senders];
  return ROLES.findLast((role) => roles.includes(role)) ?? 'session';
}

/** A command of an account's agent lacks the user's own keys, which the sessions that it opens need. */
async function withWithheld(env: Environment, session: Session | undefined): Promise<Environment> {
  const withheld = session?.record.spec.account && (await session.process?.environment())?.[WITHHELD];
  return withheld ? { ...env, [WITHHELD]: withheld } : env;
}

export class Callers {
  readonly #tree: Tree;
  readonly #tokens: Tokens;
  readonly #settings: Settings;

  constructor(tree: Tree, tokens: Tokens, settings: Settings) {
    this.#tree = tree;
    this.#tokens = tokens;
    this.#settings = settings;
  }

  /** A socket client that sends no hello is some other MCP client, and counts as an outside agent. */
  async fromSocket(hello: Hello | undefined): Promise<Peer> {
    if (!hello) return this.#outsider();
    const { via, pid, cwd, env } = hello;
    const session = (await this.#enclosing(pid)) ?? this.#tree.byId(this.#tokens.sessionIdOf(env.MAESTRO_TOKEN ?? ''));
    const widest = via === 'cli' && !runsUnderAgent(env) ? 'owner' : 'outside';
    const within = session ? roleWithin(session) : 'owner';
    const role = within === 'owner' ? widest : within;
    // One CLI process is one call, so an outside agent's calls share the identity of all such.
    const identity = role === 'session' && session ? session.id : via === 'cli' ? role : randomUUID();
    const caller: Caller = { role, session, identity, cwd, pid, environment: () => withWithheld(env, session) };
    return via === 'cli'
      ? { caller, pageChars: CLI_PAGE_CHARS, patienceMs: () => Infinity }
      : this.#unconfigured(caller);
  }

  /** Undefined if the token is not good. */
  fromToken(token: string): Peer | undefined {
    if (this.#tokens.isOutside(token)) return this.#outsider();
    const session = this.#tree.liveById(this.#tokens.sessionIdOf(token));
    if (!session) return undefined;
    const caller: Caller = {
      role: roleWithin(session) === 'session' ? 'session' : 'outside',
      session,
      identity: session.id,
      cwd: session.cwd,
      environment: () => session.process?.environment() ?? loginEnvironment(),
    };
    return session.provider.agent
      ? { caller, pageChars: AGENT_PAGE_CHARS, patienceMs: () => LAUNCHED_PATIENCE_MS }
      : this.#unconfigured(caller);
  }

  /** The session whose terminal the process runs under, whatever it has done to its environment. */
  async #enclosing(pid: number): Promise<Session | undefined> {
    const running = this.#tree.live.filter(({ process }) => process?.pid);
    const lineage = running.length > 0 ? await lineageOf(pid) : [];
    return lineage.flatMap((ancestor) => running.filter(({ process }) => process?.pid === ancestor))[0];
  }

  #outsider(): Peer {
    return this.#unconfigured({
      role: 'outside',
      identity: randomUUID(),
      cwd: userHome(),
      environment: loginEnvironment,
    });
  }

  #unconfigured(caller: Caller): Peer {
    return {
      caller,
      pageChars: AGENT_PAGE_CHARS,
      patienceMs: () => this.#settings.get('outsideAgents.patienceSeconds') * 1000,
    };
  }
}
