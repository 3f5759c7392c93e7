// The life of a background process: take the lock, start serving, report to whoever started it.
import { closeSync, writeSync } from 'node:fs';
import { messageOf } from './errors.ts';
import { assertOwnFolder, makeFolder } from './files.ts';
import { findHome, type Home } from './home.ts';
import { acquireLock } from './lock.ts';
import { log } from './log.ts';
import { READY, REPORT_DESCRIPTOR, type ServiceName } from './service-start.ts';

function report(text: string): void {
  try {
    writeSync(REPORT_DESCRIPTOR, text);
    closeSync(REPORT_DESCRIPTOR);
  } catch {
    // The starter has gone; the service is wanted all the same.
  }
}

export async function runService(name: ServiceName, serve: (home: Home) => Promise<void>): Promise<void> {
  process.title = `maestro-${name}`;
  try {
    const home = findHome();
    makeFolder(home.runDir);
    assertOwnFolder(home.runDir);
    const lock = await acquireLock(home.runDir, name);
    if (lock) {
      await serve(home);
      lock.announceReady();
    }
    report(READY);
    if (!lock) process.exit(0);
  } catch (error) {
    log('cannot start', error);
    report(messageOf(error));
    process.exit(1);
  }
}
