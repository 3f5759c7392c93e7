// Starts the daemon or the terminal host in the background and waits until it serves.
import { spawn } from 'node:child_process';
import { closeSync, openSync, renameSync, statSync } from 'node:fs';
import { MaestroError } from './errors.ts';
import { FILE_MODE, makeFolder } from './files.ts';
import { type Home, userHome } from './home.ts';
import { packagePath } from './install.ts';

export type ServiceName = 'daemon' | 'host';

/** The service writes `READY`, or why it cannot start, to this descriptor and closes it. */
export const REPORT_DESCRIPTOR = 3;
export const READY = 'ready';

const MAX_LOG_BYTES = 5 * 1024 * 1024;

/** V8's defaults let each process keep 20 MB or more of garbage after a busy spell. */
const NODE_FLAGS = ['--optimize-for-size', '--v8-pool-size=1'];

/** glibc would keep what a flood of output has used, in a pool for each thread. */
const ALLOCATOR = { MALLOC_ARENA_MAX: '1', MALLOC_MMAP_THRESHOLD_: '262144', MALLOC_TRIM_THRESHOLD_: '262144' };

function openLog(home: Home): number {
  makeFolder(home.stateDir);
  const size = statSync(home.logFile, { throwIfNoEntry: false })?.size ?? 0;
  if (size > MAX_LOG_BYTES) renameSync(home.logFile, `${home.logFile}.old`);
  return openSync(home.logFile, 'a', FILE_MODE);
}

/**
 * The service inherits none of the starter's environment. `withheld` names descriptors that it would inherit but must
 * not keep open; the log takes their places.
 */
export function startService(name: ServiceName, home: Home, withheld: number[] = []): Promise<void> {
  const log = openLog(home);
  const stdio: ('ignore' | 'pipe' | number)[] = ['ignore', log, log, 'pipe'];
  while (stdio.length <= Math.max(0, ...withheld)) stdio.push(log);
  const child = spawn(process.execPath, [...NODE_FLAGS, packagePath('bin/service.js'), name], {
    cwd: '/',
    env: { ...home.env, ...ALLOCATOR, HOME: userHome(), PATH: '/usr/bin:/bin:/usr/sbin:/sbin' },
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
