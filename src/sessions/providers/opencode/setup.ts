// The agents and models that one opencode has, and which of them a prompt of ours runs with.
import * as z from 'zod';
import { MaestroError } from '../../../base/errors.ts';
import { isWider, type Mode } from '../../../base/modes.ts';
import { MODE_SETTINGS, modeOf, type Rule } from './modes.ts';
import type { Server } from './server.ts';
import type { Choice, OpencodeState } from './state.ts';

const agentsSchema = z.array(
  z.object({
    name: z.string(),
    mode: z.string(),
    hidden: z.boolean().nullish(),
    model: z.object({ providerID: z.string(), modelID: z.string() }).nullish(),
    permission: z.array(
      z.object({ permission: z.string(), pattern: z.string(), action: z.enum(['allow', 'ask', 'deny']) }),
    ),
  }),
);

const modelSchema = z.object({
  limit: z.object({ context: z.number() }),
  variants: z.record(z.string(), z.unknown()).optional(),
});

const providersSchema = z.object({
  providers: z.array(z.object({ id: z.string(), models: z.record(z.string(), modelSchema) })),
});

export interface Setup {
  /** The default comes first. */
  agents: z.infer<typeof agentsSchema>;
  models: Map<string, z.infer<typeof modelSchema>>;
  defaultModel?: string;
}

export async function readSetup(server: Server): Promise<Setup> {
  const [agents, { providers }, config] = await Promise.all([
    server.get('/agent', agentsSchema),
    server.get('/config/providers', providersSchema),
    server.get('/config', z.object({ model: z.string().optional() })),
  ]);
  const models = providers.flatMap(({ id, models }) =>
    Object.entries(models).map(([name, model]) => [`${id}/${name}`, model] as const),
  );
  return { agents, models: new Map(models), defaultModel: config.model };
}

export const rulesOf = ({ agents }: Setup, agent: string | undefined): Rule[] | undefined =>
  agents.find(({ name }) => name === agent)?.permission;

/** `current` is the model that the conversation has had so far. With no model at all, opencode picks one. */
export function choiceOf({ agents, defaultModel }: Setup, { choice, spec }: OpencodeState, current?: string): Choice {
  if (choice) return choice;
  const first = agents.find(({ mode, hidden }) => mode !== 'subagent' && !hidden);
  const agent = spec.mode ? MODE_SETTINGS[spec.mode].agent : first?.name;
  const own = agents.find(({ name }) => name === agent)?.model;
  const model = spec.model || (own && `${own.providerID}/${own.modelID}`) || (spec.model ?? current) || defaultModel;
  return { agent, model, variant: spec.effort };
}

export function modeInEffect(setup: Setup, state: OpencodeState): Mode | undefined {
  const rules = rulesOf(setup, choiceOf(setup, state).agent);
  return rules && modeOf(rules, state.spec.mode);
}

const refusal = (message: string): MaestroError => new MaestroError('invalid_input', message);

/** opencode would store a prompt with a wrong model and then fall silent, and would ignore a wrong effort. */
export function assertUsable(setup: Setup, state: OpencodeState, { agent, model, variant }: Choice): void {
  if (state.choice) return;
  const [given, mode] = [state.spec.mode, modeInEffect(setup, state)];
  if (!mode) throw refusal(`opencode has no agent "${agent}". Enable it in your opencode settings.`);
  if (given && isWider(mode, given))
    throw refusal(`A plugin or setting gives opencode's agent "${agent}" mode ${mode}, so it cannot run in ${given}.`);
  if (!model) return;
  const found = setup.models.get(model);
  if (!found) throw refusal(`opencode has no model "${model}". "opencode models" lists them.`);
  const efforts = Object.keys(found.variants ?? {});
  if (variant && !efforts.includes(variant))
    throw refusal(`${model} has no effort "${variant}". It has: ${efforts.join(', ') || 'none'}.`);
}
