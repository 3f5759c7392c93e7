// Who is asking.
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
  /** The owner has allowed this very call, beyond the caller's rights. */
  approved?: boolean;
  environment(): Promise<Environment>;
}

/** How turns and questions name the caller. */
export const senderOf = ({ role, session }: Caller): string => (role !== 'owner' && session ? session.id : role);

/** The caller's own session, if an agent runs there that can be told things by message. */
export const agentOf = ({ session }: Caller): Session | undefined => (session?.provider.agent ? session : undefined);

/** The real path of a folder as the caller has written it. */
export const folderNamed = (given: string, { cwd }: Caller, env: Environment): string =>
  existingFolder(
    resolve(
      cwd,
      given.replace(/^~(?=\/|$)/, () => env.HOME ?? '~'),
    ),
  );
