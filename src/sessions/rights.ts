// What each caller may do. The rule behind all of it: no session gains power through maestro.
import { MaestroError } from '../base/errors.ts';
import { isWider, type Mode } from '../base/modes.ts';
import type { Settings } from '../base/settings.ts';
import type { Caller } from './caller.ts';
import type { Provider } from './providers/provider.ts';
import type { Session } from './session.ts';
import type { Tree } from './tree.ts';

/** What a tool does to its target. */
export type TargetAccess = 'observe' | 'message' | 'keys' | 'manage';

/** The session whose own rights bind the caller. The owner and outside agents are bound by none. */
const agentOf = ({ role, session }: Caller): Session | undefined => (role === 'session' ? session : undefined);

/** Where a mode is not known, we assume the least for a caller and the most for its target. */
const powerOf = (session: Session): Mode => session.mode ?? 'ask';
const reachOf = (session: Session): Mode => session.mode ?? 'full';

export const forbidden = (message: string): MaestroError => new MaestroError('forbidden', message);

export class Rights {
  readonly #tree: Tree;
  readonly #settings: Settings;

  constructor(tree: Tree, settings: Settings) {
    this.#tree = tree;
    this.#settings = settings;
  }

  canSee(caller: Caller, target: Session): boolean {
    return this.#refusal(caller, 'observe', target) === undefined;
  }

  assert(caller: Caller, access: TargetAccess, target: Session): void {
    const refusal = this.#refusal(caller, access, target);
    if (refusal) throw forbidden(`Session ${target.name} is out of your reach: ${refusal}. Ask the owner.`);
  }

  /** The mode for a new session. Undefined keeps the user's own setting for that agent. */
  modeFor(caller: Caller, provider: Provider, requested: Mode | undefined): Mode | undefined {
    if (caller.role === 'owner') return requested;
    const agent = agentOf(caller);
    const ceiling = agent ? powerOf(agent) : this.#settings.get('outsideAgents.maxMode');
    if (!provider.agent) {
      if (!agent || ceiling === 'full') return undefined;
      throw forbidden(
        `A shell runs anything, so opening one needs mode full, and yours is ${ceiling}. Open an agent with "kind".`,
      );
    }
    if (requested && isWider(requested, ceiling)) {
      const remedy = agent ? 'ask the owner to open it' : 'ask the owner to raise "outsideAgents.maxMode"';
      throw forbidden(`You may give at most mode ${ceiling}, not ${requested}. Leave "mode" out, or ${remedy}.`);
    }
    return requested ?? (agent || ceiling !== 'full' ? ceiling : 'auto');
  }

  #refusal(caller: Caller, access: TargetAccess, target: Session): string | undefined {
    const agent = agentOf(caller);
    if (!agent) return undefined;
    const power = powerOf(agent);
    const own = (): boolean => this.#tree.descendsFrom(target, agent);
    switch (access) {
      case 'observe':
        return target.provider.agent || power === 'full' || own() ? undefined : 'it is a shell that you did not open';
      case 'keys':
        return power === 'full' ? undefined : `raw keys need mode full, and yours is ${power}`;
      case 'manage':
        return own() ? undefined : 'you manage only yourself and the sessions below you';
      case 'message':
        if (!isWider(reachOf(target), power)) return undefined;
        if (!target.provider.agent) return `typing into a shell needs mode full, and yours is ${power}`;
        if (target.id === agent.record.parentId || own()) return undefined;
        return `its mode is ${target.mode ?? 'not known yet'}, and yours is ${power}`;
    }
  }
}
