// Wires the daemon together, and takes it down again.
import { createServer, type Server } from 'node:http';
import { join } from 'node:path';
import * as z from 'zod';
import { Automations } from '../automations/automations.ts';
import { Templates } from '../automations/templates.ts';
import { errnoOf, MaestroError } from '../base/errors.ts';
import { EventLog } from '../base/events.ts';
import type { Home } from '../base/home.ts';
import { version } from '../base/install.ts';
import { log, warn, warnings } from '../base/log.ts';
import { Secrets } from '../base/secrets.ts';
import { Settings } from '../base/settings.ts';
import { listenOnLoopback } from '../base/sockets.ts';
import { openStore } from '../base/store.ts';
import { Web } from '../base/web.ts';
import { WebCache } from '../base/web-cache.ts';
import { Trust } from '../base/workspaces.ts';
import { Registry } from '../registry/registry.ts';
import { BugReports } from '../runs/bug-report.ts';
import { Engine } from '../runs/engine.ts';
import { Plans } from '../runs/plans/plans.ts';
import { Retention } from '../runs/retention.ts';
import { Runs } from '../runs/runs.ts';
import { Accounts } from '../sessions/accounts/accounts.ts';
import { Asking } from '../sessions/asking.ts';
import { Desktop } from '../sessions/desktop/desktop.ts';
import { writeLauncher } from '../sessions/environment.ts';
import { Launcher } from '../sessions/launcher.ts';
import { Notices } from '../sessions/notices.ts';
import { Processes } from '../sessions/processes/processes.ts';
import { Questions } from '../sessions/questions.ts';
import { Rights } from '../sessions/rights.ts';
import { Sessions } from '../sessions/sessions.ts';
import { Shelves } from '../sessions/shelves.ts';
import { Snoozes } from '../sessions/snoozes.ts';
import { Swaps } from '../sessions/swaps.ts';
import type { Hosts } from '../sessions/terminal/host-link.ts';
import { Timeline } from '../sessions/timeline/timeline.ts';
import { Tree } from '../sessions/tree.ts';
import { Viewers } from '../sessions/viewers.ts';
import { Windows } from '../sessions/windows.ts';
import { Worktrees } from '../sessions/worktrees/worktrees.ts';
import { Prompts } from '../skills/prompts.ts';
import { Skills } from '../skills/skills.ts';
import { CATALOG } from '../tools/catalog.ts';
import type { DaemonControl, Services } from '../tools/tool.ts';
import { Callers } from './callers.ts';
import { HttpEndpoint, MCP_PATH } from './http-server.ts';
import { listenOnSocket } from './socket-server.ts';
import { newSecret, Tokens } from './tokens.ts';

const IDENTITY_FORMAT = 1;
/** A client that has stopped reading must not keep a stopping daemon alive. */
const FAREWELL_MS = 2000;

/** What running agents were told about the daemon, and so must outlast it. */
const identitySchema = z.object({ port: z.int(), sessionSecret: z.string() });

async function listenForHttp(server: Server, configured: number, remembered: number): Promise<number> {
  const port = configured || remembered;
  try {
    return await listenOnLoopback(server, port);
  } catch (error) {
    if (errnoOf(error) !== 'EADDRINUSE') throw error;
    if (configured)
      throw new MaestroError('invalid_settings', `Port ${port} is in use. Free it, or change "http.port".`);
    warn(`Port ${port} is in use, so the daemon has moved. Agents that were already running cannot reach its tools.`);
    return listenOnLoopback(server, 0);
  }
}

