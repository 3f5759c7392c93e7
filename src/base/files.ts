// Private, durable files.
import { closeSync, fsyncSync, mkdirSync, openSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { MaestroError } from './errors.ts';

export const FILE_MODE = 0o600;

export function makeFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/** Sockets may lie under /tmp, where another user could have made the folder first. */
export function assertOwnFolder(path: string): void {
  const owner = statSync(path, { throwIfNoEntry: false })?.uid;
  if (owner !== undefined && owner !== process.getuid?.()) {
    throw new MaestroError('forbidden', `${path} belongs to another user. Set MAESTRO_HOME to a folder of your own.`);
  }
}

function withFile(path: string, flags: string, mode: number, use: (descriptor: number) => void): void {
  const descriptor = openSync(path, flags, mode);
  try {
    use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

export function syncFolder(path: string): void {
  withFile(path, 'r', FILE_MODE, fsyncSync);
}

/** After a crash or a power cut the file holds either the old content or the new. */
export function replaceFile(path: string, content: string, mode = FILE_MODE): void {
  const temporary = `${path}.new`;
  makeFolder(dirname(path));
  withFile(temporary, 'w', mode, (descriptor) => {
    writeFileSync(descriptor, content);
    fsyncSync(descriptor);
  });
  renameSync(temporary, path);
  syncFolder(dirname(path));
}
