// What verbs do. Most make one tool call; these others act on this side of the socket, or may find no daemon to call.
import { callOnce } from '../base/client/client.ts';
import type { Reply } from '../base/client/contract.ts';
import type { Home } from '../base/home.ts';
import { CONFIG_ACTIONS } from './config.ts';
import { login } from './servers.ts';

type Action = (home: Home, input: Reply) => Promise<Reply | undefined> | undefined;

const daemon = (): Promise<typeof import('./daemon.ts')> => import('./daemon.ts');

/** By verb. Each loads its code only when it is used. */
export const LOCAL_ACTIONS: Record<string, Action> = {
  ...CONFIG_ACTIONS,
  tree: async (home) => (await import('./tree.ts')).readTree(home),
  status: async (home) => (await daemon()).status(home),
  doctor: async (home, input) => (await import('./doctor.ts')).doctor(home, input),
  completions: async (_home, input) => (await import('./completions/scripts.ts')).completions(input),
  'daemon start': async (home, input) => (await daemon()).start(home, input),
  'daemon status': async (home) => (await daemon()).daemonStatus(home),
  'daemon stop': async (home, input) => (await daemon()).stop(home, input),
  'daemon restart': async (home, input) => (await daemon()).restart(home, input),
  'daemon logs': async (home, input) => (await daemon()).printLog(home, input),
  'daemon install': async (home) => (await import('./daemon-install.ts')).install(home),
  'daemon uninstall': async (home) => (await import('./daemon-install.ts')).uninstall(home),
  attach: async (home, input) => (await import('./attach/attach.ts')).attach(home, input),
  'runs join': async (home, input) =>
    (await import('./attach/attach.ts')).attach(home, {
      target: String((await callOnce(home, 'runs_open', input)).id),
    }),
  'servers login': login,
  mcp: async (home, { toolsets }) =>
    (await import('./bridge.ts')).bridge(home, toolsets === undefined ? undefined : String(toolsets)),
};
