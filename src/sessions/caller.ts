// Who is asking.
import type { Environment } from '../base/home.ts';
import type { Role } from './model.ts';
import type { Session } from './session.ts';

export interface Caller {
  role: Role;
  /** The session that the call comes from. An owner or an outside agent has one when calling from a shell of theirs. */
  session?: Session;
  /** Tells one caller from another: for keys, and for what each has been told. */
  identity: string;
  cwd: string;
  environment(): Promise<Environment>;
}
