// The rollout: Codex's transcript, and the only place that holds a turn's reply or error.
import { existsSync } from 'node:fs';
import * as z from 'zod';
import { parseJson, readLines } from '../../../base/lines.ts';
import type { Mode } from '../../../base/modes.ts';
import type { Details, Ending, Usage } from '../../model.ts';
import type { Windows } from '../provider.ts';
import { windowsOf } from './windows.ts';

/** How far the file has been read, and what that says of its newest task. */
export interface Rollout {
  path: string;
  offset: number;
  /** Set once the task is over. */
  ending?: Ending;
  /** Whether the task has started and is not over. */
  open?: boolean;
  limited?: boolean;
  /** In plan mode the reply is an item of its own. */
  plan?: string;
  prompt?: string;
  /** Those that the task has started and that have not completed. One that fails or is refused leaves no trace. */
  subagents?: string[];
  /** The input of the newest question that the model has put to the user. */
  question?: unknown;
  details?: Details;
  usage?: Usage;
  windows?: Windows;
}

/** Spares us parsing the bulk of the file, which is prompts and tool output. */
const WANTED =
  /"type":"(turn_context|task_started|task_complete|turn_aborted|token_count|Plan|UserMessage|SubAgentActivity)"|"name":"request_user_input"/;

const windowSchema = z
  .object({ used_percent: z.number(), window_minutes: z.number().nullish(), resets_at: z.number().nullish() })
  .transform((window) => ({
    usedPercent: window.used_percent,
    minutes: window.window_minutes,
    resetsAt: window.resets_at,
  }))
  .nullish();

const lineSchema = z.object({
  timestamp: z.string().default(''),
  type: z.string(),
  payload: z.object({
    type: z.string().optional(),
    last_agent_message: z.string().nullish(),
    error: z.object({ message: z.string(), codex_error_info: z.unknown().optional() }).nullish(),
    item: z
      .object({
        type: z.string(),
        text: z.string().optional(),
        kind: z.string().optional(),
        agent_path: z.string().default(''),
        content: z.array(z.object({ text: z.string().default('') })).default([]),
      })
      .optional(),
    arguments: z.string().optional(),
    info: z
      .object({ last_token_usage: z.object({ total_tokens: z.number() }), model_context_window: z.number().nullish() })
      .nullish(),
    rate_limits: z
      .object({ limit_id: z.string().nullish(), primary: windowSchema, secondary: windowSchema })
      .nullish()
      .catch(undefined),
    model: z.string().optional(),
    approval_policy: z.unknown().optional(),
    approvals_reviewer: z.string().optional(),
    sandbox_policy: z.object({ type: z.string() }).optional(),
  }),
});

type Line = z.infer<typeof lineSchema>;

function modeOf({ sandbox_policy, approval_policy, approvals_reviewer = 'user' }: Line['payload']): Mode | undefined {
  const reviewsItself = approvals_reviewer !== 'user' && approval_policy !== 'never';
  switch (sandbox_policy?.type) {
    case 'read-only':
      if (reviewsItself) return 'auto';
      return approval_policy === 'never' ? 'plan' : 'ask';
    case 'workspace-write':
      return reviewsItself ? 'auto' : 'edits';
    case 'danger-full-access':
      return 'full';
    default:
      return undefined;
  }
}

function applyLine(rollout: Rollout, { type, timestamp, payload }: Line): Rollout {
  if (type === 'turn_context') return { ...rollout, details: { model: payload.model, mode: modeOf(payload) } };
  if (payload.type === 'function_call') return { ...rollout, question: parseJson(payload.arguments ?? '') };
  if (type !== 'event_msg') return rollout;
  const { error, item, info } = payload;
  switch (payload.type) {
    case 'task_started':
      return { ...rollout, open: true, ending: undefined, plan: undefined, prompt: undefined, limited: undefined };
    case 'item_completed':
      if (item?.type === 'UserMessage') return { ...rollout, prompt: item.content.map(({ text }) => text).join('') };
      if (item?.type === 'SubAgentActivity') {
        const others = (rollout.subagents ?? []).filter((path) => path !== item.agent_path);
        return {
          ...rollout,
          subagents: ['started', 'interacted'].includes(item.kind ?? '') ? [...others, item.agent_path] : others,
        };
      }
      return item?.type === 'Plan' ? { ...rollout, plan: item.text } : rollout;
    case 'token_count': {
      const usage = info && {
        contextTokens: info.last_token_usage.total_tokens,
        contextWindow: info.model_context_window ?? undefined,
      };
      const { limit_id: id, primary, secondary } = payload.rate_limits ?? {};
      // Other ids are the allowances of single models.
      const windows = (id ?? 'codex') === 'codex' && windowsOf(Date.parse(timestamp) || 0, [primary, secondary]);
      return { ...rollout, ...(usage && { usage }), ...(windows && { windows }) };
    }
    case 'turn_aborted':
      return { ...rollout, open: false, ending: { outcome: 'interrupted', text: '' } };
    case 'task_complete': {
      const ending: Ending = error
        ? { outcome: 'failed', text: error.message }
        : { outcome: 'completed', text: payload.last_agent_message ?? rollout.plan ?? '' };
      if (rollout.subagents?.length) ending.background = rollout.subagents.map((path) => `subagent ${path}`);
      return { ...rollout, open: false, ending, limited: error?.codex_error_info === 'usage_limit_exceeded' };
    }
    default:
      return rollout;
  }
}

/** Reads on from where `rollout` had got to. */
export function readRollout(rollout: Rollout): Rollout {
  if (!existsSync(rollout.path)) return rollout;
  let current = rollout;
  let { offset } = rollout;
  for (const { text, end } of readLines(rollout.path, offset)) {
    const line = WANTED.test(text) ? lineSchema.safeParse(parseJson(text)).data : undefined;
    if (line) current = applyLine(current, line);
    offset = end;
  }
  return { ...current, offset };
}
