import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { until } from '../base/listeners.ts';
import { MAX_QUESTION_CHARS } from '../sessions/asking.ts';
import { cleanText } from '../sessions/messages.ts';
import { questionSchema, reportSchema } from '../sessions/model.ts';
import { withdrawNotice } from '../sessions/notices.ts';
import { questionsShown } from '../sessions/views.ts';
import { oneOf, sessionTarget, timeoutSeconds } from './fields.ts';
import { moreOf, rowsOf } from './paging.ts';
import { defineTool } from './tool.ts';
import { deadlineOf, secondsLeft, waitReply } from './wait.ts';

export const questions = defineTool({
  name: 'questions',
  toolset: 'sessions',
  summary: "List the open questions: permission and trust dialogs, agents' own questions, and requests for approval.",
  effect: 'read',
  access: 'observe',
  input: z.strictObject({
    target: sessionTarget.optional().describe("Only this session's."),
    cursor: z.int().min(0).optional(),
  }),
  output: z.object({
    questions: z
      .array(questionSchema)
      .describe('`{id, sessionId?, kind, text, options?, to, at, hint}` for each, oldest first.'),
    cursor: z.int().optional().describe('Present if the list goes on.'),
    more: z.string().optional(),
  }),
  cli: { positionals: ['target'], print: 'questions', examples: ['questions'] },
  async run(request, { asking, caller, targets: [only], tree, pageChars }) {
    const open = asking.visibleTo(caller).filter(({ sessionId }) => !only || sessionId === only.id);
    const { rows, cursor } = rowsOf(await questionsShown(open, tree), (row) => row, pageChars, request.cursor);
    return { questions: rows, cursor, more: moreOf('questions', request, { cursor }) };
  },
});

export const ask = defineTool({
  name: 'ask',
  toolset: 'core',
  summary: 'Ask your parent, or else the user, and wait for the answer. A late answer comes as a message.',
  effect: 'write',
  access: 'anyone',
  repeatable: true,
  input: z
    .strictObject({
      text: z.string().max(MAX_QUESTION_CHARS).optional(),
      options: z.array(z.string().trim().min(1).max(200)).min(1).max(20).optional(),
      id: z.string().min(8).optional().describe('Wait for this earlier question instead.'),
      timeout: timeoutSeconds,
    })
    .check(oneOf('text', 'id'))
    .refine(({ text, id }) => (text ?? id) !== undefined, 'give the text of the question'),
  output: z.object({
    id: z.string(),
    answered: z.boolean(),
    answer: z.string().optional(),
    by: z.string().optional().describe('`owner`, `outside` or the id of a session.'),
    withdrawn: z.boolean().optional().describe('It was closed with no answer, as when its turn was interrupted.'),
    ...waitReply.pick({ timedOut: true, pending: true, next: true }).shape,
  }),
  cli: {
    positionals: ['text'],
    stdin: ['text'],
    success: 'answered',
    examples: ['ask "Which database?" --options Postgres --options SQLite'],
  },
  async run({ text = '', options, id: earlier, timeout }, call) {
    const { asking, caller, signal } = call;
    const question = earlier ? asking.awaited(caller, earlier) : asking.ask(caller, text, options, call.key()?.name);
    const { id } = question;
    const deadline = deadlineOf(call, timeout);
    call.continueWith({ tool: 'ask', arguments: { id, timeout } });
    call.progress(`waiting for the answer to ${id}`);
    const over = await until(
      [call.questions.closed],
      () => !!question.closed,
      Math.min(deadline, call.answerBy) - Date.now(),
      signal,
    );
    signal.throwIfAborted();
    withdrawNotice(caller.session, 'answer', id);
    const pending = !over && call.answerBy < deadline;
    if (!over && !pending) asking.giveUp(caller, question);
    const { answer, by } = question.closed ?? {};
    return {
      id,
      answered: answer !== undefined,
      answer,
      by,
      withdrawn: (over && answer === undefined) || undefined,
      timedOut: !over && !pending,
      ...(pending && { pending, next: { tool: 'ask', arguments: { id, timeout: secondsLeft(deadline) } } }),
    };
  },
});

export const answer = defineTool({
  name: 'answer',
  toolset: 'core',
  summary: 'Answer a question. Only the owner may answer permission, trust and approval.',
  effect: 'write',
  // The target may be a question, so the rights are checked with it.
  access: 'anyone',
  input: z.strictObject({
    target: z.string().trim().min(1).describe('A question, or its session.'),
    text: z.string().describe('allow, deny, an option or free text.'),
  }),
  output: z.object({
    id: z.string(),
    sessionId: z.string().optional(),
    answer: z.string().describe('As it was understood.'),
  }),
  cli: {
    positionals: ['target', 'text'],
    joinsWords: true,
    stdin: ['text'],
    examples: ['answer api allow', 'answer api deny use the staging database'],
  },
  async run({ target, text }, { asking, caller }) {
    const question = asking.find(caller, target);
    return { id: question.id, sessionId: question.sessionId, answer: await asking.answer(caller, question, text) };
  },
});

export const finish = defineTool({
  name: 'finish',
  toolset: 'core',
  summary: "Report how your task came out. It becomes part of this turn's result.",
  effect: 'write',
  access: 'anyone',
  repeatable: true,
  input: z.strictObject({
    outcome: reportSchema.shape.outcome,
    summary: z.string().max(MAX_QUESTION_CHARS).optional(),
  }),
  output: z.object({ turnId: z.string() }),
  cli: {
    positionals: ['outcome', 'summary'],
    stdin: ['summary'],
    examples: ['finish failed "The schema is missing."'],
  },
  run({ outcome, summary = '' }, { caller: { session } }) {
    const [turn] = session?.turns.inState('running') ?? [];
    if (!session || !turn)
      throw new MaestroError('invalid_input', 'Only a session that is in a turn has an outcome to report.');
    session.turns.update(turn.id, { report: { outcome, summary: cleanText(summary) } });
    session.save();
    return { turnId: turn.id };
  },
});
