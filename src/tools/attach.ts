import * as z from 'zod';
import { MAX_SIZE } from '../base/client/viewing.ts';
import { flag, sessionTarget, windowName } from './fields.ts';
import { defineTool } from './tool.ts';

const MAX_KEYS_CHARS = 1024 * 1024;

const viewer = z.string().min(1).max(200).describe('A name of your choosing, unique to this viewer.');
const columns = z.int().min(2).max(MAX_SIZE.columns);
const rows = z.int().min(1).max(MAX_SIZE.rows);

export const attachStream = defineTool({
  name: 'attach_stream',
  toolset: 'sessions',
  summary: "Stream a session's live terminal as progress notifications, until it ends or the call is cancelled.",
  effect: 'write',
  // For the owner alone, which the viewers check: any wider access would offer others to ask for it.
  access: 'observe',
  repeatable: true,
  input: z.strictObject({
    target: sessionTarget,
    viewer,
    columns,
    rows,
    window: windowName.describe("Also tell of this window's focus."),
  }),
  output: z.object({
    ended: z.string().optional().describe('Why there is no more to see.'),
    pending: z.boolean().optional().describe('The call has lasted as long as this client allows. Call again.'),
  }),
  cli: { hidden: true },
  async run({ viewer, columns, rows, window }, call) {
    const { caller, signal, viewers } = call;
    const session = call.target();
    const stream = call.openStream();
    call.continueWith({ tool: 'attach_stream', arguments: { target: session.id, viewer, columns, rows, window } });
    const ended = await viewers.watch(caller, session, {
      viewer,
      window,
      size: { columns, rows },
      send: (frame) => stream(JSON.stringify(frame)),
      signal,
      patienceMs: call.answerBy - Date.now(),
    });
    return ended ? { ended } : { pending: true };
  },
});

export const attachInput = defineTool({
  name: 'attach_input',
  toolset: 'sessions',
  summary: 'Type in a terminal that attach_stream is showing, resize it, or confirm its frames.',
  effect: 'destroy',
  access: 'owner',
  repeatable: true,
  input: z
    .strictObject({
      viewer,
      keys: z.base64().max(MAX_KEYS_CHARS).optional().describe('The bytes that the terminal sent, in base64.'),
      number: z.int().min(1).optional().describe('Rises with each call that has keys, so that a repeat acts once.'),
      columns: columns.optional(),
      rows: rows.optional(),
      receipt: z.int().optional().describe('That of the newest frame that has been shown.'),
      redraw: flag('Ask for a snapshot.'),
      notice: z.string().max(1000).optional().describe('A line to show while the program is quiet; "" for none.'),
    })
    .refine(({ keys, number }) => !keys || number, 'give "number" with "keys"'),
  output: z.object({}),
  cli: { hidden: true },
  async run({ viewer, ...input }, { viewers, signal }) {
    await viewers.take(viewer, input, signal);
    return {};
  },
});
