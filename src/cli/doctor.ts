// `doctor`: the daemon's checks, or as many as can be made without it.

import { callOnce } from '../base/client/client.ts';
import type { Reply } from '../base/client/contract.ts';
import { messageOf } from '../base/errors.ts';
import { type CheckResult, type Finding, fail, ok, reportOf, runChecks, warn } from '../base/health/check.ts';
import { STANDALONE_CHECKS } from '../base/health/checks.ts';
import type { Environment, Home } from '../base/home.ts';
import { version } from '../base/install.ts';
import { callInTime } from './calls.ts';

async function askDaemon(home: Home, input: Reply): Promise<{ finding: Finding; checks?: CheckResult[] }> {
  const restart = 'Run "maestro daemon restart". Sessions carry on.';
  const unchecked = 'The agents and the settings were not checked.';
  try {
    const { pid, version: running } = await callInTime(home, 'daemon_status', {});
    if (running !== version())
      return { finding: warn(`The daemon is version ${running}, and this CLI ${version()}. ${unchecked}`, restart) };
    const { checks } = await callOnce(home, 'doctor', input);
    return {
      finding: ok(`The daemon, pid ${pid}, and this CLI are both ${running}.`),
      checks: checks as CheckResult[],
    };
  } catch (error) {
    const remedy = `Mend that, and run doctor again. "maestro daemon logs" may say more. ${unchecked}`;
    return { finding: fail(messageOf(error), remedy) };
  }
}

export async function doctor(home: Home, input: Reply): Promise<Reply> {
  const { finding, checks } = await askDaemon(home, input);
  const surroundings = { home, env: process.env as Environment, skipNetwork: input.skipNetwork === true };
  const others = checks ?? (await runChecks(STANDALONE_CHECKS, surroundings));
  return reportOf([...others, { group: 'installation', name: 'daemon', ...finding }]);
}
