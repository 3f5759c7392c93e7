// MCP on the Unix socket, framed as on stdio: one JSON-RPC message a line.
import { createServer, type Socket } from 'node:net';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { ErrorCode, JSONRPCMessageSchema } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { HELLO, type Hello, MAX_MESSAGE_BYTES, STOPPING } from '../base/client/contract.ts';
import { jsonLine, onLines, parseJson } from '../base/lines.ts';
import { log } from '../base/log.ts';
import { listenOnPath } from '../base/sockets.ts';
import type { Services } from '../tools/tool.ts';
import type { Callers } from './callers.ts';
import { serveConnection } from './connection.ts';

const helloSchema: z.ZodType<Hello> = z.object({
  via: z.enum(['cli', 'stdio']),
  pid: z.int(),
  cwd: z.string(),
  env: z.record(z.string(), z.string()),
  toolsets: z.string().optional(),
});

const greeting = z.object({ method: z.literal(HELLO), params: helloSchema });

/** Returns the ids of the requests that are unanswered, and keeps them up to date. */
function serveSocket(socket: Socket, callers: Callers, services: Services): Set<unknown> {
  const unanswered = new Set<unknown>();
  const send = async (message: object): Promise<void> => {
    if ('id' in message) unanswered.delete(message.id);
    if (socket.writable) socket.write(jsonLine(message));
  };
  const transport: Transport = { start: async () => {}, send, close: async () => void socket.destroy() };
  let ready: Promise<void> | undefined;

  const connect = async (hello: Hello | undefined): Promise<void> =>
    serveConnection({ transport, peer: await callers.fromSocket(hello), toolsets: hello?.toolsets }, services);
  const afterConnecting = (action: () => void): void => {
    ready?.then(action).catch((error) => {
      log('cannot serve a client', error);
      socket.destroy();
    });
  };

  onLines(
    socket,
    (line) => {
      const value = parseJson(line);
      ready ??= connect(greeting.safeParse(value).data?.params);
      const message = JSONRPCMessageSchema.safeParse(value).data;
      if (message && 'id' in message) unanswered.add(message.id);
      else if (message && 'method' in message) unanswered.delete(message.params?.requestId);
      const error = { code: ErrorCode.InvalidRequest, message: 'That is not a JSON-RPC message.' };
      afterConnecting(() => (message ? transport.onmessage?.(message) : send({ jsonrpc: '2.0', id: null, error })));
    },
    MAX_MESSAGE_BYTES,
  );
  socket.on('error', () => {}).once('close', () => afterConnecting(() => transport.onclose?.()));
  return unanswered;
}

export interface SocketServer {
  /** Sends what is still buffered. With `announce`, tells clients not to start another daemon. */
  close(announce: boolean): Promise<void>;
}

export async function listenOnSocket(callers: Callers, services: Services): Promise<SocketServer> {
  const sockets = new Map<Socket, Set<unknown>>();
  const server = createServer((socket) => {
    socket.once('close', () => sockets.delete(socket));
    sockets.set(socket, serveSocket(socket, callers, services));
  });
  await listenOnPath(server, services.home.daemonSocket);
  return {
    async close(announce) {
      server.close();
      const farewell = (ids: Set<unknown>): string =>
        announce ? jsonLine({ jsonrpc: '2.0', method: STOPPING, params: { requestIds: [...ids] } }) : '';
      // The sockets close only as the process exits, which tells a client that the lock is free.
      await Promise.all(
        [...sockets].map(([socket, ids]) => new Promise((resolve) => socket.write(farewell(ids), resolve))),
      );
    },
  };
}
