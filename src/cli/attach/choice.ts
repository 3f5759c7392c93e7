// Which session to attach to, when the person has not said.
import type { Client } from '../../base/client/client.ts';
import { MaestroError } from '../../base/errors.ts';
import type { SessionRow } from './menus.ts';

/** Those that can be attached to from here, in the tree's order. */
export async function attachable(client: Client): Promise<SessionRow[]> {
  const { sessions } = await client.call('list', {});
  return (sessions as SessionRow[]).filter(
    ({ id, status }) => status !== 'exited' && id !== process.env.MAESTRO_SESSION_ID,
  );
}

const isRunning = ({ status }: SessionRow): boolean => status !== 'dormant';

interface WindowRow {
  windowId: string;
  focus: string | null;
}

/** Default: the focused one. */
export async function windowOf(client: Client, name = ''): Promise<WindowRow> {
  const windows = (await client.call('windows', {})).windows as WindowRow[];
  const window = windows.find(({ windowId }) => windowId.startsWith(name.toLowerCase()));
  if (window) return window;
  throw new MaestroError('not_found', `There is no window "${name}". "windows" lists them.`);
}

/** A session that needs the person comes before the one in focus, unless they have named the window. */
export function obviousOf(sessions: SessionRow[], focus: string | null, named: boolean): SessionRow | undefined {
  const running = sessions.filter(isRunning);
  const only = [sessions, running].find(({ length }) => length === 1)?.[0];
  const focused = sessions.find(({ id }) => id === focus);
  const asking = [focused ?? [], running].flat().find(({ status }) => status === 'needs-input');
  return (named ? focused : undefined) ?? asking ?? focused ?? only;
}

/** Passes over dormant sessions, which it would wake. */
export function neighbourOf(sessions: SessionRow[], id: string | undefined, step: 1 | -1): SessionRow | undefined {
  const running = sessions.filter(isRunning);
  return running.at((running.findIndex((session) => session.id === id) + step) % running.length);
}
