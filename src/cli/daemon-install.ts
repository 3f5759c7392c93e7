// Hands the daemon to the system's service manager, and takes it back.
import { closeSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Reply } from '../base/client/contract.ts';
import { makeFolder } from '../base/files.ts';
import type { Home } from '../base/home.ts';
import { assertOursOrAbsent, removeOwnFile } from '../base/own-file.ts';
import { openLog } from '../base/service-start.ts';
import { Unit } from '../base/units/unit.ts';
import { daemonRuns } from './calls.ts';
import { restart, stop } from './daemon.ts';

/** A daemon that runs is replaced: it may be outside the unit, or an older version. */
export async function install(home: Home): Promise<Reply> {
  const unit = new Unit(home);
  const changed = unit.write();
  makeFolder(dirname(home.configFile));
  // The manager would make the log readable by others.
  closeSync(openLog(home));
  const found = await unit.status();
  if (found?.problem) {
    if (await daemonRuns(home)) await restart(home);
    const note = `The unit is written, but ${found.manager} cannot be reached. Run the commands from a login session. Until then the daemon starts on first use.`;
    return { unit: found, started: false, commands: unit.commandsByHand, note };
  }
  if (changed || !found?.enabled) await unit.run('load');
  const { pid } = await restart(home);
  const now = await unit.status();
  const started = now?.pid === pid;
  return {
    unit: now,
    started,
    note: started ? undefined : `The daemon runs, but outside the unit. See ${home.logFile}.`,
  };
}

export async function uninstall(home: Home): Promise<Reply> {
  const unit = new Unit(home);
  const { file, name } = unit.place;
  const found = await unit.status();
  if (!found) return { removed: null, note: 'No unit was installed for this home.' };
  assertOursOrAbsent(file);
  // Once systemd has forgotten the file, the end of the daemon would take the agents with it.
  await stop(home, {});
  if (found.problem) rmSync(join(dirname(file), 'default.target.wants', name), { force: true });
  else await unit.run('unload');
  removeOwnFile(file);
  if (!found.problem) await unit.run('forget');
  return { removed: file, note: 'Sessions run on, and the daemon starts on first use.' };
}
