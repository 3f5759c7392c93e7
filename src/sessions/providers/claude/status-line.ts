// Claude Code tells its cost and the size of its context only to the status line's command. Ours saves what it is told,
// then runs the user's own.
import { join } from 'node:path';
import * as z from 'zod';
import { readJson } from '../../../base/lines.ts';
import { shellQuote } from '../../../base/programs.ts';
import type { Fact, LaunchContext } from '../provider.ts';

const settingsSchema = z.object({ statusLine: z.looseObject({ command: z.string() }) });

const statusSchema = z.object({
  session_name: z.string().optional(),
  model: z.object({ id: z.string() }),
  cost: z.object({ total_cost_usd: z.number() }).optional(),
  context_window: z.object({ total_input_tokens: z.number(), context_window_size: z.number() }).optional(),
});

export const statusFileOf = ({ folder }: LaunchContext): string => join(folder, 'status.json');

export function statusLineOf(context: LaunchContext): object {
  const { env, spec } = context;
  const userFolder = env.CLAUDE_CONFIG_DIR ?? join(env.HOME ?? '', '.claude');
  const files = [
    join(spec.cwd, '.claude/settings.local.json'),
    join(spec.cwd, '.claude/settings.json'),
    join(userFolder, 'settings.json'),
  ];
  const [own] = files.flatMap((path) => settingsSchema.safeParse(readJson(path)).data?.statusLine ?? []);
  const file = shellQuote(statusFileOf(context));
  const save = `cat >${file}.$$ && mv ${file}.$$ ${file}`;
  return { ...own, type: 'command', command: own ? `${save}; exec <${file}\n${own.command}` : save };
}

export function readStatusFile(path: string): Fact[] {
  const status = statusSchema.safeParse(readJson(path)).data;
  if (!status) return [];
  const { session_name: title, model, cost, context_window: window } = status;
  const usage = {
    contextTokens: window?.total_input_tokens,
    contextWindow: window?.context_window_size,
    costUsd: cost?.total_cost_usd,
  };
  return [
    { type: 'details', details: { model: model.id, ...(title && { title }) } },
    { type: 'usage', usage },
  ];
}
