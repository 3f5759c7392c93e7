// Turns what a caller has asked for into an automation, and refuses whatever could not run.
import { randomUUID } from 'node:crypto';
import { MaestroError } from '../base/errors.ts';
import { headCommit } from '../base/git.ts';
import type { Environment } from '../base/home.ts';
import { isWider } from '../base/modes.ts';
import { zoneOf } from '../base/zones.ts';
import { type Caller, folderNamed } from '../sessions/caller.ts';
import { assertSize, cleanText, oneLine } from '../sessions/messages.ts';
import type { LaunchSpec } from '../sessions/model.ts';
import { byKind, firstInstalledAgent, PROVIDERS } from '../sessions/providers/index.ts';
import { assertSupported, modelOf, type SessionsOptions } from '../sessions/sessions.ts';
import { checkedSchedule } from './cron.ts';
import type { Automation, Template, Trigger } from './model.ts';

const DEFAULT_TIME_LIMIT_SECONDS = 2 * 3600;

export interface Definition
  extends Partial<Omit<LaunchSpec, 'login'>>,
    Partial<Pick<Automation, 'name' | 'prompt' | 'worktree' | 'overlap' | 'paused' | 'timeLimit' | 'env' | 'allow'>> {
  cron?: string;
  tz?: string;
  webhook?: boolean;
  events?: string[];
  /** False takes the trigger away. */
  trigger?: boolean;
  /** Refuses the name of a tool that does not exist. */
  checkTool(name: string): unknown;
}

const refusal = (problem: string): MaestroError => new MaestroError('invalid_input', problem);

/** Lists are also written with commas, and emptied with "". */
const listOf = (items: string[]): string[] => [
  ...new Set(items.flatMap((item) => item.split(/[\s,]+/)).filter(Boolean)),
];

function triggerOf(wanted: Definition, before: Trigger, env: Environment): Trigger {
  const { cron, tz, webhook, events } = wanted;
  const dropped = wanted.trigger === false || (webhook === false && before.type === 'webhook');
  const type = cron !== undefined ? 'schedule' : webhook ? 'webhook' : dropped ? 'none' : before.type;
  if (tz !== undefined && type !== 'schedule') throw refusal('"tz" needs a schedule. Give "cron".');
  if (events && type !== 'webhook') throw refusal('"events" needs "webhook".');
  if (type === 'none') return { type };
  if (type === 'webhook') {
    const names = listOf(events ?? (before.type === type ? before.events : [])).map((name) => name.toLowerCase());
    const odd = names.find((name) => !/^[\w:-]+(\.[\w-]+)?$/.test(name));
    if (odd) throw refusal(`"${odd}" is no event. Give the likes of push or pull_request.opened.`);
    return { type, events: names };
  }
  const old = before.type === type ? before : undefined;
  return { type, ...checkedSchedule(cron ?? old?.cron ?? '', zoneOf(tz ?? old?.tz, env)) };
}

function specOf(
  parts: SessionsOptions,
  caller: Caller,
  wanted: Definition,
  env: Environment,
  before?: LaunchSpec,
): LaunchSpec {
  const { rights, accounts } = parts;
  const provider = byKind(PROVIDERS, wanted.kind ?? before?.kind ?? firstInstalledAgent(env).kind);
  const kept = before?.kind === provider.kind ? before : undefined;
  const { model = kept?.model, effort = kept?.effort, account = kept?.account } = wanted;
  assertSupported(provider, { model, effort, mode: wanted.mode });
  const ceiling = rights.ceilingOf(caller);
  const mode = wanted.mode ?? before?.mode ?? (isWider('auto', ceiling) ? ceiling : 'auto');
  return {
    kind: provider.kind,
    cwd: wanted.cwd === undefined && before ? before.cwd : folderNamed(wanted.cwd ?? '.', caller, env),
    model: modelOf(model) || undefined,
    effort,
    mode: provider.agent && rights.modeFor(caller, provider, mode),
    // Each run asks the strategy anew.
    account:
      !wanted.account || wanted.account === 'auto' ? account : (accounts.choose(caller, provider, account) ?? 'user'),
  };
}

/** `base` is the automation that is being changed, or the template that a new one starts from. */
export async function define(
  parts: SessionsOptions,
  caller: Caller,
  wanted: Definition,
  base?: Automation | Template,
): Promise<Automation> {
  const env = await caller.environment();
  const before = base && 'spec' in base ? base : undefined;
  const name = oneLine(wanted.name ?? base?.name ?? '');
  const prompt = cleanText(wanted.prompt ?? base?.prompt ?? '').trim();
  if (!name || !prompt) throw refusal(`An automation needs a "${name ? 'prompt' : 'name'}", or a "template".`);
  assertSize(prompt, parts.settings);
  const trigger = triggerOf(wanted, base?.trigger ?? { type: 'none' }, env);
  const spec = specOf(parts, caller, wanted, env, before?.spec);
  const isNewTrigger = trigger.type !== before?.trigger.type;
  const isWebhook = trigger.type === 'webhook';

  const hasCommit = (await headCommit(spec.cwd, env)) !== undefined;
  const isolates = (isWebhook && isNewTrigger) || (base && 'commits' in base && base.commits);
  const worktree = wanted.worktree ?? (isolates ? hasCommit : (before?.worktree ?? false));
  if (worktree && !hasCommit && (wanted.worktree || wanted.cwd))
    throw refusal(`${spec.cwd} is in no git repository with a commit, and a worktree needs one.`);
  if (!isWebhook && (wanted.env || wanted.allow))
    throw refusal(
      '"env" and "allow" need "webhook". Any other run has your variables and an ordinary session\'s rights.',
    );
  const variables = listOf(wanted.env ?? before?.env ?? []);
  const odd = variables.find((variable) => !/^[a-z_]\w*$/i.test(variable));
  if (odd) throw refusal(`"env" takes the names of variables, never their values: "${odd.replace(/=.*/s, '=…')}".`);

  const allow = listOf(wanted.allow ?? before?.allow ?? []).map((tool) => tool.replaceAll('-', '_'));
  for (const tool of allow) wanted.checkTool(tool);

  const paused = wanted.paused ?? before?.paused ?? false;
  const keepsSlots = before && !before.paused && JSON.stringify(before.trigger) === JSON.stringify(trigger);
  const author = caller.role === 'owner' ? 'owner' : 'outside';
  return {
    id: before?.id ?? randomUUID(),
    name,
    prompt,
    spec,
    worktree,
    trigger,
    overlap: wanted.overlap ?? (before && !isNewTrigger ? before.overlap : isWebhook ? 'queue' : 'refuse'),
    paused,
    since: keepsSlots ? before.since : Date.now(),
    timeLimit: wanted.timeLimit ?? before?.timeLimit ?? DEFAULT_TIME_LIMIT_SECONDS,
    env: variables,
    allow,
    role: before && before.prompt === prompt ? before.role : author,
    createdAt: before?.createdAt ?? Date.now(),
  };
}
