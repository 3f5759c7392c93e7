// Turns a launch spec into what the terminal host needs in order to start the program.
import { randomBytes } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { makeFolder } from '../base/files.ts';
import type { Environment, Home } from '../base/home.ts';
import { log } from '../base/log.ts';
import { findProgram } from '../base/programs.ts';
import type { Settings } from '../base/settings.ts';
import { existingFolder, type Trust } from '../base/workspaces.ts';
import { withinConfines } from './confinement.ts';
import { changed, sessionEnvironment, withOverrides } from './environment.ts';
import type { LaunchSpec } from './model.ts';
import { PROVIDERS } from './providers/index.ts';
import type { GivenServer, Launch, Provider } from './providers/provider.ts';
import { SIGNING_IN } from './providers/sign-in.ts';
import type { Session } from './session.ts';
import type { HostLink, Hosts } from './terminal/host-link.ts';
import type { TerminalSpec } from './terminal/protocol.ts';

export interface Prepared {
  host: HostLink;
  spec: TerminalSpec;
  /** The provider's first state. */
  state: unknown;
}

export interface AccountLaunch {
  usersHome: string;
  variables: Partial<Environment>;
  /** The arguments of the command that runs in place of the agent. */
  signIn?: string[];
}

export interface LauncherOptions {
  home: Home;
  settings: Settings;
  hosts: Hosts;
  trust: Trust;
  mcpUrl: string;
  tokenFor(sessionId: string): string;
}

export const sessionIdOfTerminal = (terminalId: string): string => terminalId.replace(/\..*/, '');

const ownProgram = ({ kind }: Provider, { program }: Partial<LaunchSpec>): LaunchSpec['program'] =>
  program?.kind === kind ? program : undefined;

export function programOf(provider: Provider, spec: Partial<LaunchSpec>, env: Environment): string {
  const command = ownProgram(provider, spec)?.command?.replace(/^~(?=\/)/, () => env.HOME ?? '~');
  return command
    ? findProgram(command, env, `Correct the setting "${provider.kind}.command".`)
    : provider.findProgram(env);
}

export class Launcher {
  /** Set by the accounts, which are made later. */
  accounts: { prepare(spec: LaunchSpec, env: Environment): AccountLaunch | undefined } | undefined;
  /** Set by the registry. */
  servers: { prepare(session: Session): GivenServer[] } | undefined;
  readonly #options: LauncherOptions;

  constructor(options: LauncherOptions) {
    this.#options = options;
  }

  get mcpUrl(): string {
    return this.#options.mcpUrl;
  }

  get startupMs(): number {
    return this.#options.settings.getOrDefault('sessions.startupSeconds') * 1000;
  }

  async prepare(session: Session, openersEnv: Environment): Promise<Prepared> {
    const { home, hosts, trust, mcpUrl, tokenFor } = this.#options;
    const { provider, record } = session;
    // The folder in which a shell last was may have gone since.
    const cwd = existingFolder(existsSync(session.cwd) ? session.cwd : record.spec.cwd);
    const program = programOf(provider, record.spec, openersEnv);
    const host = await hosts.link();
    const id = `${session.id}.${randomBytes(4).toString('hex')}`;
    const hookUrl = `http://127.0.0.1:${host.greeting.hookPort}/${id}`;
    const token = tokenFor(session.id);
    const env = {
      ...withinConfines(sessionEnvironment(openersEnv, home), record, provider),
      MAESTRO_SESSION_ID: session.id,
      MAESTRO_TOKEN: token,
      MAESTRO_HOOK_URL: hookUrl,
    };
    const { spec, details } = record;
    const trusted = trust.covers(cwd);
    this.cleanUp(session.id);
    const folder = this.folderOf(session.id);
    makeFolder(folder);
    const account = this.accounts?.prepare(spec, env);
    const servers = this.servers?.prepare(session) ?? [];
    const context = { spec, details, trusted, program, mcpUrl, hookUrl, home, folder, account, servers };
    const launch: Launch<unknown> = account?.signIn
      ? { args: account.signIn, state: SIGNING_IN }
      : await provider.launch({ ...context, env: changed(env, account?.variables) });
    const overrides = { ...account?.variables, ...launch.env };
    const { shell, state } = launch;
    const args = [...launch.args, ...(ownProgram(provider, spec)?.args ?? [])];
    return {
      host,
      state,
      spec: { id, program, args, cwd, env: withOverrides(env, overrides), hookToken: token, shell },
    };
  }

  /** Lets a check of the session's successor see what its agent has changed, such as a model that it has added. */
  saveSettings({ id, provider }: Session): void {
    try {
      provider.saveSettings?.(this.folderOf(id));
    } catch (error) {
      log('cannot save settings before the agent has ended', error);
    }
  }

  /** Removes the files that were made for the session's last process. */
  cleanUp(sessionId: string): void {
    const folder = this.folderOf(sessionId);
    // After a swap, the session's kind is no longer the one that used the folder.
    for (const provider of PROVIDERS) provider.salvage?.(folder);
    rmSync(folder, { recursive: true, force: true });
  }

  folderOf(sessionId: string): string {
    return join(this.#options.home.stateDir, 'launch', sessionId);
  }
}
