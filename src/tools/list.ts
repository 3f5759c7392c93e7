import * as z from 'zod';
import { oneLine } from '../sessions/messages.ts';
import { SHELVES, type Shelf, STATUSES } from '../sessions/model.ts';
import { detailer, rowOf, sessionDetailSchema, sessionRowSchema } from '../sessions/rows.ts';
import { flag, oneOf, sessionTarget, someOf } from './fields.ts';
import { moreOf, rowsOf } from './paging.ts';
import { defineTool } from './tool.ts';

/** No row in full is shorter, so git is asked only about those that can be on the page. */
const MIN_FULL_ROW_CHARS = 500;

const shelfIn = (request: Partial<Record<Shelf, boolean>>): Shelf | undefined => SHELVES.find((name) => request[name]);

export const list = defineTool({
  name: 'list',
  toolset: 'core',
  summary: 'List the live sessions with their status, or those on another shelf.',
  effect: 'read',
  access: 'observe',
  input: z
    .strictObject({
      target: sessionTarget.optional().describe('Only this session.'),
      full: flag('Add mode, model, context, cost and more.'),
      stashed: z.boolean().optional(),
      archived: z.boolean().optional(),
      closed: z.boolean().optional(),
      limit: z.int().min(1).optional(),
      cursor: z.int().min(0).optional(),
    })
    .check(oneOf('stashed', 'archived', 'closed')),
  output: z.object({
    sessions: z
      .array(sessionRowSchema.extend(sessionDetailSchema.partial().shape))
      .describe('`{id, title, kind, status, cwd, parentId, windowId}` for each.'),
    cursor: z.int().optional().describe('Present if the list goes on.'),
    more: z.string().optional(),
  }),
  cli: { positionals: ['target'], print: 'sessions', examples: ['list', 'list "api tests" --full'] },
  lookup: ({ stashed, archived, closed }) => ({ first: shelfIn({ stashed, archived, closed }) }),
  async run(request, call) {
    const { targets, tree, windows, rights, caller, pageChars } = call;
    const { target, full, limit, cursor: from = 0 } = request;
    const shelf = shelfIn(request);
    const all = target ? targets : shelf ? tree.listed(shelf) : windows.ordered();
    const found = all.filter((session) => target || rights.canSee(caller, session)).slice(0, limit);
    const describe = full
      ? await detailer(call, caller, found.slice(from, from + pageChars / MIN_FULL_ROW_CHARS + 1))
      : rowOf;
    const { rows, cursor } = rowsOf(found, describe, pageChars, from);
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
    .check(oneOf('status', 'clear'), someOf('status', 'clear')),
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
