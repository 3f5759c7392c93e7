// Claude Code tells its cost and the size of its context only to the status line's command. Ours saves what it is told,
// then runs the user's own.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { readJson } from '../../../base/lines.ts';
import { shellQuote } from '../../../base/programs.ts';
import type { Fact, LaunchContext, Windows } from '../provider.ts';
import { homeIn } from './accounts.ts';

const settingsSchema = z.object({ statusLine: z.looseObject({ command: z.string() }) });

const windowSchema = z
  .object({ used_percentage: z.number(), resets_at: z.number().nullish() })
  .transform(({ used_percentage, resets_at }) => ({
    // It has multiplied a fraction by 100.
    usedPercent: Number(used_percentage.toFixed(2)),
    resetsAt: resets_at ? resets_at * 1000 : null,
  }))
  .optional()
  .catch(undefined);

const statusSchema = z.object({
  session_name: z.string().optional(),
  model: z.object({ id: z.string() }),
  cost: z.object({ total_cost_usd: z.number() }).optional(),
  context_window: z.object({ total_input_tokens: z.number(), context_window_size: z.number() }).optional(),
  rate_limits: z.object({ five_hour: windowSchema, seven_day: windowSchema }).nullish(),
});

export const statusFileOf = ({ folder }: LaunchContext): string => join(folder, 'status.json');

export function statusLineOf(context: LaunchContext): object {
  const { env, spec } = context;
  const files = [
    join(spec.cwd, '.claude/settings.local.json'),
    join(spec.cwd, '.claude/settings.json'),
    join(homeIn(env), 'settings.json'),
  ];
  const [own] = files.flatMap((path) => settingsSchema.safeParse(readJson(path)).data?.statusLine ?? []);
  const file = shellQuote(statusFileOf(context));
  const save = `cat >${file}.$$ && mv ${file}.$$ ${file}`;
  return { ...own, type: 'command', command: own ? `${save}; exec <${file}\n${own.command}` : save };
}

export function readStatusFile(path: string): { facts: Fact[]; windows?: Windows } {
  const status = statusSchema.safeParse(readJson(path)).data;
  if (!status) return { facts: [] };
  const { session_name: title, model, cost, context_window: window } = status;
  const usage = {
    contextTokens: window?.total_input_tokens,
    contextWindow: window?.context_window_size,
    costUsd: cost?.total_cost_usd,
  };
  const facts: Fact[] = [
    { type: 'details', details: { model: model.id, ...(title && { title }) } },
    { type: 'usage', usage },
  ];
  const { five_hour: fiveHour, seven_day: sevenDay } = status.rate_limits ?? {};
  const at = (fiveHour ?? sevenDay) && statSync(path, { throwIfNoEntry: false })?.mtimeMs;
  return { facts, windows: at ? { at: Math.floor(at), fiveHour, sevenDay } : undefined };
}
