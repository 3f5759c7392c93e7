// Checks of the locks, the sockets and the unit.
import { existsSync } from 'node:fs';
import { holderOf } from '../lock.ts';
import type { ServiceName } from '../service-command.ts';
import { tryConnect } from '../sockets.ts';
import { Unit } from '../units/unit.ts';
import { type Check, fail, ok, warn } from './check.ts';

const REINSTALL = 'Run "maestro daemon install".';

/** A dead process's lock and socket are harmless, since the next one takes them over. */
const lockCheck = (name: ServiceName): Check => ({
  group: 'daemon',
  name: `${name} lock`,
  async run({ home }) {
    const path = home[`${name}Socket`];
    const socket = await tryConnect(path);
    socket?.destroy();
    const pid = existsSync(home.runDir) ? await holderOf(home.runDir, name) : undefined;
    if (pid && socket) return ok(`Held by pid ${pid}, which listens on ${path}.`);
    const cost = name === 'host' ? 'Sessions resume on their next message.' : 'Sessions run on.';
    if (pid) return fail(`Pid ${pid} holds the lock, but does not listen on ${path}.`, `Run "kill ${pid}". ${cost}`);
    if (!socket) return ok('Free.');
    const stop = `maestro daemon stop${name === 'host' ? ' --all' : ''}`;
    return warn(`The ${name} runs, but its lock has been deleted from ${home.runDir}.`, `Run "${stop}". ${cost}`);
  },
});

export const SERVICE_CHECKS: Check[] = [
  lockCheck('daemon'),
  lockCheck('host'),
  {
    group: 'daemon',
    name: 'unit',
    remedy: REINSTALL,
    async run({ home, env }) {
      const unit = new Unit(home, env);
      const found = await unit.status();
      if (!found) return ok('None is installed, so the daemon starts on first use.');
      const { name, file, problem, enabled, state, pid } = found;
      if (!unit.runsThisInstall) return warn(`${file} runs another copy of maestro or Node.`, REINSTALL);
      if (problem) return warn(problem, `From a login session, run: ${unit.commandsByHand.join(' && ')}`);
      if (!enabled) return warn(`${name} does not start at login.`, REINSTALL);
      if (pid) return ok(`${name} is ${state}, and starts at login.`);
      return warn(`${name} is ${state}, so it does not run the daemon.`, 'Run "maestro daemon restart".');
    },
  },
];
