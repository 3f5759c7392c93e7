import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { type ProjectPlace, projectOfFolder, WINDOW_RIGHT, type Window } from '../sessions/windows.ts';
import { flag, folderOf, oneOf, sessionTarget, someOf, windowName } from './fields.ts';
import { type Call, defineTool } from './tool.ts';

const viewing = { toolset: 'windows', effect: 'write', access: 'anyone' } as const;

const viewSchema = z.object({
  windowId: z.string(),
  focus: z.string().nullable().describe('The id of the session that it shows.'),
  shownIn: z.int().describe('How many live views follow it.'),
});

function viewOf(window: Window, { windows, rights, caller }: Call): z.infer<typeof viewSchema> {
  const focus = windows.focusOf(window);
  const id = focus && rights.canSee(caller, focus) ? focus.id : null;
  return { windowId: window.id, focus: id, shownIn: windows.shownIn(window) };
}

const focus = defineTool({
  ...viewing,
  name: 'focus',
  summary: 'Show a session in its window, waking it if need be; or go through the history of a window.',
  access: 'observe',
  input: z
    .strictObject({
      target: sessionTarget.optional(),
      back: flag('To the session before.'),
      forward: flag('Undo a step back.'),
      window: windowName,
    })
    .check(oneOf('target', 'back', 'forward'), someOf('target', 'back', 'forward')),
  output: viewSchema,
  cli: { positionals: ['target'], examples: ['focus api', 'focus --back'] },
  async run({ back, window: name }, call) {
    const {
      windows,
      rights,
      caller,
      sessions,
      targets: [target],
    } = call;
    // The person's next keys go to the session in focus, where they could answer a dialog.
    rights.assertPower(caller, WINDOW_RIGHT);
    target?.assertLive();
    // One that cannot be woken does not get the focus.
    if (target && !target.gone) await sessions.wake(caller, target);
    const window = target ? windows.focus(target, windows.find(name)) : windows.find(name);
    const session = target ?? windows.step(window, back ? 'back' : 'forward');
    if (!session)
      throw new MaestroError('not_found', `Window ${window.id} has no ${back ? 'earlier' : 'later'} session to go to.`);
    session.markRead();
    if (!session.gone) await sessions.wake(caller, session);
    return viewOf(window, call);
  },
});

const list = defineTool({
  ...viewing,
  name: 'windows',
  summary: 'List the windows, the focused one first.',
  effect: 'read',
  input: z.strictObject({}),
  output: z.object({ windows: z.array(viewSchema.extend({ duplicateOf: z.string().nullable() })) }),
  cli: { print: 'windows' },
  run: (_input, call) => ({
    windows: call.windows.all.map((window) => ({ ...viewOf(window, call), duplicateOf: window.shows ?? null })),
  }),
});

const duplicate = defineTool({
  ...viewing,
  name: 'duplicate_window',
  summary: 'Make a window that has the same sessions as another, and a focus of its own.',
  input: z.strictObject({ window: windowName }),
  output: viewSchema,
  run({ window }, call) {
    call.rights.assertPower(call.caller, WINDOW_RIGHT);
    return viewOf(call.windows.create(call.windows.find(window)), call);
  },
});

const close = defineTool({
  ...viewing,
  name: 'close_window',
  summary: 'Close a window. Its sessions go to the main one.',
  input: z.strictObject({ window: windowName }),
  output: z.object({ closed: z.string() }),
  cli: { positionals: ['window'] },
  run({ window: name }, { windows, rights, caller }) {
    rights.assertPower(caller, WINDOW_RIGHT);
    const window = windows.find(name);
    windows.close(window);
    return { closed: window.id };
  },
});

const PLACES = ['direction', 'before', 'after', 'first', 'last'];
const folder = z.string().min(1);

const moveProject = defineTool({
  ...viewing,
  name: 'move_project',
  summary: "Reorder a window's projects.",
  input: z
    .strictObject({
      dir: folder.describe('Any folder of the project.'),
      direction: z.enum(['up', 'down']).optional(),
      before: folder.optional().describe("Put it just before this folder's project."),
      after: folder.optional().describe("Put it just after this folder's project."),
      first: flag('Put it first.'),
      last: flag('Put it last.'),
      window: windowName,
    })
    .check(oneOf(...PLACES), someOf(...PLACES)),
  output: viewSchema.extend({ projects: z.array(z.string()) }),
  cli: { positionals: ['dir', 'direction'], examples: ['move-project ~/dev/api --first'] },
  async run({ dir, direction, before, after, first, window: name }, call) {
    call.rights.assertPower(call.caller, WINDOW_RIGHT);
    const projectOf = async (given: string): Promise<string> => projectOfFolder(await folderOf(given, call));
    const beside = before ? { before: await projectOf(before) } : after && { after: await projectOf(after) };
    const place: ProjectPlace = beside || (direction ?? (first ? 'first' : 'last'));
    const window = call.windows.find(name);
    return { ...viewOf(window, call), projects: call.windows.moveProject(window, await projectOf(dir), place) };
  },
});

export const WINDOW_TOOLS = [focus, list, duplicate, close, moveProject];
