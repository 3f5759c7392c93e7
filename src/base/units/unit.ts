// The file by which a service manager runs one home's daemon.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { MaestroError, messageOf } from '../errors.ts';
import { type Environment, type Home, userHome } from '../home.ts';
import { digestOf, writeOwnFile } from '../own-file.ts';
import { findProgram, runProgram, shellQuote } from '../programs.ts';
import { serviceArguments, serviceEnvironment } from '../service-command.ts';
import { launchd } from './launchd.ts';
import type { Manager, Step, Steps, UnitCondition, UnitPlace } from './manager.ts';
import { systemd } from './systemd.ts';

export const MANAGERS = [systemd, launchd];

export const managerHere = (): Manager => (process.platform === 'darwin' ? launchd : systemd);

export interface UnitStatus extends UnitPlace, Partial<UnitCondition> {
  manager: string;
  /** Why the manager cannot be reached. */
  problem?: string;
}

const titleOf = ({ stateDir }: Home): string =>
  stateDir === join(userHome(), '.local/state/maestro') ? 'maestro' : `maestro-${digestOf(stateDir)}`;

export class Unit {
  readonly place: UnitPlace;
  readonly #manager = managerHere();
  readonly #command = [process.execPath, ...serviceArguments('daemon'), this.#manager.name];
  readonly #home: Home;
  readonly #env: Environment;

  /** `env` leads to the manager. */
  constructor(home: Home, env = process.env as Environment) {
    this.#home = home;
    this.#env = env;
    this.place = this.#manager.place(titleOf(home), userHome());
  }

  get installed(): boolean {
    return existsSync(this.place.file);
  }

  /** False too once Node or maestro has moved. */
  get runsThisInstall(): boolean {
    if (!this.installed) return false;
    const text = readFileSync(this.place.file, 'utf8');
    return this.#command.every((word) => text.includes(this.#manager.word(word)));
  }

  get commandsByHand(): string[] {
    const spelled = (word: string): string => (/^[\w./-]+$/.test(word) ? word : shellQuote(word));
    const { control, steps } = this.#manager;
    return steps(this.place).byHand.map((step) => [control, ...step].map(spelled).join(' '));
  }

  /** Tells whether the file has changed. */
  write(): boolean {
    const { text, comment, control } = this.#manager;
    const { logFile } = this.#home;
    // The manager's own environment may name another home.
    const env = { MAESTRO_HOME: '', ...serviceEnvironment(this.#home, control) };
    const unfit = [...this.#command, ...Object.values(env), logFile].find(
      (value) => /[\x00-\x1f\x7f]/.test(value) || (value === process.execPath && value.includes('=')),
    );
    if (unfit)
      throw new MaestroError('invalid_input', `A unit cannot name ${JSON.stringify(unfit)}. Use a plainer path.`);
    return writeOwnFile(
      this.place.file,
      text({ name: this.place.name, command: this.#command, env, logFile }),
      comment,
    );
  }

  /** Undefined if it is not installed. */
  async status(): Promise<UnitStatus | undefined> {
    if (!this.installed) return undefined;
    const condition = await this.#manager
      .condition(this.place, (step) => this.#ask(step))
      .catch((error) => ({ state: 'unreachable', problem: messageOf(error) }));
    return { manager: this.#manager.name, ...this.place, ...condition };
  }

  async run(action: Exclude<keyof Steps, 'byHand'>): Promise<void> {
    const steps = this.#manager.steps(this.place)[action];
    for (const step of steps)
      await this.#ask(step).catch((error) => {
        if (step === steps.at(-1)) throw error;
      });
  }

  async #ask(step: Step): Promise<string> {
    const { control, name } = this.#manager;
    return runProgram(findProgram(control, this.#env, `Is ${name} installed?`), step, { env: this.#env });
  }
}
