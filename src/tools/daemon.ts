import * as z from 'zod';
import { flag } from './fields.ts';
import { daemonStatusSchema, defineTool } from './tool.ts';

export const daemonStatus = defineTool({
  name: 'daemon_status',
  toolset: 'daemon',
  summary: 'Show whether the daemon runs, where it listens, and any trouble with stored state.',
  effect: 'read',
  access: 'anyone',
  input: z.strictObject({}),
  output: daemonStatusSchema,
  cli: { verb: 'daemon status' },
  run: (_input, { daemon }) => daemon.status(),
});

export const daemonStop = defineTool({
  name: 'daemon_stop',
  toolset: 'daemon',
  summary: 'Stop the daemon. Sessions run on, and the next call starts it again.',
  effect: 'destroy',
  access: 'owner',
  input: z.strictObject({
    all: flag('End the sessions too. They become dormant, and a message resumes each.'),
    restart: flag('Let calls that are under way start a new daemon and carry on there.'),
  }),
  output: z.object({ stopped: z.boolean() }),
  cli: { verb: 'daemon stop' },
  async run(options, { daemon }) {
    await daemon.stop(options);
    return { stopped: true };
  },
});
