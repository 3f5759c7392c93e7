// Reads a conversation from the server. Events only say when to, so a new daemon learns things as the old one did.
import * as z from 'zod';
import { type Server, unlessGone } from './server.ts';
import { type Entry, isAfter, type Place, type Reading, type Reply, type UserMessage } from './state.ts';

/** An ordinary turn, and the message before it. */
const FIRST_PAGE = 4;
/** opencode waits as long as a service tells it to. */
const LIMIT_WAIT_MS = 5 * 60_000;
const REFUSED = /rejected permission to use this specific tool call\.$|dismissed this question$/;

export const errorSchema = z
  .object({ name: z.string(), data: z.object({ message: z.string().optional() }).optional() })
  .transform(({ name, data }) => ({ name, text: data?.message || name }));

const partSchema = z.object({
  type: z.string(),
  text: z.string().optional(),
  synthetic: z.boolean().optional(),
  auto: z.boolean().optional(),
  metadata: z.object({ compaction_continue: z.boolean().optional() }).optional(),
  state: z.object({ error: z.string().optional() }).optional(),
});

const time = z.object({ created: z.number(), completed: z.number().optional() });
const model = { providerID: z.string(), modelID: z.string() };

export const userSchema = z.object({
  role: z.literal('user'),
  id: z.string(),
  time,
  agent: z.string(),
  model: z.object({ ...model, variant: z.string().optional() }),
});

const assistantSchema = z.object({
  role: z.literal('assistant'),
  id: z.string(),
  time,
  parentID: z.string(),
  finish: z.string().optional(),
  error: errorSchema.optional(),
  summary: z.boolean().optional(),
  tokens: z.object({ total: z.number().optional(), output: z.number() }),
});

const messagesSchema = z.array(
  z.object({ info: z.discriminatedUnion('role', [userSchema, assistantSchema]), parts: z.array(partSchema) }),
);

const statusesSchema = z.record(
  z.string(),
  z.object({
    type: z.string(),
    message: z.string().optional(),
    next: z.number().optional(),
    action: z.object({ reason: z.string() }).optional(),
  }),
);

export const sessionSchema = z.object({
  id: z.string(),
  title: z.string(),
  agent: z.string().optional(),
  cost: z.number().optional(),
  model: z.object({ providerID: z.string(), id: z.string() }).optional(),
});

export type SessionInfo = z.infer<typeof sessionSchema>;

type Part = z.infer<typeof partSchema>;

export const modelOf = ({ model }: SessionInfo): string | undefined => model && `${model.providerID}/${model.id}`;

const textOf = (parts: Part[]): string =>
  parts.flatMap(({ type, text, synthetic }) => (type === 'text' && text && !synthetic ? [text] : [])).join('\n\n');

function kindOf(parts: Part[]): UserMessage['kind'] {
  if (parts.length === 0) return 'empty';
  if (parts.some(({ auto, metadata }) => auto || metadata?.compaction_continue)) return 'upkeep';
  if (parts.some(({ type }) => type === 'compaction')) return 'compact';
  return parts.every(({ synthetic }) => synthetic) ? 'own' : 'prompt';
}

function outcomeOf({ error, finish }: z.infer<typeof assistantSchema>, parts: Part[]): Reply['outcome'] {
  if (error) return error.name === 'MessageAbortedError' ? 'interrupted' : 'failed';
  if (parts.some(({ state }) => REFUSED.test(state?.error ?? ''))) return 'interrupted';
  const calls = parts.some(({ type }) => type === 'tool');
  // A person's own shell command has no `finish`, and nor has a request that was too long and will be made again.
  if (!finish) return calls ? 'completed' : undefined;
  // Some services say "stop" after a tool call too.
  return calls || finish === 'tool-calls' || finish === 'unknown' ? undefined : 'completed';
}

function entryOf({ info, parts }: z.infer<typeof messagesSchema>[number]): Entry {
  const place = { id: info.id, at: info.time.created };
  if (info.role === 'user') {
    const { providerID, modelID, variant } = info.model;
    const choice = { agent: info.agent, model: `${providerID}/${modelID}`, variant };
    return { ...place, kind: kindOf(parts), text: textOf(parts), choice };
  }
  const outcome = outcomeOf(info, parts);
  const text = outcome === 'failed' ? (info.error?.text ?? '') : info.summary ? '' : textOf(parts);
  return {
    ...place,
    kind: 'reply',
    parentId: info.parentID,
    completedAt: info.time.completed,
    outcome,
    text,
    summary: info.summary,
  };
}

async function messagesSince(server: Server, id: string, seen: Place): Promise<z.infer<typeof messagesSchema>> {
  for (let limit = FIRST_PAGE; ; limit *= 4) {
    const messages =
      (await server.get(`/session/${id}/message?limit=${limit}`, messagesSchema).catch(unlessGone)) ?? [];
    const [oldest] = messages;
    if (!oldest || messages.length < limit || isAfter(seen, entryOf(oldest))) return messages;
  }
}

export async function readConversation(
  server: Server,
  conversation: string,
  seen: Place,
): Promise<{ reading: Reading; contextTokens?: number }> {
  const readStatus = async (): Promise<z.infer<typeof statusesSchema>[string]> =>
    (await server.get('/session/status', statusesSchema))[conversation] ?? { type: 'idle' };
  const before = await readStatus();
  const messages = await messagesSince(server, conversation, seen);
  // The messages are those of a finished turn only if opencode was idle on both sides of reading them.
  const { type, message, action, next = 0 } = before.type === 'idle' ? await readStatus() : before;
  const limited = action?.reason.endsWith('limit') || next > Date.now() + LIMIT_WAIT_MS;
  const counted = messages.flatMap(({ info }) => (info.role === 'assistant' && info.tokens.total ? [info] : [])).at(-1);
  return {
    reading: {
      conversation,
      busy: type !== 'idle',
      limit: limited ? message : undefined,
      entries: messages.map(entryOf),
    },
    contextTokens: counted?.summary ? counted.tokens.output : counted?.tokens.total,
  };
}
