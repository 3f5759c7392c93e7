// Makes one process the only daemon, or the only terminal host, of a home.
//
// A claim is a numbered symlink to a socket that its maker listens on, and the highest number holds the lock. The
// kernel closes the socket when the holder dies, so there is no pid to be reused and no heartbeat. A dead claim is
// never replaced, which would race, but outbid: only one process can create the next number.
import { readdirSync, readlinkSync, rmSync, symlinkSync, watch } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { errnoOf } from './errors.ts';
import { Listeners, until } from './listeners.ts';
import { listenOnPath, tryConnect } from './sockets.ts';

export interface Lock {
  /** Tells the processes that lost, now and later, that the holder is serving. */
  announceReady(): void;
}

function claimsOf(folder: string, name: string): number[] {
  const prefix = `${name}.lock.`;
  return readdirSync(folder).flatMap((file) => (file.startsWith(prefix) ? [Number(file.slice(prefix.length))] : []));
}

const highestClaim = (folder: string, name: string): number => Math.max(0, ...claimsOf(folder, name));

const topClaim = (folder: string, name: string): string => join(folder, `${name}.lock.${highestClaim(folder, name)}`);

/** False when nobody holds the claim, or its holder dies before it serves. */
async function holderServes(claim: string): Promise<boolean> {
  const socket = await tryConnect(claim);
  if (!socket) return false;
  return new Promise((resolve) => socket.once('data', () => resolve(true)).once('close', () => resolve(false)));
}

function tryLink(target: string, path: string): boolean {
  try {
    symlinkSync(target, path);
    return true;
  } catch (error) {
    if (errnoOf(error) === 'EEXIST') return false;
    throw error;
  }
}

/** Resolves undefined once another process holds the lock and serves. The lock lasts until this process ends. */
export async function acquireLock(folder: string, name: string): Promise<Lock | undefined> {
  const claimPath = (number: number): string => join(folder, `${name}.lock.${number}`);

  let announceReady = (): void => {};
  const ready = new Promise<void>((resolve) => {
    announceReady = resolve;
  });
  const server = createServer((rival: Socket) => {
    rival.on('error', () => {});
    void ready.then(() => rival.end('ready'));
  }).unref();
  // A claim left by a dead process with our pid would otherwise lead to our own socket.
  const socketName = `${name}.${process.pid}.${(Date.now() % 36 ** 4).toString(36)}`;
  await listenOnPath(server, join(folder, socketName));

  for (;;) {
    const highest = highestClaim(folder, name);
    if (await holderServes(claimPath(highest))) {
      server.close();
      return undefined;
    }
    if (!tryLink(socketName, claimPath(highest + 1))) continue;
    // We may have stalled for so long that this number had been used and cleared away.
    if (highestClaim(folder, name) !== highest + 1) continue;
    for (const number of claimsOf(folder, name).filter((claim) => claim <= highest)) {
      const socket = readlinkSync(claimPath(number));
      if (socket !== socketName) rmSync(join(folder, socket), { force: true });
      rmSync(claimPath(number), { force: true });
    }
    return { announceReady };
  }
}

/** The pid of the process that holds the lock, if one does. */
export async function holderOf(folder: string, name: string): Promise<number | undefined> {
  const claim = topClaim(folder, name);
  const socket = await tryConnect(claim);
  socket?.destroy();
  return socket && Number(readlinkSync(claim).split('.')[1]);
}

/** For a process that `start` has somebody else make. False if it dies before it serves, or makes no claim within `ms`. */
export async function awaitHolder(
  folder: string,
  name: string,
  start: () => Promise<void>,
  ms: number,
): Promise<boolean> {
  const changed = new Listeners();
  const watcher = watch(folder, () => changed.emit());
  try {
    const before = highestClaim(folder, name);
    const serves = (): Promise<boolean> => holderServes(topClaim(folder, name));
    await start();
    if (await serves()) return true;
    return (await until([changed], () => highestClaim(folder, name) > before, ms)) && (await serves());
  } finally {
    watcher.close();
  }
}
