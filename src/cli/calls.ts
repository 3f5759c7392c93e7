// Single calls to the daemon.
import { Client } from '../base/client/client.ts';
import type { Reply } from '../base/client/contract.ts';
import { findDaemon } from '../base/client/link.ts';
import { MaestroError } from '../base/errors.ts';
import type { Home } from '../base/home.ts';

/** Starts a daemon if none runs. */
export async function callOnce(home: Home, tool: string, input: Reply, limitMs?: number): Promise<Reply> {
  const client = new Client(home);
  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise((resolve, reject) => {
      client.call(tool, input).then(resolve, reject);
      if (limitMs === undefined) return;
      const late = `The daemon has not answered in ${limitMs / 1000} s. See ${home.logFile}.`;
      timer = setTimeout(() => reject(new MaestroError('daemon_unavailable', late)), limitMs);
    });
  } finally {
    clearTimeout(timer);
    client.close();
  }
}

export async function daemonRuns(home: Home): Promise<boolean> {
  const socket = await findDaemon(home);
  socket?.destroy();
  return socket !== undefined;
}

/** Starts no daemon. */
export const callIfRunning = async (...call: Parameters<typeof callOnce>): Promise<Reply | undefined> =>
  (await daemonRuns(call[0])) ? callOnce(...call) : undefined;
