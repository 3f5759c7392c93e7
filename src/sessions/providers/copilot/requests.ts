// Copilot's dialogs, as its log opens and closes them.
import * as z from 'zod';
import { numberedParts, permissionText } from '../dialogs.ts';
import type { Dialog, DialogPart } from '../provider.ts';
import type { LogEvent } from './events.ts';

export interface Request extends Dialog {
  /** The tool call that waits for it, where that is known. */
  call?: string;
}

const fieldSchema = z.object({
  type: z.enum(['string', 'boolean', 'number', 'integer']),
  title: z.string().optional(),
  enum: z.array(z.string()).optional(),
  enumNames: z.array(z.string()).optional(),
  oneOf: z.array(z.object({ title: z.string() })).optional(),
});

/** It leaves out forms with a list to tick, which only a person can fill in. */
const formSchema = z.object({ properties: z.record(z.string(), fieldSchema) });

function optionsOf(field: z.infer<typeof fieldSchema>): string[] {
  if (field.type === 'boolean') return ['Yes', 'No'];
  return field.oneOf?.map(({ title }) => title) ?? field.enumNames ?? field.enum ?? [];
}

function ownForm({ message, requestedSchema }: Record<string, unknown>): Dialog {
  const text = typeof message === 'string' ? message : '';
  const parts = Object.entries(formSchema.safeParse(requestedSchema).data?.properties ?? {}).map(
    ([name, field]): DialogPart => ({ text: field.title ?? name, options: optionsOf(field) }),
  );
  if (parts.length === 0) return { kind: 'question', text };
  return { kind: 'question', text: parts.length === 1 ? text : `${text}\n${numberedParts(parts)}`, parts };
}

function permissionOf(request: Record<string, unknown>): Dialog {
  const { kind, toolCallId: _call, ...input } = request;
  const tool = [request.serverName, request.toolName].filter(Boolean).join(' ') || String(kind);
  const command = request.fullCommandText ?? request.diff ?? request.path ?? request.url;
  return { kind: 'permission', text: permissionText(tool, command ? { command } : (request.args ?? input)) };
}

function openedBy({ type, timestamp, data }: LogEvent, open: Request[]): Request | undefined {
  const { toolCallId: call, toolName, permissionRequest, input } = data;
  if (type === 'permission.requested' && permissionRequest && !data.resolvedByHook)
    return { ...permissionOf(permissionRequest), ref: data.requestId };
  if (type === 'tool.execution_start' && toolName === 'ask_user')
    return { ...ownForm(data.arguments ?? {}), ref: call, call };
  // Its choices change the mode, so it is left to the owner's keys.
  if (type === 'tool.execution_start' && toolName === 'exit_plan_mode')
    return { kind: 'screen', text: '', ref: call, call };
  // An MCP server's form leaves no other trace.
  if (type === 'hook.start' && input?.notificationType === 'elicitation_dialog' && open.length === 0)
    return { kind: 'screen', text: '', ref: String(timestamp) };
  return undefined;
}

function closes({ type, data }: LogEvent, { kind, ref, call }: Request): boolean {
  if (type === 'permission.completed') return ref === data.requestId;
  return type === 'tool.execution_complete' && kind !== 'permission' && (!call || call === data.toolCallId);
}

/** Oldest first. */
export function trackRequests(requests: Request[], event: LogEvent): Request[] {
  const opened = openedBy(event, requests);
  return opened ? [...requests, opened] : requests.filter((request) => !closes(event, request));
}
