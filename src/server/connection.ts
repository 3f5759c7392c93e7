// One MCP connection, on any transport.
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import type { RequestHandlerExtra } from '@modelcontextprotocol/sdk/shared/protocol.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import {
  type CallToolRequest,
  CallToolRequestSchema,
  ErrorCode,
  ListResourcesRequestSchema,
  ListResourceTemplatesRequestSchema,
  ListToolsRequestSchema,
  McpError,
  ReadResourceRequestSchema,
  type RequestId,
  type ServerNotification,
  type ServerRequest,
  SubscribeRequestSchema,
  UnsubscribeRequestSchema,
} from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { ATTEMPT, type Attempt, type ToolResult } from '../base/client/contract.ts';
import { OUTSIDE_TOOLSETS } from '../base/client/toolsets.ts';
import { MaestroError } from '../base/errors.ts';
import { version } from '../base/install.ts';
import type { Unsubscribe } from '../base/listeners.ts';
import { redact } from '../base/redact.ts';
import { findResource, RESOURCES } from '../resources/resources.ts';
import type { Caller } from '../sessions/caller.ts';
import { mayUse } from '../sessions/rights.ts';
import { listingOf } from '../tools/cards.ts';
import { toolsIn } from '../tools/catalog.ts';
import type { Continuation, Services, Tool } from '../tools/tool.ts';
import type { Peer } from './callers.ts';
import instructions from './instructions.md';
import { callTool, failureOf } from './pipeline.ts';
import { servePrompts } from './prompts.ts';

/** Clients give up on a call that stays silent, the least patient after a minute. */
const HEARTBEAT_MS = 15_000;
const RESOURCE_NOT_FOUND = -32002;

const attemptSchema: z.ZodType<Attempt> = z.object({
  id: z.string().optional(),
  startedAt: z.number(),
  repeated: z.boolean(),
  settled: z.looseObject({}).optional(),
});

/** We ask clients for nothing, and the SDK's default would build a schema compiler for each connection. */
export const NO_VALIDATOR = {
  getValidator(): never {
    throw new Error('maestro sends no elicitations');
  },
};

const listings = new Map<Tool, object>();

function cachedListing(tool: Tool): object {
  const listing = listings.get(tool) ?? listingOf(tool);
  listings.set(tool, listing);
  return listing;
}

export interface ConnectionOptions {
  transport: Transport;
  peer: Peer;
  toolsets?: string;
  /** For a transport whose client cannot repeat a call by itself. */
  onContinuation?(requestId: RequestId, continuation: Continuation, startedAt: number): void;
}

type Extra = RequestHandlerExtra<ServerRequest, ServerNotification>;

async function handleCall(
  { params }: CallToolRequest,
  extra: Extra,
  options: ConnectionOptions,
  services: Services,
): Promise<ToolResult> {
  const { caller, pageChars, patienceMs } = options.peer;
  const attempt = attemptSchema.safeParse(params._meta?.[ATTEMPT]).data ?? { startedAt: Date.now(), repeated: false };
  const progressToken = params._meta?.progressToken;
  let heartbeat: NodeJS.Timeout | undefined;
  let said = '';
  let step = 0;
  const notify = (message: string): void => {
    if (progressToken === undefined) return;
    // It must rise with each notification, also when the call goes on in a later daemon.
    step = Math.max(step + 1, Date.now() - attempt.startedAt);
    const notification = { progressToken, progress: step, message };
    extra.sendNotification({ method: 'notifications/progress', params: notification }).catch(() => {});
  };
  const report = (): void => {
    notify(redact(said));
    clearTimeout(heartbeat);
    heartbeat = setTimeout(report, HEARTBEAT_MS);
  };
  try {
    if (caller.role === 'session') {
      caller.session?.assertNotGone();
      // Its rights follow its mode, which may have changed.
      caller.session?.refresh();
    }
    const request = {
      caller,
      attempt,
      pageChars,
      patienceMs: patienceMs(),
      signal: extra.signal,
      progress(message: string): void {
        if (message === said) return;
        said = message;
        report();
      },
      openStream() {
        if (progressToken !== undefined) return notify;
        throw new MaestroError('invalid_input', 'This tool answers in progress notifications. Send a progressToken.');
      },
      continueWith: (continuation: Continuation) =>
        options.onContinuation?.(extra.requestId, continuation, attempt.startedAt),
    };
    return await callTool(params.name, params.arguments ?? {}, request, services);
  } catch (error) {
    if (extra.signal.aborted) throw error;
    return failureOf(error, services.home.logFile);
  } finally {
    clearTimeout(heartbeat);
  }
}

