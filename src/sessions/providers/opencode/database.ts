// opencodes that start together for the very first time all create its tables, and all but one exit.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { runProgram } from '../../../base/programs.ts';
import type { LaunchContext } from '../provider.ts';

/** By the database's path. */
const underWay = new Map<string, Promise<unknown>>();

/** Has one command create the database if there is none. If that fails, the start itself will say why. */
export async function ensureDatabase({ program, env, folder }: LaunchContext): Promise<void> {
  const path = join(env.XDG_DATA_HOME || join(env.HOME ?? '', '.local/share'), 'opencode/opencode.db');
  if (!underWay.has(path) && !env.OPENCODE_DB && !existsSync(path)) {
    const creating = runProgram(program, ['db', 'select 1'], { env, cwd: folder }).catch(() => {});
    underWay.set(
      path,
      creating.finally(() => underWay.delete(path)),
    );
  }
  await underWay.get(path);
}
