// Who is asking.
import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Environment } from '../base/home.ts';
import { existingFolder } from '../base/workspaces.ts';
import type { Role } from './model.ts';
import type { Session } from './session.ts';

export interface Caller {
  role: Role;
  /** The session that the call comes from. An owner or an outside agent has one when calling from a shell of theirs. */
  session?: Session;
  /** Tells one caller from another: for keys, and for what each has been told. */
  identity: string;
  cwd: string;
  /** Of the CLI or bridge that calls. */
  pid?: number;
  /** The owner has allowed this very call, beyond the caller's rights. It holds the right that they were asked about. */
  approved?: string;
  environment(): Promise<Environment>;
}

/** How turns and questions name the caller. */
export const senderOf = ({ role, session }: Caller): string => (role !== 'owner' && session ? session.id : role);

/** The caller's own session, if an agent runs there that can be told things by message. */
export const agentOf = ({ session }: Caller): Session | undefined => (session?.provider.agent ? session : undefined);

/** A path as the caller has written it: the real one, if it exists. */
export function pathNamed(given: string, { cwd }: Caller, env: Environment): string {
  const path = resolve(
    cwd,
    given.replace(/^~(?=\/|$)/, () => env.HOME ?? '~'),
  );
  return existsSync(path) ? realpathSync(path) : path;
}

export const folderNamed = (given: string, caller: Caller, env: Environment): string =>
  existingFolder(pathNamed(given, caller, env));
