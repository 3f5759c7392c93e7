// Receives the JSON that programs post to /<terminal id>, and journals it.
import { createServer } from 'node:http';
import { bearerOf, isSameSecret, readBody } from '../../base/http.ts';
import { parseJson } from '../../base/lines.ts';
import { listenOnLoopback } from '../../base/sockets.ts';
import type { Terminal } from './terminal.ts';

const MAX_POST_BYTES = 32 * 1024 * 1024;

/** Resolves with the port. */
export function listenForHooks(terminals: ReadonlyMap<string, Terminal>): Promise<number> {
  const server = createServer(async (request, response) => {
    const [path = '', search] = (request.url ?? '').split('?');
    const query = new URLSearchParams(search);
    const terminal = terminals.get(path.slice(1));
    if (!terminal || !isSameSecret(bearerOf(request), terminal.spec.hookToken)) return response.writeHead(401).end();
    const body = parseJson((await readBody(request, MAX_POST_BYTES)) ?? '');
    if (body === undefined) return response.writeHead(400).end();
    const post = query.has('hold') ? terminal.heldPosts.hold(response) : undefined;
    // The agent is waiting, so answer first. The body stays empty: an agent would take even `{}` for instructions.
    if (!post) response.end();
    return terminal.record({ type: 'hook', body, name: query.get('name') ?? undefined, post });
  });
  // Closing an idle connection could cross with an agent's next post and lose it.
  server.keepAliveTimeout = 0;
  return listenOnLoopback(server, 0);
}
