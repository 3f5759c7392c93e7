// What maestro needs to know about a service manager.
import type { Environment } from '../home.ts';

export interface UnitPlace {
  name: string;
  file: string;
}

export interface UnitContent {
  name: string;
  command: string[];
  env: Environment;
  logFile: string;
}

export interface UnitCondition {
  /** In the manager's own words. */
  state: string;
  /** It starts at login. */
  enabled: boolean;
  /** Of the daemon, if the manager runs it. */
  pid?: number;
}

/** The arguments of one call of the manager's command. */
export type Step = string[];

/** In each list, only the last step must succeed. */
export interface Steps {
  /** Makes the manager read a new or changed file, and start it at each login. */
  load: Step[];
  start: Step[];
  stop: Step[];
  /** Before the file is removed. */
  unload: Step[];
  /** After it. */
  forget: Step[];
  /** What the user runs later, if the manager cannot be reached now. */
  byHand: Step[];
}

export interface Manager {
  name: string;
  /** Its command. */
  control: string;
  /** The exit code of a daemon that cannot start, which must not make the manager try for ever. */
  cannotStartCode: number;
  /** `title` is `maestro`, with a suffix for any home but the default one. */
  place(title: string, userHome: string): UnitPlace;
  text(content: UnitContent): string;
  /** As `text` writes a word of the command. */
  word(text: string): string;
  comment(line: string): string;
  steps(place: UnitPlace): Steps;
  /** Rejects if the manager cannot be reached. */
  condition(place: UnitPlace, ask: (step: Step) => Promise<string>): Promise<UnitCondition>;
}
