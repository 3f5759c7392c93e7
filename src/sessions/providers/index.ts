// The table of providers. A new kind is one folder and one entry here.
import { MaestroError } from '../../base/errors.ts';
import { claude, claudeConnector } from './claude/index.ts';
import { codex, codexConnector } from './codex/index.ts';
import { kimi } from './kimi/index.ts';
import { opencodeConnector } from './opencode/index.ts';
import type { Connector, Provider } from './provider.ts';
import { shell } from './shell/index.ts';

export const PROVIDERS: Provider[] = [shell, claude, codex, kimi];

export const CONNECTORS: Connector[] = [claudeConnector, codexConnector, opencodeConnector];

export const DEFAULT_KIND = shell.kind;

export function byKind<Entry extends { kind: string }>(table: Entry[], kind: string): Entry {
  const found = table.find((entry) => entry.kind === kind);
  if (found) return found;
  const kinds = table.map((entry) => entry.kind).join(', ');
  throw new MaestroError('invalid_input', `There is no kind "${kind}". The kinds are: ${kinds}.`);
}
