// Logins of the agents, each with a home of its own.
import type { Caller } from '../caller.ts';
import type { Parts } from '../parts.ts';
import type { Provider } from '../providers/provider.ts';
import type { Session } from '../session.ts';
import type { Sessions } from '../sessions.ts';
import type { Swaps } from '../swaps.ts';

export interface AccountFacts {
  accountId: string | null;
  configHome: string | null;
  limitResetsAt: number | null;
}

export class Accounts {
  constructor(_parts: Parts) {}

  /** Called once, when the services that depend on this one exist. */
  start(_sessions: Sessions, _swaps: Swaps): void {}

  /** The account for a new agent. Undefined is the user's own login. */
  choose(_caller: Caller, _provider: Provider, _requested: string | undefined): string | undefined {
    return undefined;
  }

  factsOf(_session: Session): AccountFacts {
    return { accountId: null, configHome: null, limitResetsAt: null };
  }
}
