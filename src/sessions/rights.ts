// What each caller may do. The rule behind all of it: no session gains power through maestro.
import { MaestroError } from '../base/errors.ts';
import { isWider, type Mode } from '../base/modes.ts';
import type { Settings } from '../base/settings.ts';
import { isInWorkspace } from '../base/workspaces.ts';
import type { Caller } from './caller.ts';
import type { Provider } from './providers/provider.ts';
import type { Session } from './session.ts';
import type { Tree } from './tree.ts';

/** What a tool does to its target. */
export type TargetAccess = 'observe' | 'message' | 'keys' | 'manage';

/** The session whose own rights bind the caller. The owner and outside agents are bound by none. */
const boundBy = ({ role, session }: Caller): Session | undefined => (role === 'session' ? session : undefined);

/** Where a mode is not known, we assume the least for a caller and the most for its target. */
const powerOf = (session: Session): Mode => session.mode ?? 'ask';
const reachOf = (session: Session): Mode => session.mode ?? 'full';

/** To open shells, and to type into those that it has opened. */
const OWN_SHELLS = 'use shells of its own';

export const forbidden = (message: string): MaestroError => new MaestroError('forbidden', message);

/** A refusal that the owner could lift. */
export class BeyondRights extends MaestroError {
  /** Completes "it may ...". Allowing it for good stores these words. */
  readonly right: string;

  constructor(right: string, message: string) {
    super('forbidden', message);
    this.right = right;
  }
}

const isGranted = (caller: Caller, right: string): boolean => boundBy(caller)?.record.grants?.includes(right) ?? false;

/** Refuses, unless the owner has allowed this call or given the right. */
export function demand(caller: Caller, right: string, refusal: string): void {
  if (!caller.approved && !isGranted(caller, right)) throw new BeyondRights(right, refusal);
}

/** For a right that names what the call's input only points to, which may have changed since the owner saw it. */
export function demandExactly(caller: Caller, right: string, refusal: string): void {
  if (caller.approved !== right && !isGranted(caller, right)) throw new BeyondRights(right, refusal);
}

/** All that a confined session may call unasked. */
export const LEAST_TOOLS = ['ask', 'finish', 'help'];

export const rightToUse = (tool: string): string => `use the tool ${tool}`;

export const mayUse = (caller: Caller, tool: string): boolean =>
  !caller.session?.record.confined || LEAST_TOOLS.includes(tool) || isGranted(caller, rightToUse(tool));

export function assertMayUse(caller: Caller, tool: string): void {
  if (mayUse(caller, tool)) return;
  demand(
    caller,
    rightToUse(tool),
    `This session has read untrusted data, so it may use only ${LEAST_TOOLS.join(', ')}.`,
  );
}

const VERBS: Record<TargetAccess, string> = {
  observe: 'read',
  message: 'message',
  keys: 'press keys in',
  manage: 'manage',
};

const rightTo = (access: TargetAccess, target: Session): string => `${VERBS[access]} session ${target.id}`;

export class Rights {
  readonly #tree: Tree;
  readonly #settings: Settings;

  constructor(tree: Tree, settings: Settings) {
    this.#tree = tree;
    this.#settings = settings;
  }

  canSee(caller: Caller, target: Session): boolean {
    const granted = (['observe', 'message'] as const).some((access) => isGranted(caller, rightTo(access, target)));
    return granted || this.#refusal(caller, 'observe', target) === undefined;
  }

  can(caller: Caller, access: TargetAccess, target: Session): boolean {
    return this.#refusal(caller, access, target) === undefined || isGranted(caller, rightTo(access, target));
  }

  assert(caller: Caller, access: TargetAccess, target: Session): void {
    const refusal = this.#refusal(caller, access, target);
    if (!refusal || (access === 'observe' && this.canSee(caller, target))) return;
    const agent = boundBy(caller);
    const ownShell = access === 'message' && agent && this.#tree.descendsFrom(target, agent);
    demand(
      caller,
      ownShell ? OWN_SHELLS : rightTo(access, target),
      `Session ${target.name} is out of your reach: ${refusal}.`,
    );
  }

  /** For what only a person, an outside agent or a session in mode `full` may do unasked. */
  assertPower(caller: Caller, right: string): void {
    const agent = boundBy(caller);
    if (agent && powerOf(agent) !== 'full')
      demand(caller, right, `To ${right} needs mode full, and yours is ${powerOf(agent)}.`);
  }

  /** A mode says what an agent may do in its workspace, so reaching another one would widen it. */
  assertWorkspace(caller: Caller, path: string): void {
    const agent = boundBy(caller);
    if (!agent || powerOf(agent) === 'full' || isInWorkspace(path, agent.cwd)) return;
    demand(
      caller,
      `use ${path}`,
      `${path} is outside your workspace, ${agent.cwd}, and your mode is ${powerOf(agent)}.`,
    );
  }

  /** The widest mode that the caller may give. */
  ceilingOf(caller: Caller): Mode {
    if (caller.role === 'owner') return 'full';
    const agent = boundBy(caller);
    return agent ? powerOf(agent) : this.#settings.get('outsideAgents.maxMode');
  }

  /** The mode for a new agent. Undefined keeps the user's own setting for it. */
  modeFor(caller: Caller, provider: Provider, requested: Mode | undefined): Mode | undefined {
    if (caller.role === 'owner') return requested;
    const agent = boundBy(caller);
    const ceiling = this.ceilingOf(caller);
    if (!provider.agent) {
      if (agent && ceiling !== 'full')
        demand(caller, OWN_SHELLS, `A shell runs anything, so opening one needs mode full, and yours is ${ceiling}.`);
      return undefined;
    }
    if (requested && isWider(requested, ceiling)) {
      const source = agent ? 'your own' : 'the setting "outsideAgents.maxMode"';
      demand(caller, `give mode ${requested}`, `You may give at most mode ${ceiling} (${source}), not ${requested}.`);
    }
    return requested ?? (agent || ceiling !== 'full' ? ceiling : 'auto');
  }

  #refusal(caller: Caller, access: TargetAccess, target: Session): string | undefined {
    const agent = boundBy(caller);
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
