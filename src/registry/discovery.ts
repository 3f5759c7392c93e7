// Finds the files in which other programs keep MCP servers. It only reads.
import { existsSync, statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { MaestroError } from '../base/errors.ts';
import type { Environment } from '../base/home.ts';
import { checkoutOf } from '../base/workspaces.ts';
import { type Config, type Entry, entriesOf, readConfig } from './configs.ts';
import type { Place } from './model.ts';

const MAX_DEPTH = 4;
const MAX_FOLDERS = 20_000;
const PASSED_OVER = /^(node_modules|\.git|\.venv|venv|vendor|target|\.cache)$/;

const MANIFEST =
  /\/(\.?mcp\.jsonc?|[^/]*\.(mcp|server)\.json|mcp[-_](server|config)\.json|claude_desktop_config\.json|server\.json|opencode\.jsonc?|\.codex\/config\.toml|\.(gemini|zed|vscode)\/settings\.json)$/i;

export type Found = Entry & { file: string };

export function configAt(file: string, { env, cwd }: Place): Config {
  return { ...readConfig(file), project: usersManifests(env).includes(file) ? (checkoutOf(cwd) ?? cwd) : undefined };
}

/** An unreadable file is one entry, with no name. */
export function entriesIn(file: string, place?: Place, preview = true): Found[] {
  try {
    return entriesOf(place ? configAt(file, place) : readConfig(file), { preview }).map((entry) => ({
      ...entry,
      file,
    }));
  } catch (error) {
    if (error instanceof MaestroError) return [{ name: '', file, problem: error.message }];
    throw error;
  }
}

export function usersManifests({ HOME = '/', XDG_CONFIG_HOME, CLAUDE_CONFIG_DIR, CODEX_HOME }: Environment): string[] {
  const config = XDG_CONFIG_HOME || join(HOME, '.config');
  const apps = process.platform === 'darwin' ? join(HOME, 'Library/Application Support') : config;
  const within = (folder: string, names: string): string[] => names.split(' ').map((name) => join(folder, name));
  return [
    join(CLAUDE_CONFIG_DIR || HOME, '.claude.json'),
    join(CODEX_HOME || join(HOME, '.codex'), 'config.toml'),
    ...within(config, 'opencode/opencode.json opencode/opencode.jsonc zed/settings.json'),
    ...within(apps, 'Claude/claude_desktop_config.json Code/User/mcp.json'),
    ...within(HOME, '.copilot/mcp-config.json .kimi-code/mcp.json .grok/config.toml .cursor/mcp.json'),
    ...within(HOME, '.gemini/settings.json .codeium/windsurf/mcp_config.json'),
  ].filter((file) => existsSync(file));
}

/** Nearest first. It follows no link to a folder. */
export async function manifestsUnder(path: string): Promise<string[]> {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found) throw new MaestroError('not_found', `There is no file or folder ${path}.`);
  if (!found.isDirectory()) return [path];
  const files: string[] = [];
  const folders = [{ folder: path, depth: 0 }];
  for (const { folder, depth } of folders) {
    if (folders.length > MAX_FOLDERS)
      throw new MaestroError('limit_exceeded', `${path} has over ${MAX_FOLDERS} folders. Give one of them as "path".`);
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      const child = join(folder, entry.name);
      if (!entry.isDirectory()) files.push(...(MANIFEST.test(child) ? [child] : []));
      else if (depth < MAX_DEPTH && !PASSED_OVER.test(entry.name)) folders.push({ folder: child, depth: depth + 1 });
    }
  }
  return files;
}
