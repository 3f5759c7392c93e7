// What verbs do. Most make one tool call; these others concern whether there is a daemon to call at all.
import { existsSync, readFileSync } from 'node:fs';
import { Client } from '../base/client/client.ts';
import type { Reply } from '../base/client/contract.ts';
import { findDaemon } from '../base/client/link.ts';
import type { Home } from '../base/home.ts';
import { tryConnect } from '../base/sockets.ts';
import { UsageError } from './arguments.ts';
import { CONFIG_ACTIONS } from './config.ts';
import { print } from './output.ts';

const DEFAULT_LOG_LINES = 200;
/** The host follows the daemon at once, unless another client has started a new one. */
const HOST_EXIT_MS = 3000;

export async function callOnce(home: Home, tool: string, input: Reply): Promise<Reply> {
  const client = new Client(home);
  try {
    return await client.call(tool, input);
  } finally {
    client.close();
  }
}

async function status(home: Home): Promise<Reply> {
  const socket = await findDaemon(home);
  socket?.destroy();
  return socket ? callOnce(home, 'daemon_status', {}) : { running: false, logFile: home.logFile };
}

/** Resolves once the daemon has exited, and with `all` the terminal host too. */
async function stop(home: Home, input: Reply): Promise<Reply> {
  let socket = await findDaemon(home);
  const host = !socket && input.all ? await tryConnect(home.hostSocket) : undefined;
  if (host) {
    // Sessions have outlived their daemon, and only a daemon can end them properly.
    host.destroy();
    await callOnce(home, 'daemon_status', {});
    socket = await findDaemon(home);
  }
  if (!socket) return { stopped: false, note: 'The daemon was not running.' };
  const witnesses = [socket, input.all ? await tryConnect(home.hostSocket) : undefined];
  const exits = witnesses.map(
    (witness) => witness && new Promise((resolve) => witness.resume().once('close', resolve)),
  );
  try {
    const reply = await callOnce(home, 'daemon_stop', input);
    await exits[0];
    const patience = setTimeout(() => witnesses[1]?.destroy(), HOST_EXIT_MS);
    await exits[1];
    clearTimeout(patience);
    return reply;
  } finally {
    for (const witness of witnesses) witness?.destroy();
  }
}

function printLog({ logFile }: Home, { lines = DEFAULT_LOG_LINES }: Reply): undefined {
  if (!Number.isInteger(lines) || Number(lines) < 1) throw new UsageError('--lines must be a whole number above 0.');
  if (existsSync(logFile)) print(readFileSync(logFile, 'utf8').trimEnd().split('\n').slice(-Number(lines)).join('\n'));
}

/** By verb. */
export const LOCAL_ACTIONS: Record<string, (home: Home, input: Reply) => Promise<Reply | undefined> | undefined> = {
  ...CONFIG_ACTIONS,
  'daemon start': (home) => callOnce(home, 'daemon_status', {}),
  'daemon status': status,
  'daemon stop': stop,
  'daemon restart': async (home) => {
    await stop(home, { restart: true });
    return callOnce(home, 'daemon_status', {});
  },
  'daemon logs': printLog,
  attach: async (home, input) => (await import('./attach/attach.ts')).attach(home, input),
  mcp: async (home, { toolsets }) =>
    (await import('./bridge.ts')).bridge(home, toolsets === undefined ? undefined : String(toolsets)),
};
