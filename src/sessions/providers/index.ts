// The table of providers. A new kind is one folder and one entry here.
import { MaestroError } from '../../base/errors.ts';
import type { Environment } from '../../base/home.ts';
import { isFound } from '../../base/programs.ts';
import { claude, claudeConnector } from './claude/index.ts';
import { codex, codexConnector } from './codex/index.ts';
import { copilot, copilotConnector } from './copilot/index.ts';
import { grok, grokConnector } from './grok/index.ts';
import { kimi } from './kimi/index.ts';
import { opencode, opencodeConnector } from './opencode/index.ts';
import type { Connector, Provider } from './provider.ts';
import { createShell } from './shell/index.ts';

export const AGENTS: Provider[] = [claude, codex, opencode, copilot, kimi, grok];
const shell = createShell(AGENTS);

export const PROVIDERS: Provider[] = [shell, ...AGENTS];

export const CONNECTORS: Connector[] = [
  claudeConnector,
  codexConnector,
  opencodeConnector,
  copilotConnector,
  grokConnector,
];

export const DEFAULT_KIND = shell.kind;

export function installedAgents(env: Environment): Provider[] {
  return AGENTS.filter((agent) => isFound(() => agent.findProgram(env)));
}

export function firstInstalledAgent(env: Environment): Provider {
  const [first] = installedAgents(env);
  if (first) return first;
  const kinds = AGENTS.map(({ kind }) => kind).join(', ');
  throw new MaestroError('program_missing', `No agent is on your PATH. Install one of ${kinds}, or give "kind".`);
}

export function byKind<Entry extends { kind: string }>(table: Entry[], kind: string): Entry {
  const found = table.find((entry) => entry.kind === kind);
  if (found) return found;
  const kinds = table.map((entry) => entry.kind).join(', ');
  throw new MaestroError('invalid_input', `There is no kind "${kind}". The kinds are: ${kinds}.`);
}