/** Outside tool calls, a failure is a protocol error. */
async function asProtocolError<Result>(action: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await action();
  } catch (error) {
    if (!(error instanceof MaestroError)) throw error;
    throw new McpError(error.code === 'not_found' ? RESOURCE_NOT_FOUND : ErrorCode.InvalidParams, error.message);
  }
}

function serveResources(server: Server, { caller }: Peer, services: Services): void {
  const context = { ...services, caller };
  const subscriptions = new Map<string, Unsubscribe>();
  const described = RESOURCES.map(({ uri, name, description, mimeType }) => ({ uri, name, description, mimeType }));
  server.setRequestHandler(ListResourcesRequestSchema, () => ({
    resources: described.filter(({ uri }) => !uri.includes('{')),
  }));
  server.setRequestHandler(ListResourceTemplatesRequestSchema, () => ({
    resourceTemplates: described.flatMap(({ uri, ...rest }) =>
      uri.includes('{') ? [{ uriTemplate: uri, ...rest }] : [],
    ),
  }));
  server.setRequestHandler(ReadResourceRequestSchema, ({ params: { uri } }) =>
    asProtocolError(async () => {
      const { resource, argument } = findResource(uri, caller);
      return { contents: [{ uri, mimeType: resource.mimeType, text: redact(await resource.read(context, argument)) }] };
    }),
  );
  server.setRequestHandler(SubscribeRequestSchema, ({ params: { uri } }) =>
    asProtocolError(() => {
      const { resource, argument } = findResource(uri, caller);
      let due = false;
      // One signal can make several events, and one notice covers them.
      const changed = (): void => {
        if (due) return;
        due = true;
        setImmediate(() => {
          due = false;
          if (subscriptions.has(uri)) server.sendResourceUpdated({ uri }).catch(() => {});
        });
      };
      if (!subscriptions.has(uri)) subscriptions.set(uri, resource.watch(context, argument, changed));
      return {};
    }),
  );
  server.setRequestHandler(UnsubscribeRequestSchema, ({ params: { uri } }) => {
    subscriptions.get(uri)?.();
    subscriptions.delete(uri);
    return {};
  });
  server.onclose = () => {
    for (const unsubscribe of subscriptions.values()) unsubscribe();
  };
}

function listedFor(caller: Caller, toolsets: string | undefined): Tool[] {
  if (caller.session?.record.confined) return toolsIn('all').filter(({ name }) => mayUse(caller, name));
  return toolsIn(toolsets ?? (caller.role === 'session' ? undefined : OUTSIDE_TOOLSETS));
}

/** When the transport closes, the SDK aborts the calls that are still open. */
export function serveConnection(options: ConnectionOptions, services: Services): Promise<void> {
  const { transport, peer, toolsets } = options;
  const server = new Server(
    { name: 'maestro', version: version() },
    {
      capabilities: { tools: {}, resources: { subscribe: true }, prompts: { listChanged: true }, logging: {} },
      instructions,
      jsonSchemaValidator: NO_VALIDATOR,
    },
  );
  server.setRequestHandler(ListToolsRequestSchema, () => {
    // After the reply has gone, so that the agent has the tools before it has a message.
    setImmediate(() => peer.caller.session?.process?.observe({ type: 'tools-listed' }));
    return asProtocolError(() => ({ tools: listedFor(peer.caller, toolsets).map(cachedListing) }));
  });
  server.setRequestHandler(CallToolRequestSchema, (request, extra) => handleCall(request, extra, options, services));
  serveResources(server, peer, services);
  servePrompts(server, peer.caller, services.prompts);
  return server.connect(transport);
}
