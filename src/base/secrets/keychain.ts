// Finding the user's keychain, and asking it through a short-lived process.
import { spawn } from 'node:child_process';
import { statSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { unescape as percentDecoded } from 'node:querystring';
import * as z from 'zod';
import type { Environment } from '../home.ts';
import { packagePath } from '../install.ts';
import { parseJson } from '../lines.ts';

/** A locked keychain may wait for a password for ever. */
const LIMIT_MS = 10_000;

/** The path of a session bus's socket, or `macOS`. */
export type Keychain = string;
const OF_MACOS: Keychain = 'macOS';

export interface Item {
  service: string;
  id: string;
}

/** Done in this order. */
export interface Request {
  write?: { item: Item; value: string };
  read?: Item[];
  remove?: Item[];
}

const answerSchema = z.object({
  /** By id. A locked keychain may leave an item out, as if it had none. */
  values: z.record(z.string(), z.string()),
  removed: z.array(z.string()),
  problem: z.string().optional(),
});
export type Answer = z.infer<typeof answerSchema>;

export const NONE_FOUND =
  process.platform === 'darwin' ? "HOME is not your account's home folder" : 'there is no D-Bus session bus';
export const TOO_SLOW = `it gave no answer in ${LIMIT_MS / 1000} s`;

/** Under another HOME, as in a sandbox or a test, the account's own keychain is left alone. */
function isAccountsHome(folder: string | undefined): boolean {
  try {
    return folder === userInfo().homedir;
  } catch {
    return false;
  }
}

/** A bus may have lain under /tmp, where another user can take its name after a reboot. */
export function isThere(keychain: Keychain): boolean {
  if (keychain === OF_MACOS) return process.platform === 'darwin';
  try {
    const stats = statSync(keychain);
    return stats.isSocket() && stats.uid === process.getuid?.();
  } catch {
    return false;
  }
}

/** Only a bus with a socket file counts: other addresses start programs, or have no owner to check. */
export function keychainOf({ HOME, DBUS_SESSION_BUS_ADDRESS, XDG_RUNTIME_DIR }: Environment): Keychain | undefined {
  if (process.platform === 'darwin') return isAccountsHome(HOME) ? OF_MACOS : undefined;
  if (DBUS_SESSION_BUS_ADDRESS) {
    const paths = DBUS_SESSION_BUS_ADDRESS.matchAll(/(?:^|;)unix:(?:[^;]*,)?path=([^,;]+)/g);
    return [...paths].map(([, path = '']) => percentDecoded(path)).find(isThere);
  }
  const folder = XDG_RUNTIME_DIR || (isAccountsHome(HOME) && `/run/user/${process.getuid?.()}`);
  return folder ? [join(folder, 'bus')].find(isThere) : undefined;
}

function variablesOf(keychain: Keychain): Environment {
  if (keychain === OF_MACOS) return { HOME: userInfo().homedir };
  const escaped = [...Buffer.from(keychain)].map((byte) => `%${byte.toString(16).padStart(2, '0')}`).join('');
  return { DBUS_SESSION_BUS_ADDRESS: `unix:path=${escaped}` };
}

export const failure = (problem: string): Answer => ({ values: {}, removed: [], problem });

export function askKeychain(keychain: Keychain, request: Request): Promise<Answer> {
  return new Promise((resolve) => {
    const child = spawn(process.execPath, [packagePath('dist/keychain.cjs')], {
      env: variablesOf(keychain),
      cwd: '/',
      stdio: ['pipe', 'pipe', 'ignore'],
    });
    const finish = (answer: Answer): void => {
      clearTimeout(timer);
      child.kill('SIGKILL');
      resolve(answer);
    };
    const timer = setTimeout(() => finish(failure(TOO_SLOW)), LIMIT_MS);
    let output = '';
    child.once('error', ({ message }) => finish(failure(message)));
    child.once('close', () => finish(answerSchema.safeParse(parseJson(output)).data ?? failure('keytar crashed')));
    child.stdout.setEncoding('utf8').on('data', (text) => {
      output += text;
    });
    // Its input stays open, so that it ends when this process does. A broken pipe shows as a crash.
    child.stdin.on('error', () => {}).write(`${JSON.stringify(request)}\n`);
  });
}
