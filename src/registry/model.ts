// What is stored about an MCP server, and what the registry needs from a library that speaks MCP.
import * as z from 'zod';
import type { Environment } from '../base/home.ts';

export const TRANSPORTS = ['stdio', 'streamable-http', 'sse'] as const;

export type Transport = (typeof TRANSPORTS)[number];

const texts = z.record(z.string(), z.string());

const localSchema = z.object({
  transport: z.literal('stdio'),
  command: z.string(),
  args: z.array(z.string()),
  env: texts,
  cwd: z.string().optional(),
});

export const oauthSchema = z.object({
  clientId: z.string().optional(),
  clientSecret: z.string().optional(),
  scope: z.string().optional(),
  callbackPort: z.int().min(1).max(65535).optional(),
});

const remoteSchema = z.object({
  transport: z.enum(['streamable-http', 'sse']),
  url: z.string(),
  headers: texts,
  oauth: oauthSchema.optional(),
});

export const definitionSchema = z.union([localSchema, remoteSchema]);

export type Local = z.infer<typeof localSchema>;
export type Remote = z.infer<typeof remoteSchema>;
export type Definition = Local | Remote;

/** A server that is not registered yet. */
export interface Draft {
  name: string;
  description?: string;
  definition: Definition;
  enabled?: boolean;
  /** The catalog entry or the file that it comes from. */
  source?: string;
  /** Values that its source calls secret. */
  secrets?: string[];
}

export const STATUSES = ['untested', 'ok', 'failed', 'needs-login'] as const;

export const recordSchema = z.object({
  id: z.uuid(),
  name: z.string(),
  description: z.string().optional(),
  source: z.string().optional(),
  /** With its secrets masked. Where it has any, the whole definition is a secret. */
  definition: definitionSchema,
  hasSecrets: z.boolean(),
  enabled: z.boolean(),
  /** Absent: all, later ones too. */
  agents: z.array(z.string()).optional(),
  status: z.enum(STATUSES),
  testedAt: z.number().optional(),
  tools: z.int().optional(),
  problem: z.string().optional(),
});

export type ServerRecord = z.infer<typeof recordSchema>;

/** Where a server is started or reached from. */
export interface Place {
  env: Environment;
  cwd: string;
}

export const offerSchema = z.object({ name: z.string(), description: z.string().optional() });

/** What a server has said of itself. */
export interface Findings {
  server: string;
  instructions?: string;
  tools: (z.infer<typeof offerSchema> & { inputSchema?: unknown })[];
  prompts: string[];
  resources: string[];
}

export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

/** A definition with its variables filled in. A remote one's credentials are in its `fetch`. */
export type Endpoint = Required<Local> | { transport: Remote['transport']; url: string; fetch: Fetch };

export const grantSchema = z.object({
  accessToken: z.string(),
  refreshToken: z.string().optional(),
  /** When to renew it, in epoch milliseconds. */
  dueAt: z.number().optional(),
  /** What `Protocol.refresh` needs in order to reach the authorisation server. */
  issuer: z.unknown(),
});

export type Grant = z.infer<typeof grantSchema>;

export interface Authorization {
  /** For the person's browser. */
  url: URL;
  /** Takes the query with which the browser has come back. */
  finish(query: URLSearchParams): Promise<Grant>;
}

export interface Protocol {
  /** Connects, and lists the tools. With `thorough`, prompts and resources too. */
  handshake(endpoint: Endpoint, thorough: boolean, signal: AbortSignal): Promise<Findings>;
  authorize(remote: Remote, redirectUrl: string, state: string, fetch: Fetch): Promise<Authorization>;
  /** Undefined if the authorisation server has refused for good. */
  refresh(grant: Grant, fetch: Fetch): Promise<Grant | undefined>;
}
