import * as z from 'zod';
import type { Caller } from '../sessions/caller.ts';
import { endingSchema } from '../sessions/model.ts';
import type { Session } from '../sessions/session.ts';
import { readDiff, readResult, readTerminal, readTranscript } from '../sessions/views.ts';
import { sessionTarget } from './fields.ts';
import { moreOf } from './paging.ts';
import { defineTool } from './tool.ts';

const TEXT_VIEWS = {
  screen: (session) => readTerminal(session, 'screen'),
  scrollback: (session) => readTerminal(session, 'scrollback'),
  transcript: readTranscript,
  diff: (session, caller) => readDiff(caller, session),
} satisfies Record<string, (session: Session, caller: Caller) => string | Promise<string>>;

export const read = defineTool({
  name: 'read',
  toolset: 'core',
  summary: "Read a session's last result, screen, messages so far, or changes to files. Does not wait.",
  effect: 'read',
  access: 'observe',
  input: z.strictObject({
    target: sessionTarget,
    view: z.enum(['result', 'screen', 'scrollback', 'transcript', 'diff']).optional().describe('Default result.'),
    turn: z.string().optional().describe('The turnId of an earlier result.'),
    cursor: z.int().min(0).optional().describe('From the previous page of a long text.'),
  }),
  output: z.object({
    text: z.string(),
    cursor: z.int().optional().describe('Present if the text goes on.'),
    more: z.string().optional(),
    turnId: z.string().optional(),
    ...endingSchema.omit({ text: true }).partial().shape,
    note: z.string().optional().describe('Why there is no result yet, or no text in it.'),
  }),
  cli: { positionals: ['target'], print: 'text', examples: ['read "api tests"', 'read "api tests" --view screen'] },
  async run({ view = 'result', turn, cursor }, call) {
    const session = call.target();
    const reading =
      view === 'result'
        ? await readResult(call.caller, session, turn)
        : { text: await TEXT_VIEWS[view](session, call.caller) };
    const page = call.page(reading.text, { cursor });
    const again = { target: session.id, view, turn: 'turnId' in reading ? reading.turnId : undefined };
    return { ...reading, ...page, more: moreOf('read', again, page) };
  },
});
