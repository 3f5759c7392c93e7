// Which session to attach to, when the person has not said.
import type { Client } from '../../base/client/client.ts';
import type { SessionRow } from './menus.ts';

/** Those that can be attached to from here, oldest first. */
export async function attachable(client: Client): Promise<SessionRow[]> {
  const { sessions } = await client.call('list', {});
  return (sessions as SessionRow[]).filter(
    ({ id, status }) => status !== 'exited' && id !== process.env.MAESTRO_SESSION_ID,
  );
}

const isRunning = ({ status }: SessionRow): boolean => status !== 'dormant';

export function obviousOf(sessions: SessionRow[]): SessionRow | undefined {
  const running = sessions.filter(isRunning);
  const only = [sessions, running].find(({ length }) => length === 1)?.[0];
  return sessions.find(({ status }) => status === 'needs-input') ?? only;
}

/** Passes over dormant sessions, which it would wake. */
export function neighbourOf(sessions: SessionRow[], id: string | undefined, step: 1 | -1): SessionRow | undefined {
  const running = sessions.filter(isRunning);
  return running.at((running.findIndex((session) => session.id === id) + step) % running.length);
}
