// What verbs do. Most make one tool call; these others act on this side of the socket, or may find no daemon to call.
import type { Reply } from '../base/client/contract.ts';
import type { Home } from '../base/home.ts';
import { CONFIG_ACTIONS } from './config.ts';
import type { RunAction } from './run/actions.ts';
import { login } from './servers.ts';

/** A number is the exit code of one that has printed for itself. */
type Action = (home: Home, input: Reply, json: boolean) => Promise<Reply | number | undefined> | undefined;

export const runAction =
  (name: RunAction): Action =>
  async (home, input, json) =>
    (await import('./run/actions.ts')).act(name, home, input, json);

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
  run: runAction('run'),
  plan: runAction('plan'),
  start: runAction('start'),
  init: runAction('init'),
  sample: runAction('sample'),
  'runs resume': runAction('resume'),
  'runs join': runAction('join'),
  'servers login': login,
  mcp: async (home, { toolsets }) =>
    (await import('./bridge.ts')).bridge(home, toolsets === undefined ? undefined : String(toolsets)),
};
