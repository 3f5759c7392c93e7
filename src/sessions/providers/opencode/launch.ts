// opencode's command line and environment. Everything is given per process; none of the user's files is touched.
import { randomBytes, randomInt } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { MaestroError } from '../../../base/errors.ts';
import { FILE_MODE, makeFolder } from '../../../base/files.ts';
import { findProgram, shellQuote } from '../../../base/programs.ts';
import { listenOnLoopback } from '../../../base/sockets.ts';
import { type Launch, type LaunchContext, TOOL_TIMEOUT_SECONDS } from '../provider.ts';
import { ensureDatabase } from './database.ts';
import { MODE_SETTINGS, permissionSettings } from './modes.ts';
import { PLUGIN_SOURCE } from './plugin.ts';
import { chosenShell, inlineSettings, merged, tuiSettings } from './settings.ts';
import type { OpencodeState } from './state.ts';

/** opencode runs no command in these. It would pass over a wrapper that had such a name. */
const UNUSABLE_SHELL = /(^|\/)(fish|nu)$/i;
const DEFAULT_SHELL = process.platform === 'darwin' ? 'zsh' : 'bash';

function findShell({ env, spec }: LaunchContext): string {
  for (const name of [chosenShell(env, spec.cwd) || env.SHELL, DEFAULT_SHELL]) {
    try {
      if (name && !UNUSABLE_SHELL.test(name)) return findProgram(name, env, '');
    } catch {
      // opencode too goes on to the next.
    }
  }
  return '/bin/sh';
}

/**
 * Commands inherit opencode's environment, and with the password they could allow their own requests. So they run
 * through a script, which has the shell's name because opencode goes by that.
 */
function writeShell(context: LaunchContext): string {
  const shell = findShell(context);
  const folder = join(context.folder, 'shell');
  const path = join(folder, basename(shell));
  makeFolder(folder);
  const hidden = 'OPENCODE_SERVER_PASSWORD OPENCODE_SERVER_USERNAME OPENCODE_TUI_CONFIG';
  writeFileSync(path, `#!/bin/sh\nunset ${hidden}\nexec ${shellQuote(shell)} "$@"\n`, { mode: 0o700 });
  return path;
}

function writeTuiSettings({ env, spec, folder }: LaunchContext): string {
  const [plugin, path] = [join(folder, 'maestro.mjs'), join(folder, 'tui.json')];
  writeFileSync(plugin, PLUGIN_SOURCE, { mode: FILE_MODE });
  writeFileSync(path, JSON.stringify(tuiSettings(env, spec.cwd, pathToFileURL(plugin).href)), { mode: FILE_MODE });
  return path;
}

function settingsOf(context: LaunchContext): object {
  const { spec, mcpUrl, env } = context;
  const remote = {
    type: 'remote',
    headers: { Authorization: 'Bearer {env:MAESTRO_TOKEN}' },
    oauth: false,
    enabled: true,
  };
  const maestro = { ...remote, url: mcpUrl, timeout: TOOL_TIMEOUT_SECONDS * 1000 };
  const given = context.servers.map(({ name, command, url }) => [
    name,
    url ? { ...remote, url } : { type: 'local', command: [command], enabled: true },
  ]);
  const mcp = { ...Object.fromEntries(given), maestro };
  // The flag for the model would also change the user's list of recent ones, and so their default.
  const model = spec.model
    ? { model: spec.model, agent: { build: { model: spec.model }, plan: { model: spec.model } } }
    : {};
  const layers = [permissionSettings(spec.mode), model, { mcp, shell: writeShell(context) }];
  return layers.reduce<Record<string, unknown>>(merged, inlineSettings(env));
}

/**
 * Given port 0, opencode would take 4096, where the user's own tools look for their server. It binds seconds after the
 * port is chosen, so this one is from below the range that the system hands out to any program meanwhile.
 */
async function freePort(triesLeft = 20): Promise<number> {
  const server = createServer();
  const port = await listenOnLoopback(server, triesLeft ? randomInt(10_000, 32_768) : 0).catch((error) => {
    if (!triesLeft) throw error;
  });
  await new Promise((resolve) => server.close(resolve));
  return port ?? freePort(triesLeft - 1);
}

export async function launch(context: LaunchContext): Promise<Launch<OpencodeState>> {
  await ensureDatabase(context);
  const { mode, model, effort } = context.spec;
  const { conversationId } = context.details;
  if (model && !/^[^/]+\/./.test(model))
    throw new MaestroError(
      'invalid_input',
      `opencode needs "${model}" as provider/model. "opencode models" lists them.`,
    );
  const { agent, flags = [] } = mode ? MODE_SETTINGS[mode] : {};
  const port = await freePort();
  return {
    args: [
      `--port=${port}`,
      // The user's own settings may publish the server.
      '--hostname=127.0.0.1',
      '--no-mdns',
      ...(agent ? [`--agent=${agent}`] : []),
      ...flags,
      ...(conversationId ? [`--session=${conversationId}`] : []),
    ],
    env: {
      OPENCODE_SERVER_USERNAME: 'opencode',
      OPENCODE_SERVER_PASSWORD: randomBytes(32).toString('hex'),
      OPENCODE_CONFIG_CONTENT: JSON.stringify(settingsOf(context)),
      OPENCODE_TUI_CONFIG: writeTuiSettings(context),
    },
    state: { port, spec: { mode, model, effort }, tui: 'starting', connected: false, seen: { id: '', at: Date.now() } },
  };
}
