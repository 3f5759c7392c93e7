import * as z from 'zod';
import { usageRowSchema } from '../sessions/processes/meter.ts';
import { reapedSchema } from '../sessions/processes/reaper.ts';
import { flag, oneOf, sessionTarget } from './fields.ts';
import { moreOf, rowsOf } from './paging.ts';
import { defineTool, type Tool } from './tool.ts';

const ps = defineTool({
  name: 'ps',
  toolset: 'processes',
  summary: "Show each session's CPU and memory, busiest first.",
  effect: 'read',
  access: 'anyone',
  input: z.strictObject({
    instant: flag('Never wait a quarter of a second for a second sample. `cpu` is null where there is only one.'),
    cursor: z.int().min(0).optional(),
  }),
  output: z.object({
    sessions: z.array(usageRowSchema).describe('`{id, title, cpu, rssMb, adopted, floor, measured, reason}` for each.'),
    cursor: z.int().optional().describe('Present if the list goes on.'),
    more: z.string().optional(),
  }),
  cli: { print: 'sessions', examples: ['ps'] },
  async run(request, { processes, caller, pageChars }) {
    const all = await processes.measure(caller, request.instant);
    const { rows, cursor } = rowsOf(all, (row) => row, pageChars, request.cursor);
    return { sessions: rows, cursor, more: moreOf('ps', request, { cursor }) };
  },
});

const reap = defineTool({
  name: 'reap',
  toolset: 'processes',
  summary: 'End leaked processes, such as dev servers, that sessions which no longer run have left behind.',
  effect: 'destroy',
  // It checks the caller's rights for each session whose processes it finds.
  access: 'anyone',
  input: z
    .strictObject({
      session: sessionTarget
        .optional()
        .describe('Instead, all that this session has started. If it is running, it runs on.'),
      worktree: z
        .string()
        .trim()
        .min(1)
        .optional()
        .describe('Instead, all that any session has started and that works in or below this folder.'),
      dryRun: flag('Only list them.'),
    })
    .check(oneOf('session', 'worktree')),
  output: z.object({
    processes: z.array(reapedSchema).describe('`{pid, sessionId, outcome, command}` for each.'),
    more: z.string().optional(),
  }),
  cli: { print: 'processes', examples: ['reap --dry-run', 'reap --session "api tests"'] },
  async run(request, { processes, caller, pageChars }) {
    const all = await processes.reap(caller, request);
    const { rows, cursor } = rowsOf(all, (row) => row, pageChars);
    return { processes: rows, more: cursor ? `${all.length - cursor} more did not fit in this reply.` : undefined };
  },
});

export const PROCESS_TOOLS: Tool[] = [ps, reap];
