// What callers do with MCP servers, and who may: register, test, sign in, switch on and off.
import { createHash } from 'node:crypto';
import { MaestroError, messageOf } from '../base/errors.ts';
import type { Secrets } from '../base/secrets.ts';
import type { Web } from '../base/web.ts';
import type { WebCache } from '../base/web-cache.ts';
import type { Caller } from '../sessions/caller.ts';
import { sessionEnvironment } from '../sessions/environment.ts';
import type { Parts } from '../sessions/parts.ts';
import type { Processes } from '../sessions/processes/processes.ts';
import { PROVIDERS } from '../sessions/providers/index.ts';
import { demand, demandExactly } from '../sessions/rights.ts';
import { Catalog } from './catalog.ts';
import { Credentials, NeedsLogin, withoutUserInfo } from './credentials.ts';
import { invalid } from './drafts.ts';
import { masked, scrubbed } from './masking.ts';
import type { Definition, Draft, Endpoint, Findings, Place, Protocol, ServerRecord } from './model.ts';
import { forApproval } from './rows.ts';
import { hasSecrets, Servers } from './servers.ts';
import { type SignIn, SignIns } from './sign-ins.ts';
import { Supply } from './supply.ts';
import { filled, usesVariables } from './variables.ts';

export const AGENT_KINDS = PROVIDERS.flatMap(({ kind, agent }) => (agent ? [kind] : []));

export interface Tested {
  status: ServerRecord['status'];
  ms: number;
  findings?: Findings;
  problem?: string;
}

export interface TestOptions {
  place: Place;
  signal: AbortSignal;
  thorough?: boolean;
}

export class Registry {
  readonly servers: Servers;
  readonly catalog: Catalog;
  readonly supply: Supply;
  readonly credentials: Credentials;
  readonly signIns: SignIns;
  readonly #parts: Parts;
  readonly #web: Web;
  readonly #protocol: () => Promise<Protocol>;

  constructor(
    parts: Parts & { secrets: Secrets; processes: Processes; web: Web; webCache: WebCache },
    protocol: () => Promise<Protocol>,
  ) {
    this.#parts = parts;
    this.#web = parts.web;
    this.#protocol = protocol;
    this.servers = new Servers(parts, parts.secrets);
    this.catalog = new Catalog(parts.settings, parts.webCache);
    this.supply = new Supply(parts, this.servers, parts.processes);
    this.credentials = new Credentials(this.servers, parts.secrets, parts.web, protocol);
    this.signIns = new SignIns(this.credentials, protocol);
    parts.launcher.servers = this.supply;
  }

  get ownUrl(): string {
    return this.#parts.launcher.mcpUrl;
  }

  async placeOf(caller: Caller): Promise<Place> {
    return { cwd: caller.cwd, env: sessionEnvironment(await caller.environment(), this.#parts.home) };
  }

  /** A command runs anything, and a variable hands a session's secret over. The owner approves exactly these. */
  assertMay(caller: Caller, verb: 'register' | 'test', drafts: Draft[]): void {
    const needsOwner = (draft: Draft): boolean =>
      draft.definition.transport === 'stdio' ||
      hasSecrets(draft) ||
      usesVariables(draft.definition) ||
      (verb === 'register' && this.servers.named(draft.name) !== undefined);
    if (caller.role === 'owner' || drafts.length === 0) return;
    const shown = drafts.map((draft) => `${draft.name}: ${forApproval(draft)}`).join('\n');
    if (drafts.some(needsOwner))
      demandExactly(
        caller,
        `${verb} ${drafts.map(({ name }) => name).join(', ')} as shown (${createHash('sha256').update(JSON.stringify(drafts)).digest('base64url').slice(0, 22)})`,
        `Only the owner may ${verb} a server that is a command, uses secrets or replaces another.\n${shown}\n`,
      );
    else this.#parts.rights.assertPower(caller, `${verb} ${shown}`);
  }

  /** Its secrets may be the owner's only copy. */
  assertMayForget(caller: Caller, record: ServerRecord): void {
    if (caller.role === 'owner' || !(record.hasSecrets || this.credentials.isSignedIn(record))) return;
    demand(caller, `remove the server ${record.name}`, `${record.name} has secrets, which only the owner may delete.`);
  }

  async endpointOf(record: ServerRecord, place: Place): Promise<Endpoint> {
    return this.#endpoint(record, filled(await this.servers.definitionOf(record), place), place);
  }

  /** Remembers the outcome. */
  async test(record: ServerRecord, options: TestOptions): Promise<Tested & { record: ServerRecord }> {
    const tested = await this.#try(record, () => this.servers.definitionOf(record), options);
    const { status, problem, findings } = tested;
    const changes = { status, problem, testedAt: Date.now(), tools: findings?.tools.length };
    return { ...tested, record: this.servers.update(record, changes) };
  }

  /** Of a server that is not registered. */
  try({ name, definition, secrets }: Draft, options: TestOptions): Promise<Tested> {
    const shown = masked(definition, secrets);
    const record = { id: '', name, definition: shown, hasSecrets: false, enabled: false, status: 'untested' } as const;
    return this.#try(record, async () => definition, options);
  }

  async signIn(record: ServerRecord, place: Place): Promise<SignIn> {
    const definition = filled(await this.servers.definitionOf(record), place);
    if (definition.transport !== 'stdio') return this.signIns.begin(record, withoutUserInfo(definition), place.env);
    throw invalid(`${record.name} is a command, and only a server with a URL has a sign-in.`);
  }

  /** Switches a server off for some agents, or for all. */
  disable(record: ServerRecord, agents: string[] | 'all'): ServerRecord {
    const left = agents === 'all' ? [] : (record.agents ?? AGENT_KINDS).filter((kind) => !agents.includes(kind));
    return this.servers.update(record, left.length > 0 ? { agents: left } : { enabled: false });
  }

  #endpoint(record: ServerRecord, definition: Definition, { env, cwd }: Place): Endpoint {
    if (definition.transport === 'stdio')
      return { ...definition, env: { ...env, ...definition.env }, cwd: definition.cwd || cwd };
    const remote = withoutUserInfo(definition);
    return { transport: remote.transport, url: remote.url, fetch: this.credentials.fetchFor(record, remote, env) };
  }

  async #try(record: ServerRecord, read: () => Promise<Definition>, options: TestOptions): Promise<Tested> {
    const { place, signal, thorough = false } = options;
    const protocol = await this.#protocol();
    const late = AbortSignal.timeout(this.#web.timeoutMs);
    const began = performance.now();
    const ms = (): number => Math.round(performance.now() - began);
    let definition = record.definition;
    try {
      definition = filled(await read(), place);
      const endpoint = this.#endpoint(record, definition, place);
      const findings = await protocol.handshake(endpoint, thorough, AbortSignal.any([signal, late]));
      return { status: 'ok', ms: ms(), findings };
    } catch (error) {
      if (signal.aborted) throw new MaestroError('interrupted', 'The test was cut short.');
      const limit = late.aborted ? `No answer in ${this.#web.timeoutMs / 1000} s ("web.timeoutSeconds"). ` : '';
      const problem = scrubbed(limit + messageOf(error), definition, record.definition).trim();
      return { status: error instanceof NeedsLogin ? 'needs-login' : 'failed', ms: ms(), problem };
    }
  }
}
