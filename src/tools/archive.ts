import * as z from 'zod';
import { flag, sessionTarget } from './fields.ts';
import { defineTool } from './tool.ts';

export const archive = defineTool({
  name: 'archive',
  toolset: 'core',
  summary: 'End a session and those below it. Their results stay readable. Your own ends after your turn.',
  effect: 'destroy',
  access: 'manage',
  repeatable: true,
  input: z.strictObject({
    target: sessionTarget,
    force: flag('Even if work is under way.'),
    cascade: flag('Those below it go first. They go with or without this.'),
    instant: flag('Do not let your own turn end first.'),
  }),
  output: z.object({
    archived: z.array(z.string()).describe('The ids, children first.'),
    afterTurn: z.boolean().optional().describe("It will happen when the caller's turn ends."),
  }),
  cli: { positionals: ['target'], examples: ['archive "api tests"'] },
  async run(options, call) {
    const archived = (await call.sessions.archive(call.caller, call.target(), options)).map(({ id }) => id);
    return { archived, afterTurn: archived.length === 0 || undefined };
  },
});
