import * as z from 'zod';
import { detailOf, rowOf, sessionDetailSchema, sessionRowSchema } from '../sessions/views.ts';
import { flag, sessionTarget } from './fields.ts';
import { defineTool } from './tool.ts';

export const list = defineTool({
  name: 'list',
  toolset: 'core',
  summary: 'List sessions with their status.',
  effect: 'read',
  access: 'observe',
  input: z.strictObject({
    target: sessionTarget.optional().describe('Only this session.'),
    full: flag('Add mode, model, process, queue and any open question.'),
    archived: flag('List archived sessions instead, newest first.'),
    limit: z.int().min(1).optional().describe('At most this many.'),
  }),
  output: z.object({
    sessions: z
      .array(sessionRowSchema.extend(sessionDetailSchema.partial().shape))
      .describe('`{id, title, kind, status, cwd, parentId}` for each.'),
  }),
  cli: { positionals: ['target'], print: 'sessions', examples: ['list', 'list "api tests" --full'] },
  run({ target, full, archived, limit }, { targets, tree, rights, caller }) {
    const found = target
      ? targets
      : tree[archived ? 'archived' : 'live'].filter((session) => rights.canSee(caller, session));
    return { sessions: found.slice(0, limit).map(full ? detailOf : rowOf) };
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
