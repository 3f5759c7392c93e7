import * as z from 'zod';
import type { Event } from '../base/events.ts';
import type { Unsubscribe } from '../base/listeners.ts';
import { isDebug, log } from '../base/log.ts';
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

let stopLoggingEvents: Unsubscribe | undefined;

export const daemonVerbose = defineTool({
  name: 'daemon_verbose',
  toolset: 'daemon',
  summary: 'Write every event to the log too, for as long as this daemon runs. It is "daemon start --verbose".',
  effect: 'write',
  access: 'owner',
  repeatable: true,
  input: z.strictObject({ on: z.boolean() }),
  output: z.object({ verbose: z.boolean() }),
  cli: { hidden: true },
  run({ on }, { events, settings }) {
    stopLoggingEvents?.();
    const logEvent = ({ type, at: _at, ...rest }: Event): void => {
      // At that level they are logged anyway.
      if (!isDebug(settings)) log(`${type} ${JSON.stringify(rest)}`);
    };
    if (on) stopLoggingEvents = events.appended.add(logEvent);
    log(`verbose logging is ${on ? 'on' : 'off'}`);
    return { verbose: on };
  },
});
