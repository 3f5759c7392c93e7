import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { KEY_NAMES, pressKey } from '../sessions/keys.ts';
import { compactInstructions } from '../sessions/messages.ts';
import { UNSTASHABLE } from '../sessions/providers/provider.ts';
import type { Session } from '../sessions/session.ts';
import { assertWaitable, awaitDelivery } from '../sessions/wait.ts';
import { instructionsLeftOut } from './compact.ts';
import { callKey, flag, sessionTarget, timeoutSeconds } from './fields.ts';
import { defineTool } from './tool.ts';
import { runWait, waitReply } from './wait.ts';

const receiptSchema = z.object({
  turnId: z.string(),
  delivered: z.boolean().describe('The program has confirmed that it has the message.'),
  parked: z.boolean().describe('It is held back by text that somebody left in the composer.'),
  queued: z.int().describe('How many messages are waiting for this session.'),
  held: z.enum(UNSTASHABLE).optional().describe('Why `force` could not put the draft aside.'),
  note: z.string().optional(),
});

type Receipt = z.infer<typeof receiptSchema>;

function receiptOf(session: Session, turnId: string): Receipt {
  const { turns, parking } = session;
  const { delivered = false, state, steer } = turns.get(turnId) ?? {};
  const waits = state === 'queued';
  return {
    turnId,
    delivered,
    parked: waits && parking !== undefined,
    queued: turns.inState('queued').length,
    held: waits && parking !== 'draft' ? parking : undefined,
    note:
      waits && steer && !parking ? 'It cannot safely join the running turn, so it is first in the queue.' : undefined,
  };
}

export const send = defineTool({
  name: 'send',
  toolset: 'core',
  summary: 'Send a message to an agent, queued if it is busy, or a command to a shell. With wait, also get the reply.',
  effect: 'write',
  access: 'message',
  repeatable: true,
  input: z.strictObject({
    target: sessionTarget,
    text: z.string(),
    wait: flag('Wait for this message to be answered.'),
    notify: flag('Get the reply as a message instead.'),
    steer: flag('Into the running turn, or else first in the queue.'),
    force: flag("As steer, and also past a person's draft."),
    enter: flag('False (--no-enter) types it without submitting.'),
    timeout: timeoutSeconds,
    key: callKey,
  }),
  output: z.object({
    ...receiptSchema.shape,
    ...waitReply.partial().shape,
  }),
  cli: {
    positionals: ['target', 'text'],
    stdin: ['text'],
    examples: [
      'send "api tests" "Now add a test for the fix." --wait',
      'send review - < notes.md',
      'send api "Stop, and revert that." --force',
    ],
  },
  async run(request, call) {
    const { wait, timeout } = request;
    const session = call.target();
    if (wait && request.enter === false)
      throw new MaestroError('invalid_input', 'Text that is not submitted gets no reply to wait for.');
    if (wait) assertWaitable(call.caller, session);
    const turnId = await call.sessions.send(call.caller, session, { ...request, key: call.key() });
    const leftOut = call.caller.role === 'owner' && instructionsLeftOut(session, compactInstructions(request.text));
    const receipt = (): Receipt => ({ ...receiptOf(session, turnId), ...(leftOut && { note: leftOut }) });
    if (wait) {
      if (request.steer || request.force) await awaitDelivery(session, turnId, call.answerBy - Date.now(), call.signal);
      const { note } = receipt();
      // Only a reply that outlives this daemon uses these fields, and it cannot know how delivery went.
      const waited = await runWait({ target: session.id, turn: turnId, timeout }, call, { turnId });
      return { ...receipt(), ...waited, note };
    }
    await awaitDelivery(session, turnId, call.answerBy - Date.now(), call.signal);
    const { delivered } = receipt();
    // A turn that ended without being delivered has only bad news, which must not wait for a wait.
    const news = delivered
      ? {}
      : { result: session.turns.resultOf(turnId), question: session.hold && session.question };
    return { ...receipt(), ...news };
  },
});

export const sendKey = defineTool({
  name: 'send_key',
  toolset: 'sessions',
  summary: 'Press one key in a session: to interrupt it, or to work a menu.',
  effect: 'write',
  access: 'keys',
  input: z.strictObject({ target: sessionTarget, key: z.string().describe(`${KEY_NAMES}.`) }),
  output: z.object({ sent: z.boolean() }),
  cli: { positionals: ['target', 'key'], examples: ['send-key "api tests" escape'] },
  async run({ key }, call) {
    await pressKey(call.caller, call.target(), key);
    return { sent: true };
  },
});
