// Getting help, telling of a fault, and getting to a session's folder.
import * as z from 'zod';
import { PLACES } from '../sessions/desktop/platforms.ts';
import { reveal as revealFolder } from '../sessions/desktop/reveal.ts';
import { renderMark as writeMark } from '../sessions/timeline/marks.ts';
import { docs } from './discovery.ts';
import { sessionTarget } from './fields.ts';
import { bugReport, report } from './report.ts';
import { defineTool, type Tool } from './tool.ts';

/** With no target, a mark at level debug shows so many sessions, the focused ones first. */
const MAX_TERMINALS = 8;

const renderMark = defineTool({
  name: 'render_mark',
  toolset: 'support',
  summary: 'Put a timestamped mark in the log, as when a terminal is drawn wrongly.',
  effect: 'write',
  access: 'observe',
  repeatable: true,
  input: z.strictObject({
    target: sessionTarget.optional().describe('The session that shows the fault.'),
    note: z.string().max(2000).optional(),
  }),
  output: z.object({
    at: z.number(),
    detail: z.boolean().describe('Whether the size and the screen were logged, as `logging.level` debug has it.'),
    logFile: z.string(),
  }),
  cli: { positionals: ['target'], examples: ['render-mark --note "garble after scrolling back"'] },
  async run({ note }, { targets: [target], settings, tree, windows, rights, caller, home }) {
    const focused = windows.all.flatMap((window) => windows.focusOf(window) ?? []);
    const candidates = new Set([...focused, ...tree.live.filter(({ running }) => running).reverse()]);
    const shown = target
      ? [target]
      : [...candidates].filter((each) => rights.canSee(caller, each)).slice(0, MAX_TERMINALS);
    return { ...(await writeMark(settings, { sessionId: target?.id, note }, shown)), logFile: home.logFile };
  },
});

const reveal = defineTool({
  name: 'reveal',
  toolset: 'support',
  summary: "Owner only: open a session's folder in the file manager, a new terminal or your editor.",
  effect: 'write',
  // Access `owner` would resolve no target, so the caller is checked in the handler.
  access: 'observe',
  input: z.strictObject({ target: sessionTarget, place: z.enum(PLACES) }),
  output: z.object({ path: z.string(), program: z.string() }),
  cli: { positionals: ['target', 'place'], examples: ['reveal api editor'] },
  run: (request, call) => revealFolder(call, call.caller, call.target(), request.place),
});

export const SUPPORT_TOOLS: Tool[] = [docs, report, bugReport, renderMark, reveal];
