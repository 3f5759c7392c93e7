// Grok's transcript. Unlike its hooks, it tells the true end of a turn, and starts no process.
import { existsSync } from 'node:fs';
import * as z from 'zod';
import { parseJson, readLines } from '../../../base/lines.ts';

const updateSchema = z.object({
  sessionUpdate: z.string(),
  content: z.object({ text: z.string() }).optional().catch(undefined),
  _meta: z.object({ hideFromScrollback: z.boolean().optional() }).optional(),
  stop_reason: z.string().optional(),
  agent_result: z.string().nullish(),
  reason: z.string().nullish(),
  error: z.string().optional().catch(undefined),
  usage: z.object({ totalTokens: z.number(), modelCalls: z.number() }).optional().catch(undefined),
  tokens_after: z.number().optional(),
  event_name: z.string().optional(),
  subagent_id: z.string().optional(),
  will_wake: z.boolean().optional(),
  tasks: z
    .array(z.object({ status: z.string(), description: z.string().nullish(), command: z.string().nullish() }))
    .optional(),
  toolCallId: z.string().optional(),
  title: z.string().nullish(),
  status: z.string().optional().catch(undefined),
  rawInput: z.unknown().optional(),
});

const lineSchema = z.object({
  params: z.object({
    update: updateSchema,
    _meta: z.object({
      agentTimestampMs: z.number(),
      totalTokens: z.number().optional(),
      streamStartMs: z.number().optional(),
      cancellationCategory: z.string().optional(),
      cancellationContext: z.object({ reason: z.string().nullish() }).nullish(),
    }),
  }),
});

type Line = z.infer<typeof lineSchema>['params'];

/** `start` is where its line is in the file. */
export type Update = Line['update'] & { meta: Line['_meta']; start: number };

export interface Call {
  tool: string;
  input: unknown;
  /** Grok has said more of it, which it does only once the call is past its permission dialog. */
  updated?: boolean;
}

/** The updates from byte `from` on whose kind matches `kinds`, and where the last whole line ends. */
export function readUpdates(path: string, from: number, kinds: string): { updates: Update[]; end: number } {
  // Spares us parsing the bulk of the file, which is tool output.
  const wanted = new RegExp(`"sessionUpdate":"(${kinds})"`);
  const read = { updates: [] as Update[], end: from };
  for (const { text, start, end } of existsSync(path) ? readLines(path, from) : []) {
    const line = wanted.test(text) ? lineSchema.safeParse(parseJson(text)).data?.params : undefined;
    if (line) read.updates.push({ ...line.update, meta: line._meta, start });
    read.end = end;
  }
  return read;
}

/** What the model said last between two places in the file. Words that led up to a tool call are no reply. */
export function readLastWords(path: string, from: number, to: number): string {
  const updates = readUpdates(path, from, 'agent_message_chunk|tool_call').updates.filter(({ start }) => start < to);
  const last = updates.at(-1);
  if (last?.sessionUpdate !== 'agent_message_chunk') return '';
  const response = updates.filter(({ meta }) => meta.streamStartMs === last.meta.streamStartMs);
  return response.map(({ content }) => content?.text ?? '').join('');
}

/** The tool calls since `from` that have not ended, oldest first. */
export function readOpenCalls(path: string, from: number): Call[] {
  const calls = new Map<string, Call>();
  for (const update of readUpdates(path, from, 'tool_call|tool_call_update').updates) {
    const { sessionUpdate, toolCallId = '', title, rawInput, status } = update;
    const known = calls.get(toolCallId);
    if (status === 'completed' || status === 'failed') calls.delete(toolCallId);
    else if (sessionUpdate === 'tool_call') calls.set(toolCallId, { tool: title ?? '', input: rawInput });
    else if (known) known.updated = true;
  }
  return [...calls.values()];
}
