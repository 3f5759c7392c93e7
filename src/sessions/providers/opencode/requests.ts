// opencode's requests for permission and its own questions, those of subagents included.
import * as z from 'zod';
import type { Mode } from '../../../base/modes.ts';
import { ownQuestion, permissionText } from '../dialogs.ts';
import type { Answer, Answered, Dialog } from '../provider.ts';
import { sessionSchema } from './conversation.ts';
import { verdictOn } from './modes.ts';
import { type Server, unlessGone } from './server.ts';
import { rulesOf, type Setup } from './setup.ts';

const DENIED = "A rule in the user's settings denies this.";

const permissionSchema = z.object({
  id: z.string(),
  sessionID: z.string(),
  permission: z.string(),
  patterns: z.array(z.string()),
  metadata: z.record(z.string(), z.unknown()),
  tool: z.object({ messageID: z.string(), callID: z.string() }).optional(),
});

type Permission = z.infer<typeof permissionSchema>;

const callsSchema = z.object({
  parts: z.array(z.object({ callID: z.string().optional(), state: z.object({ input: z.unknown() }).optional() })),
});

/** A request to use an MCP tool does not say with what input. */
async function subjectOf(server: Server, { metadata, tool, sessionID, patterns }: Permission): Promise<unknown> {
  if (Object.keys(metadata).length > 0) return metadata;
  const message =
    tool && (await server.get(`/session/${sessionID}/message/${tool.messageID}`, callsSchema).catch(unlessGone));
  return message?.parts.find(({ callID }) => callID === tool?.callID)?.state?.input ?? patterns;
}

export async function answerRequest(server: Server, answer: Answer, ref: string | undefined): Promise<Answered> {
  if ('replies' in answer) {
    await server.post(`/question/${ref}/reply`, { answers: answer.replies.map((reply) => [reply]) });
    return undefined;
  }
  await server.post(`/permission/${ref}/reply`, { reply: answer.allow ? 'once' : 'reject', message: answer.reason });
  return { reasonGiven: true };
}

/** The oldest request that needs somebody. It settles the others on the way. */
export async function readDialog(server: Server, setup: Setup, mode: Mode | undefined): Promise<Dialog | undefined> {
  const [permissions, [question]] = await Promise.all([
    server.get('/permission', z.array(permissionSchema)),
    server.get('/question', z.array(z.looseObject({ id: z.string() }))),
  ]);
  for (const request of permissions) {
    const asker = await server.get(`/session/${request.sessionID}`, sessionSchema).catch(unlessGone);
    const verdict = verdictOn(request, mode, rulesOf(setup, asker?.agent) ?? [], (agent) => rulesOf(setup, agent));
    if (!verdict) {
      const text = permissionText(request.permission, await subjectOf(server, request));
      return { kind: 'permission', text, ref: request.id };
    }
    const answer = verdict === 'allow' ? { allow: true } : { allow: false, reason: DENIED };
    await answerRequest(server, answer, request.id).catch(unlessGone);
  }
  return question && ownQuestion(question, question.id);
}
