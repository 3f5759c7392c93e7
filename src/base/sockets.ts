// Unix sockets as promises.
import { chmodSync, rmSync } from 'node:fs';
import { connect, type Server, type Socket } from 'node:net';
import { errnoOf } from './errors.ts';
import { FILE_MODE } from './files.ts';

const NOBODY_LISTENS: unknown[] = ['ENOENT', 'ECONNREFUSED', 'ECONNRESET'];

/** Resolves undefined when nobody listens there. Once connected, a failure shows as the socket's `close`. */
export function tryConnect(path: string): Promise<Socket | undefined> {
  return new Promise((resolve, reject) => {
    const socket = connect(path, () => resolve(socket));
    socket.on('error', (error) => (NOBODY_LISTENS.includes(errnoOf(error)) ? resolve(undefined) : reject(error)));
  });
}

/** Takes the path over from a dead process: the caller holds the lock that makes it the path's only user. */
export async function listenOnPath(server: Server, path: string): Promise<void> {
  rmSync(path, { force: true });
  await new Promise<void>((resolve, reject) => server.once('error', reject).listen(path, resolve));
  chmodSync(path, FILE_MODE);
}

/** Resolves with the port. 0 picks a free one. */
export function listenOnLoopback(server: Server, port: number): Promise<number> {
  return new Promise((resolve, reject) => {
    server.once('error', reject).listen(port, '127.0.0.1', () => {
      const address = server.address();
      resolve(typeof address === 'object' && address ? address.port : port);
    });
  });
}
