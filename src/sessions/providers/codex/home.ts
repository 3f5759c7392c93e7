// Codex's home folder, and the settings in it.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import type { Environment } from '../../../base/home.ts';

export const CONVERSATIONS = 'sessions';

export const codexHome = (env: Environment): string => env.CODEX_HOME || join(env.HOME ?? '', '.codex');

export function readConfig(home: string): Record<string, unknown> {
  try {
    const path = join(home, 'config.toml');
    return existsSync(path) ? parse(new TextDecoder().decode(readFileSync(path))) : {};
  } catch {
    // Codex itself reports a broken file, in better words than ours.
    return {};
  }
}

/** A rollout has its conversation's id in its name. */
export function findsConversation({ id }: { id: string }, env: Environment): boolean {
  const folder = join(codexHome(env), CONVERSATIONS);
  const names = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: 'utf8' }) : [];
  return /^[\da-f-]{36}$/i.test(id) && names.some((name) => name.includes(`-${id.toLowerCase()}.jsonl`));
}
