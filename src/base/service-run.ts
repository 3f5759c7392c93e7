// The life of a background process: take the lock, start serving, report to whoever started it.
import { closeSync, writeSync } from 'node:fs';
import { messageOf } from './errors.ts';
import { assertOwnFolder, makeFolder } from './files.ts';
import { findHome, type Home } from './home.ts';
import { acquireLock } from './lock.ts';
import { log } from './log.ts';
import type { ServiceName } from './service-command.ts';
import { READY, REPORT_DESCRIPTOR } from './service-start.ts';
import { MANAGERS } from './units/unit.ts';

/** Set when a service manager has started us. There is then no starter to report to, and the descriptor is Node's own. */
const manager = MANAGERS.find(({ name }) => name === process.argv[3]);

function report(text: string): void {
  if (manager) return;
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
    process.exit(manager?.cannotStartCode ?? 1);
  }
}
