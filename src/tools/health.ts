import * as z from 'zod';
import { reportOf, runChecks, VERDICTS } from '../base/health/check.ts';
import { CHECKS } from './checks.ts';
import { daemonVerbose } from './daemon.ts';
import { flag } from './fields.ts';
import { daemonStatusSchema, defineTool, type Tool } from './tool.ts';

const doctor = defineTool({
  name: 'doctor',
  toolset: 'support',
  summary: 'Check the installation, the agents, the files, the locks and the unit, and say how to mend each.',
  effect: 'read',
  access: 'anyone',
  input: z.strictObject({
    skipNetwork: flag("Leave out checks that use the network. The only one is of the daemon's own loopback port."),
  }),
  output: z.object({
    ok: z.boolean().describe('No check has failed. If one has, the CLI exits 1.'),
    checks: z
      .array(
        z.object({
          group: z.string(),
          name: z.string(),
          status: z.enum(VERDICTS),
          detail: z.string(),
          remedy: z.string().optional(),
        }),
      )
      .describe('`{group, name, status, detail, remedy?}` for each. The status is ok, warn or fail.'),
  }),
  async run({ skipNetwork = false }, { caller, home, daemon, settings }) {
    // The checks run programs from the PATH, outside any sandbox, so a session does not get to choose it.
    const env = await (caller.role === 'session' ? caller.session?.process?.environment() : caller.environment());
    return reportOf(await runChecks(CHECKS, { home, daemon, settings, skipNetwork, env: env ?? {} }));
  },
});

const status = defineTool({
  name: 'status',
  toolset: 'support',
  summary: 'Sum up the daemon, the sessions by status, open questions and warnings. The CLI starts no daemon for it.',
  effect: 'read',
  access: 'anyone',
  input: z.strictObject({}),
  output: daemonStatusSchema.pick({ running: true, version: true, pid: true, url: true, warnings: true }).extend({
    sessions: z.record(z.string(), z.int()).describe('How many live sessions have each status.'),
    questions: z.int().describe('How many are open.'),
  }),
  run(_input, { daemon, tree, rights, asking, caller }) {
    const { running, version, pid, url, warnings } = daemon.status();
    const sessions: Record<string, number> = {};
    for (const session of tree.live.filter((each) => rights.canSee(caller, each)))
      sessions[session.status] = (sessions[session.status] ?? 0) + 1;
    return { running, version, pid, url, sessions, questions: asking.visibleTo(caller).length, warnings };
  },
});

export const HEALTH_TOOLS: Tool[] = [status, doctor, daemonVerbose];