export async function serveDaemon(home: Home, hosts: Hosts): Promise<void> {
  const settings = new Settings(home);
  const identity = openStore(join(home.stateDir, 'daemon.json'), IDENTITY_FORMAT, identitySchema, {
    port: 0,
    sessionSecret: newSecret(),
  });
  const tokens = new Tokens(home.tokenFile, identity.data.sessionSecret);
  // Closing an idle connection could cross with a client's next request and lose it.
  const http = createServer({ keepAliveTimeout: 0 });
  // A running agent may call the moment that the port is open, which is before its session has been taken up again.
  let open = (_endpoint: HttpEndpoint): void => {};
  const endpoint = new Promise<HttpEndpoint>((resolve) => {
    open = resolve;
  });
  http.on('request', async (request, response) => (await endpoint).handle(request, response));
  const port = await listenForHttp(http, settings.getOrDefault('http.port'), identity.data.port);
  if (port !== identity.data.port) identity.update((data) => Object.assign(data, { port }));
  const url = `http://127.0.0.1:${port}${MCP_PATH}`;

  const events = new EventLog(join(home.stateDir, 'events'));
  const trust = new Trust(join(home.stateDir, 'trust.json'));
  const launcher = new Launcher({ home, settings, hosts, trust, mcpUrl: url, tokenFor: (id) => tokens.forSession(id) });
  const questions = new Questions(join(home.stateDir, 'questions.json'), events);
  const tree = new Tree(home.stateDir, { events, launcher, questions });
  const rights = new Rights(tree, settings);
  const basics = { home, hosts, tree, rights, launcher, settings, trust, events, questions };
  const parts = {
    ...basics,
    accounts: new Accounts(basics),
    worktrees: new Worktrees(basics),
    windows: new Windows(basics),
  };
  const sessions = new Sessions(parts);
  const processes = new Processes(parts);
  const shelves = new Shelves(parts, processes);
  const desktop = new Desktop(parts);
  const snoozes = new Snoozes(desktop);
  const swaps = new Swaps(parts, sessions);
  parts.accounts.start(sessions, swaps);
  const asking = new Asking(parts);
  new Notices(tree, questions, launcher);
  const runParts = { ...parts, sessions, shelves, processes };
  const engine = new Engine(runParts);
  const runs = new Runs(runParts, engine);
  const secrets = new Secrets(home, () => engine.environments.login());
  const automations = new Automations(runParts, runs, secrets);
  const web = new Web(settings);
  const webCache = new WebCache(web, join(home.stateDir, 'web-cache'));
  const registry = new Registry({ ...parts, secrets, processes, web, webCache }, () => import('./outside/protocol.ts'));
  const callers = new Callers(tree, tokens, settings);

  const daemon: DaemonControl = {
    status: () => ({
      running: true,
      version: version(),
      pid: process.pid,
      hostPid: hosts.current?.greeting.pid ?? null,
      url,
      tokenFile: home.tokenFile,
      socket: home.daemonSocket,
      logFile: home.logFile,
      configFile: home.configFile,
      sessions: tree.live.length,
      warnings: [...warnings, settings.problem ?? []].flat(),
    }),
    async stop({ all = false, restart = false }) {
      log(all ? 'stopping, with all sessions' : 'stopping');
      automations.halt();
      engine.halt();
      const running = tree.live.filter((session) => session.running);
      if (all)
        await processes.closing('all', () => Promise.all(running.map((each) => each.stop('maestro was stopped.'))));
      await (await endpoint).stop();
      await hosts.current?.call('leave', { all, restart }).catch(() => {});
      setTimeout(() => process.exit(0), FAREWELL_MS);
      setImmediate(() => sockets.close(!restart).then(() => process.exit(0)));
    },
  };
  const services: Services = {
    ...parts,
    processes,
    timeline: new Timeline(parts),
    desktop,
    registry,
    web,
    webCache,
    shelves,
    snoozes,
    sessions,
    swaps,
    viewers: new Viewers(parts, sessions),
    asking,
    runs,
    plans: new Plans(runParts, engine),
    retention: new Retention(runParts, engine),
    bugReports: new BugReports(runParts, engine),
    automations,
    templates: new Templates(home.stateDir),
    skills: new Skills({ ...parts, web, webCache }),
    prompts: new Prompts(parts),
    daemon,
    catalog: CATALOG,
  };

  writeLauncher(home);
  await sessions.recover(await hosts.link());
  shelves.recover();
  snoozes.recover(tree);
  engine.recover();
  await automations.follow();
  open(new HttpEndpoint(callers, services));
  const sockets = await listenOnSocket(callers, services);
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => daemon.stop({}));
  process.on('unhandledRejection', (error) => log('unexpected error', error));
  log(`started, version ${version()}, at ${url}`);
}
