import * as z from 'zod';
import type { Shelf } from '../sessions/model.ts';
import type { ShelveRequest } from '../sessions/shelves.ts';
import { flag, sessionTarget } from './fields.ts';
import { type Call, defineTool, type Tool } from './tool.ts';

const shelving = { toolset: 'sessions', effect: 'destroy', access: 'manage', repeatable: true } as const;

const fields = {
  target: sessionTarget,
  force: flag('Even if busy or unmerged.'),
  instant: flag('Wait for no countdown or turn.'),
};
const discard = z.array(z.string().min(1)).optional().describe('Branches whose worktrees may be lost.');

const ids = z.array(z.string()).describe('The ids, children first.');
const outcome = {
  afterTurn: z.boolean().optional().describe("It will happen when the caller's turn ends."),
  closesAt: z.number().optional().describe('It will happen then, unless the session is restored first.'),
  removed: z.array(z.string()).optional().describe('The worktrees that have gone with them.'),
  kept: z
    .array(z.object({ path: z.string(), reason: z.string() }))
    .optional()
    .describe('The worktrees that stay.'),
};

async function shelve<Field extends string>(call: Call, field: Field, request: ShelveRequest) {
  const { ids, ...rest } = await call.shelves.shelve(call.caller, call.target(), request);
  return { ...({ [field]: ids } as Record<Field, string[]>), ...rest };
}

export const archive = defineTool({
  ...shelving,
  name: 'archive',
  toolset: 'core',
  summary: 'End a session and those below it. Their results stay readable. Your own ends after your turn.',
  input: z.strictObject({
    ...fields,
    cascade: flag('Always on.'),
    stash: flag('Keep it in view.'),
    discard,
  }),
  output: z.object({ archived: ids, ...outcome }),
  cli: { positionals: ['target'], examples: ['archive "api tests"'] },
  run: (request, call) => shelve(call, 'archived', { ...request, shelf: request.stash ? 'stashed' : 'archived' }),
});

const stash = defineTool({
  ...shelving,
  name: 'stash',
  summary: 'End a session and those below it, but keep them in view under Stashed, with their worktrees.',
  input: z.strictObject(fields),
  output: z.object({ stashed: ids, afterTurn: outcome.afterTurn, closesAt: outcome.closesAt }),
  cli: { positionals: ['target'], examples: ['stash api'] },
  run: (request, call) => shelve(call, 'stashed', { ...request, shelf: 'stashed' }),
});

const remove = defineTool({
  ...shelving,
  name: 'delete',
  summary: 'Delete a session and those below it. Unless recovery is off, reopen brings them back.',
  input: z.strictObject({ ...fields, discard, purge: flag('Erase its messages and results. It cannot be reopened.') }),
  lookup: ({ purge }, { settings }) => ({ strict: purge || !settings.get('sessions.recovery') }),
  output: z.object({ deleted: ids, ...outcome }),
  cli: { positionals: ['target'], examples: ['delete api --force'] },
  run: (request, call) => shelve(call, 'deleted', { ...request, shelf: 'closed' }),
});

const restoring = (name: string, looksOn: Shelf, summary: string): Tool =>
  defineTool({
    ...shelving,
    name,
    summary: `${summary} Each resumes when it is next used.`,
    effect: 'write',
    lookup: () => ({ first: looksOn }),
    repeatable: looksOn !== 'closed',
    input: z.strictObject({
      target: looksOn === 'closed' ? sessionTarget.optional().describe('Default: the last one closed.') : sessionTarget,
    }),
    output: z.object({ id: z.string(), restored: z.array(z.string()).describe('The ids, parents first.') }),
    cli: { positionals: ['target'] },
    async run(_input, { shelves, caller, targets: [root = shelves.lastClosed(caller)] }) {
      return { id: root.id, restored: (await shelves.restore(caller, root)).map(({ id }) => id) };
    },
  });

export const SHELF_TOOLS = [
  restoring('unarchive', 'archived', 'Restore an archived session and those that went with it.'),
  stash,
  restoring('unstash', 'stashed', 'Restore a stashed session and those that went with it.'),
  remove,
  restoring('reopen', 'closed', 'Restore a deleted session and those that went with it, or what a swap put aside.'),
];
