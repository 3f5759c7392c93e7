// The log of the daemon and the terminal host. Both write to stderr, which is the home's log file.
import { redact } from './redact.ts';
import type { Settings } from './settings.ts';

/** What went wrong with stored state since this process started, for `daemon status`. */
export const warnings: string[] = [];

export function log(message: string, error?: unknown): void {
  const detail = error === undefined ? '' : `: ${error instanceof Error ? error.stack : error}`;
  console.error(redact(`${new Date().toISOString()} ${process.title}[${process.pid}] ${message}${detail}`));
}

export const isDebug = (settings: Settings): boolean => settings.getOrDefault('logging.level') === 'debug';

export function warn(message: string): void {
  if (warnings.includes(message)) return;
  warnings.push(message);
  log(message);
}
