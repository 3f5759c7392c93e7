// The folder in which Grok keeps a conversation, and what its files other than the transcript say.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { readJson, readLines } from '../../../base/lines.ts';
import type { Fact } from '../provider.ts';

const TICKS_PER_USD = 1e10;
/** A conversation that waits for permission logs next to nothing after the request. */
const EVENTS_TAIL_BYTES = 64 * 1024;

const summarySchema = z.object({
  current_model_id: z.string().optional(),
  reasoning_effort: z.string().nullish(),
  generated_title: z.string().nullish(),
});
const contextSchema = z.object({ contextWindowTokens: z.number() });
const costSchema = z.object({ session: z.object({ costUsdTicks: z.number() }) });

export interface Choice {
  model?: string;
  effort?: string;
}

/** Conversations are grouped by working folder, under a name that is hashed if it is long. */
export const findFolder = (store: string, id: string): string | undefined =>
  (existsSync(store) ? readdirSync(store) : []).map((group) => join(store, group, id)).find(existsSync);

export const transcriptIn = (folder: string): string => join(folder, 'updates.jsonl');

export const summaryIn = (folder: string): string => join(folder, 'summary.json');

const readSummary = (folder: string): z.infer<typeof summarySchema> =>
  summarySchema.safeParse(readJson(summaryIn(folder))).data ?? {};

export function readDetails(folder: string): Fact[] {
  const { current_model_id: model, generated_title: title } = readSummary(folder);
  const context = contextSchema.safeParse(readJson(join(folder, 'signals.json'))).data;
  const cost = costSchema.safeParse(readJson(join(folder, 'usage.json'))).data;
  const usage = {
    contextWindow: context?.contextWindowTokens,
    costUsd: cost && cost.session.costUsdTicks / TICKS_PER_USD,
  };
  return [
    { type: 'details', details: { ...(model && { model }), ...(title && { title }) } },
    { type: 'usage', usage },
  ];
}

/** Grok falls back on its defaults where it cannot do as asked. This says what it has ignored. */
export function ignoredChoice(folder: string, { model, effort }: Choice): string | undefined {
  const { current_model_id: inUse, reasoning_effort } = readSummary(folder);
  if (model && model !== inUse)
    return `Grok Build runs the model "${inUse}", not "${model}". It takes the ids that "grok models" lists, and a resumed conversation keeps its own.`;
  if (effort && effort !== reasoning_effort)
    return `Grok Build's model "${inUse}" does not take the effort "${effort}".`;
  return undefined;
}

export const eventsIn = (folder: string): string => join(folder, 'events.jsonl');

function lastEvent(folder: string, type: RegExp): string {
  const path = eventsIn(folder);
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  const lines = size ? [...readLines(path, Math.max(0, size - EVENTS_TAIL_BYTES))] : [];
  return lines.findLast(({ text }) => type.test(text))?.text ?? '';
}

export const awaitsPermission = (folder: string): boolean =>
  lastEvent(folder, /"type":"(permission_re(quested|solved)|turn_ended)"/).includes('"permission_requested"');

/** Whether every MCP server has connected or failed. A resumed conversation has such a record from each start. */
export const hasServersSince = (folder: string, since: number): boolean =>
  Date.parse(/"ts":"([^"]+)"/.exec(lastEvent(folder, /"type":"mcp_init_completed"/))?.[1] ?? '') >= since;
