// Gives a session its servers. The agent learns a script's path or a URL of the daemon's, and never a secret.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { START_SERVER } from '../base/client/contract.ts';
import { makeFolder } from '../base/files.ts';
import { log } from '../base/log.ts';
import { shellQuote } from '../base/programs.ts';
import type { Caller } from '../sessions/caller.ts';
import { launcherPath, sessionEnvironment } from '../sessions/environment.ts';
import { sessionIdOfTerminal } from '../sessions/launcher.ts';
import type { Parts } from '../sessions/parts.ts';
import type { Process } from '../sessions/process.ts';
import type { Processes } from '../sessions/processes/processes.ts';
import type { GivenServer } from '../sessions/providers/provider.ts';
import { forbidden } from '../sessions/rights.ts';
import type { Session } from '../sessions/session.ts';
import type { Local, Place, ServerRecord } from './model.ts';
import { isFor, type Servers } from './servers.ts';
import { filled, usesVariables } from './variables.ts';

export const GATEWAY_PATH = '/servers/';

/** Holds the record's id in a server's processes. */
const SERVER_MARK = 'MAESTRO_SERVER';

/** `export` is the shell's own, so the values appear in no process's arguments. */
const startOf = ({ command, args, env, cwd }: Local): string =>
  [
    'unset MAESTRO_TOKEN MAESTRO_HOOK_URL',
    ...(cwd ? [`cd -- ${shellQuote(cwd)} || exit`] : []),
    ...Object.entries(env).map(([name, value]) => `export ${name}=${shellQuote(value)}`),
    `exec ${[command, ...args].map(shellQuote).join(' ')}`,
  ].join('\n');

export class Supply {
  readonly #parts: Parts;
  readonly #servers: Servers;
  readonly #processes: Processes;
  readonly #places = new WeakMap<Process, Place>();

  constructor(parts: Parts, servers: Servers, processes: Processes) {
    this.#parts = parts;
    this.#servers = servers;
    this.#processes = processes;
  }

  prepare(session: Session): GivenServer[] {
    const records = this.#servers.all.filter((record) => isFor(record, session));
    if (records.some(({ definition }) => definition.transport === 'stdio')) makeFolder(this.#folderOf(session));
    return records.map((record) => {
      const { id, name, definition } = record;
      if (definition.transport !== 'stdio')
        return { name, url: new URL(GATEWAY_PATH + name, this.#parts.launcher.mcpUrl).href };
      // Neither secrets nor environments are written to disk, so these are asked for as the server starts.
      const start =
        record.hasSecrets || usesVariables(definition)
          ? `start=$(NODE_EXTRA_CA_CERTS= ${shellQuote(launcherPath(this.#parts.home))} ${START_SERVER} ${name} </dev/null) || exit\neval "$start"`
          : startOf(definition);
      const command = join(this.#folderOf(session), name);
      writeFileSync(command, `#!/bin/sh\nexport ${SERVER_MARK}=${id}\n${start}\n`, { mode: 0o700 });
      return { name, command };
    });
  }

  /** The rest of a server's script, for that script alone. */
  async start(caller: Caller, name: string): Promise<string> {
    const record = this.#servers.find(name);
    const { session, pid } = caller;
    if (!session || !pid || !isFor(record, session) || (await caller.environment())[SERVER_MARK] !== record.id)
      throw forbidden(`Only the script that maestro has made for a session can start ${record.name}.`);
    const definition = filled(await this.#servers.definitionOf(record), await this.placeOf(session));
    if (definition.transport === 'stdio') return startOf(definition);
    throw forbidden(`${record.name} has become a remote server since this session started.`);
  }

  async placeOf(session: Session): Promise<Place> {
    const { process, cwd } = session;
    if (!process) throw forbidden(`Session ${session.name} is not running.`);
    const place = this.#places.get(process) ?? {
      cwd,
      env: sessionEnvironment(await process.environment(), this.#parts.home),
    };
    this.#places.set(process, place);
    return place;
  }

  /** Ends the server in the sessions that are no longer to have it, and returns how many those were. */
  async withdraw(record: ServerRecord): Promise<number> {
    const sessions = this.#parts.tree.live.filter((session) => session.running && !isFor(record, session));
    if (record.definition.transport !== 'stdio' || sessions.length === 0) return 0;
    for (const session of sessions) rmSync(join(this.#folderOf(session), record.name), { force: true });
    const ids = new Set(sessions.map(({ id }) => id));
    const ended = await this.#processes
      .end(
        ({ entry, terminalId }) =>
          ids.has(sessionIdOfTerminal(terminalId)) && entry.variable(SERVER_MARK) === record.id,
      )
      .catch((error) => log('cannot end a server', error));
    return new Set(ended?.map(({ terminalId }) => terminalId)).size;
  }

  #folderOf({ id }: Session): string {
    return join(this.#parts.launcher.folderOf(id), 'servers');
  }
}
