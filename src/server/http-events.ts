// Server-sent events, and bookmarks: event ids that hold all it takes to carry a stream on. A client's ordinary
// reconnection, with Last-Event-ID, then works in a daemon that has never heard of it.
import { type JSONRPCRequest, RequestIdSchema } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { ATTEMPT, type Attempt } from '../base/client/contract.ts';
import { parseJson } from '../base/lines.ts';

/** How soon a client should reconnect. A crashed daemon is back well within it. */
const RETRY_MS = 1000;
/** The id comes back in a header, and Node refuses headers past 16 KB. */
const MAX_ID_CHARS = 12_000;
/** Clients from before protocol 2025-11-25 choke on an event with no data, so the id rides on a log message. */
const CARRIER = { jsonrpc: '2.0', method: 'notifications/message', params: { level: 'debug', data: 'resumable' } };

const openCall = z.object({
  id: RequestIdSchema,
  progressToken: RequestIdSchema.optional(),
  startedAt: z.number(),
  tool: z.string(),
  arguments: z.looseObject({}),
  settled: z.looseObject({}).optional(),
});

const resumptionSchema = z.union([openCall, z.object({ subscriptions: z.array(z.string()) })]);

type Resumption = z.infer<typeof resumptionSchema>;

export const eventOf = (message: object): string => `event: message\ndata: ${JSON.stringify(message)}\n\n`;

export function bookmark(resumption: Resumption): string {
  const id = Buffer.from(JSON.stringify(resumption)).toString('base64url');
  return id.length > MAX_ID_CHARS ? '' : `id: ${id}\nretry: ${RETRY_MS}\n${eventOf(CARRIER)}`;
}

export const resumptionOf = (eventId: string): Resumption | undefined =>
  resumptionSchema.safeParse(parseJson(Buffer.from(eventId, 'base64url').toString())).data;

/** It goes through the pipeline like any call, so a forged bookmark gains nothing. */
export function callOf({
  id,
  progressToken,
  startedAt,
  tool,
  settled,
  ...call
}: z.infer<typeof openCall>): JSONRPCRequest {
  const attempt: Attempt = { startedAt, repeated: true, settled };
  const params = { name: tool, arguments: call.arguments, _meta: { progressToken, [ATTEMPT]: attempt } };
  return { jsonrpc: '2.0', id, method: 'tools/call', params };
}
