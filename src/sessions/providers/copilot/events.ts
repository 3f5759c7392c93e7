// events.jsonl, the log that Copilot keeps of a conversation. It is written when Copilot comes to rest, and otherwise
// once 100 ms have passed without an event. It does not exist before the first prompt.
import { existsSync } from 'node:fs';
import * as z from 'zod';
import { parseJson, readLines } from '../../../base/lines.ts';

/** A name means different things in different types of event, so a value of another shape is left out. */
const maybe = <Schema extends z.ZodType>(schema: Schema): z.ZodCatch<z.ZodOptional<Schema>> =>
  schema.optional().catch(undefined);

const text = maybe(z.string());
const flag = maybe(z.boolean());
const count = maybe(z.number());
const fields = maybe(z.record(z.string(), z.unknown()));

const eventSchema = z.object({
  type: z.string(),
  timestamp: z.string().transform(Date.parse),
  /** Set on a subagent's events. */
  agentId: z.string().optional(),
  data: z.object({
    content: text,
    summary: text,
    message: text,
    error: text,
    errorType: text,
    originatingMessageId: text,
    success: flag,
    cancelled: flag,
    trigger: text,
    hookType: text,
    input: maybe(z.object({ notificationType: text, message: text })),
    output: maybe(z.object({ decision: text, handled: flag })),
    requestId: text,
    permissionRequest: fields,
    resolvedByHook: flag,
    toolCallId: text,
    toolName: text,
    arguments: fields,
    result: maybe(z.object({ content: text })),
    kind: maybe(z.object({ shellId: text })),
    newModel: text,
    selectedModel: text,
    newMode: text,
    mode: text,
    allowAllPermissionMode: text,
    postCompactionTokens: count,
    usage: maybe(z.object({ inputTokens: count, maxPromptTokens: count, interactionType: text })),
  }),
});

export type LogEvent = z.infer<typeof eventSchema>;

/** The system prompt and copies of whole requests, which are not worth parsing. */
const BULK = /^\{"type":"(system\.message|model\.)/;

/** The events from byte `from` on, each with the offset after it. */
export function* readEvents(path: string, from: number): Generator<{ event?: LogEvent; end: number }> {
  for (const { text: line, end } of existsSync(path) ? readLines(path, from) : [])
    yield { event: BULK.test(line) ? undefined : eventSchema.safeParse(parseJson(line)).data, end };
}
