import * as z from 'zod';
import type { Reply } from '../base/client/contract.ts';
import { MaestroError } from '../base/errors.ts';
import { endingSchema, questionSchema, STATUSES } from '../sessions/model.ts';
import { handOver, type Verdict, waitFor } from '../sessions/wait.ts';
import { DEFAULT_TIMEOUT_SECONDS, flag, oneOf, sessionTarget, timeoutSeconds } from './fields.ts';
import { moreOf } from './paging.ts';
import { type Call, defineTool } from './tool.ts';

const input = z
  .strictObject({
    target: sessionTarget.optional(),
    targets: z
      .array(z.string().trim().min(1))
      .min(1)
      .max(500)
      .optional()
      .describe('Several sessions: waits for the first of them.'),
    all: flag('With targets: wait for every one.'),
    turn: z.string().optional().describe('Wait for this turnId to end.'),
    until: z.enum(STATUSES).optional().describe('Default idle, which includes done and means that no turn is left.'),
    untilNot: z.enum(STATUSES).optional(),
    timeout: timeoutSeconds,
  })
  .check(oneOf('target', 'targets'), oneOf('turn', 'until', 'untilNot'), oneOf('turn', 'targets'));

const sessionRow = z.object({
  finalStatus: z.enum(STATUSES).optional(),
  result: z
    .object({ turnId: z.string(), ...endingSchema.shape, cursor: z.int().optional(), more: z.string().optional() })
    .optional()
    .describe(
      '`{turnId, outcome, text, exitCode?, background?, report?, note?}`. Absent while the turn is still open.',
    ),
  question: questionSchema.optional().describe('`{id, kind, text, options?, to, hint}`: what it needs to know.'),
  reason: z.string().optional().describe('Why the session will get no further by itself.'),
  gone: z.boolean().optional().describe('It has exited or been put away.'),
});

const outcome = z.object({ matched: z.boolean(), timedOut: z.boolean(), waitedMs: z.int() });

export const waitReply = z.object({
  ...outcome.shape,
  ...sessionRow.shape,
  pending: z
    .boolean()
    .optional()
    .describe('The wait is not over, but this client would stop listening. Make the `next` call.'),
  next: z.object({ tool: z.string(), arguments: z.looseObject({}) }).optional(),
});

const output = waitReply.extend({
  sessions: z
    .array(z.object({ id: z.string(), title: z.string(), ...outcome.shape, ...sessionRow.shape }))
    .optional()
    .describe('With `targets`: the fields above, for each.'),
});

function rowOf(
  { session, finalStatus, result, question, reason, gone }: Verdict,
  call: Call,
): z.input<typeof sessionRow> {
  const page = result && call.page(result.text, { share: 1 / call.targets.length });
  return {
    finalStatus,
    result: page && { ...result, ...page, more: moreOf('read', { target: session.id, turn: result.turnId }, page) },
    question: question && { ...question, text: call.page(question.text, { share: 1 / call.targets.length }).text },
    reason,
    gone,
  };
}

export const deadlineOf = ({ startedAt }: Call, seconds = DEFAULT_TIMEOUT_SECONDS): number =>
  seconds === 0 ? Infinity : startedAt + seconds * 1000;

/** As a `timeout`. */
export const secondsLeft = (deadline: number): number =>
  deadline === Infinity ? 0 : Math.max(Math.ceil((deadline - Date.now()) / 1000), 1);

/** `settled` holds the fields of a send that is now waiting. */
export async function runWait(
  request: z.infer<typeof input>,
  call: Call,
  settled?: Reply,
): Promise<z.input<typeof output>> {
  const { caller, targets, startedAt, signal } = call;
  if (targets.length === 0) throw new MaestroError('invalid_input', 'wait needs "target" or "targets".');
  const deadline = deadlineOf(call, request.timeout);
  const ids = targets.map(({ id }) => id);
  const again = { ...request, ...(request.targets ? { targets: ids } : { target: ids[0] }) };
  call.continueWith({ tool: 'wait', arguments: again, settled });

  const timeoutMs = Math.min(deadline, call.answerBy) - Date.now();
  const waited = await waitFor(caller, targets, request, {
    all: request.all,
    timeoutMs,
    signal,
    onStatus: call.progress,
  });
  // Nobody hears the reply to a cancelled call, so nothing may count as read or told.
  signal.throwIfAborted();
  const verdicts = await Promise.all(waited.verdicts.map((verdict) => handOver(caller, verdict)));

  const pending = !waited.over && call.answerBy < deadline;
  const timedOut = !waited.over && !pending;
  const waitedMs = Date.now() - startedAt;
  const reply = {
    matched: request.all ? verdicts.every(({ matched }) => matched) : verdicts.some(({ matched }) => matched),
    timedOut,
    waitedMs,
    ...(pending && { pending, next: { tool: 'wait', arguments: { ...again, timeout: secondsLeft(deadline) } } }),
  };
  if (!request.targets && verdicts[0]) return { ...reply, ...rowOf(verdicts[0], call) };
  const sessions = verdicts.map((verdict) => {
    const { session, matched } = verdict;
    return {
      id: session.id,
      title: session.title,
      matched,
      timedOut: timedOut && !verdict.settled,
      waitedMs,
      ...rowOf(verdict, call),
    };
  });
  return { ...reply, sessions };
}

export const wait = defineTool({
  name: 'wait',
  toolset: 'core',
  summary: 'Wait until a session has finished, and get its exact reply. Returns early if it needs input or is gone.',
  effect: 'read',
  access: 'observe',
  input,
  output,
  cli: {
    positionals: ['target'],
    several: 'targets',
    examples: ['wait "api tests" --timeout 600', 'wait api docs --all'],
  },
  run: (request, call) => runWait(request, call),
});
