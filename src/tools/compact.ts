import * as z from 'zod';
import type { Session } from '../sessions/session.ts';
import { awaitDelivery } from '../sessions/wait.ts';
import { sessionTarget, timeoutSeconds } from './fields.ts';
import { defineTool } from './tool.ts';
import { runWait, waitReply } from './wait.ts';

/** What to tell a caller whose instructions the session's agent cannot take. */
export function instructionsLeftOut({ provider: { agent, kind } }: Session, instructions = ''): string | undefined {
  if (!agent || agent.compactTakesInstructions || !instructions.trim()) return undefined;
  return `${kind} takes no instructions for compacting, so they were left out. Put what matters in a message afterwards.`;
}

export const compact = defineTool({
  name: 'compact',
  toolset: 'core',
  summary: 'Have an agent summarise its conversation, and wait. Your own is compacted after your turn.',
  effect: 'write',
  access: 'manage',
  repeatable: true,
  input: z.strictObject({
    target: sessionTarget,
    instructions: z.string().optional().describe('What to keep.'),
    thenSend: z.string().optional().describe('A message to follow it.'),
    timeout: timeoutSeconds,
  }),
  output: z.object({
    compacted: z.boolean().optional(),
    sentFollowup: z.boolean().optional(),
    turnId: z.string().describe("The follow-up's turn, else that of the compaction."),
    ...waitReply.omit({ matched: true, result: true }).partial().shape,
    detached: z.boolean().optional().describe("It is the caller's own, so it happens after the current turn."),
    target: z.string().optional(),
    willSend: z.boolean().optional(),
    note: z.string().optional(),
  }),
  cli: {
    positionals: ['target', 'instructions'],
    joinsWords: true,
    stdin: ['instructions', 'thenSend'],
    success: 'compacted',
    examples: ['compact api keep the list of failing tests --then-send "Carry on."'],
  },
  async run(request, call) {
    const session = call.target();
    const queued = await call.sessions.compact(call.caller, session, { ...request, key: call.key() });
    const { followupId } = queued;
    const settled = { turnId: followupId ?? queued.turnId, note: instructionsLeftOut(session, request.instructions) };
    if (session === call.caller.session)
      return { detached: true, target: session.id, willSend: followupId !== undefined, ...settled };

    const wanted = { target: session.id, turn: queued.turnId, timeout: request.timeout };
    const { matched, result, sessions: _none, ...waited } = await runWait(wanted, call, settled);
    if (matched && followupId) await awaitDelivery(session, followupId, call.answerBy - Date.now(), call.signal);
    const compacted = result?.outcome === 'completed';
    return {
      compacted,
      sentFollowup: followupId !== undefined && session.turns.get(followupId)?.delivered === true,
      ...waited,
      finalStatus: session.status,
      reason:
        result && !compacted
          ? result.text || `It was ${result.outcome}.`
          : matched
            ? undefined
            : `${waited.reason ?? 'It has not happened yet.'} The compaction stays in the queue.`,
      ...settled,
    };
  },
});
