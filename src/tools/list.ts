import * as z from 'zod';
import { oneLine } from '../sessions/messages.ts';
import { STATUSES } from '../sessions/model.ts';
import { detailOf, rowOf, sessionDetailSchema, sessionRowSchema } from '../sessions/views.ts';
import { flag, oneOf, sessionTarget } from './fields.ts';
import { moreOf, rowsOf } from './paging.ts';
import { defineTool } from './tool.ts';

export const list = defineTool({
  name: 'list',
  toolset: 'core',
  summary: 'List sessions with their status.',
  effect: 'read',
  access: 'observe',
  input: z.strictObject({
    target: sessionTarget.optional().describe('Only this session.'),
    full: flag('Add mode, model, context, cost and more.'),
    archived: flag('List archived sessions instead, newest first.'),
    limit: z.int().min(1).optional(),
    cursor: z.int().min(0).optional(),
  }),
  output: z.object({
    sessions: z
      .array(sessionRowSchema.extend(sessionDetailSchema.partial().shape))
      .describe('`{id, title, kind, status, cwd, parentId}` for each.'),
    cursor: z.int().optional().describe('Present if the list goes on.'),
    more: z.string().optional(),
  }),
  cli: { positionals: ['target'], print: 'sessions', examples: ['list', 'list "api tests" --full'] },
  run(request, { targets, tree, rights, caller, pageChars }) {
    const { target, full, archived, limit } = request;
    const found = target
      ? targets
      : tree[archived ? 'archived' : 'live'].filter((session) => rights.canSee(caller, session));
    const { rows, cursor } = rowsOf(found.slice(0, limit), full ? detailOf : rowOf, pageChars, request.cursor);
    return { sessions: rows, cursor, more: moreOf('list', request, { cursor }) };
  },
});

export const id = defineTool({
  name: 'id',
  toolset: 'sessions',
  summary: "Give a session's full id, which never changes.",
  effect: 'read',
  access: 'observe',
  input: z.strictObject({ target: sessionTarget }),
  output: z.object({ id: z.string() }),
  cli: { positionals: ['target'], print: 'id', examples: ['id "api tests"'] },
  run: (_input, call) => ({ id: call.target().id }),
});

export const statusSet = defineTool({
  name: 'status_set',
  toolset: 'sessions',
  summary: "Override a session's status, as with review, until its next turn starts.",
  effect: 'write',
  access: 'manage',
  repeatable: true,
  input: z
    .strictObject({
      target: sessionTarget,
      status: z.enum(STATUSES).exclude(['needs-input', 'dormant', 'exited']).optional(),
      reason: z.string().max(1000).optional(),
      clear: flag('Go back to its own status.'),
    })
    .check(oneOf('status', 'clear'))
    .refine(({ status, clear }) => status || clear, 'give a status, or clear'),
  output: z.object({ status: z.enum(STATUSES) }),
  cli: { positionals: ['target', 'status'], examples: ['status-set api review --reason "ready to merge"'] },
  run({ status, reason }, call) {
    const session = call.target();
    session.assertNotGone();
    session.amend({ override: status && { status, reason: reason && oneLine(reason) } });
    session.announce();
    return { status: session.status };
  },
});
