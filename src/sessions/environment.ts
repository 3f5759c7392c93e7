// The environment that a session's program starts with.
import { userInfo } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { replaceFile } from '../base/files.ts';
import { type Environment, type Home, userHome } from '../base/home.ts';
import { packagePath } from '../base/install.ts';
import { parseJson } from '../base/lines.ts';
import { runProgram, shellQuote } from '../base/programs.ts';
import { PROVIDERS } from './providers/index.ts';
import type { Footprint } from './providers/provider.ts';
import { without } from './providers/variables.ts';
import { WITHHELD } from './terminal/withheld.ts';

/** These describe the opener's own terminal or session, and would mislead a program in ours. */
const OF_THE_OPENER =
  /^(MAESTRO_(SESSION_ID|TOKEN|HOOK_URL)|TMUX(_PANE)?|STY|WINDOW(ID)?|TERMCAP|COLUMNS|LINES|OLDPWD|SHLVL|_|TERM_(PROGRAM\w*|SESSION_ID)|(KITTY|ITERM|WEZTERM|ZELLIJ)\w*|VTE_VERSION)=/;

const LOOPBACK = '127.0.0.1';

const footprintsIn = (env: Environment): Footprint[] =>
  PROVIDERS.flatMap(({ agent }) => (agent && env[agent.footprint.marker] ? [agent.footprint] : []));

export const runsUnderAgent = (env: Environment): boolean => footprintsIn(env).length > 0;

/** An agent would send its hook posts and MCP calls, token included, to the proxy. */
function proxyExemption(env: Environment): Environment {
  if (!Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name))) return {};
  const hosts = (env.no_proxy ?? env.NO_PROXY ?? '').split(',').filter(Boolean);
  if (hosts.includes('*') || hosts.includes(LOOPBACK)) return {};
  const list = [...hosts, LOOPBACK].join(',');
  return { no_proxy: list, NO_PROXY: list };
}

/** Holds what the variables that a provider set were before, as JSON. Null stands for none. */
const OVERRIDDEN = 'MAESTRO_OVERRIDDEN';

/** Null and undefined take a variable away. */
export function changed(env: Environment, changes: Record<string, string | null | undefined> = {}): Environment {
  const entries = Object.entries({ ...env, ...changes });
  return Object.fromEntries(entries.flatMap(([name, value]) => (typeof value === 'string' ? [[name, value]] : [])));
}

/** For a terminal's spec: sets a provider's or an account's variables in such a way that `sessionEnvironment` can undo it. */
export function withOverrides(env: Environment, overrides: Partial<Environment> = {}): Environment {
  const names = Object.keys(overrides);
  const removed = names.filter((name) => overrides[name] === undefined && name in env);
  const before = names.map((name) => [name, removed.includes(name) ? null : (env[name] ?? null)]);
  return changed(env, {
    ...overrides,
    [OVERRIDDEN]: JSON.stringify(Object.fromEntries(before)),
    [WITHHELD]: removed.length > 0 ? JSON.stringify(env, removed) : undefined,
  });
}

const changesIn = (json: string): Record<string, string | null> | undefined =>
  z.record(z.string(), z.string().nullable()).safeParse(parseJson(json)).data;

function withoutOverrides({ [OVERRIDDEN]: set = '', [WITHHELD]: removed = '', ...env }: Environment): Environment {
  return changed(env, { ...changesIn(set), ...changesIn(removed) });
}

/** The opener's environment, without what its own agent and terminal added, and with `maestro` on the PATH. */
export function sessionEnvironment(openers: Environment, home: Home): Environment {
  const own = without(withoutOverrides(openers), OF_THE_OPENER);
  const env = footprintsIn(openers).reduce((rest, { scrub }) => scrub(rest), own);
  const path = (env.PATH ?? '').split(':').filter((entry) => entry && entry !== home.binDir);
  return { ...env, ...proxyExemption(env), PATH: [home.binDir, ...path].join(':') };
}

export const launcherPath = (home: Home): string => join(home.binDir, 'maestro');

/** Writes the `maestro` that sessions and connected agents run: this install, this Node and this home. */
export function writeLauncher(home: Home): void {
  const defaults = Object.entries(home.env).map(
    ([name, value]) => `[ -n "\${${name}-}" ] || export ${name}=${shellQuote(value)}\n`,
  );
  const command = [process.execPath, packagePath('bin/maestro.js')].map(shellQuote).join(' ');
  replaceFile(launcherPath(home), `#!/bin/sh\n${defaults.join('')}exec ${command} "$@"\n`, 0o700);
}

/** For callers that bring no environment: what the user would have in a new terminal. */
export async function loginEnvironment(): Promise<Environment> {
  const { username, shell } = userInfo();
  const SHELL = shell || '/bin/sh';
  const env = { HOME: userHome(), USER: username, LOGNAME: username, SHELL, PATH: '/usr/local/bin:/usr/bin:/bin' };
  // Start-up files may print anything, so the answer gets a line of its own.
  const dump = `${shellQuote(process.execPath)} -p '"\\nenvironment " + JSON.stringify(process.env)'`;
  const output = await runProgram(SHELL, ['-l', '-i', '-c', dump], { env, cwd: env.HOME });
  const found = z
    .record(z.string(), z.string())
    .safeParse(parseJson(/^environment (.*)$/m.exec(output)?.[1] ?? '')).data;
  if (found) return found;
  throw new MaestroError(
    'program_failed',
    `Your login shell ${SHELL} did not report its environment. Use "maestro mcp".`,
  );
}
