// Entry of the daemon's process.
import { runService } from '../base/service-run.ts';
import { Hosts } from '../sessions/terminal/host-link.ts';

void runService('daemon', async (home) => {
  const hosts = new Hosts(home);
  // Only the process that has won the lock loads the rest, and the host starts meanwhile.
  const [, { serveDaemon }] = await Promise.all([hosts.link(), import('./daemon.ts')]);
  await serveDaemon(home, hosts);
});
