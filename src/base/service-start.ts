// Starts the daemon or the terminal host in the background and waits until it serves.
import { spawn } from 'node:child_process';
import { closeSync, openSync, renameSync, statSync } from 'node:fs';
import { MaestroError } from './errors.ts';
import { FILE_MODE, makeFolder } from './files.ts';
import type { Home } from './home.ts';
import { awaitHolder } from './lock.ts';
import { type ServiceName, serviceArguments, serviceEnvironment } from './service-command.ts';
import { managerHere, Unit } from './units/unit.ts';

/** The service writes `READY`, or why it cannot start, to this descriptor and closes it. */
export const REPORT_DESCRIPTOR = 3;
export const READY = 'ready';

const MAX_LOG_BYTES = 5 * 1024 * 1024;

export function openLog(home: Home): number {
  makeFolder(home.stateDir);
  const size = statSync(home.logFile, { throwIfNoEntry: false })?.size ?? 0;
  if (size > MAX_LOG_BYTES) renameSync(home.logFile, `${home.logFile}.old`);
  return openSync(home.logFile, 'a', FILE_MODE);
}

/** A daemon claims its lock within a second, even on a busy machine. */
const UNIT_PATIENCE_MS = 10_000;

/**
 * Everybody who wants a daemon asks its service manager, where it has one, so that nobody races that for the lock. If no
 * daemon comes of it, starting one directly either works or gives the reason.
 */
async function startedByUnit(home: Home): Promise<boolean> {
  try {
    const unit = new Unit(home);
    if (!unit.runsThisInstall) return false;
    closeSync(openLog(home));
    makeFolder(home.runDir);
    return await awaitHolder(home.runDir, 'daemon', () => unit.run('start'), UNIT_PATIENCE_MS);
  } catch {
    return false;
  }
}

/**
 * The service inherits none of the starter's environment. `withheld` names descriptors that it would inherit but must
 * not keep open; the log takes their places.
 */
export async function startService(name: ServiceName, home: Home, withheld: number[] = []): Promise<void> {
  if (name === 'daemon' && (await startedByUnit(home))) return;
  const log = openLog(home);
  const stdio: ('ignore' | 'pipe' | number)[] = ['ignore', log, log, 'pipe'];
  while (stdio.length <= Math.max(0, ...withheld)) stdio.push(log);
  const child = spawn(process.execPath, serviceArguments(name), {
    cwd: '/',
    // The host needs XDG_RUNTIME_DIR to reach systemd.
    env: { ...serviceEnvironment(home, managerHere().control), XDG_RUNTIME_DIR: process.env.XDG_RUNTIME_DIR },
    detached: true,
    stdio,
  });
  closeSync(log);
  child.unref();
  return new Promise((resolve, reject) => {
    let report = '';
    const fail = (cause: string): void =>
      reject(new MaestroError(`${name}_unavailable`, `The ${name} did not start: ${cause}`));
    child.once('error', (error) => fail(error.message));
    child.stdio[REPORT_DESCRIPTOR]
      ?.on('data', (chunk: Buffer) => {
        report += chunk;
      })
      .once('error', () => {})
      .once('close', () => (report === READY ? resolve() : fail(report || `see ${home.logFile}`)));
  });
}
