// Tests another MCP server as an agent would use it: connects, and asks what it offers.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js';
import { StreamableHTTPClientTransport, StreamableHTTPError } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import * as z from 'zod';
import { errnoOf, MaestroError, messageOf } from '../../base/errors.ts';
import { version } from '../../base/install.ts';
import { findProgram } from '../../base/programs.ts';
import { existingFolder } from '../../base/workspaces.ts';
import { type Endpoint, type Findings, type Local, offerSchema } from '../../registry/model.ts';
import { NO_VALIDATOR } from '../connection.ts';

const MAX_PAGES = 50;
const PRINTED_CHARS = 2000;
const MAX_PROBLEM_CHARS = 500;
/** Time for a server to clean up, as `docker run --rm` must. */
const FAREWELL_MS = 2000;
/** The caller's signal sets the limit. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

const itemSchema = offerSchema.extend({
  description: z.string().optional().catch(undefined),
  inputSchema: z.unknown().optional(),
});

interface Link {
  transport: Transport;
  /** Rejects if the server goes away. */
  lost?: Promise<never>;
  /** What is known beyond the error. */
  explain(error: unknown): Error;
  close(): void;
}

function started({ command, args, env, cwd }: Required<Local>): Link {
  const program = command.includes('/') ? command : findProgram(command, env, 'Install it, or give its full path.');
  // In a group of its own, so that what a runner such as npx starts ends with it.
  const child = spawn(program, args, { cwd: existingFolder(cwd), env, detached: true });
  let printed = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    printed = (printed + text).slice(-PRINTED_CHARS);
  });
  child.stdin.on('error', () => {});
  const signalGroup = (signal: NodeJS.Signals): void => {
    try {
      if (child.pid) process.kill(-child.pid, signal);
    } catch {
      // All of it has ended.
    }
  };
  child.once('exit', () => signalGroup('SIGKILL'));
  const lost = once(child, 'close').then(
    ([code, signal]) => {
      throw new Error(`${command} ended with ${signal ?? `code ${code}`} before it had answered.`);
    },
    (error) => {
      throw new Error(`${command} cannot be run (${errnoOf(error)}). Check that it exists and is executable.`);
    },
  );
  return {
    // The SDK has stdio framing over any pair of streams only under this name.
    transport: new StdioServerTransport(child.stdout, child.stdin),
    lost,
    explain: (error) => new Error(`${messageOf(error)}${printed.trim() && `\nIt printed:\n${printed.trim()}`}`),
    close() {
      child.stdin.end();
      signalGroup('SIGTERM');
      const timer = setTimeout(signalGroup, FAREWELL_MS, 'SIGKILL');
      lost.catch(() => clearTimeout(timer));
    },
  };
}

function reached({ transport: kind, url, fetch }: Extract<Endpoint, { url: string }>): Link {
  let refusal: unknown;
  // The SSE client would turn our error into words of its own.
  const watched: typeof fetch = (...request) =>
    fetch(...request).catch((error) => {
      if (error instanceof MaestroError) refusal ??= error;
      throw error;
    });
  const transport =
    kind === 'sse'
      ? new SSEClientTransport(new URL(url), { fetch: watched })
      : new StreamableHTTPClientTransport(new URL(url), { fetch: watched });
  return {
    transport,
    explain(error) {
      if (refusal instanceof Error) return refusal;
      const status = error instanceof StreamableHTTPError && (error.code ?? 0) > 0 ? ` (status ${error.code})` : '';
      const isOdd = error instanceof z.core.$ZodError || error instanceof SyntaxError;
      const words = (isOdd ? 'Its reply is not one of MCP.' : messageOf(error))
        .replace(/<!doctype.*|<html.*/is, 'a web page')
        .slice(0, MAX_PROBLEM_CHARS);
      return new Error(`It does not answer as a server on ${kind}${status}. Check its URL and its transport. ${words}`);
    },
    close() {
      const told = transport instanceof StreamableHTTPClientTransport ? transport.terminateSession() : undefined;
      const timer = setTimeout(() => transport.close(), FAREWELL_MS);
      void Promise.allSettled([told]).then(() => {
        clearTimeout(timer);
        return transport.close();
      });
    },
  };
}

async function survey(transport: Transport, thorough: boolean): Promise<Findings> {
  const client = new Client({ name: 'maestro', version: version() }, { jsonSchemaValidator: NO_VALIDATOR });
  await client.connect(transport, { timeout: NO_TIMEOUT_MS });
  async function list(what: 'tools' | 'prompts' | 'resources'): Promise<z.infer<typeof itemSchema>[]> {
    if (!client.getServerCapabilities()?.[what] || (what !== 'tools' && !thorough)) return [];
    const items: z.infer<typeof itemSchema>[] = [];
    let cursor: string | undefined;
    for (let page = 0; page === 0 || (cursor && page < MAX_PAGES); page++) {
      const request = { method: `${what}/list`, params: cursor ? { cursor } : {} };
      const reply = await client.request(request, z.looseObject({}), { timeout: NO_TIMEOUT_MS });
      items.push(...z.array(itemSchema).parse(reply[what]));
      cursor = z.string().safeParse(reply.nextCursor).data;
    }
    return items;
  }
  // Some servers announce these and cannot list them, and agents use their tools all the same.
  const extras = (what: 'prompts' | 'resources'): ReturnType<typeof list> => list(what).catch(() => []);
  const [tools, prompts, resources] = await Promise.all([list('tools'), extras('prompts'), extras('resources')]);
  const { name, version: own } = client.getServerVersion() ?? {};
  return {
    server: `${name} ${own}`,
    instructions: client.getInstructions(),
    tools,
    prompts: prompts.map((prompt) => prompt.name),
    resources: resources.map((resource) => resource.name),
  };
}

export async function handshake(endpoint: Endpoint, thorough: boolean, signal: AbortSignal): Promise<Findings> {
  signal.throwIfAborted();
  const link = endpoint.transport === 'stdio' ? started(endpoint) : reached(endpoint);
  const stopped = once(signal, 'abort').then(() => Promise.reject(new Error('')));
  try {
    return await Promise.race([survey(link.transport, thorough), stopped, ...(link.lost ? [link.lost] : [])]);
  } catch (error) {
    throw link.explain(error);
  } finally {
    link.close();
    if (link.lost) void link.transport.close();
  }
}
