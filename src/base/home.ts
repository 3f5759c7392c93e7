// The folders and files of one maestro home.
import { join, resolve } from 'node:path';

export type Environment = Record<string, string>;

export interface Home {
  /** The variables that lead another process to this same home. */
  env: Environment;
  configFile: string;
  stateDir: string;
  /** Sockets and locks. */
  runDir: string;
  daemonSocket: string;
  hostSocket: string;
  webhookSocket: string;
  logFile: string;
  tokenFile: string;
  /** Holds the `maestro` that sessions find on their PATH. */
  binDir: string;
}

/** A socket's path may have 103 bytes on macOS. This leaves room for the longest name that we put in the folder. */
const MAX_RUN_DIR_BYTES = 80;

function runDirOf(stateDir: string): string {
  const inside = join(stateDir, 'run');
  if (Buffer.byteLength(inside) <= MAX_RUN_DIR_BYTES) return inside;
  const hash = process.getBuiltinModule('node:crypto').createHash('sha256').update(stateDir).digest('hex');
  return `/tmp/maestro-${process.getuid?.()}-${hash.slice(0, 16)}`;
}

export const userHome = (): string => process.env.HOME || process.getBuiltinModule('node:os').homedir();

function foldersOf({
  MAESTRO_HOME,
  XDG_CONFIG_HOME,
  XDG_STATE_HOME,
}: NodeJS.ProcessEnv): [string, string, Environment] {
  if (MAESTRO_HOME) {
    const folder = resolve(MAESTRO_HOME);
    return [folder, folder, { MAESTRO_HOME: folder }];
  }
  const config = resolve(XDG_CONFIG_HOME || join(userHome(), '.config'));
  const state = resolve(XDG_STATE_HOME || join(userHome(), '.local/state'));
  return [join(config, 'maestro'), join(state, 'maestro'), { XDG_CONFIG_HOME: config, XDG_STATE_HOME: state }];
}

export function findHome(variables: NodeJS.ProcessEnv = process.env): Home {
  const [configDir, stateDir, env] = foldersOf(variables);
  const runDir = runDirOf(stateDir);
  return {
    env,
    configFile: join(configDir, 'config.json'),
    stateDir,
    runDir,
    daemonSocket: join(runDir, 'daemon.sock'),
    hostSocket: join(runDir, 'host.sock'),
    webhookSocket: join(runDir, 'webhooks.sock'),
    logFile: join(stateDir, 'daemon.log'),
    tokenFile: join(stateDir, 'token'),
    binDir: join(stateDir, 'bin'),
  };
}
