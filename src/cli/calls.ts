// Calls that must not start a daemon, or wait for ever on one that hangs.
import { Client } from '../base/client/client.ts';
import type { Reply } from '../base/client/contract.ts';
import { findDaemon } from '../base/client/link.ts';
import { MaestroError } from '../base/errors.ts';
import type { Home } from '../base/home.ts';

/** Time for a unit that does not start, and then for a start without it. */
const USUAL_LIMIT_MS = 15_000;

export function callInTime(home: Home, tool: string, input: Reply, limitMs = USUAL_LIMIT_MS): Promise<Reply> {
  const client = new Client(home);
  const late = `The daemon has not answered in ${limitMs / 1000} s. See ${home.logFile}.`;
  return new Promise<Reply>((resolve, reject) => {
    client.call(tool, input).then(resolve, reject);
    setTimeout(() => reject(new MaestroError('daemon_unavailable', late)), limitMs).unref();
  }).finally(() => client.close());
}

export async function daemonRuns(home: Home): Promise<boolean> {
  const socket = await findDaemon(home);
  socket?.destroy();
  return socket !== undefined;
}

export const callIfRunning = async (...call: Parameters<typeof callInTime>): Promise<Reply | undefined> =>
  (await daemonRuns(call[0])) ? callInTime(...call) : undefined;
