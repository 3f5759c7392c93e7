import * as z from 'zod';
import { UNSTASHABLE } from '../sessions/providers/provider.ts';
import { dropQueue, flushQueue, waitingFor } from '../sessions/queue.ts';
import { flag, oneOf, sessionTarget } from './fields.ts';
import { defineTool } from './tool.ts';

export const parked = defineTool({
  name: 'parked',
  toolset: 'sessions',
  summary: "List the messages that are parked or queued for a session, let them past a person's draft, or drop them.",
  effect: 'destroy',
  access: 'observe',
  input: z
    .strictObject({
      target: sessionTarget,
      flush: flag('Put the draft aside for each of them, and give it back.'),
      drop: flag('Discard them.'),
    })
    .check(oneOf('flush', 'drop')),
  output: z.object({
    messages: z
      .array(z.object({ turnId: z.string(), from: z.string(), at: z.number(), bytes: z.int(), parked: z.boolean() }))
      .optional()
      .describe('`{turnId, from, at, bytes, parked}` for each, oldest first. Never the text.'),
    flushed: z.int().optional(),
    held: z.enum(UNSTASHABLE).optional().describe('Why the draft cannot be put aside. They go once it has gone.'),
    dropped: z.int().optional(),
  }),
  cli: { positionals: ['target'], print: 'messages', examples: ['parked api', 'parked api --flush'] },
  run({ flush, drop }, call) {
    const session = call.target();
    if (!flush && !drop) return { messages: waitingFor(session) };
    call.rights.assert(call.caller, 'manage', session);
    session.assertNotGone();
    return drop ? { dropped: dropQueue(session) } : flushQueue(session, call.signal);
  },
});
