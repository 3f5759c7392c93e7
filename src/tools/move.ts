import * as z from 'zod';
import { type Destination, moveSession } from '../sessions/moves.ts';
import { projectOfFolder, recordedIdOf, WINDOW_RIGHT, windowIdOf } from '../sessions/windows.ts';
import { flag, folderOf, oneOf, sessionTarget, someOf, windowName } from './fields.ts';
import { type Call, defineTool } from './tool.ts';

const WAYS = ['direction', 'before', 'after', 'childOf', 'promote', 'toWindow', 'newWindow', 'project'];

const input = z
  .strictObject({
    target: sessionTarget,
    direction: z.enum(['up', 'down']).optional().describe('One place among its siblings.'),
    before: sessionTarget.optional().describe('Put it just before this session.'),
    after: sessionTarget.optional().describe('Put it just after this session.'),
    childOf: sessionTarget.optional().describe('Put it under this session.'),
    promote: flag('Lift it to the top level.'),
    toWindow: windowName.describe('Put it at the top level of this window.'),
    newWindow: flag('Put it in a window of its own.'),
    project: z.string().min(1).optional().describe("Group it under this folder's project. Its cwd stays."),
  })
  .check(oneOf(...WAYS), someOf(...WAYS));

async function destinationOf(request: z.infer<typeof input>, call: Call): Promise<Destination> {
  const { direction, before, after, childOf, toWindow, newWindow, project } = request;
  const { windows, find } = call;
  if (direction) return { step: direction };
  if (before) return { before: find(before) };
  if (after) return { after: find(after) };
  if (childOf) return { childOf: find(childOf) };
  if (project) return { project: projectOfFolder(await folderOf(project, call)) };
  call.target().assertLive();
  if (toWindow || newWindow) call.rights.assertPower(call.caller, WINDOW_RIGHT);
  if (toWindow || newWindow) return { windowId: recordedIdOf(toWindow ? windows.find(toWindow) : windows.create()) };
  return {};
}

export const move = defineTool({
  name: 'move',
  toolset: 'sessions',
  summary: 'Reorder a session, or move it, with those below it, to another parent, project or window.',
  effect: 'write',
  access: 'manage',
  input,
  output: z.object({ id: z.string(), parentId: z.string().nullable(), windowId: z.string() }),
  cli: { positionals: ['target', 'direction'], examples: ['move api up', 'move api --child-of lead'] },
  async run(request, call) {
    const session = call.target();
    moveSession(call, call.caller, session, await destinationOf(request, call));
    if (request.newWindow) call.windows.focus(session);
    return { id: session.id, parentId: session.record.parentId ?? null, windowId: windowIdOf(session) };
  },
});

export const promote = defineTool({
  name: 'promote',
  toolset: 'sessions',
  summary: "Make a run's session, or a stashed or nested one, an ordinary live session at the top level.",
  effect: 'write',
  access: 'manage',
  lookup: () => ({ first: 'stashed' }),
  input: z.strictObject({ target: sessionTarget }),
  output: move.output,
  cli: { positionals: ['target'] },
  async run(_input, { target, shelves, runs, caller, invoke }) {
    if (target().record.shelf === 'stashed') await shelves.restore(caller, target());
    await runs.promote(caller, target());
    return invoke(move, { target: target().id, promote: true });
  },
});
