import * as z from 'zod';
import { PROVIDERS } from '../sessions/providers/index.ts';
import { agentChoices, flag, oneOf, sessionTarget, timeoutSeconds } from './fields.ts';
import { defineTool } from './tool.ts';
import { runWait, waitReply } from './wait.ts';

export const swap = defineTool({
  name: 'swap',
  toolset: 'core',
  summary:
    "Replace a session's agent, afresh unless you give resume, account or a handoff. Your own goes after your turn.",
  effect: 'destroy',
  access: 'manage',
  repeatable: true,
  input: z
    .strictObject({
      target: sessionTarget,
      to: z.enum(PROVIDERS.flatMap(({ kind, agent }) => (agent ? [kind] : []))).optional(),
      ...agentChoices,
      resume: z
        .string()
        .regex(/^\w[\w-]*$/, 'expected the id of a conversation')
        .optional()
        .describe('An agentSessionId to continue.'),
      account: z.string().optional(),
      handoff: z.string().min(1).optional().describe('A file with the first prompt.'),
      handoffAuto: flag('The outgoing agent writes the handoff.'),
      include: z.string().optional().describe('With handoffAuto: what to cover.'),
      force: flag('Even if work is under way.'),
      timeout: timeoutSeconds,
    })
    .check(oneOf('handoffAuto', 'resume'), oneOf('handoffAuto', 'handoff'))
    .refine(({ include, handoffAuto }) => include === undefined || handoffAuto, 'include needs handoffAuto'),
  output: z.object({
    id: z.string(),
    swapped: z.boolean().optional(),
    kind: z.string().optional(),
    accountId: z.string().nullable().optional().describe("Null for the user's own login."),
    turnId: z.string().optional().describe("The successor's first turn, if it was given a handoff."),
    previous: z
      .string()
      .optional()
      .describe('The agentSessionId with which `resume` brings the outgoing conversation back.'),
    ...waitReply.omit({ matched: true, result: true }).partial().shape,
    detached: z.boolean().optional().describe("It is the caller's own, so it happens after the current turn."),
  }),
  cli: {
    positionals: ['target'],
    stdin: ['include'],
    success: 'swapped',
    examples: [
      'swap api --to codex --handoff-auto --include "the retry logic"',
      'swap api --resume <agentSessionId>',
      'swap api --account work',
    ],
  },
  async run(request, call) {
    const session = call.target();
    const { id } = session;
    const turn = await call.swaps.request(call.caller, session, { ...request, key: call.key() });
    const previous = session.turns.get(turn)?.swap?.previous;
    if (session === call.caller.session) return { id, detached: true, previous };

    const { timeout } = request;
    const swapping = await runWait({ target: id, turn, timeout }, call, { id });
    const swapped = swapping.result?.outcome === 'completed';
    const waited = swapped
      ? await runWait({ target: id, untilNot: 'starting', timeout }, call, { id, swapped })
      : swapping;
    if (swapped && !session.running) throw call.swaps.failedStart(session);
    const { matched: _matched, result: _result, sessions: _none, ...rest } = waited;
    const reason = swapped ? rest.reason : swapping.result?.text || rest.reason;
    return {
      id,
      swapped,
      kind: session.provider.kind,
      accountId: call.accounts.factsOf(session).accountId,
      turnId: call.swaps.firstTurnAfter(session, turn),
      previous,
      ...rest,
      reason,
    };
  },
});
