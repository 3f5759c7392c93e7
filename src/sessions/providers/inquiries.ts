// What an installed agent can tell without starting a session.
import { setTimeout as delay } from 'node:timers/promises';
import { askProgram } from '../../base/health/check.ts';
import type { Environment } from '../../base/home.ts';
import type { ModelEntry, Provider } from './provider.ts';

const LOGIN_LIMIT_MS = 10_000;

/** Undefined where that cannot be told, or not in time. */
export const isSignedIn = ({ agent }: Provider, program: string, env: Environment): Promise<boolean | undefined> =>
  Promise.race([agent?.accounts?.inspect(program, env, true), delay(LOGIN_LIMIT_MS, undefined)]).then(
    (inspection) => inspection?.signedIn,
    () => undefined,
  );

/** None where the agent is missing or does not tell: a model can always be named by its id. */
export async function modelsOf(provider: Provider, env: Environment): Promise<ModelEntry[]> {
  try {
    const program = provider.findProgram(env);
    return (await provider.agent?.models((...args) => askProgram(program, args, env), env)) ?? [];
  } catch {
    return [];
  }
}
