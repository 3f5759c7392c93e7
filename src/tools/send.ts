import * as z from 'zod';
import { KEY_NAMES, pressKey } from '../sessions/keys.ts';
import { assertWaitable, awaitDelivery } from '../sessions/wait.ts';
import { callKey, flag, sessionTarget, timeoutSeconds } from './fields.ts';
import { defineTool } from './tool.ts';
import { runWait, waitReply } from './wait.ts';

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
    timeout: timeoutSeconds,
    key: callKey,
  }),
  output: z.object({
    turnId: z.string(),
    delivered: z.boolean().describe('The program has confirmed that it has the message.'),
    parked: z.boolean().describe('It is held back by text that somebody left in the composer.'),
    queued: z.int().describe('How many messages are waiting for this session.'),
    ...waitReply.partial().shape,
  }),
  cli: {
    positionals: ['target', 'text'],
    stdin: ['text'],
    examples: ['send "api tests" "Now add a test for the fix." --wait', 'send review - < notes.md'],
  },
  async run({ text, wait, timeout }, call) {
    const session = call.target();
    if (wait) assertWaitable(call.caller, session);
    const turnId = await call.sessions.send(call.caller, session, text, call.key());
    const receipt = (): { turnId: string; delivered: boolean; parked: boolean; queued: number } => ({
      turnId,
      delivered: session.turns.get(turnId)?.delivered ?? false,
      parked: Boolean(session.process?.parked) && session.turns.get(turnId)?.state === 'queued',
      queued: session.turns.inState('queued').length,
    });
    if (wait) {
      // Only a reply that outlives this daemon uses these fields, and it cannot know how delivery went.
      const waited = await runWait({ target: session.id, turn: turnId, timeout }, call, { turnId });
      return { ...receipt(), ...waited };
    }
    await awaitDelivery(session, turnId, call.answerBy - Date.now(), call.signal);
    const { delivered } = receipt();
    // A turn that ended without being delivered has only bad news, which must not wait for a wait.
    return { ...receipt(), result: delivered ? undefined : session.turns.resultOf(turnId) };
  },
});

export const sendKey = defineTool({
  name: 'send_key',
  toolset: 'sessions',
  summary: 'Press one key in a session: to interrupt it, or to answer a dialog.',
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
