// The command line and the environment of a background process, whoever starts it.
import { dirname } from 'node:path';
import { type Environment, type Home, userHome } from './home.ts';
import { packagePath } from './install.ts';
import { findProgram } from './programs.ts';

export type ServiceName = 'daemon' | 'host';

/** V8's defaults let each process keep 20 MB or more of garbage after a busy spell. */
const NODE_FLAGS = ['--optimize-for-size', '--v8-pool-size=1', '--expose-gc'];

/** glibc would keep what a flood of output has used: in a pool for each thread, and behind cached small blocks. */
const ALLOCATOR = {
  MALLOC_ARENA_MAX: '1',
  MALLOC_MMAP_THRESHOLD_: '16384',
  MALLOC_TRIM_THRESHOLD_: '262144',
  GLIBC_TUNABLES: 'glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0',
};

const SYSTEM_PATH = ['/usr/bin', '/bin', '/usr/sbin', '/sbin'];

export const serviceArguments = (name: ServiceName): string[] => [...NODE_FLAGS, packagePath('bin/service.js'), name];

function folderOf(program: string): string[] {
  try {
    return [dirname(findProgram(program, { PATH: process.env.PATH ?? '' }, ''))];
  } catch {
    return [];
  }
}

/** `control` is the service manager's command, which the host must find too, and which NixOS keeps elsewhere. */
export function serviceEnvironment(home: Home, control: string): Environment {
  const path = new Set([...folderOf(control).filter((folder) => !SYSTEM_PATH.includes(folder)), ...SYSTEM_PATH]);
  return { ...home.env, ...ALLOCATOR, HOME: userHome(), PATH: [...path].join(':') };
}
