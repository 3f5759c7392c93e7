import * as z from 'zod';
import { mergedSchema } from '../base/worktrees/merge.ts';
import { worktreeRowSchema } from '../sessions/worktrees/worktrees.ts';
import { flag, sessionTarget } from './fields.ts';
import { moreOf, rowsOf } from './paging.ts';
import { defineTool, type Tool } from './tool.ts';

const name = z
  .string()
  .trim()
  .regex(/^[^\0]+$/, 'expected some text');

const merge = defineTool({
  name: 'merge',
  toolset: 'sessions',
  summary:
    "Bring the work in a session's worktree, committed or not, to the branch it came from. A conflict changes nothing. See help worktrees.",
  effect: 'write',
  access: 'manage',
  repeatable: true,
  input: z.strictObject({
    target: sessionTarget,
    into: name.optional().describe('Another branch to merge into.'),
    message: name.optional().describe("For the commit of what is uncommitted. Default: the session's title."),
    force: flag('Even if work is under way there.'),
  }),
  output: mergedSchema,
  cli: { positionals: ['target'], stdin: ['message'], examples: ['merge "api tests" --message "Fix the API tests"'] },
  run: (options, call) => call.worktrees.merge(call.caller, call.target(), options),
});

const list = defineTool({
  name: 'worktrees_list',
  toolset: 'sessions',
  summary: 'List the worktrees that maestro made, with their sessions and what removing each would lose.',
  effect: 'read',
  access: 'anyone',
  input: z.strictObject({ cursor: z.int().min(0).optional() }),
  output: z.object({
    worktrees: z
      .array(worktreeRowSchema)
      .describe('`{branch, fromBranch, sessions, wouldLose, path, missing, projectRoot}` for each.'),
    cursor: z.int().optional().describe('Present if the list goes on.'),
    more: z.string().optional(),
  }),
  cli: { verb: 'worktrees list', print: 'worktrees' },
  async run(request, { worktrees, caller, pageChars }) {
    const { rows, cursor } = rowsOf(await worktrees.list(caller), (row) => row, pageChars, request.cursor);
    return { worktrees: rows, cursor, more: moreOf('worktrees_list', request, { cursor }) };
  },
});

const remove = defineTool({
  name: 'worktrees_remove',
  toolset: 'sessions',
  summary: 'Remove a kept worktree that no session uses, and its branch if maestro made that.',
  effect: 'destroy',
  access: 'anyone',
  input: z.strictObject({
    worktree: name.describe('Its branch or its path.'),
    discard: flag('Even if that loses work.'),
  }),
  output: z.object({ removed: z.string().describe('Its path.') }),
  cli: { verb: 'worktrees remove', positionals: ['worktree'], examples: ['worktrees remove maestro/api-tests'] },
  run: async ({ worktree, discard }, { worktrees, caller }) => ({
    removed: await worktrees.remove(caller, worktree, discard),
  }),
});

const approve = defineTool({
  name: 'worktrees_approve',
  toolset: 'sessions',
  summary: "Allow a project's own set-up command, git filters and merge drivers to run, as they are now.",
  effect: 'write',
  access: 'owner',
  input: z.strictObject({ cwd: z.string().min(1).optional().describe('A folder of the project. Default: yours.') }),
  output: z.object({ approved: z.array(z.string()).describe('The commands.'), note: z.string().optional() }),
  cli: { verb: 'worktrees approve', positionals: ['cwd'] },
  async run({ cwd }, { worktrees, caller }) {
    const approved = await worktrees.approve(caller, cwd);
    return { approved, note: approved.length > 0 ? undefined : 'This project asks to run nothing.' };
  },
});

export const WORKTREE_TOOLS: Tool[] = [merge, list, remove, approve];
