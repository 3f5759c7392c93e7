// The verbs that start and stop the daemon, and that tell of it whether or not it runs.
import { existsSync, readFileSync } from 'node:fs';
import { callOnce } from '../base/client/client.ts';
import type { Reply } from '../base/client/contract.ts';
import { findDaemon } from '../base/client/link.ts';
import type { Home } from '../base/home.ts';
import { version } from '../base/install.ts';
import { tryConnect } from '../base/sockets.ts';
import { Unit } from '../base/units/unit.ts';
import { UsageError } from './arguments.ts';
import { callIfRunning } from './calls.ts';
import { print } from './output.ts';

const DEFAULT_LOG_LINES = 200;
/** The host follows the daemon at once, unless another client has started a new one. */
const HOST_EXIT_MS = 3000;

const withUnit = async (home: Home, reply: Reply): Promise<Reply> => ({
  ...reply,
  unit: (await new Unit(home).status()) ?? null,
});

export const daemonStatus = async (home: Home): Promise<Reply> =>
  withUnit(
    home,
    (await callIfRunning(home, 'daemon_status', {})) ?? {
      running: false,
      logFile: home.logFile,
      configFile: home.configFile,
    },
  );

export async function status(home: Home): Promise<Reply> {
  const reply = await callIfRunning(home, 'status', {});
  if (reply) {
    const outdated = `The daemon is version ${reply.version}, and this CLI ${version()}. Run "maestro daemon restart".`;
    const warnings = [reply.warnings, reply.version === version() ? [] : outdated].flat();
    return withUnit(home, { ...reply, warnings });
  }
  const host = await tryConnect(home.hostSocket);
  host?.destroy();
  const warnings = host ? ['Sessions are running with no daemon. "maestro daemon start" takes them up again.'] : [];
  return withUnit(home, { running: false, warnings });
}

export async function start(home: Home, { verbose }: Reply = {}): Promise<Reply> {
  if (verbose !== undefined) await callOnce(home, 'daemon_verbose', { on: verbose });
  return withUnit(home, await callOnce(home, 'daemon_status', {}));
}

/** Resolves once the daemon has exited, and with `all` the terminal host too. */
export async function stop(home: Home, input: Reply): Promise<Reply> {
  let socket = await findDaemon(home);
  const host = !socket && input.all ? await tryConnect(home.hostSocket) : undefined;
  if (host) {
    // Sessions have outlived their daemon, and only a daemon can end them properly.
    host.destroy();
    await callOnce(home, 'daemon_status', {});
    socket = await findDaemon(home);
  }
  if (!socket) {
    const unit = new Unit(home);
    // Its manager may be about to restart a daemon that has crashed.
    if (unit.installed && !input.restart) await unit.run('stop').catch(() => {});
    return { stopped: false, note: 'The daemon was not running.' };
  }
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

export async function restart(home: Home, input: Reply = {}): Promise<Reply> {
  await stop(home, { restart: true });
  return start(home, input);
}

export function printLog({ logFile }: Home, { lines = DEFAULT_LOG_LINES }: Reply): undefined {
  if (!Number.isInteger(lines) || Number(lines) < 1) throw new UsageError('--lines must be a whole number above 0.');
  if (existsSync(logFile)) print(readFileSync(logFile, 'utf8').trimEnd().split('\n').slice(-Number(lines)).join('\n'));
}
